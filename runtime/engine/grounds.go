package engine

// The grounds of a call are the decisions that led to it: a WHEN, an IF or its ELSE, a VERIFY, an UNTIL, the element of a FOREACH.
// This file keeps them as the run goes, and lapse.go tries them again after a pause.
//
// A decision is kept with the values that it read, so nothing that the run sets or does afterwards can disturb it. A value that was
// worked out from others, as by SET, leads back to those in the same way. A decision that no pause can change is not kept at all.

import (
	"cmp"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// maxDerivation is through how many SETs a value is followed back. It bounds what a running total holds on to.
const maxDerivation = 256

// formula is a piece of a program whose value can be worked out again.
type formula struct {
	node    ast.Node
	inputs  []input
	compute func(expr.Env) value.Value
}

// computing returns a formula that makes something else of the same inputs.
func (f *formula) computing(compute func(expr.Env) value.Value) *formula {
	return &formula{node: f.node, inputs: f.inputs, compute: compute}
}

// input is a path that a formula reads.
type input struct {
	ref    *expr.Ref
	sensor *sensor // the nearest one that could answer for it
	clock  bool
}

// evaluation is a formula as it was once worked out.
type evaluation struct {
	*formula
	run      *run
	operands []operand
	figures  *policy.Figures
	result   value.Value
	at       moment
	tick     int
	depth    int
	iterates bool // it is the source of a FOREACH

	// A SET has the decisions that led to it, and what its path would hold without it.
	grounds  *ground
	replaced *operand
}

// operand is an input with the value that it had.
type operand struct {
	*input
	value.Labelled
	// readAt is when the sensor gave that value. If silent, it gave none, and a belief or a fallback stood in.
	readAt moment
	silent bool
	// origin worked the value out, if no sensor gave it. field is the way down from its result.
	origin *evaluation
	field  string
}

// ground is one decision, on top of those that led to it. The nil ground always holds.
type ground struct {
	outer    *ground
	decision *evaluation
	// anyOf takes the place of the decision. One of these must hold.
	anyOf []*ground
	depth int
}

func (g *ground) height() int {
	if g == nil {
		return 0
	}
	return g.depth
}

// formulaOf takes expressions that have been compiled.
func (a *agent) formulaOf(compute func(expr.Env) value.Value, exprs ...ast.Expr) *formula {
	f := &formula{compute: compute}
	seen := map[string]bool{}
	for _, e := range exprs {
		f.node = e
		for path := range ast.Reads(e) {
			if in := a.inputAt(path.Name); in.ref != nil && !seen[path.Name] {
				seen[path.Name] = true
				f.inputs = append(f.inputs, in)
			}
			for prefix := range expr.Prefixes(path.Name) {
				a.followed[prefix] = true
			}
		}
	}
	return f
}

func (a *agent) inputAt(path string) input {
	in := input{ref: a.exprs.Resolved(path), clock: strings.HasPrefix(path, "clock.") && !a.tree.OwnsClock()}
	if sensors := a.sensorsAbove(path); len(sensors) > 0 {
		in.sensor = sensors[0]
	}
	return in
}

func (a *agent) conditionOf(cond *expr.Cond, written ast.Expr) *formula {
	return a.formulaOf(func(env expr.Env) value.Value {
		truth, _ := cond.Decide(env)
		if truth == value.Unknown { // which is no ground for an ELSE either
			return value.Value{}
		}
		return value.Bool(truth == value.True)
	}, written)
}

func (a *agent) valueOf(e *expr.Expr, written ast.Expr) *formula {
	return a.formulaOf(func(env expr.Env) value.Value {
		v, _ := e.Eval(env)
		return v.Value
	}, written)
}

// mayShift reports whether a pause could change anything that a formula reads.
func (r *run) mayShift(f *formula) bool {
	for _, in := range f.inputs {
		if in.clock || in.sensor != nil && r.sensors[in.sensor.index].heldAt != 0 {
			return true
		}
		if origin, _ := r.originOf(in.ref.Name); origin != nil {
			return true
		}
	}
	return false
}

func (r *run) originOf(path string) (origin *evaluation, field string) {
	if len(r.derived) == 0 {
		return nil, ""
	}
	for prefix := range expr.Prefixes(path) {
		if origin := r.derived[prefix]; origin != nil {
			return origin, strings.TrimPrefix(path[len(prefix):], ".")
		}
	}
	return nil, ""
}

func fieldOf(v value.Value, field string) value.Value {
	if field == "" {
		return v
	}
	return value.Calculator{}.Reach(v, field)
}

func (r *run) capture(f *formula, result value.Value) *evaluation {
	e := &evaluation{formula: f, run: r, figures: r.env.Figures, result: result, at: r.moment, tick: r.ticks}
	e.operands = make([]operand, len(f.inputs))
	for i := range f.inputs {
		e.operands[i] = r.operandOf(&f.inputs[i])
		e.restOn(e.operands[i].origin)
	}
	return e
}

func (e *evaluation) restOn(origin *evaluation) {
	if origin != nil {
		e.depth = max(e.depth, origin.depth+1)
	}
}

func (r *run) operandOf(in *input) operand {
	o := operand{input: in, Labelled: in.ref.Stored(r.env)}
	if in.sensor != nil {
		h := &r.sensors[in.sensor.index].sensorHistory
		o.readAt, o.silent = h.heldAt, !in.sensor.part(in.ref.Name, h.held).Defined()
	}
	// Something else may have written the path since, and then it no longer holds what was worked out.
	origin, field := r.originOf(in.ref.Name)
	if origin == nil {
		return o
	}
	observedSince := o.readAt > origin.at && o.Sources&^(value.FromExternal|value.FromSecret) == value.FromObserved
	if !observedSince && origin.depth < maxDerivation && value.Identical(fieldOf(origin.result, field), o.Value) {
		o.origin, o.field = origin, field
	}
	return o
}

// decided returns the present grounds with one more decision.
func (r *run) decided(f *formula, holds bool) *ground {
	if !r.mayShift(f) {
		return r.grounds
	}
	return r.grounds.with(r.capture(f, value.Bool(holds)))
}

func (g *ground) with(decision *evaluation) *ground {
	return &ground{outer: g, decision: decision, depth: max(g.height(), decision.depth)}
}

// and holds while both hold.
func (g *ground) and(other *ground) *ground {
	if g == nil || other == nil {
		return cmp.Or(g, other)
	}
	return &ground{outer: g, anyOf: []*ground{other}, depth: max(g.depth, other.depth)}
}

// either holds while one of the two holds, as for a plan that was queued twice.
func either(a, b *ground) *ground {
	if a == nil || b == nil {
		return nil
	}
	if a == b {
		return a
	}
	return &ground{anyOf: []*ground{a, b}, depth: max(a.depth, b.depth)}
}

// withElement adds that the source of a FOREACH, as it was captured, holds an element.
func (g *ground) withElement(source *evaluation, element value.Value) *ground {
	if source == nil {
		return g
	}
	decision := *source
	decision.result, decision.iterates = value.Bool(true), true
	decision.formula = source.computing(func(env expr.Env) value.Value { return value.Bool(hasElement(source.compute(env), element)) })
	return g.with(&decision)
}

// captureIfShifting returns nil for a formula that no pause can change.
func (r *run) captureIfShifting(f *formula, result value.Value) *evaluation {
	if !r.mayShift(f) {
		return nil
	}
	return r.capture(f, result)
}

// noteAssignment comes before a SET stores its value.
func (r *run) noteAssignment(target string, f *formula, result value.Value) {
	if !r.agent.followed[target] {
		return
	}
	if r.grounds == nil {
		r.setOrigin(target, r.captureIfShifting(f, result))
		return
	}
	e := r.capture(f, result)
	e.grounds, e.depth = r.grounds, max(e.depth, r.grounds.depth+1)
	e.replaced = &operand{input: new(r.agent.inputAt(target))}
	if e.replaced.ref != nil {
		*e.replaced = r.operandOf(e.replaced.input)
		e.restOn(e.replaced.origin)
	}
	r.setOrigin(target, e)
}

// derive notes that the runtime publishes at a path what compute makes of a formula's inputs.
func (r *run) derive(path string, inputs *formula, compute func(expr.Env) value.Value) {
	var e *evaluation
	if r.mayShift(inputs) {
		e = r.capture(inputs.computing(compute), compute(r.env))
	}
	r.setOrigin(path, e)
}

func (r *run) setOrigin(path string, origin *evaluation) {
	if origin == nil {
		delete(r.derived, path)
		return
	}
	if r.derived == nil {
		r.derived = map[string]*evaluation{}
	}
	r.derived[path] = origin
}
