package model

// This file follows the engine's file of the same name. Each latch has a ghost that is bound while it is closed, and one for
// each value that it started on.

import (
	"github.com/agentl-dev/agentl/lang/program"
)

type latchCells struct {
	closed *cell
	seen   []*cell
}

func (f *frame) openLatches() {
	if f.Loop != nil {
		return
	}
	f.busy, f.heldBack = f.ghost(), f.ghost()
	for _, latch := range f.latches.All {
		cells := latchCells{closed: f.ghost()}
		for range latch.Watched {
			cells.seen = append(cells.seen, f.ghost())
		}
		f.started = append(f.started, cells)
	}
}

// raise sets a ghost that is only a flag, lower clears it, and raised reads it.
func (x *executor) raise(flag *cell, cond formula) { x.put(flag, cond, binding{bound: always}) }
func (x *executor) lower(flag *cell, cond formula) { x.put(flag, cond, binding{}) }
func (x *executor) raised(flag *cell) formula      { return x.read(flag, now).bound }

func (x *executor) noteChanges() {
	for _, latch := range x.frame.latches.All {
		x.step()
		x.noteChange(latch)
	}
}

func (x *executor) noteChange(latch *program.Latch) {
	cells := x.frame.started[latch.Index]
	if x.raised(cells.closed) == never || len(cells.seen) == 0 {
		return
	}
	if x.forgetful() {
		x.lower(cells.closed, x.shortcut(x.raised(cells.closed).Not()))
		return
	}
	same := always
	for i, e := range latch.Watched {
		before, after := x.read(cells.seen[i], now).Value, x.evaluate(e).Value
		bothUndefined := x.Or(before.Defined, after.Defined).Not()
		same = x.And(same, x.Or(bothUndefined, x.Equals(before, after)))
	}
	x.lower(cells.closed, same.Not())
}

// ready returns the condition under which something starts, given that under which it would.
func (x *executor) ready(latch *program.Latch, wanted formula) formula {
	if latch == nil {
		return wanted
	}
	closed := x.raised(x.frame.started[latch.Index].closed)
	if latch.Queues {
		x.raise(x.frame.heldBack, x.And(wanted, closed))
	}
	return x.And(wanted, closed.Not())
}

// ifReady executes body where the latch is ready, on the state as the rules before it have left it.
func (x *executor) ifReady(latch *program.Latch, body func()) {
	if latch == nil {
		body()
		return
	}
	x.noteChange(latch)
	x.branch(x.ready(latch, always), func() {
		x.noteStart(latch)
		body()
	})
}

func (x *executor) noteStart(latch *program.Latch) {
	x.raise(x.frame.busy, always)
	if latch == nil {
		return
	}
	cells := x.frame.started[latch.Index]
	x.raise(cells.closed, always)
	for i, e := range latch.Watched {
		x.put(cells.seen[i], always, bound(x.evaluate(e).Value, taint{}))
	}
}
