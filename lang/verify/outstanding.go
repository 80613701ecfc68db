package verify

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// ending is a call or an assignment that may make the LOOP's UNTIL true.
type ending struct {
	at      ast.Node
	what    string
	happens formula
	state   symbolic.Scope
}

// noWorkOutstanding is T7.
func (v *verifier) noWorkOutstanding(t *Theorem) {
	var backlogs []string
	for _, sensor := range v.Agent.Sensors {
		if v.Agent.IsBacklog(sensor.Path.Name) {
			backlogs = append(backlogs, sensor.Path.Name)
		}
	}
	proved := "nothing ends the loop while " + diag.Enumerate(backlogs) + " shows work"
	switch {
	case backlogs == nil:
		t.notApplicable("it observes no backlog")
	case v.Agent.Loop == nil || v.Agent.Loop.Until == nil:
		t.notApplicable("its loop has no UNTIL")
	case v.encoded(t):
		reported := map[ast.Node]bool{}
		endings := v.endings()
		happens := make([]formula, len(endings))
		for i, e := range endings {
			happens[i] = e.happens
		}
		if !v.someCanHold(t, happens) {
			t.notApplicable("no effect or SET writes what its UNTIL reads")
		}
		for _, e := range endings {
			if !reported[e.at] {
				reported[e.at] = v.examineEnding(t, e, backlogs)
			}
		}
	}
	if t.Verdict == Proved {
		t.inform("V126", v.Agent.Name, "%s", proved)
	}
	t.conclude(proved, "the loop can end while there is work")
}

// endings lists what writes a path that the UNTIL reads, directly or through the score of a goal.
func (v *verifier) endings() []ending {
	read := map[string]bool{}
	note := func(e ast.Expr) {
		for path := range ast.Reads(e) {
			read[path.Name] = true
		}
	}
	note(v.Agent.Loop.Until)
	for _, goal := range v.Agent.Goals {
		if read["goal.satisfied"] || read["goal.score"] || read["goals."+goal.Name.Text+".score"] {
			for _, cond := range model.GoalConditions(goal) {
				note(cond)
			}
		}
	}
	var all []ending
	for _, site := range v.sites.Sites {
		if tool := site.Scope.Tool; tool != nil && site.Agent == v.Agent {
			for fact := range program.Effects(tool) {
				if read[fact.Path.Name] {
					all = append(all, ending{tool.Name, "`" + tool.Name.Text + "`", site.Succeeds, site.Scope.State})
					break
				}
			}
		}
	}
	for _, set := range v.sites.Assignments {
		if read[set.Stmt.Target.Name] {
			all = append(all, ending{set.Stmt, "this assignment", set.Reached, set.State})
		}
	}
	return all
}

// examineEnding reports an ending that can happen while there is work, and leave it undone. It says whether it did.
func (v *verifier) examineEnding(t *Theorem, e ending, backlogs []string) bool {
	every, some := always, never
	for _, path := range backlogs {
		left := v.And(v.outstanding(e.state, path), v.outstanding(v.sites.End, path))
		every, some = v.And(every, left), v.Or(some, left)
	}
	ends := v.And(e.happens, v.sites.Ends)
	switch {
	case !v.can(t, e.at, false, ends, some):
		return false
	case v.can(t, e.at, false, ends, every):
		v.findUnlessWaived(t, "V123", e.at, v.Agent.Loop.Until, "%s can end the loop while %s shows work",
			e.what, diag.Enumerate(backlogs)).
			note(t.source, v.Agent.Loop.Until, "the loop ends when this holds").
			help("allow it only when `%s == 0`", ast.FormatPath(backlogs[0]))
	default:
		t.find("V117", diag.Warning, Undecided, e.at, "%s waits for one of %s, and can end the loop while another shows work",
			e.what, diag.Enumerate(backlogs))
	}
	return true
}

// outstanding says that a backlog is a number above zero, or a list with something in it.
func (v *verifier) outstanding(state symbolic.Scope, path string) formula {
	backlog := state.Lookup(path).Value
	above, _ := v.Order(ast.Ge, backlog, v.Constant(value.Int(1)))
	_, listed := v.Element(backlog, 0)
	// Which of these a backlog is, the program's own use of it tells.
	if v.Agent.Paths.Find(path).Type == value.TypeList || v.measures(path) {
		return listed
	}
	return v.And(above, v.Is(backlog, symbolic.KindsOf(value.KindInt)))
}

// measures reports whether the agent takes the length of a path, or goes through its elements.
func (v *verifier) measures(path string) bool {
	is := func(e ast.Expr) bool {
		named, ok := e.(*ast.Path)
		return ok && named.Name == path
	}
	return slices.ContainsFunc(v.Agent.Uses, func(use program.Use) bool {
		for part := range ast.Subexpressions(use.Expr) {
			if f, args := builtin.Called(part); f != nil && f.ID == builtin.Len && is(args[0]) {
				return true
			}
		}
		_, iterates := use.Owner.(*ast.Foreach)
		return iterates && is(use.Expr)
	})
}
