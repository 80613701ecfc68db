package program

// A flag is a path that one part of an agent writes and another reads, other than in a goal. It may be what holds a call back.
// So is a call that a rule's tally counts. A part that sets a flag is not safe to skip while its condition waits for a list.

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// SetsFlag reports whether a plan, a handler, an IF, a tool, a sensor or a WRITE sets a flag, itself or through what it calls and queues.
func (a *Agent) SetsFlag(part ast.Node) bool {
	search := flagSearch{agent: a}
	search.visit(part)
	return search.sendsMessage || slices.ContainsFunc(a.Uses, search.readsFlag) || slices.ContainsFunc(a.AllRules(), search.missesCall)
}

// IsCountedBy reports whether such a part makes a call that a tally in another agent's rules counts.
func (a *Agent) IsCountedBy(part ast.Node, other *Agent) bool {
	search := flagSearch{agent: a}
	search.visit(part)
	return slices.ContainsFunc(other.AllRules(), search.countsCall)
}

// SetsResult reports whether such a part of a delegate writes a path that its caller EXPECTs.
func (a *Agent) SetsResult(part ast.Node, expected []*ast.Path) bool {
	search := flagSearch{agent: a}
	search.visit(part)
	return slices.ContainsFunc(expected, func(path *ast.Path) bool { return search.writes(path.Name) })
}

type flagSearch struct {
	agent *Agent
	// skipped holds the part, and the tools and plans that it leads to. What these read themselves is no flag.
	skipped []ast.Node
	written []string
	called  []string
	// sendsMessage stands for a flag of the agent that would get it.
	sendsMessage bool
}

func (s *flagSearch) visit(part ast.Node) {
	if slices.Contains(s.skipped, part) {
		return
	}
	s.skipped = append(s.skipped, part)
	switch part := part.(type) {
	case *ast.Plan:
		s.visitBody(part.Body())
	case *ast.Handler:
		s.visitBody(part.Body)
	case *Body:
		s.visitBody(part.Stmts)
	case *ast.If:
		s.visitBody(part.Then)
	case *ast.Write:
		s.note(DeclaredWrites(part))
	case *ast.Sensor:
		s.written = append(s.written, part.Path.Name, "sensors."+part.Path.Name)
	case *ast.Tool:
		// What every call writes, such as `result`, tells of no tool in particular.
		name := part.Name.Text
		s.called = append(s.called, name)
		s.written = append(s.written, name, "tools."+name, "result."+name)
		for fact := range Effects(part) {
			s.written = append(s.written, fact.Path.Name)
		}
	}
}

func (s *flagSearch) visitBody(body []ast.Stmt) {
	for statement := range ast.Statements(body) {
		switch statement := statement.(type) {
		case *ast.Call:
			if tool := s.agent.ToolNamed[statement.Tool.Text]; tool != nil {
				s.visit(tool)
			}
		case *ast.Queue:
			if plan := s.agent.PlanNamed[statement.Plan.Text]; plan != nil {
				s.visit(plan)
			}
		case *ast.Message:
			s.sendsMessage = true
		case *ast.Assign, *ast.Reason, *ast.Ask, *ast.Delegate, *ast.Rollback:
			s.note(s.agent.Writes(statement))
		case *ast.Then, *ast.If, *ast.Loop, *ast.Foreach, *ast.Verify, *ast.Retry, *ast.Escalate, *ast.Phase:
			// These decide only what runs, and when.
		}
	}
}

func (s *flagSearch) note(writes []Write) {
	for _, write := range writes {
		s.written = append(s.written, write.Path)
	}
}

func (s *flagSearch) isSkipped(node ast.Node) bool {
	at := node.Where()
	return slices.ContainsFunc(s.skipped, func(part ast.Node) bool { return part.Where().Start <= at.Start && at.End <= part.Where().End })
}

func (s *flagSearch) countsCall(rule *ast.Rule) bool {
	if rule.Guard == nil {
		return false
	}
	for tally := range ast.Tallies(rule.Guard) {
		for _, pattern := range tally.Patterns() {
			if slices.ContainsFunc(s.called, pattern.Covers) {
				return true
			}
		}
	}
	return false
}

// missesCall reports whether a rule counts a skipped call, and may judge one that is not skipped.
// A limit on a tool that only the skipped part calls has nothing left to hold back.
func (s *flagSearch) missesCall(rule *ast.Rule) bool {
	if !s.countsCall(rule) {
		return false
	}
	return slices.ContainsFunc(rule.Targets, func(target ast.Name) bool {
		return !slices.Contains(s.called, target.Text) || s.isCalledElsewhere(target.Text)
	})
}

func (s *flagSearch) isCalledElsewhere(tool string) bool {
	for call := range StatementsOf[*ast.Call](s.agent) {
		if call.Tool.Text == tool && !s.isSkipped(call) {
			return true
		}
	}
	return false
}

func (s *flagSearch) readsFlag(use Use) bool {
	if use.Role == Aim || !use.Role.Runs() || s.isSkipped(use.Expr) {
		return false
	}
	for read := range ast.Reads(use.Expr) {
		if s.writes(read.Name) {
			return true
		}
	}
	return false
}

func (s *flagSearch) writes(read string) bool {
	// A bare `result` is that of whichever call came last.
	return slices.ContainsFunc(s.written, func(path string) bool {
		return value.Under(read, path) || value.Under(path, read) && read != "result"
	})
}
