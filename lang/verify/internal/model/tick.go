package model

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// begin sets up the state before the first tick.
func (x *executor) begin() {
	f := x.frame
	x.flag(locals, "reason.degraded", always, never)
	for _, p := range f.below["tools"] {
		if tool, ok := strings.CutSuffix(p.name[len("tools."):], ".in_doubt"); ok && f.ToolNamed[tool] != nil {
			x.flag(world, p.name, always, never)
		} else if tool, ok := strings.CutSuffix(p.name[len("tools."):], ".available"); ok && f.ToolNamed[tool] != nil {
			x.flag(world, p.name, always, always)
		}
	}
	if x.Purpose == Scenario || !x.sharesMemory() {
		x.openShared()
	} else {
		x.shareMemory()
	}
	for _, belief := range f.Beliefs {
		v := x.evaluate(belief.Value)
		perceived := belief.Source == "observation" || belief.Source == "fallback" || strings.HasPrefix(belief.Source, "effect:")
		x.believe(belief.Path.Name, v.Fault.Not(), bound(v.Value, v.Taint), x.real(belief.Confidence.Value), perceived)
	}
	x.openMemory()
}

func (x *executor) poseConstants() {
	for _, p := range x.frame.places {
		_, published := x.frame.Published(p.name)
		if x.Posed && (p.written == program.Believed || p.written == 0 && p.parent != nil && !published) {
			x.believe(p.name, x.Choice(), bound(x.Unknown(symbolic.AnyKind), taint{}), x.real(1), false)
		}
	}
}

// believe sets a belief where cond holds. A silent sensor drops one that is perceived.
func (x *executor) believe(path string, cond formula, b binding, sure symbolic.Value, perceived bool) {
	p := x.frame.named[path]
	if p == nil {
		return
	}
	x.put(x.frame.cellAt(beliefs, p), cond, b)
	if p.confident && sure.Defined != never {
		x.put(x.frame.cellAt(confidence, p), cond, bound(sure, taint{}))
	}
	if mayOutlastSilence(p) {
		x.put(x.frame.cellAt(fleeting, p), cond, bound(x.Constant(value.Bool(perceived)), taint{}))
	}
}

func mayOutlastSilence(p *place) bool {
	return p.written&program.Observed != 0 && p.written&(program.Believed|program.Assigned|program.Explained) != 0
}

func (x *executor) tick() {
	x.step()
	x.lower(x.frame.busy, always)
	x.dropPayload()
	x.readClock()
	x.readFigures(x.frame)
	if x.Company && x.Purpose != Scenario && x.frame == x.root {
		x.shareMemory()
	}
	if x.frame.IsGuard {
		x.serve(x.frame.Entries)
		return
	}
	if loop := x.frame.Loop; loop != nil && len(loop.Body) > 0 {
		x.enterEach(loop.Body, "the LOOP")
		return
	}
	for kind := range ast.Synthesize {
		x.phase(kind)
		x.watchState()
	}
}

func (x *executor) phase(kind ast.PhaseKind) {
	switch kind {
	case ast.Receive:
		x.deliver(x.frame.OnMessages, true)
	case ast.Observe:
		x.observe(x.frame.Sensors)
	case ast.UpdateBeliefs:
		x.updateBeliefs(x.frame.Sensors)
	case ast.UpdateHypotheses:
		x.updateHypotheses()
	case ast.EvaluateGoals, ast.VerifyGoals:
		x.scoreGoals()
	case ast.SelectPlan:
		x.selectPlans()
	case ast.Execute:
		x.executePlans()
	case ast.UpdateMemory:
		x.updateMemory()
	case ast.Synthesize:
		x.search(nil)
	}
}

var weekdays = [...]string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}

// readClock returns the new `clock.now` and `clock.date`, if the agent reads the clock.
func (x *executor) readClock() []symbolic.Value {
	if !x.frame.clock {
		return nil
	}
	days := make([]symbolic.Value, len(weekdays))
	for i, day := range weekdays {
		days[i] = x.symbol(day)
	}
	const lastHour = 23
	hour, weekday := x.Quantity(value.KindInt, value.Int(0), value.Int(lastHour)), x.OneOf(days...)
	instant, date := x.Clock(true), x.Clock(false)
	x.DayOf(date, instant)
	x.set(world, "clock.now", instant, taint{})
	x.set(world, "clock.date", date, taint{})
	x.set(world, "clock.hour", hour, taint{})
	x.set(world, "clock.weekday", weekday, taint{})
	x.ask(clockEntry, x.List(hour, weekday))
	return []symbolic.Value{instant, date}
}

// advanceClock is readClock after a pause, in which the clock does not go back.
func (x *executor) advanceClock() {
	paths := [...]string{"clock.now", "clock.date"}
	var before [len(paths)]symbolic.Value
	for i, path := range paths {
		before[i] = x.read(x.cell(world, path), now).Value
	}
	times := x.readClock()
	for i, later := range times {
		x.NoEarlier(later, before[i])
	}
}

func figureTaint(path string) taint {
	if path == "lineage.lessons" {
		return symbolic.Tainted(symbolic.Untrusted)
	}
	return taint{}
}

// AnyFigure returns a new value for a figure of the treasury, if the path is one.
func AnyFigure(a *symbolic.Algebra, agent *program.Agent, path string) (symbolic.Value, bool) {
	_, published := agent.Published(path)
	switch kind, ok := expr.FigureKind(path); {
	case !ok || !published:
		// The figures of a strategy that is not declared are undefined, and nothing can stand in for them.
		return symbolic.Value{}, ok
	case kind == value.KindString:
		return a.OfType(value.TypeString), true
	case kind == value.KindInt, strings.Contains(path, ".spent"), path == "treasury.recent_max":
		return a.Quantity(kind, value.Int(0), value.Value{}), true
	default:
		return a.Quantity(kind, value.Value{}, value.Value{}), true
	}
}

func (x *executor) readFigures(f *frame) {
	for _, p := range f.figures {
		c := f.cellAt(figure, p)
		if x.Purpose == Scenario && len(c.history) > 0 {
			continue
		}
		v, _ := AnyFigure(x.Algebra, f.Agent, p.name)
		x.put(c, always, bound(v, taint{}))
		x.pose(p.name, v)
	}
}

// anyTaint is the provenance of a value that a run has handled in ways that are not followed.
func (x *executor) anyTaint() taint {
	return taint{symbolic.Untrusted: x.Choice(), symbolic.LLMDerived: x.Choice()}
}
