package run

import (
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Result is what became of one record, or of one run that was taken up.
type Result struct {
	journal.Account
	Disposition runs.Disposition `json:"-"`
	WaitsFor    runs.Wait        `json:"waits_for,omitempty"`

	took     time.Duration // in a batch
	deferral *deferral
	// postponed is the time of the run's last outage or deferral, if the batch is to try it again after the other records.
	postponed time.Time
}

// Skipped reports whether the record was left alone, because it has been run, is being run, or was held and is not to be.
func (r *Result) Skipped() bool {
	return r.Disposition == runs.Finished || r.Disposition == runs.Elsewhere || r.Disposition == runs.Dropped
}

// Summary adds up a batch.
type Summary struct {
	Done, Failed, Waiting, Killed int
	// Unmet counts the runs among Done that missed their goal, and Held those among Waiting whose record is held.
	Unmet, Held int
	// InDoubt counts the runs whose last action has no known result.
	InDoubt int
	// Finished and Elsewhere count the records skipped because they had been run, and because another process has them.
	Finished, Elsewhere int
	// Dropped counts the held records that Options.SkipHeld has skipped.
	Dropped int
	// Calls counts the attempts at actions by their outcome.
	Calls map[journal.Outcome]int

	Oracle, Shadow OracleUse
	// Tools adds up the requests of tools with `model = true`, where the oracle has a price.
	Tools OracleUse
	// Agreement counts, by field, how often the shadow gave the oracle's answer.
	Agreement map[string]Agreement

	// Stopped says why the batch started no more runs, if it ended before its input did.
	Stopped string
	// Paused says that the cause is a pause, which only the owner can end.
	Paused bool
	// retryAfter is how long the service that lists the input has asked to be left alone.
	retryAfter time.Duration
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

// tally is a Summary that runs add to at once.
type tally struct {
	sync.Mutex
	summary Summary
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
	case result.Disposition == runs.Dropped:
		s.Dropped++
	case result.Status == journal.Done:
		s.Done++
	case result.Status == journal.Waiting:
		s.Waiting++
	case result.Status == journal.Killed:
		s.Killed++
	default:
		s.Failed++
	}
	if !result.Skipped() && result.Has(journal.EndedUnmet) {
		s.Unmet++
	}
	if result.Has(journal.EndedHeld) {
		s.Held++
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
	t.summary.Oracle.Scripted = scripted
	answered := exchange.Cause() == "" || exchange.Unmatched || len(exchange.Reply.Answers) > 0
	t.summary.Oracle.add(exchange, answered && !exchange.Outage)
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
