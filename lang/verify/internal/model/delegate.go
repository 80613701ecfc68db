package model

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

func (x *executor) delegate(s *ast.Delegate) {
	f, name := x.frame, s.Name.Text
	child, declared, risk := f.Delegates[s], f.ToolNamed[name], "CRITICAL"
	if declared != nil {
		risk = declared.Risk.Text
	} else if child != nil {
		risk = "LOW"
	}
	try := attempt{node: s, child: child != nil}
	for _, input := range s.Input {
		held := x.stored(input.Name)
		try.args, try.behind = append(try.args, Arg{input.Name, held.Value, held.taint}), append(try.behind, input)
	}
	a := x.newAction(name, risk, try)
	a.Origin, a.delegation, a.Sureness = x.origin(expr.OriginDelegate), true, x.sureness(f, Arg{Value: x.real(1)})
	if f.parent == nil {
		a.Tool = declared
	}
	a.barred = child == nil && f.parent != nil || child != nil && min(s.MaxDepth, f.levelsLeft) < 1
	r := x.submit(a)
	x.conclude(name, declared, r)
	x.branch(r.ok, func() {
		if child != nil {
			x.bindReturned(s, x.runChild(s, child, a.Args))
		} else {
			x.bindReturned(s, x.callFunction(s))
		}
	})
	x.branch(r.ok.Not(), func() {
		x.bindReturned(s, nil)
		x.unbindResult(name)
	})
	x.finishCall(a)
}

// receiveTask gives a delegate that is verified on its own whatever its callers may pass.
func (x *executor) receiveTask() {
	for _, caller := range x.Callers {
		for _, input := range caller.Input {
			passed := x.Only(x.Choice(), x.Wild(symbolic.AnyKind))
			x.put(x.cell(locals, input.Name), passed.Defined, bound(passed.Certain(), x.anyTaint()))
			x.pose(input.Name, passed)
		}
		x.set(locals, "delegate.task", x.OfType(value.TypeString), taint{})
		if x.Purpose != Scenario {
			x.frame.entry.control, x.frame.entry.decided = x.decidedBy(taint{}, x.anyTaint()), true
		}
	}
}

func (x *executor) runChild(s *ast.Delegate, agent *program.Agent, args []Arg) []Arg {
	parent := x.frame
	x.frame = x.newFrame(agent, parent, s)
	x.frame.entry.control, x.frame.entry.decided = parent.entry.control, parent.entry.decided
	for _, arg := range args {
		x.put(x.cell(locals, arg.Name), arg.Defined, bound(arg.Certain(), arg.Taint))
	}
	x.set(locals, "delegate.task", x.Constant(value.String(s.Task)), taint{})
	x.begin()
	const usualTicks = 6
	limit := ticksOf(agent, s.MaxTicks, usualTicks)
	if x.Purpose == Scenario {
		x.unroll(limit, min(usualTicks, x.turns(limit)), func(int) formula {
			x.tick()
			return x.until().Not()
		})
	} else {
		x.runTicks(limit, 0)
	}
	var returned []Arg
	for _, path := range s.Expect {
		held := x.stored(path.Name)
		held.taint[symbolic.Untrusted] = always
		returned = append(returned, Arg{path.Name, held.Value, held.taint})
	}
	x.frame = parent
	return returned
}

// callFunction lets a function of the host return any keys.
func (x *executor) callFunction(s *ast.Delegate) (returned []Arg) {
	f := x.frame
	for _, path := range s.Expect {
		v := x.Only(x.freely().Not(), x.Unknown(symbolic.AnyKind))
		x.ask(path.Name, v)
		returned = append(returned, Arg{path.Name, v, fromTool})
	}
	if x.Purpose == Scenario {
		return returned
	}
	for _, p := range f.below[rootOf(s.Name.Text)] {
		key, within := strings.CutPrefix(p.name, s.Name.Text+".")
		if within && !slices.ContainsFunc(returned, func(arg Arg) bool { return arg.Name == key }) {
			returned = append(returned, Arg{key, x.Only(x.Choice(), x.Unknown(symbolic.AnyKind)), fromTool})
		}
	}
	// Its other keys may take any outside name, over a payload's or a tool's.
	x.put(f.keys, x.inProof(), binding{})
	x.put(f.olderKeys, always, bound(x.Unknown(symbolic.KindsOf(value.KindRecord)), fromTool))
	for _, p := range f.returned {
		if x.Purpose == Proof && !f.protections[p.name].NoStrayKey {
			x.put(f.cellAt(outside, p), x.Choice(), bound(x.Unknown(symbolic.AnyKind), fromTool))
		}
	}
	return returned
}

// bindReturned drops what the last delegation of this name returned, and binds the new keys.
func (x *executor) bindReturned(s *ast.Delegate, returned []Arg) {
	f, prefix := x.frame, s.Name.Text+"."
	for _, p := range f.below[rootOf(s.Name.Text)] {
		if value.Under(p.name, s.Name.Text) {
			x.unset(locals, p.name, x.droppedWith(p, program.Delegated))
		}
	}
	for _, p := range f.returned {
		switch {
		case f.Paths.Written(prefix+p.name)&program.Delegated != 0:
			x.unset(outside, p.name, x.droppedWith(p, program.Delegated))
		case f.Delegates[s] == nil:
			x.unset(outside, p.name, x.inProof())
		}
	}
	if f.Delegates[s] == nil && x.Purpose == Proof {
		x.put(f.keys, x.Choice(), binding{})
		x.put(f.olderKeys, x.Choice(), bound(x.Unknown(symbolic.KindsOf(value.KindRecord)), fromTool))
	}
	for _, key := range returned {
		x.put(x.cell(locals, prefix+key.Name), key.Defined, bound(key.Certain(), key.Taint))
		binds := x.And(key.Defined, solver.Const(!f.constant(key.Name) && !expr.Reserved(f.Agent, key.Name)))
		if expr.ReservesBelow(key.Name) { // a record is left out if it has a reserved field
			binds = x.And(binds, x.Or(x.Choice(), x.Is(key.Value, symbolic.KindsOf(value.KindRecord)).Not()))
		}
		x.put(x.cell(outside, key.Name), binds, bound(key.Certain(), key.Taint))
	}
}

// droppedWith says that what a path holds goes with the last delegation. That is certain only if nothing else writes there.
func (x *executor) droppedWith(p *place, own program.WriterKind) formula {
	handles := len(x.frame.Events)+len(x.frame.OnMessages) > 0
	known := x.frame.Paths.Find(p.name)
	if known == nil || known.Written&^own == 0 && len(known.Writers) <= 1 && (p.parent != nil || !handles) {
		return always
	}
	return x.Choice()
}
