package engine

// A delegation is submitted like a call. A function of the host is carried out by the World. Another agent runs here with a fresh
// state, and each of its calls must be granted at every level above it. Only what it returns enters the parent's state.

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

type delegation struct {
	target
	*ast.Delegate
	declared *ast.Tool // the TOOL of the same name, if any
	risk     string
	inputs   []*expr.Ref
	behind   []ast.Expr
	formulas []*formula // of the inputs

	// These are set in the agent form.
	child   *agent
	granted map[string]bool
	expect  []*expr.Ref // in the child's state
}

func (a *agent) delegate(s *ast.Delegate) func(*run) flow {
	name := s.Name.Text
	d := &delegation{Delegate: s, declared: a.tree.ToolNamed[name], risk: "CRITICAL", inputs: a.distinctRefs(s.Input)}
	d.target = a.target(name, d.declared)
	for _, input := range s.Input {
		d.behind = append(d.behind, input)
	}
	for _, ref := range d.inputs {
		read := func(env expr.Env) value.Value { return ref.Stored(env).Value }
		d.formulas = append(d.formulas, a.formulaOf(read, &ast.Path{Name: ref.Name}))
	}
	if tree := a.tree.Delegates[s]; tree != nil {
		d.child, d.risk, d.granted = a.family.compile(tree), "LOW", map[string]bool{}
		d.expect = d.child.distinctRefs(s.Expect)
		for _, tool := range s.Grant {
			d.granted[tool.Name] = true
			if d.child.callable[tool.Name] {
				a.callable[tool.Name] = true
			}
		}
	} else if a.tree == a.family.root {
		a.callable[name] = true
	}
	if d.declared != nil {
		d.risk = d.declared.Risk.Text
	}
	return d.run
}

func (d *delegation) run(r *run) flow {
	args := make([]policy.Arg, len(d.inputs))
	for i, input := range d.inputs {
		args[i] = policy.Arg{Name: input.Name, Labelled: input.Read(r.env), From: input.Name}
	}
	action := r.newAction(d.name, d.risk, attempt{span: d.Span, args: args})
	action.Origin, action.Delegation = policy.OriginDelegate, d.Delegate
	if r.parent == nil {
		action.Tool = d.declared
	}
	depth := min(d.MaxDepth, r.levelsLeft())
	result, f := r.submit(action, d.barred(r, depth), d.behind, nil)
	if f == stop {
		return stop
	}
	if kind := result.Outputs.Kind(); result.Outcome == Done && kind > value.KindNull && kind != value.KindRecord {
		result = Result{Outcome: Failed, Why: "its result is " + kindOf(result.Outputs) + ", not a record", Figures: result.Figures}
	}
	ok := r.conclude(&d.target, action, result, "")
	var returned []policy.Arg
	if ok && d.child != nil {
		if returned, f = d.runChild(r, args, depth); f == stop {
			return stop
		}
	} else if ok {
		for _, field := range result.Outputs.Fields() {
			returned = append(returned, policy.Arg{Name: field.Name, Labelled: value.Labelled{Value: field.Value}})
		}
	}
	d.unbind(r)
	if ok {
		d.bind(r, returned, resultSources(value.FromDelegate, result))
	} else {
		r.unbindResult(&d.target)
	}
	return r.finishCall(action, result)
}

func (r *run) levelsLeft() int {
	if r.parent == nil {
		return math.MaxInt
	}
	return r.depthLeft
}

func (d *delegation) barred(r *run, depth int) string {
	switch {
	case d.child == nil && r.parent != nil:
		return "a delegate cannot delegate to a function of the host"
	case d.child != nil && depth < 1:
		return "MAX_DEPTH allows no further delegation"
	}
	return ""
}

func (a *agent) startAlone(s *session) *run {
	alone := &team{}
	alone.members = []*run{a.start(s, alone)}
	return alone.members[0]
}

// runChild runs a fresh agent under r, and returns its last value of each EXPECT path.
func (d *delegation) runChild(r *run, args []policy.Arg, depth int) ([]policy.Arg, flow) {
	child := d.child.startAlone(r.session)
	defer child.release()
	child.parent, child.mandate, child.depthLeft, child.control, child.name = r, d, depth-1, r.control, r.name+"/"+d.name
	child.grounds = r.grounds
	for i, arg := range args {
		if arg.Value.Defined() {
			child.publishNamed(expr.Locals, arg.Name, arg.Value, arg.Sources)
			child.setOrigin(arg.Name, r.captureIfShifting(d.formulas[i], arg.Value))
		}
	}
	child.publishNamed(expr.Locals, "delegate.task", value.String(d.Task), value.FromDeclared)
	child.begin()
	r.delegating = true
	f := child.loop(cmp.Or(lowest(d.MaxTicks, d.child.maxTicks(0)), defaultChildTicks))
	r.delegating = false
	r.inheritUndecided(child)
	returned := make([]policy.Arg, len(d.expect))
	for i, ref := range d.expect {
		returned[i] = policy.Arg{Name: ref.Name, Labelled: ref.Read(child.env)}
	}
	return returned, f
}

// underRoot makes a delegate's call the root agent's own: its declaration, risk and contract.
// It says why the call is barred if some level has not granted the tool.
func (r *run) underRoot(action *Action) (barred string) {
	for level := r; level.parent != nil; level = level.parent {
		if !level.mandate.granted[action.Name] {
			barred = fmt.Sprintf("the delegation `%s` does not GRANT it", level.mandate.name)
		}
	}
	if action.Tool = r.agent.family.root.ToolNamed[action.Name]; action.Tool == nil {
		return barred
	}
	action.Risk = action.Tool.Risk.Text
	if action.Breach == "" && barred == "" {
		action.Breach = conform(action.Tool, &action.Call)
	}
	return barred
}

func (d *delegation) bind(r *run, returned []policy.Arg, sources value.Sources) {
	var keys []string
	for _, key := range returned {
		if !key.Value.Defined() {
			continue
		}
		keys = append(keys, key.Name)
		r.publishNamed(expr.Locals, d.name+"."+key.Name, key.Value, sources|key.Sources&sticky)
		expected := slices.ContainsFunc(d.Expect, func(path *ast.Path) bool { return path.Name == key.Name })
		if !r.agent.reserves(key.Name, key.Value) && (expected || !r.agent.barsStrayKey(key.Name)) {
			r.publishNamed(expr.Outside, key.Name, key.Value, sources|key.Sources&sticky)
		}
	}
	if r.delegated == nil {
		r.delegated = map[string][]string{}
	}
	r.delegated[d.name] = keys
	for _, expected := range d.Expect {
		if !slices.Contains(keys, expected.Name) {
			r.errorf(expected.Span, "the delegate `%s` did not return `%s`", d.name, expected.Name)
		}
	}
	if r.agent.rollsBack {
		r.done = append(r.done, succeeded{name: d.name})
	}
}

// unbind drops what the last delegation of this name returned.
func (d *delegation) unbind(r *run) {
	for _, key := range r.delegated[d.name] {
		if slot, ok := r.agent.exprs.Lookup(d.name + "." + key); ok {
			r.env.State.Unset(expr.Locals, slot)
		}
		if slot, ok := r.agent.exprs.Lookup(key); ok {
			r.env.State.Unset(expr.Outside, slot)
		}
	}
	delete(r.delegated, d.name)
}
