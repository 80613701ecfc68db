package search

import (
	"context"
	"errors"
	"math"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// This file keeps the index up with the chain. Whatever changes a run's account adds a record to that run, a secret that is learned late
// included, so the records since the last step name the runs to read again. The two exceptions are a kill and an erasure.
//
// A step is worked out without a lock, and written only if the index has not changed meanwhile. So any number of processes may search,
// and the agent's own writer is held up for no more than a few rows.

// One step reads at most so many records, and stops early at so many bytes of text.
const (
	recordsInStep = 8192
	bytesInStep   = 8 << 20
)

// progress is how far the index has read.
type progress struct {
	Revision int64
	Read     audit.Position
	State    registry.State
}

func readProgress(tx *store.Tx) (progress, error) {
	p, _, err := store.Find[progress](tx, `SELECT revision, number, hash, state FROM search_progress WHERE agent = $1`, tx.Agent())
	return p, err
}

// write stores it as the next revision.
func (p progress) write(tx *store.Tx) {
	tx.Queue(`DELETE FROM search_progress WHERE agent = $1`, tx.Agent())
	tx.Insert(`search_progress (agent, revision, number, hash, state)`, tx.Agent(), p.Revision+1, p.Read.Number, p.Read.Hash, p.State)
}

// step is one move of the index towards the head of the chain.
type step struct {
	from, to progress
	head     int64
	change   *change // nil if there is nothing to do
}

func (s *step) reachesHead() bool { return s.to.Read.Number == s.head }

// planStep works out the next step. It starts over if the chain no longer leads to where the index had come, as after a loss of records.
func planStep(tx *store.Tx, anew bool) (s step, err error) {
	if s.from, err = readProgress(tx); err != nil {
		return s, err
	}
	head, err := audit.PositionUpTo(tx, math.MaxInt64)
	s.to, s.head = s.from, head.Number
	if err != nil || head == s.from.Read && !anew {
		return s, err
	}
	inChain, err := audit.PositionUpTo(tx, s.from.Read.Number)
	if err != nil {
		return s, err
	}
	anew = anew || inChain != s.from.Read || s.from.Read.Number == 0
	if anew {
		s.to = progress{Revision: s.from.Revision}
	}
	if s.change, err = newChange(tx, anew); err != nil {
		return s, err
	}
	if err := s.followAgent(tx); err != nil {
		return s, err
	}
	if err := s.followChain(tx); err != nil {
		return s, err
	}
	return s, s.change.pack(tx)
}

// followAgent reads the parked runs again once their agent has ended, since a kill ends them all with one record.
func (s *step) followAgent(tx *store.Tx) error {
	agent, err := registry.Get(tx)
	if err != nil || agent.State == s.to.State {
		return err
	}
	s.to.State = agent.State
	if s.change.anew {
		return nil
	}
	return runs.EachUnfinished(tx, func(run runs.Run) error { return s.change.add(tx, run.ID) })
}

func (s *step) followChain(tx *store.Tx) error {
	after := s.to.Read.Number
	for upTo := after; s.to.Read.Number == after && upTo < s.head; { // more than once only where records are missing
		upTo = min(upTo+recordsInStep, s.head)
		changes, err := audit.Changes(tx, after, upTo)
		if err != nil {
			return err
		}
		for _, changed := range changes {
			if err := s.change.add(tx, changed.Run); err != nil {
				return err
			}
			if s.change.bytes > bytesInStep {
				upTo = changed.Number
				break
			}
		}
		if s.to.Read, err = audit.PositionUpTo(tx, upTo); err != nil {
			return err
		}
	}
	return nil
}

// advance takes one step, and reports whether the index then holds all that the chain did as the step began.
// With anew, it drops what the index held.
func advance(ctx context.Context, s *store.Store, agent string, anew bool) (isWhole bool, err error) {
	next, err := store.Read(ctx, s, agent, func(tx *store.Tx) (step, error) { return planStep(tx, anew) })
	if errors.Is(err, errBadIndex) && !anew {
		return advance(ctx, s, agent, true)
	}
	if err != nil || next.change == nil {
		return err == nil, err
	}
	return next.write(ctx, s, agent)
}

// write does nothing if another process, or an erasure, has changed the index since the step was worked out.
func (s *step) write(ctx context.Context, to *store.Store, agent string) (isWhole bool, err error) {
	err = to.Update(ctx, agent, func(tx *store.Tx) error {
		now, err := readProgress(tx)
		if err != nil || now != s.from {
			return err
		}
		s.change.write(tx)
		s.to.write(tx)
		isWhole = s.reachesHead()
		return nil
	})
	return isWhole && err == nil, err
}

// CatchUp brings the agent's index up to its chain. What it has done by an error, or by the end of ctx, is kept.
// If one step is not enough, isLong is called, unless it is nil.
func CatchUp(ctx context.Context, s *store.Store, agent string, isLong func()) error {
	for steps := 0; ; steps++ {
		if steps == 1 && isLong != nil {
			isLong()
		}
		isWhole, err := advance(ctx, s, agent, false)
		if err != nil || isWhole {
			return err
		}
	}
}

// Erase takes the text of runs out of the index. The transaction must have erased their records.
func Erase(tx *store.Tx, ids []string) error {
	p, err := readProgress(tx)
	if err != nil {
		return err
	}
	if p.Read.Number > 0 {
		err = readAgain(tx, ids)
	}
	if p.Read.Number == 0 || errors.Is(err, errBadIndex) {
		empty(tx)
		p, err = progress{Revision: p.Revision}, nil
	}
	// Even with no index there is a new revision, lest a step that has read the text should write it afterwards.
	p.write(tx)
	return err
}

func readAgain(tx *store.Tx, ids []string) error {
	c, err := newChange(tx, false)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if err := c.add(tx, id); err != nil {
			return err
		}
	}
	if err := c.pack(tx); err != nil {
		return err
	}
	c.write(tx)
	return nil
}
