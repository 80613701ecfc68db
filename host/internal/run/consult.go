package run

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/agentl-dev/agentl/host/bind"
	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/journal"
	"github.com/agentl-dev/agentl/host/runs"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/host/treasury"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// oracleSet is the oracle that answers an agent, and the one that shadows it. Either may be absent.
type oracleSet struct {
	main, shadow chosenOracle
	endpoints    []oracles.Endpoint
}

type chosenOracle struct {
	*oracles.Oracle
	config oracles.Config
}

func (a *Agent) chooseOracles() error {
	if !a.current.Load().needs.Oracle {
		return nil
	}
	set := &a.oracles
	set.main.config = a.live.Oracle.Config(cmp.Or(a.config.Oracle, os.Getenv("AGENTL_ORACLE")))
	if set.main.config.Name == "" {
		return fmt.Errorf("the program asks an oracle, and none is chosen; pass --oracle, or add to %s:\n[oracle]\nuse = \"jev\"", a.live.Source.Name)
	}
	if a.config.Shadow != "" {
		set.shadow.config = a.live.Oracle.Config(a.config.Shadow)
	}
	for _, chosen := range set.chosen() {
		endpoints, err := oracles.Endpoints(chosen.config)
		if err != nil {
			return err
		}
		set.endpoints = append(set.endpoints, endpoints...)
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
	for _, chosen := range s.chosen() {
		chosen.config.Client, chosen.config.Token = bindings.ModelClient(), bindings.ModelToken()
		if chosen.Oracle, err = oracles.Open(chosen.config); err != nil {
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
		return []string{fmt.Sprintf("`%s` gives no probabilities: every ABSTAIN BELOW will abstain, and every guard on `.p` will close", oracle.Name())}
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
	query := oracles.Query{Request: request, Key: r.started.WholeKey(), Read: r.keptValue}
	exchange, err := r.exchange(oracle, query)
	if err != nil {
		return engine.Reply{}, err
	}
	recorded := sealExchange(&r.log.Redactor, oracle.Name(), request, exchange)
	exchange.Reply.Fault, exchange.Reply.Silence = recorded.Fault, recorded.Silence
	r.session.tally.exchanged(exchange, oracle.Scripted())
	if exchange.Outage && r.onRecord() {
		r.Record(&journal.Outage{Exchange: recorded})
		return engine.Reply{}, &parked{waitsFor: runs.ForRoom, why: cmp.Or(recorded.Fault, recorded.Silence)}
	}
	r.Record(&journal.Consulted{Exchange: recorded})
	r.shadow(query, exchange.Reply)
	return exchange.Reply, nil
}

// exchange asks the oracle. Where model use has a price, it is an expense, and an agent that cannot afford it has an outage.
func (r *liveRun) exchange(oracle chosenOracle, query oracles.Query) (oracles.Exchange, error) {
	priced := oracle.config.Price != nil
	if priced {
		snapshot, err := r.snapshot()
		if err != nil {
			return oracles.Exchange{}, err
		}
		if decision := snapshot.Afford(1); decision.Verdict == gate.Refused {
			return oracles.Exchange{Outage: true, Reply: engine.Reply{Fault: "the agent cannot afford its oracle: " + decision.Why}}, nil
		}
	}
	exchange, err := oracle.Consult(r.ctx, query)
	if priced && exchange.Cost > 0 {
		r.Book(func(tx *store.Tx) error {
			_, err := treasury.Expense(tx, exchange.Cost, oracle.Name())
			return err
		})
	}
	return exchange, r.orInterrupted(err)
}

func sealExchange(secrets *journal.Redactor, oracle string, request *engine.Request, exchange oracles.Exchange) journal.Exchange {
	recorded := journal.Exchange{
		Oracle: oracle, Model: exchange.Model, Task: request.Task, Context: value.Exact{Value: secrets.ShowContext(request.Context)},
		InputTokens: exchange.InputTokens, OutputTokens: exchange.OutputTokens, Cost: exchange.Cost,
		Milliseconds: float64(exchange.Latency.Round(time.Microsecond)) / float64(time.Millisecond),
	}
	for _, datum := range request.Context {
		if datum.Untrusted {
			recorded.Untrusted = append(recorded.Untrusted, datum.Path)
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
