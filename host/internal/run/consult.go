package run

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// oracleSet is the oracle that answers an agent, and the one that shadows it. Either may be absent.
type oracleSet struct {
	main, shadow chosenOracle
	endpoints    []oracles.Endpoint
	// byProvider gives the oracle whose price holds for a tool's own requests to a provider.
	byProvider map[string]*chosenOracle
}

type chosenOracle struct {
	*oracles.Oracle
	config oracles.Config
}

func (a *Agent) chooseOracles() error {
	config := a.live.Oracle.Config(cmp.Or(a.config.Oracle, os.Getenv("AGENTL_ORACLE")))
	servesTools := config.Name != "" && a.live.LendsModel()
	if !a.current.Load().needs.Oracle && !servesTools {
		return nil
	}
	set := &a.oracles
	set.main.config = config
	if set.main.config.Name == "" {
		return fmt.Errorf("the program asks an oracle, and none is chosen; pass --oracle, or add to %s:\n[oracle]\nuse = \"jev\"",
			a.live.Source.Name)
	}
	if a.config.Shadow != "" {
		set.shadow.config = a.live.Oracle.Config(a.config.Shadow)
	}
	set.byProvider = map[string]*chosenOracle{}
	for _, chosen := range set.chosen() {
		endpoints, err := oracles.Endpoints(chosen.config)
		if err != nil {
			return err
		}
		set.endpoints = append(set.endpoints, endpoints...)
		for _, endpoint := range endpoints {
			set.byProvider[endpoint.Provider] = cmp.Or(set.byProvider[endpoint.Provider], chosen)
		}
	}
	return nil
}

func (s *oracleSet) chosen() (chosen []*chosenOracle) {
	for _, oracle := range []*chosenOracle{&s.main, &s.shadow} {
		if oracle.config.Name != "" {
			chosen = append(chosen, oracle)
		}
	}
	return chosen
}

// open gives the oracles the agent's model token in place of any key, so that a kill cuts them off.
func (s *oracleSet) open(bindings *bind.Set) (err error) {
	var queues oracles.Queues
	for _, chosen := range s.chosen() {
		chosen.config.Queues = &queues
		chosen.config.Client, chosen.config.Token = bindings.ModelClient(), bindings.ModelToken()
		chosen.Oracle, err = oracles.Open(chosen.config)
		if err != nil {
			return err
		}
	}
	return nil
}

// Caveats returns what a user should know of the agent's oracle before it runs.
func (a *Agent) Caveats() []string {
	oracle := a.oracles.main
	switch {
	case oracle.Oracle == nil:
	case oracle.Scripted():
		return []string{"the oracle's answers are scripted: no model is asked"}
	case a.current.Load().needs.Probabilities && !oracle.GivesProbabilities():
		const caveat = "`%s` gives no probabilities: every ABSTAIN BELOW will abstain, and every guard on `.p` will close"
		return []string{fmt.Sprintf(caveat, oracle.Name())}
	}
	return nil
}

var errNoOracle = errors.New("the run began under a source that asks an oracle, and the current one has none")

func (r *liveRun) consult(request *engine.Request) (engine.Reply, error) {
	oracle := r.agent.oracles.main
	if oracle.Oracle == nil {
		return engine.Reply{}, &parked{waitsFor: runs.ForRoom, why: errNoOracle.Error()}
	}
	if err := r.SaveResult(r.ctx); err != nil {
		return engine.Reply{}, err
	}
	if err := r.postpone(theOracle, runs.ForRoom); err != nil {
		return engine.Reply{}, err
	}
	call := r.beginCall(theOracle)
	query := oracles.Query{Request: request, Key: r.started.WholeKey(), Read: r.keptValue}
	exchange, err := r.session.exchange(r.ctx, oracle, query)
	if err != nil {
		return engine.Reply{}, r.orInterrupted(err)
	}
	// A run without a record goes on after an outage, but never in silence.
	if exchange.Outage && !r.onRecord() {
		exchange.Reply = engine.Reply{Fault: exchange.Cause()}
	}
	recorded := sealExchange(&r.log.Redactor, oracle.Name(), request, exchange)
	exchange.Reply.Fault, exchange.Reply.Silence = recorded.Fault, recorded.Silence
	r.session.tally.exchanged(exchange, oracle.Scripted())
	switch {
	case exchange.Rejected:
		call.reject(exchange.Cause())
	case exchange.Outage, exchange.Declined:
		call.fail(exchange.Cause())
	case exchange.Calls == 0 && !oracle.Scripted():
		call.skip()
	}
	if exchange.Outage && r.onRecord() || exchange.Unfit {
		r.Record(&journal.Outage{Exchange: recorded})
		return engine.Reply{}, &parked{waitsFor: runs.ForRoom, why: exchange.Cause()}
	}
	r.Record(&journal.Consulted{Exchange: recorded})
	r.countAnswers(request, &exchange.Reply)
	r.shadow(query, exchange.Reply)
	return exchange.Reply, nil
}

func explainWithheld(datum engine.Datum) string {
	what := "`" + datum.Path + "`"
	if datum.Value.Str() != engine.Withheld {
		what = "a part of " + what
	}
	return what + " is withheld from the oracle, since " + datum.WhyWithheld
}

// contextOf returns a request's context as a record, exactly as the oracle is sent it.
func contextOf(request *engine.Request) value.Value {
	fields := make([]value.Field, len(request.Context))
	for i, datum := range request.Context {
		fields[i] = value.Field{Name: datum.Path, Value: datum.Value}
	}
	return value.Record(fields...)
}

func sealExchange(secrets *journal.Redactor, oracle string, request *engine.Request, exchange oracles.Exchange) journal.Exchange {
	recorded := journal.Exchange{
		Oracle: oracle, Model: exchange.Model, Task: request.Task, Context: value.Exact{Value: contextOf(request)},
		InputTokens: exchange.InputTokens, OutputTokens: exchange.OutputTokens, Cost: exchange.Cost,
		Milliseconds: float64(exchange.Latency.Round(time.Microsecond)) / float64(time.Millisecond),
	}
	for _, datum := range request.Context {
		if datum.Untrusted {
			recorded.Untrusted = append(recorded.Untrusted, datum.Path)
		}
		if datum.WhyWithheld != "" {
			recorded.Withheld = append(recorded.Withheld, explainWithheld(datum))
		}
	}
	for _, answer := range exchange.Reply.Answers {
		recorded.Answers = append(recorded.Answers, journal.Answer{
			Field: answer.Field, Answer: secrets.Seal(answer.Field, answer.Value), P: answer.P, Confidence: answer.Confidence,
		})
	}
	recorded.Silence, recorded.Fault = secrets.Text(exchange.Reply.Silence), secrets.Text(exchange.Reply.Fault)
	return recorded
}
