package engine

// A call lapses when a decision that led to it would now go the other way. Each decision is worked out again on the values that it
// read, with the shifts applied to them and nothing else. So `IF order.status == paid THEN { refund() mail() }` still mails after
// the refund has changed the status, and neither call is made if somebody else changed it during a pause.

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
)

// lapse says why the call in hand lapses, or nothing if it stands. It names no value.
func (r *run) lapse() string {
	if !r.mayLapse || r.grounds == nil {
		return ""
	}
	all := &trial{}
	if fallen := all.fallen(r.grounds, nil); fallen != nil {
		return fallen.describe()
	}
	// The run took the stock from 5 to 4, and the world then took it to 0. Such a shift does not start from what was read.
	// It counts if the grounds held at its start, and not at its end.
	for _, m := range all.detached {
		before, after := &trial{fixed: m, reading: m.from}, &trial{fixed: m, reading: m.to}
		if fallen := after.fallen(r.grounds, nil); fallen != nil && before.fallen(r.grounds, nil) == nil {
			return fallen.describe()
		}
	}
	return ""
}

func (e *evaluation) describe() string {
	const lead = "the world changed during a pause, and "
	text := "`" + e.run.agent.excerpt(e.node) + "`"
	switch {
	case e.iterates:
		return lead + text + " no longer has this element"
	case e.result.Bool():
		return lead + text + " no longer holds"
	}
	return lead + text + " now holds"
}

// trial works decisions out again, in one picture of the world.
type trial struct {
	// fixed is a shift whose sensor is taken to give this reading.
	fixed   *shift
	reading value.Value
	// detached gathers the shifts that were passed over, because the run itself had changed the value before them.
	detached []*shift

	results  map[*evaluation]value.Value
	verdicts map[*ground]*evaluation
}

// fallen returns a decision among the grounds that now goes the other way, or nil. later is as for result.
func (t *trial) fallen(grounds *ground, later []operand) *evaluation {
	if verdict, known := t.verdicts[grounds]; known {
		return verdict
	}
	var verdict *evaluation
	for g := grounds; g != nil && verdict == nil; g = g.outer {
		if g.decision != nil && !value.Identical(t.result(g.decision, later), g.decision.result) {
			verdict = g.decision
		}
		for _, reason := range g.anyOf {
			verdict = t.fallen(reason, later)
			if verdict == nil {
				break
			}
		}
	}
	if t.verdicts == nil {
		t.verdicts = map[*ground]*evaluation{}
	}
	t.verdicts[grounds] = verdict
	return verdict
}

// result works an evaluation out again. later holds the operands of those that went on to use it.
func (t *trial) result(e *evaluation, later []operand) value.Value {
	result, known := t.results[e]
	if known {
		return result
	}
	if t.fallen(e.grounds, later) != nil {
		result = t.valueOf(e, e.replaced, later) // the SET would not have run
	} else {
		result = t.recompute(e, later)
	}
	if t.results == nil {
		t.results = map[*evaluation]value.Value{}
	}
	t.results[e] = result
	return result
}

func (t *trial) recompute(e *evaluation, later []operand) value.Value {
	now := slices.Clone(e.operands)
	changed := false
	for i := range now {
		o := &e.operands[i]
		switch {
		case o.origin != nil:
			now[i].Value = t.valueOf(e, o, slices.Concat(later, e.operands))
		case !o.isMemory(later):
			now[i].Value = t.valueOf(e, o, later)
		}
		changed = changed || !value.Identical(now[i].Value, o.Value)
	}
	// What rests on more than its operands, such as an attestation made since, is left as it was decided.
	if !changed || !value.Identical(e.computeOn(e.operands), e.result) {
		return e.result
	}
	return e.computeOn(now)
}

// isMemory reports whether the program kept this value to compare it with a newer one, as in `SET before = level`
// and then `IF level > before`. A pause changes the level, and not what the level was.
func (o *operand) isMemory(later []operand) bool {
	return slices.ContainsFunc(later, func(newer operand) bool {
		return o.clock && newer.clock || newer.ref == o.ref && newer.readAt > o.readAt
	})
}

func (e *evaluation) computeOn(operands []operand) value.Value {
	state := e.run.env.State
	defer state.Forget()
	state.Hide(expr.Locals, expr.Beliefs, expr.World, expr.Memory, expr.Outside)
	for _, o := range operands {
		if o.Value.Defined() {
			state.Set(expr.Supposed, o.ref.Slot, o.Value, o.Sources)
		}
	}
	return e.compute(expr.Env{State: state, Figures: e.figures})
}

// valueOf is what an operand of e would be now.
func (t *trial) valueOf(e *evaluation, o *operand, later []operand) value.Value {
	switch {
	case o.origin != nil:
		return fieldOf(t.result(o.origin, later), o.field)
	case o.clock && e.tick == e.run.ticks:
		return o.ref.Stored(e.run.env).Value
	case o.readAt == 0:
		return o.Value
	}
	reading, moved := t.shifted(e, o)
	if moved == nil {
		return o.Value
	}
	if fallback := o.sensor.degrade; fallback != nil && !moved.to.Defined() && !reading.Defined() {
		v, _ := fallback.Eval(e.run.env)
		return o.sensor.part(o.ref.Name, v.Value)
	}
	return reading
}

// shifted takes an operand through the shifts since it was read. It also returns the last one that moved it, if any did.
func (t *trial) shifted(e *evaluation, o *operand) (v value.Value, moved *shift) {
	s, path := o.sensor, o.ref.Name
	if !o.silent {
		v = o.Value
	}
	for _, m := range e.run.sensors[s.index].shifts {
		attached := unchanged(s.part(path, m.from), v)
		switch {
		case m.toAt <= o.readAt || !m.moves(s, path):
		case m == t.fixed:
			return s.part(path, t.reading), m
		case attached && v.Kind() < value.KindList && m.declared(e.at, func(touched string) bool { return touched == path }):
			// The run's own action was to change this very value, and the service has only now caught up with it.
		case attached:
			v, moved = s.part(path, m.to), m
		case e.tick == e.run.ticks && !slices.Contains(t.detached, m):
			t.detached = append(t.detached, m)
		}
	}
	return v, moved
}
