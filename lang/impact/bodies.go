package impact

// This file surveys the statements of plans, handlers, rules and the LOOP.

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// running is what makes a statement run, and run again.
type running struct {
	home      *program.Body // its body, or the one body that queues that
	causes    []string      // what its body's WHEN reads, and the path by which that is queued or sent for
	inLoop    bool          // it stands in a FOREACH or a LOOP statement
	onDemand  bool          // its home runs for each event or message, or whenever it is named
	everyTick bool          // the agent's LOOP may start it tick after tick
	again     bool          // that, a change or a RETRY may start it again
}

func (s *surveyor) ticksAgain() bool { return s.Loop != nil && s.Loop.Max != 1 }

// startingCondition returns a body's WHEN, or the IF that stands for one in a rule of DECIDE.
func startingCondition(body *program.Body) ast.Expr {
	if body.Kind == program.RuleBody {
		return body.Stmts[0].(*ast.If).Cond
	}
	return body.When
}

// outlastsChange reports whether a condition may still hold after the run has changed a value that it reads, which with no LOOP
// starts its plan again. `tries < 3` may, and `done == no` may not.
func (s *surveyor) outlastsChange(when ast.Expr) bool {
	changes := func(path string) bool {
		return s.IsRuntimeFact(path) || s.Paths.Written(path)&^(program.Observed|program.Believed) != 0
	}
	test, isBinary := when.(*ast.Binary)
	if isBinary && test.Op == ast.And {
		return s.outlastsChange(test.X) || s.outlastsChange(test.Y)
	}
	if isBinary && test.Op == ast.Eq && !slices.ContainsFunc(readsOf(test.Y), changes) {
		if path, ok := test.X.(*ast.Path); ok && s.changesOneWay(path.Name) {
			return false
		}
	}
	return slices.ContainsFunc(readsOf(when), changes)
}

// changesOneWay reports whether all that the run writes to a path is one and the same expression, so that it cannot change back.
func (s *surveyor) changesOneWay(path string) bool {
	if known, asked := s.oneWay[path]; asked {
		return known
	}
	written := map[Shape]bool{}
	for _, writer := range s.Paths.Find(path).Writers {
		if writer.Kind != program.Observed && writer.Kind != program.Believed {
			written[ShapeOf(writer.Value)] = true
		}
	}
	s.oneWay[path] = len(written) <= 1
	return s.oneWay[path]
}

// homeOf takes a plan that starts only when one statement names it for a part of that statement's body.
func (s *surveyor) homeOf(body *program.Body) *program.Body {
	queuers := s.queuers[body.Name.Text]
	if body.Kind == program.PlanBody && body.When == nil && len(queuers) == 1 {
		return queuers[0]
	}
	return body
}

func (s *surveyor) body(body *program.Body) {
	s.kind, s.exit = body.Kind, fmt.Sprint(exitRoot, ".", body.Start)
	name := body.Name.Text
	if body.Kind == program.PlanBody && s.queuers[name] == nil && s.Decide.Reason == nil {
		name = "" // nothing goes by it
	}
	home := s.homeOf(body)
	restarts := s.ticksAgain() || s.Loop == nil && s.outlastsChange(startingCondition(home))
	when := func(says ...any) *site {
		trigger := s.condition(nil, body, says...)
		trigger.starts, trigger.restarts = body, restarts
		return trigger
	}
	trigger := when(body.Kind, name, body.When)
	s.start = s.condition(trigger, body)
	s.start.reads = []string{tickPath, repeatPath, callsPath}
	s.mayHaveLeft = false
	if !s.leavesForGood() {
		s.start.reads = append(s.start.reads, s.exit)
	}
	always := len(s.start.reads)
	switch body.Kind {
	case program.PlanBody:
		queued := planRoot + "." + body.Name.Text
		s.start.reads = append(s.start.reads, queued)
		if body.When != nil {
			s.add(when(name, body.When), aStep, queued)
		}
	case program.MessageBody:
		s.start.reads = append(s.start.reads, messageRoot+"."+body.Name.Text)
	case program.FailureBody:
		s.start.reads = append(s.start.reads, exitRoot)
	case program.EventBody, program.RuleBody, program.LoopBody, program.CallBody:
		// Nothing in the program starts these.
	}
	s.running = running{
		home: home, causes: slices.Concat(trigger.reads, s.start.reads[always:]), everyTick: s.ticksAgain(),
		again:    restarts || s.retries,
		onDemand: home.Handles() || home.Kind == program.PlanBody && s.queuers[home.Name.Text] != nil,
	}
	s.statements(s.start, body.Stmts)
}

// leavesForGood reports whether a VERIFY that fails in this body bears only on the statements after it.
func (s *surveyor) leavesForGood() bool {
	return s.whole && !s.retries && (s.kind == program.PlanBody || s.kind == program.EventBody)
}

// unlessLeft puts a statement under the condition that no VERIFY has abandoned its body.
func (s *surveyor) unlessLeft(under *site) *site {
	if !s.mayHaveLeft || !s.leavesForGood() {
		return under
	}
	return &site{shape: under.shape, reads: []string{s.exit}, under: under}
}

// turns surveys the body of a FOREACH or a LOOP statement, where even a VERIFY further on has run in an earlier turn.
func (s *surveyor) turns(head *site, body []ast.Stmt) {
	for stmt := range ast.Statements(body) {
		_, verifies := stmt.(*ast.Verify)
		s.mayHaveLeft = s.mayHaveLeft || verifies
	}
	outer := s.inLoop
	s.inLoop = true
	s.statements(head, body)
	s.inLoop = outer
}

func (s *surveyor) statements(block *site, stmts []ast.Stmt) {
	for _, stmt := range stmts {
		under := s.unlessLeft(block)
		switch stmt := stmt.(type) {
		case *ast.Then:
			s.statements(under, stmt.Body)
		case *ast.If:
			test := s.condition(under, stmt, stmt.Cond)
			if s.kind == program.RuleBody && under == s.start && len(stmt.Else) == 0 {
				test.starts, test.restarts = s.home, s.again
			}
			then, otherwise := s.condition(test, stmt, true), s.condition(test, stmt, false)
			then.reads, otherwise.reads = nil, nil // the test above them does the reading
			s.statements(then, stmt.Then)
			s.statements(otherwise, stmt.Else)
		case *ast.Loop:
			head := s.condition(under, stmt, stmt.Until, stmt.Max)
			s.turns(s.add(head, aStep, pacePath), stmt.Body) // it may use up the statements of a tick
		case *ast.Foreach:
			head := s.condition(under, stmt, stmt.Var, stmt.Source, stmt.Max)
			s.turns(s.add(head, aWrite, pathsOf(s.Writes(stmt))...), stmt.Body)
		case *ast.Verify:
			paths := s.amidPhases(append(pathsOf(s.Writes(stmt)), s.exit)...)
			paths = append(paths, s.readAgain(stmt.Cond)...)
			s.statements(s.add(s.condition(under, stmt, stmt.Cond, len(stmt.OnFail) > 0), aStep, paths...), stmt.OnFail)
			s.mayHaveLeft = true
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
		case *ast.Ask:
			asked := s.write(under, stmt, s.Writes(stmt))
			asked.writes = append(asked.writes, pacePath) // the sensors are read again after the wait
		case *ast.Reason:
			s.request(s.write(under, stmt, s.Writes(stmt)), len(stmt.Using) == 0)
		case *ast.Assign, *ast.Escalate:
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
