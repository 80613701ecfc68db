package model

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// IsOperator reports whether the planner may use a tool.
func IsOperator(tool *ast.Tool) bool { return len(tool.Effect) > 0 || len(tool.Outcomes) > 0 }

func plannerGoals(agent *program.Agent) []ast.Expr {
	goals := agent.Planner.Achieve
	if len(goals) == 0 {
		for _, goal := range agent.Goals {
			goals = append(goals, GoalConditions(goal)...)
		}
	}
	return goals
}

// search runs the planner if nothing waits. The latch is nil for a SYNTHESIZE, which always searches.
func (x *executor) search(latch *program.Latch) {
	if x.frame.Planner != nil {
		x.branch(x.idle(), func() { x.ifReady(latch, x.synthesize) })
	}
}

// synthesize stands for the search: unless the goals hold, it may find any plan, or none.
func (x *executor) synthesize() {
	f := x.frame
	open := never
	for _, goal := range plannerGoals(f.Agent) {
		open = x.Or(open, x.test(goal).True.Not())
	}
	found := x.And(open, x.Choice().Not())
	// With a low TARGET_CONFIDENCE the goals count as reached though they do not hold.
	content := open.Not()
	if f.Planner.TargetConfidence.Value < 1 {
		content = x.Or(content, x.Choice())
	}
	x.flag(world, "planner.exhausted", always, x.And(found.Not(), content.Not()))
	x.enqueue(nil, found, Entry{f.Planner, "the planner"}, f.entry.cause)
	if made := f.waiting[nil]; len(made) > 0 && f.muted == 0 {
		made[len(made)-1].searched = x.time
	}
}

// runSynthesized calls operators in any order, and then verifies the goals.
func (x *executor) runSynthesized(it *item) {
	f := x.frame
	callAny := func(int) formula {
		for _, tool := range f.Tools {
			if IsOperator(tool) {
				x.step()
				x.branch(x.Choice(), func() {
					x.invoke(tool, x.plannedCall(tool, it))
					x.watchState()
				})
			}
		}
		return x.Choice()
	}
	if x.Purpose == Scenario {
		// Two rounds give any order of two steps, and one operator alone is seldom planned twice.
		rounds := min(2, len(slices.DeleteFunc(slices.Clone(f.Tools), func(tool *ast.Tool) bool { return !IsOperator(tool) })))
		x.unroll(rounds, rounds, callAny)
	} else {
		x.branch(x.Choice(), func() { x.repeat(f.Planner, "steps", unlimited, func() formula { return callAny(-1) }) })
	}
	var all ast.Expr
	for _, goal := range plannerGoals(f.Agent) {
		if all != nil {
			goal = &ast.Binary{Op: ast.And, X: all, Y: goal}
		}
		all = goal
	}
	x.verify(all, nil)
	x.watchState()
}

// plannedCall fills each input from its path as it stood at the search, unless an earlier step may have been predicted to change it.
func (x *executor) plannedCall(tool *ast.Tool, it *item) attempt {
	try := attempt{node: tool}
	for _, input := range tool.Inputs {
		path := input.Source()
		found := view{x, x.frame, it.searched}.Lookup(path.Name)
		arg := Arg{input.Name.Text, found.Value, found.Taint}
		predicted := it.loose || it.searched == 0 || len(it.ways) > 1
		for p := x.frame.named[path.Name]; p != nil; p = p.parent {
			predicted = predicted || p.written&program.Effected != 0
		}
		if predicted {
			sources := x.anyTaint()
			copy(sources[symbolic.FromModel:], arg.Taint[symbolic.FromModel:])
			arg.Value, arg.Taint = x.Wild(symbolic.AnyKind), sources
		}
		if input.Optional && predicted {
			arg.Value = x.Only(x.Choice(), arg.Value)
		} else if input.Optional {
			arg.Value = x.Only(x.Implies(found.Blank, found.OverBelief), arg.Value)
			arg.Taint = x.ChooseTaint(arg.Defined, arg.Taint, x.anyTaint())
		}
		try.args, try.behind = append(try.args, arg), append(try.behind, path)
	}
	return try
}

// success is a call that a ROLLBACK would undo.
type success struct {
	when    formula
	tool    *ast.Tool
	made    Call
	outputs symbolic.Value
}

func (x *executor) rollBack(s *ast.Rollback) {
	f := x.frame
	done := slices.Clone(f.entry.done)
	for i := range f.entry.done {
		f.entry.done[i].when = x.And(done[i].when, x.here().Not())
	}
	if f.entry.looped {
		x.undoAnything(s)
		return
	}
	for _, call := range slices.Backward(done) {
		undo := f.ToolNamed[call.tool.Undo.Text]
		try := attempt{node: s, undoes: true}
		for _, input := range undo.Inputs {
			arg := Arg{input.Name.Text, x.At(call.outputs, input.Name.Text), fromTool}
			if given := call.made.Arg(arg.Name); given.Name != "" {
				absent := call.made.absent(given)
				arg.Value, arg.Taint = x.Choose(absent, arg.Value, given.Value), x.ChooseTaint(absent, arg.Taint, given.Taint)
			}
			try.args = append(try.args, arg)
		}
		x.branch(call.when, func() {
			x.invoke(undo, try)
			x.watchState()
		})
	}
}

// undoAnything stands for a ROLLBACK of calls that a loop made.
func (x *executor) undoAnything(s *ast.Rollback) {
	x.repeat(s, "", unlimited, func() formula {
		for _, tool := range x.frame.Tools {
			if undo := x.frame.ToolNamed[tool.Undo.Text]; undo != nil {
				try := attempt{node: s, undoes: true}
				for _, input := range undo.Inputs {
					try.args = append(try.args, Arg{input.Name.Text, x.Only(x.Choice(), x.Wild(symbolic.AnyKind)), x.anyTaint()})
				}
				x.branch(x.Choice(), func() {
					x.invoke(undo, try)
					x.watchState()
				})
			}
		}
		return always
	})
}
