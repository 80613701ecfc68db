package tally

import (
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/history"
)

// Supposed is an agent's history as it might have been. Its owner goes through the chain's decisions in order, and says what
// is to become of each call. It has the trees of the stored index, but in memory, and writes nothing.
type Supposed struct {
	index
	carried carriedAfter
}

// Suppose returns an empty history, of which the given tallies can be asked.
func Suppose(tx *store.Tx, tallies []*ast.Tally) (*Supposed, error) {
	secret, err := SecretOf(tx)
	s := &Supposed{index: index{secret: secret, nodes: newNodes()}}
	s.nodes.unsaved = map[nodeName]*node{}
	for _, tally := range tallies {
		for _, needed := range shapesOf(tally) {
			if s.counterOf(&needed) == nil {
				s.counters = append(s.counters, newCounter(needed))
			}
		}
	}
	s.carried.spent = len(tallies) == 0
	return s, err
}

// shapesOf lists the shapes that answer a tally.
func shapesOf(tally *ast.Tally) []shape {
	if tally.Since == nil {
		return []shape{shapeOf(tally)}
	}
	return []shape{shapeOf(tally), shapeOfPattern(tally.Since)}
}

// Reach moves on to a record. On the way it counts the calls that the chain does not hold, such as erased ones, as they were.
func (s *Supposed) Reach(tx *store.Tx, record audit.Record) error {
	err := s.reader.takeCarried(tx, &s.carried, placeOf(record.Number)-1, s.count)
	s.reader.advance(placeOf(record.Number), record.Time)
	return err
}

// Answer gives the figures for a call of a run, at the record that was reached.
func (s *Supposed) Answer(questions []history.Question, run string, now time.Time) (history.Answers, error) {
	if len(questions) == 0 {
		return nil, nil
	}
	outlook := newOutlook(questions, history.Asker{Run: run, Now: now})
	if err := outlook.findIn(nil, &s.index); err != nil {
		return nil, err
	}
	return outlook.At(now)
}

// Add counts a decision as if the chain held it at the record that was reached, with its result at once after it.
// A permitted call with no result may count.
func (s *Supposed) Add(record audit.Record, decided *journal.Decided, result *journal.Concluded) error {
	call := callOf(record, decided, record.Time)
	if call == nil {
		return nil
	}
	s.reader.clock.Date(&call.Call)
	switch {
	case call.State != history.Pending:
		return s.count(call)
	case result == nil || result.Outcome == journal.CallInDoubt:
		result = &journal.Concluded{Action: decided.Action, Unanswered: true}
	}
	alone := reader{pending: []*Call{call}}
	return alone.conclude(record, result, s.count)
}

func (s *Supposed) count(call *Call) error {
	b := batch{before: s.nodes, changed: s.nodes.unsaved} // in place, since nothing here is ever undone
	for i := range s.counters {
		c := &s.counters[i]
		c.note(s.secret, call)
		for j := range c.recent {
			if err := b.store(&c.shape, &c.recent[j]); err != nil {
				return err
			}
		}
		c.recent = c.recent[:0]
	}
	return nil
}
