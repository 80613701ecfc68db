package model

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// frame is the state of one agent: the subject, or a delegate that is at work for it.
type frame struct {
	*layout
	cells  [][spaces]*cell
	ghosts []*cell // what the executor keeps for itself
	// keys is the payload whose keys are outside names, and olderKeys stands for all that came before it.
	keys, olderKeys *cell
	// faulted is bound once an expression in the ON CALL of a guard could not be evaluated.
	faulted *cell

	depth      int32
	lineage    int
	parent     *frame
	mandate    *ast.Delegate
	levelsLeft int

	entry        entry
	queue        []*waiting
	waiting      map[*ast.Plan][]*item
	muted        int // while above 0, queuing a plan does nothing
	floor        int // the height of the queue when the innermost summarised loop began
	ancestors    []*ast.Plan
	nesting      int
	phases       int
	iterating    []*ast.Foreach
	attestations []attestation
	// These are nil under a LOOP.
	started        []latchCells
	busy, heldBack *cell
	// delivered notes the kinds of handler to which a scenario has had its one chance to deliver.
	delivered []*ast.Handler
}

// attestation is an argument with which a tool has succeeded, or all those of a loop's earlier iterations.
type attestation struct {
	time     int
	when     formula
	tool     string
	argument symbolic.Value
	earlier  symbolic.Value
}

func (x *executor) newFrame(agent *program.Agent, parent *frame, mandate *ast.Delegate) *frame {
	f := &frame{layout: x.layoutOf(agent), parent: parent, mandate: mandate, levelsLeft: len(x.layouts), waiting: map[*ast.Plan][]*item{}}
	f.cells = make([][spaces]*cell, len(f.places))
	f.entry.origin = x.symbol(string(expr.OriginPlan))
	if parent != nil {
		key := lineage{parent.lineage, mandate}
		if x.lessons.lineages[key] == 0 {
			x.lessons.lineages[key] = len(x.lessons.lineages) + 1
		}
		f.depth, f.lineage, f.levelsLeft = parent.depth+1, x.lessons.lineages[key], min(mandate.MaxDepth, parent.levelsLeft)-1
	}
	f.keys, f.olderKeys = f.ghost(), f.ghost()
	f.keys.watched, f.olderKeys.watched = true, true
	if agent.IsGuard {
		f.faulted = f.ghost()
	}
	f.openLatches()
	return f
}

func (f *frame) ghost() *cell {
	c := &cell{key: cellKey{f.depth, int32(len(f.ghosts)), spaces}}
	f.ghosts = append(f.ghosts, c)
	return c
}

// ghost returns a new counter, at 0.
func (x *executor) ghost() *cell {
	c := x.frame.ghost()
	x.put(c, always, bound(x.integer(0), taint{}))
	return c
}

func (f *frame) cellOf(key cellKey) *cell {
	for f.depth > key.depth {
		f = f.parent
	}
	if key.space == spaces {
		return f.ghosts[key.place]
	}
	return f.cellAt(key.space, f.places[key.place])
}

func (f *frame) cellAt(s space, p *place) *cell {
	if p == nil {
		return nil
	}
	if s == locals {
		p = p.local
	}
	if f.cells[p.index][s] == nil {
		f.cells[p.index][s] = &cell{key: cellKey{f.depth, p.index, s}, watched: p.watched && f.parent == nil}
	}
	return f.cells[p.index][s]
}

// cell returns where a path of the present frame is stored, or nil if nothing reads it.
func (x *executor) cell(s space, path string) *cell { return x.frame.cellAt(s, x.frame.named[path]) }

func (x *executor) reads(path string) bool { return x.frame.named[path] != nil }

func (x *executor) set(s space, path string, v symbolic.Value, t taint) {
	x.put(x.cell(s, path), always, bound(v, t))
}

func (x *executor) unset(s space, path string, cond formula) { x.put(x.cell(s, path), cond, binding{}) }

// flag publishes a boolean fact of the runtime where cond holds.
func (x *executor) flag(s space, path string, cond, holds formula) {
	if c := x.cell(s, path); c != nil {
		x.put(c, cond, bound(x.Boolean(holds), taint{}))
	}
}

func (x *executor) symbol(name string) symbolic.Value { return x.Constant(value.Symbol(name)) }
func (x *executor) integer(n int) symbolic.Value      { return x.Constant(value.Int(int64(n))) }
func (x *executor) real(r float64) symbolic.Value     { return x.Constant(value.Real(r)) }

func (x *executor) probability(least float64) symbolic.Value {
	return x.Quantity(value.KindReal, value.Real(least), value.Int(1))
}

func (x *executor) state() view { return view{x, x.frame, now} }

func (x *executor) test(e ast.Expr) symbolic.Truth { return x.Test(x.state(), symbolic.Ordinary, e) }

func (x *executor) evaluate(e ast.Expr) symbolic.Result {
	return x.Evaluate(x.state(), symbolic.AsValue, e)
}

// view is a frame's state at some time, as an expression reads it.
type view struct {
	x    *executor
	f    *frame
	time int
}

