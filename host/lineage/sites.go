package lineage

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/host/hostfile"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// surveyor lists every place at which an agent writes its state, or which settles when a write or a guarded call takes place.
type surveyor struct {
	*program.Agent
	host    *hostfile.File
	reads   map[ast.Node][]string
	guarded map[string]bool // the tools and delegations that a guard on the state covers
	found   sites

	// These are of the body being surveyed.
	kind  program.BodyKind
	start *site
	exit  string
}

func survey(a *program.Agent, guarded map[string]bool, host *hostfile.File) sites {
	s := &surveyor{Agent: a, host: host, guarded: guarded, reads: map[ast.Node][]string{}}
	for _, use := range a.Uses {
		s.reads[use.Owner] = append(s.reads[use.Owner], readsOf(use.Expr)...)
	}
	s.sections()
	s.fallbacks()
	for _, body := range a.Bodies {
		s.body(body)
	}
	return s.found
}

// condition returns a site that writes nothing, and says that much of node.
func (s *surveyor) condition(under *site, node ast.Node, says ...any) *site {
	if says = append(says, s.Name); under != nil {
		says = append(says, under.shape)
	}
	return &site{span: node.Where(), shape: shapeOf(says...), reads: slices.Clip(s.reads[node]), under: under}
}

func (s *surveyor) add(found *site, what string, paths ...string) *site {
	found.what, found.writes, s.found = what, paths, append(s.found, found)
	return found
}

func (s *surveyor) write(under *site, node ast.Node, paths ...string) *site {
	return s.add(s.condition(under, node, node), aWrite, paths...)
}

// inPhase is write for what a phase of the tick carries out.
func (s *surveyor) inPhase(node ast.Node, paths ...string) {
	written := s.write(nil, node, paths...)
	written.reads = append(written.reads, tickPath)
}

func (s *surveyor) sections() {
	for _, belief := range s.Beliefs {
		s.write(nil, belief, belief.Path.Name)
	}
	for _, sensor := range s.Sensors {
		s.inPhase(sensor, sensor.Path.Name, "sensors."+sensor.Path.Name)
	}
	for _, w := range s.Memory.Writes {
		s.inPhase(w, w.Into.Key, string(w.Into.Compartment)+"."+w.Into.Key, "shared."+w.Into.Key)
	}
	for _, goal := range s.Goals {
		s.inPhase(goal, "goals."+goal.Name.Text, "goal.score", "goal.satisfied")
	}
	for _, h := range s.Hypotheses {
		paths := []string{h.Name.Text, "hypothesis." + h.Name.Text, "hypotheses"}
		if h.Explains != nil {
			paths = append(paths, h.Explains.Name)
		}
		s.inPhase(h, paths...)
	}
	if s.Loop != nil && len(s.Loop.Body) > 0 {
		s.add(s.condition(nil, s.Loop, "a tick of its own"), aStep, tickPath)
	}
}

// fallbacks notes the planner and the REASON of DECIDE, which run only while no plan is queued.
func (s *surveyor) fallbacks() {
	whenIdle := func(node ast.Node, says ...any) *site {
		start := s.condition(nil, node, says...)
		start.reads = append(start.reads, planRoot, tickPath, callsPath)
		return start
	}
	if s.Planner != nil {
		start := whenIdle(s.Planner, s.Planner, s.Utility)
		start.reads = append(start.reads, "goal.score")
		s.add(s.condition(start, s.Planner), aWrite, "planner")
		for _, tool := range s.Tools {
			s.call(start, s.Planner, tool.Name.Text)
		}
	}
	if reason := s.Decide.Reason; reason != nil {
		s.write(whenIdle(reason), reason, append(answersOf(reason), planRoot)...)
	}
}

func (s *surveyor) body(body *program.Body) {
	s.kind, s.exit = body.Kind, fmt.Sprint(exitRoot, ".", body.Start)
	s.start = s.condition(nil, body, body.Kind, body.Name, body.When)
	s.start.reads = append(s.start.reads, s.exit, tickPath, callsPath)
	switch body.Kind {
	case program.PlanBody:
		queued := planRoot + "." + body.Name.Text
		s.start.reads = append(s.start.reads, queued)
		if body.When != nil {
			s.add(s.condition(nil, body, body.Name, body.When), aStep, queued)
		}
	case program.MessageBody:
		s.start.reads = append(s.start.reads, messageRoot+"."+body.Name.Text)
	case program.FailureBody:
		s.start.reads = append(s.start.reads, exitRoot)
	}
	s.statements(s.start, body.Stmts)
}

func (s *surveyor) statements(under *site, stmts []ast.Stmt) {
	for _, stmt := range stmts {
		switch stmt := stmt.(type) {
		case *ast.Then:
			s.statements(under, stmt.Body)
		case *ast.If:
			s.statements(s.condition(under, stmt, stmt.Cond, true), stmt.Then)
			s.statements(s.condition(under, stmt, stmt.Cond, false), stmt.Else)
		case *ast.Loop:
			s.statements(s.condition(under, stmt, stmt.Until, stmt.Max), stmt.Body)
		case *ast.Foreach:
			s.statements(s.add(s.condition(under, stmt, stmt.Var, stmt.Source, stmt.Max), aWrite, stmt.Var.Text), stmt.Body)
		case *ast.Verify:
			s.statements(s.add(s.condition(under, stmt, stmt.Cond), aStep, s.amidPhases(s.exit, "still_failed")...), stmt.OnFail)
		case *ast.Retry:
			s.add(s.condition(under, stmt, stmt), aStep, exitRoot)
		case *ast.Phase:
			s.phase(under, stmt)
		case *ast.Call:
			s.call(under, stmt, stmt.Tool.Text)
		case *ast.Rollback:
			s.rollback(under, stmt)
		case *ast.Delegate:
			s.delegate(under, stmt)
		default:
			s.write(under, stmt, writesOf(stmt)...)
		}
	}
}

// amidPhases adds the tick to the paths of a statement that can run before the sensors are read.
func (s *surveyor) amidPhases(paths ...string) []string {
	if s.kind == program.LoopBody || s.kind == program.MessageBody {
		return append(paths, tickPath)
	}
	return paths
}

// phase takes those that make up the LOOP as unconditional, so that a guard on a sensor alone leaves the plans free.
func (s *surveyor) phase(under *site, phase *ast.Phase) {
	if s.kind == program.LoopBody && under == s.start {
		under = nil
	}
	s.add(s.condition(under, phase, phase), aStep, tickPath)
}

func writesOf(stmt ast.Stmt) (paths []string) {
	switch stmt := stmt.(type) {
	case *ast.Assign:
		return []string{stmt.Target.Name}
	case *ast.Queue:
		return []string{planRoot + "." + stmt.Plan.Text}
	case *ast.Ask:
		return []string{"answer"}
	case *ast.Reason:
		return answersOf(stmt)
	case *ast.Message:
		paths = []string{messageRoot + "." + stmt.Name.Text, "message"}
		for _, arg := range stmt.Payload {
			paths = append(paths, arg.Label.Text, "payload."+arg.Label.Text)
		}
	}
	return paths
}

func answersOf(reason *ast.Reason) []string {
	paths := []string{"reason.missing", "reason.degraded"}
	for _, field := range reason.Fields {
		paths = append(paths, program.AnswerPaths(field.Name.Text, true)...)
	}
	return paths
}
