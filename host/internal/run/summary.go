package run

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/journal"
	"github.com/agentl-dev/agentl/host/runs"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Result is what became of one record, or of one run that was taken up.
type Result struct {
	journal.Account
	Disposition runs.Disposition `json:"-"`
	WaitsFor    runs.Wait        `json:"waits_for,omitempty"`
}

// Skipped reports whether the record was left alone, because it has been run or is being run.
func (r *Result) Skipped() bool {
	return r.Disposition == runs.Finished || r.Disposition == runs.Elsewhere
}

// Summary adds up a batch.
type Summary struct {
	Done, Failed, Waiting, Killed int
	// InDoubt counts the runs whose last action has no known result.
	InDoubt int
	// Finished and Elsewhere count the records skipped because they had been run, and because another process has them.
	Finished, Elsewhere int
	// Calls counts the attempts at actions by their outcome.
	Calls map[journal.Outcome]int

	Oracle, Shadow OracleUse
	// Agreement counts, by field, how often the shadow gave the oracle's answer.
	Agreement map[string]Agreement

	// Stopped says why the batch started no more runs, if it ended before its input did.
	Stopped string
}

// Runs counts the results that were not skipped.
func (s *Summary) Runs() int { return s.Done + s.Failed + s.Waiting + s.Killed }

// OracleUse adds up exchanges with one oracle.
type OracleUse struct {
	oracles.Usage
	Requests, Unanswered int
	// Unmatched counts the requests that no line of a script fitted.
	Unmatched int
	Scripted  bool
	Latency   time.Duration
	Models    map[string]int
}

// Agreement says how many of the answers compared were the same.
type Agreement struct{ Same, Compared int }

func (u *OracleUse) add(exchange oracles.Exchange, answered bool) {
	u.Usage = u.Add(exchange.Usage)
	u.Requests++
	u.Latency += exchange.Latency
	if !answered {
		u.Unanswered++
	}
	if exchange.Unmatched {
		u.Unmatched++
	}
	if exchange.Model != "" {
		if u.Models == nil {
			u.Models = map[string]int{}
		}
		u.Models[exchange.Model]++
	}
}

// mostOutages is how many outages in a row stop a batch, so that its records do not all slide past a dead oracle.
const mostOutages = 5

// tally is a Summary that runs add to at once.
type tally struct {
	sync.Mutex
	summary Summary
	outages int
}

func (t *tally) count(result *Result) {
	t.Lock()
	defer t.Unlock()
	s := &t.summary
	switch {
	case result.Disposition == runs.Finished:
		s.Finished++
	case result.Disposition == runs.Elsewhere:
		s.Elsewhere++
	case result.Status == journal.Done:
		s.Done++
	case result.Status == journal.Waiting:
		s.Waiting++
	case result.Status == journal.Killed:
		s.Killed++
	default:
		s.Failed++
	}
	if result.InDoubt() {
		s.InDoubt++
	}
	for _, call := range result.Calls {
		if s.Calls == nil {
			s.Calls = map[journal.Outcome]int{}
		}
		s.Calls[call.Outcome]++
	}
}

func (t *tally) exchanged(exchange oracles.Exchange, scripted bool) {
	t.Lock()
	defer t.Unlock()
	cause := cmp.Or(exchange.Reply.Fault, exchange.Reply.Silence)
	t.summary.Oracle.Scripted = scripted
	t.summary.Oracle.add(exchange, !exchange.Outage && (cause == "" || exchange.Unmatched || len(exchange.Reply.Answers) > 0))
	t.outages++
	if !exchange.Outage {
		t.outages = 0
	}
	switch {
	case t.summary.Stopped != "":
	case exchange.Rejected:
		t.summary.Stopped = cause
	case t.outages >= mostOutages:
		t.summary.Stopped = fmt.Sprintf("the oracle has had %d outages in a row: %s", t.outages, cause)
	}
}

func (t *tally) shadowed(request *engine.Request, reply engine.Reply, shadow oracles.Exchange, answered bool) {
	t.Lock()
	defer t.Unlock()
	s := &t.summary
	s.Shadow.add(shadow, answered)
	if !answered {
		return
	}
	if s.Agreement == nil {
		s.Agreement = map[string]Agreement{}
	}
	for _, field := range request.Fields {
		agreement := s.Agreement[field.Name]
		agreement.Compared++
		if oracles.Agree(field, reply, shadow.Reply) {
			agreement.Same++
		}
		s.Agreement[field.Name] = agreement
	}
}

func (t *tally) stopped() bool {
	t.Lock()
	defer t.Unlock()
	return t.summary.Stopped != ""
}