func (v view) read(s space, p *place) binding {
	if s == locals {
		p = p.local
	}
	return v.x.read(v.f.cells[p.index][s], v.time)
}

// Lookup tries the spaces in order, and in each of them the path and then the records above it.
func (v view) Lookup(path string) symbolic.Found {
	x, p := v.x, v.f.named[path]
	if p == nil {
		return symbolic.Found{}
	}
	if p.figure {
		return fact(v.read(figure, p).Value, figureTaint(path))
	}
	var found binding
	var result symbolic.Found
	otherwise := func(later binding) {
		later.bound = later.Defined
		if later.Defined != never {
			missing := found.Defined.Not()
			found = x.choose(missing, later, found)
			found.Defined = x.Or(missing.Not(), later.Defined)
			found.bound = found.Defined
		}
	}
	protection := v.f.protections[path]
	result.Word = protection.MeantAsSymbol
	local := v.read(locals, p)
	result.Blank = x.And(local.bound, local.Defined.Not())
	for s := locals; s <= outside && found.Defined != always; s++ {
		if s == outside && strings.HasSuffix(path, ".confidence") {
			otherwise(binding{Value: v.Confidence(p.parent.name), taint: v.read(beliefs, p.parent).taint})
		}
		if s == outside && protection.NoOutsideName || s == memory && protection.NoStandIn {
			continue
		}
		before, exact := found.Defined, v.read(s, p)
		otherwise(exact)
		if s == outside {
			otherwise(v.stranger(p))
			result.Outside = x.And(before.Not(), found.Defined)
		}
		recordsAnswer := (s != beliefs || p.field) && (s != world || !protection.NoStandIn)
		for up := p.parent; up != nil && recordsAnswer && found.Defined != always; up = up.parent {
			if s == beliefs && up.written&program.Observed != 0 {
				continue
			}
			if holder := v.read(s, up); holder.Defined != never {
				part := x.Follow(holder.Value, path[len(up.name)+1:], p.field)
				otherwise(binding{Value: x.Only(exact.bound.Not(), part), taint: holder.taint})
			}
		}
		if s == beliefs {
			result.OverBelief = x.And(before.Not(), found.Defined)
		}
	}
	result.Value, result.Bound, result.Taint = found.Value, x.Or(found.Defined, result.Blank), found.taint
	if result.Blank != never {
		result.Taint = x.ChooseTaint(result.Blank, x.Join(local.taint, x.ChooseTaint(found.Defined, found.taint, taint{})), found.taint)
	}
	return result
}

// fact is a path that nothing in the state can hide. Undefined, it counts as a blank.
func fact(v symbolic.Value, t taint) symbolic.Found {
	return symbolic.Found{Value: v, Taint: t, Bound: always, Blank: v.Defined.Not()}
}

// stranger returns what a payload or a function of the host has bound under a name that it chose itself.
func (v view) stranger(p *place) binding {
	x := v.x
	if len(v.f.keys.history)+len(v.f.olderKeys.history) == 0 || p.written&(program.Returned|program.Delegated) != 0 || !x.exposed(v.f, p) {
		return binding{}
	}
	key := keyOf(p)
	latest, older := x.read(v.f.keys, v.time), x.read(v.f.olderKeys, v.time)
	latest.Value, older.Value = x.Follow(latest.Value, key, p.field), x.Follow(older.Value, key, p.field)
	return x.choose(latest.Defined, latest, older)
}

// keyOf names the field of a payload that answers for an outside name. A key with a dot in it is not a field of a field.
func keyOf(p *place) string {
	if p.parent != nil {
		return wholeKey + p.name
	}
	return p.name
}

const wholeKey = " "

// exposed reports whether a key that a stranger chose can answer for a path.
func (x *executor) exposed(f *frame, p *place) bool {
	if f.constant(p.name) || expr.Reserved(f.Agent, p.name) || f.protections[p.name].NoStrayKey {
		return false
	}
	if x.Purpose != Sites || p.written&(program.Returned|program.Delegated) != 0 {
		return true
	}
	for up := p; up != nil; up = up.parent {
		if up.written != 0 && p.parent != nil || up.name == "payload" || up.name == "result" {
			return false
		}
	}
	return !p.symbol || p.parent != nil || p.written != 0
}

func (v view) Variable(name string) bool { return v.f.variable(name) }

func (v view) Confidence(path string) symbolic.Value {
	p := v.f.named[path]
	if p == nil {
		return symbolic.Value{}
	}
	sure := v.read(confidence, p)
	return v.x.Only(v.read(beliefs, p).bound, sure.Value)
}

func (v view) Attested(argument symbolic.Value, tool string) formula {
	x, attested := v.x, never
	for _, a := range v.f.attestations {
		switch {
		case v.time != now && a.time > v.time:
		case a.earlier.Defined == always:
			attested = x.Or(attested, x.And(a.when, x.Among(argument, a.earlier, tool)))
		case tool == "" || tool == a.tool:
			attested = x.Or(attested, x.And(a.when, x.Same(argument, a.argument)))
		}
	}
	return attested
}

func (view) Action() (taint, bool) { return taint{}, false }
