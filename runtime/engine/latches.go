package engine

// With no LOOP, a program does not repeat itself. A start closes its latch and notes the values that the latch watches.
// The latch opens again once a selection of plans finds one of them changed, even if it later changes back.
// Under a LOOP every latch is nil, and a nil latch is always open.

import (
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

type latchState struct {
	closed bool
	seen   []value.Value // at the last start
}

func (a *agent) compileLatches() {
	a.latches = program.LatchesOf(a.tree)
	a.watched = make([][]*expr.Expr, len(a.latches.All))
	for i, latch := range a.latches.All {
		for _, e := range latch.Watched {
			a.watched[i] = append(a.watched[i], a.exprs.Value(e))
		}
	}
}

// noteChanges opens each latch whose values are no longer those that it started on.
func (r *run) noteChanges() {
	for _, latch := range r.agent.latches.All {
		r.noteChange(latch)
	}
}

func (r *run) noteChange(latch *program.Latch) {
	state := &r.latches[latch.Index]
	for i := 0; state.closed && i < len(state.seen); i++ {
		now, _ := r.agent.watched[latch.Index][i].Eval(r.env)
		// The test is `==`, so a sensor's "yes" is no change from the symbol that an effect had put there.
		bothUndefined := !now.Value.Defined() && !state.seen[i].Defined()
		state.closed = bothUndefined || value.Equal(now.Value, state.seen[i])
	}
}

// ready reports whether something that would start now may do so.
func (r *run) ready(latch *program.Latch) bool {
	if latch == nil {
		return true
	}
	r.noteChange(latch)
	closed := r.latches[latch.Index].closed
	r.heldBack = r.heldBack || closed && latch.Queues
	return !closed
}

// noteStart closes the latch of something that starts.
func (r *run) noteStart(latch *program.Latch) {
	r.busy = true
	if latch == nil {
		return
	}
	state := &r.latches[latch.Index]
	state.closed, state.seen = true, state.seen[:0]
	for _, e := range r.agent.watched[latch.Index] {
		now, _ := e.Eval(r.env)
		state.seen = append(state.seen, now.Value)
	}
}

// atRest reports whether the agent has no LOOP, and its last tick started nothing.
func (r *run) atRest() bool { return r.agent.tree.Loop == nil && !r.busy }
