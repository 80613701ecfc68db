package check

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
)

// verifiedCalls reports W102. It walks each body backwards with the paths that a VERIFY further on is sure to read.
func verifiedCalls(p *pass) {
	if p.IsGuard {
		return // its run ends with the call
	}
	for _, body := range p.Bodies {
		p.walkVerified(body.Stmts)
	}
}

type verifiedWalk struct {
	*pass
	verified flowState[bool]
	below    map[string]int // how many verified paths are at or under each path
	queued   bool           // the walk is in a plan that the body queues, whose own calls are reported elsewhere
}

func (p *pass) walkVerified(stmts []ast.Stmt) {
	w := &verifiedWalk{pass: p, below: map[string]int{}}
	w.verified.watch = func(path string, before, now bool) {
		for ; before != now && path != ""; path = parentOf(path) {
			if now {
				w.below[path]++
			} else {
				w.below[path]--
			}
		}
	}
	w.walk(stmts)
}

func (w *verifiedWalk) walk(stmts []ast.Stmt) {
	for _, stmt := range slices.Backward(stmts) {
		switch s := stmt.(type) {
		case *ast.Verify:
			if !w.queued {
				w.walkVerified(s.OnFail)
			}
			for path := range ast.Reads(s.Cond) {
				w.verified.set(path.Name, true)
			}
		case *ast.Assign:
			if w.verified.get(s.Target.Name) {
				w.verified.set(s.Target.Name, false)
			}
		case *ast.Then:
			w.walk(s.Body)
		case *ast.If:
			if asksForSuccess(s.Cond) {
				w.verified.try(func() { w.walk(s.Else) })
				w.walk(s.Then)
			} else {
				w.verified.branch(func() { w.walk(s.Then) }, func() { w.walk(s.Else) }, both)
			}
		case *ast.Loop:
			w.verified.try(func() { w.walk(s.Body) })
		case *ast.Foreach:
			w.verified.try(func() { w.walk(s.Body) })
		case *ast.Call:
			w.call(s)
		case *ast.Queue:
			w.walkQueued(w.PlanNamed[s.Plan.Text])
		case *ast.Ask, *ast.Reason, *ast.Delegate, *ast.Message, *ast.Retry, *ast.Rollback, *ast.Escalate, *ast.Phase:
			// None of these is a call to verify, or a SET that would stand in for what the call did.
		}
	}
}

// walkQueued counts the VERIFY statements of a plan that is queued after a call. It does not follow what that plan queues.
func (w *verifiedWalk) walkQueued(plan *ast.Plan) {
	if plan == nil || w.queued {
		return
	}
	w.queued = true
	w.walk(plan.Body())
	w.queued = false
}

// asksForSuccess reports whether a condition is `tools.NAME.ok`, on whose other branch there is nothing to verify.
func asksForSuccess(cond ast.Expr) bool {
	path, ok := cond.(*ast.Path)
	return ok && rootOf(path.Name) == "tools" && strings.HasSuffix(path.Name, ".ok")
}

func (w *verifiedWalk) call(call *ast.Call) {
	tool := w.ToolNamed[call.Tool.Text]
	if tool == nil || w.queued || !tool.Level.Risky() && len(tool.SideEffects) == 0 {
		return
	}
	touched := w.summaryOf(tool).footprint
	if len(w.below) > 0 && (slices.ContainsFunc(touched, w.covers) || w.covers("tools."+tool.Name.Text)) {
		return
	}
	if visible := w.visible(tool); len(visible) > 0 {
		w.report("W102", call.Tool, "nothing verifies that `%s` did what it should", tool.Name.Text).
			help("after the call, on every branch, add a VERIFY that reads what it touches: %s", diag.Enumerate(visible))
	}
}

// visible lists what a tool touches and a sensor could confirm. A fact or a column that the host keeps only repeats the EFFECT.
func (p *pass) visible(tool *ast.Tool) []string {
	s := p.summaryOf(tool)
	if s.visible != nil {
		return s.visible
	}
	if p.sensed == nil {
		p.sensed = map[string]bool{}
		for _, sensor := range p.Sensors {
			if name := sensor.Path.Name; !p.imports.Steady(name) {
				for ; name != ""; name = parentOf(name) {
					p.sensed[name] = true
				}
			}
		}
	}
	s.visible = []string{}
	for _, path := range s.footprint {
		inReading := fieldOf(p.Agent, path, program.Observed) && !p.imports.Steady(path)
		if p.sensed[path] || inReading {
			s.visible = append(s.visible, path)
		}
	}
	return s.visible
}

func (w *verifiedWalk) covers(path string) bool {
	covered := w.below[path] > 0
	for ; !covered && path != ""; path = parentOf(path) {
		covered = w.verified.get(path)
	}
	return covered
}

// verifiedEffects reports W121.
func verifiedEffects(p *pass) {
	for use := range p.uses(program.Verified) {
		reported := once[string]{}
		for path := range ast.Reads(use.Expr) {
			if p.Paths.Written(path.Name)&(program.Effected|program.Observed) == program.Effected && reported.first(path.Name) {
				p.report("W121", path, "this verifies only what a tool claims: no sensor observes `%s`", path.Name).within(use.Owner).
					help("add `%s` to OBSERVE, so that VERIFY reads it afresh", path.Name)
			}
		}
	}
}
