package program

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
)

// DecisiveSensors lists the first observer of each path on which it may depend whether a call is made, or with what.
// A run looks at all of them after a pause and before it acts again, so that it can tell the world's changes from its own.
func (a *Agent) DecisiveSensors() []*ast.Sensor {
	read := map[string]bool{}
	note := func(exprs ...ast.Expr) {
		for _, e := range exprs {
			for path := range ast.Reads(e) {
				// A path reads every record above it.
				prefix := strings.TrimPrefix(path.Name, "sensors.")
				for prefix != "" && !read[prefix] {
					read[prefix] = true
					prefix = prefix[:max(0, strings.LastIndexByte(prefix, '.'))]
				}
			}
		}
	}

	for _, plan := range a.Plans {
		note(plan.When)
	}
	for _, handler := range slices.Concat(a.Events, a.OnMessages) {
		note(handler.When)
	}
	for stmt := range StatementsOf[ast.Stmt](a) {
		note(decidesOn(stmt)...)
	}
	for _, h := range a.Hypotheses {
		for _, clue := range h.Clues {
			note(clue.Test)
		}
	}
	if read["goal"] || read["goals"] {
		for _, goal := range a.Goals {
			note(goal.Cond)
			note(goal.Targets...)
		}
	}

	var sensors []*ast.Sensor
	for _, sensor := range a.Sensors {
		if read[sensor.Path.Name] {
			sensors = append(sensors, sensor)
			delete(read, sensor.Path.Name)
		}
	}
	return sensors
}

// decidesOn lists the expressions of a statement that may lead to a call or fill one of its inputs.
func decidesOn(stmt ast.Stmt) []ast.Expr {
	var exprs []ast.Expr
	switch s := stmt.(type) {
	case *ast.If:
		exprs = append(exprs, s.Cond)
	case *ast.Verify:
		exprs = append(exprs, s.Cond)
	case *ast.Loop:
		exprs = append(exprs, s.Until)
	case *ast.Foreach:
		exprs = append(exprs, s.Source)
	case *ast.Assign:
		exprs = append(exprs, s.Value)
	case *ast.Call:
		for _, arg := range s.Args {
			exprs = append(exprs, arg.Value)
		}
	case *ast.Delegate:
		for _, input := range s.Input {
			exprs = append(exprs, input)
		}
	case *ast.Ask, *ast.Reason, *ast.Message, *ast.Then, *ast.Queue, *ast.Retry, *ast.Rollback, *ast.Escalate, *ast.Phase:
		// What a human, a model or another agent makes of a value cannot be worked out anew.
	}
	return exprs
}
