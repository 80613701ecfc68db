package lineage

// The survey turns an agent into sites for the slice in writes.go. What each one writes comes from program.Writes. This file adds
// what settles the order of events, as writes and reads of paths that no program can spell.

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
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
	for wildcard, paths := range a.Wildcards() {
		s.found = append(s.found, &site{reads: []string{wildcard}, writes: paths})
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
	says = append(says, s.Name)
	if under != nil {
		says = append(says, under.shape)
	}
	return &site{span: node.Where(), shape: shapeOf(says...), reads: slices.Clip(s.reads[node]), under: under}
}

func (s *surveyor) add(found *site, what string, paths ...string) *site {
	found.what, found.writes, s.found = what, paths, append(s.found, found)
	return found
}

// write adds a site for a node, all of whose text matters.
func (s *surveyor) write(under *site, node ast.Node, writes []program.Write) *site {
	written := s.add(s.condition(under, node, node), aWrite, pathsOf(writes)...)
	for _, write := range writes {
		written.reads = append(written.reads, readsOf(write.From...)...)
	}
	return written
}

func pathsOf(writes []program.Write) (paths []string) {
	for _, write := range writes {
		paths = append(paths, write.Path)
		if write.Kind == program.Answered && write.Path == write.Field.Name.Text {
			// A REASON also replaces the judgment of that name, which an approver is shown beside a guard's `judge.f`.
			paths = append(paths, program.AnswerPaths(write.Path, true)...)
		}
	}
	return paths
}

func (s *surveyor) sections() {
	for _, declaration := range s.Declarations() {
		switch declaration.(type) {
		case *ast.Tool:
			// It writes where it is called.
		case *ast.Store:
			// A key starts its list empty, and each WRITE into it is a site.
		case *ast.Belief:
			s.write(nil, declaration, program.DeclaredWrites(declaration))
		default: // a phase of the tick carries it out
			written := s.write(nil, declaration, program.DeclaredWrites(declaration))
			written.reads = append(written.reads, tickPath)
		}
	}
	if s.Loop != nil && len(s.Loop.Body) > 0 {
		s.add(s.condition(nil, s.Loop, "a tick of its own"), aStep, tickPath)
	}
	if s.Loop != nil {
		s.add(s.condition(nil, s.Loop, "a loop that repeats"), aStep, repeatPath)
	}
}

// fallbacks notes the planner and the REASON of DECIDE, which run only while no plan is queued.
func (s *surveyor) fallbacks() {
	whenIdle := func(node ast.Node, says ...any) *site {
		start := s.condition(nil, node, says...)
		start.reads = append(start.reads, planRoot, tickPath, repeatPath, callsPath)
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
		choice := s.write(whenIdle(reason), reason, s.Writes(reason))
		choice.writes = append(choice.writes, planRoot)
	}
}

func (s *surveyor) body(body *program.Body) {
	s.kind, s.exit = body.Kind, fmt.Sprint(exitRoot, ".", body.Start)
	s.start = s.condition(nil, body, body.Kind, body.Name, body.When)
	s.start.reads = append(s.start.reads, s.exit, tickPath, repeatPath, callsPath)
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
	case program.EventBody, program.RuleBody, program.LoopBody:
		// The tick alone starts these.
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
			head := s.condition(under, stmt, stmt.Var, stmt.Source, stmt.Max)
			s.statements(s.add(head, aWrite, pathsOf(s.Writes(stmt))...), stmt.Body)
		case *ast.Verify:
			paths := s.amidPhases(append(pathsOf(s.Writes(stmt)), s.exit)...)
			s.statements(s.add(s.condition(under, stmt, stmt.Cond), aStep, paths...), stmt.OnFail)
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
		case *ast.Queue:
			s.add(s.condition(under, stmt, stmt), aWrite, planRoot+"."+stmt.Plan.Text)
		case *ast.Message:
			sent := s.write(under, stmt, s.Writes(stmt))
			sent.writes = append(sent.writes, messageRoot+"."+stmt.Name.Text)
		case *ast.Assign, *ast.Ask, *ast.Reason, *ast.Escalate:
			s.write(under, stmt, s.Writes(stmt))
		default: // a statement without a case is in every slice, so that no amendment can add, move or drop one
			s.add(s.condition(under, stmt, stmt), aWrite, program.AnyPath)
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
