package impact

// The survey turns an agent into sites for a slice. What each one writes comes from program.Writes. This file adds
// what settles the order of events, as writes and reads of paths that no program can spell.

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// Bindings is what the host file adds to the flow of data, by the name of a tool or the path of a sensor.
type Bindings struct {
	Sets  map[string][]string // the facts that a call sets, and the sensors that read the file it appends to
	Needs map[string][]string // the paths in a binding's placeholders
	Zone  *time.Location      // where a time that names no zone is read
}

// surveyor lists every place at which an agent writes its state, or which settles when a write or a guarded call takes place.
type surveyor struct {
	*program.Agent
	host    Bindings
	reads   map[ast.Node][]string
	guarded map[string]bool // the tools and delegations that a guard on the state covers
	found   sites
	queued  map[string]bool // the plans that a statement names
	// whole says that the survey is of all that bears on a call, and not only on its guards. The file runs.go holds what that adds.
	whole bool

	// These are of the body being surveyed.
	kind  program.BodyKind
	start *site
	exit  string
}

func newSurveyor(a *program.Agent, guarded map[string]bool, host Bindings) *surveyor {
	s := &surveyor{Agent: a, host: host, guarded: guarded, reads: map[ast.Node][]string{}, queued: map[string]bool{}}
	for _, use := range a.Uses {
		s.reads[use.Owner] = append(s.reads[use.Owner], readsOf(use.Expr)...)
	}
	for queue := range program.StatementsOf[*ast.Queue](a) {
		s.queued[queue.Plan.Text] = true
	}
	return s
}

func (s *surveyor) survey() sites {
	for wildcard, paths := range s.Wildcards() {
		s.found = append(s.found, &site{reads: []string{wildcard}, writes: paths})
	}
	s.sections()
	s.fallbacks()
	for _, body := range s.Bodies {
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
	return &site{file: s.Source, span: node.Where(), shape: ShapeOf(says...), reads: slices.Clip(s.reads[node]), under: under}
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
	for _, declaration := range s.declarations() {
		switch declaration.(type) {
		case *ast.Tool:
			// It writes where it is called.
		case *ast.Store:
			// A key starts its list empty, which a whole survey notes, and each WRITE into it is a site.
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

// declarations sorts the sensors and the beliefs where none reads another, so that moving one is no change.
func (s *surveyor) declarations() []ast.Node {
	sorted, tree := *s.Agent, *s.Agent.Agent
	sorted.Agent = &tree
	readsState := func(node ast.Node) bool { return slices.ContainsFunc(s.reads[node], s.isState) }
	if !slices.ContainsFunc(s.Sensors, func(o *ast.Sensor) bool { return readsState(o) }) {
		tree.Sensors = slices.SortedStableFunc(slices.Values(s.Sensors), func(x, y *ast.Sensor) int { return byPath(x.Path, y.Path) })
	}
	if !slices.ContainsFunc(s.Beliefs, func(b *ast.Belief) bool { return readsState(b) }) {
		tree.Beliefs = slices.SortedStableFunc(slices.Values(s.Beliefs), func(x, y *ast.Belief) int { return byPath(x.Path, y.Path) })
	}
	return sorted.Declarations()
}

func byPath(x, y *ast.Path) int { return strings.Compare(x.Name, y.Name) }

// isState tells a path from a word.
func (s *surveyor) isState(path string) bool {
	return strings.Contains(path, ".") || s.Paths.Variable(path)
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
		for _, term := range s.Utility {
			start.reads = append(start.reads, s.reads[term]...)
		}
		s.add(s.condition(start, s.Planner), aWrite, "planner")
		for _, tool := range s.Tools {
			s.call(start, s.Planner, tool.Name.Text)
		}
	}
	if reason := s.Decide.Reason; reason != nil {
		choice := s.write(whenIdle(reason), reason, s.Writes(reason))
		choice.writes = append(choice.writes, planRoot)
		s.request(choice, true)
	}
}

func (s *surveyor) body(body *program.Body) {
	s.kind, s.exit = body.Kind, fmt.Sprint(exitRoot, ".", body.Start)
	name := body.Name.Text
	if body.Kind == program.PlanBody && !s.queued[name] && s.Decide.Reason == nil {
		name = "" // nothing goes by it
	}
	trigger := s.condition(nil, body, body.Kind, name, body.When)
	trigger.trigger = true
	s.start = s.condition(trigger, body)
	s.start.reads = []string{s.exit, tickPath, repeatPath, callsPath}
	always := len(s.start.reads)
	switch body.Kind {
	case program.PlanBody:
		queued := planRoot + "." + body.Name.Text
		s.start.reads = append(s.start.reads, queued)
		if body.When != nil {
			s.add(s.condition(nil, body, name, body.When), aStep, queued).trigger = true
		}
	case program.MessageBody:
		s.start.reads = append(s.start.reads, messageRoot+"."+body.Name.Text)
	case program.FailureBody:
		s.start.reads = append(s.start.reads, exitRoot)
	case program.EventBody, program.RuleBody, program.LoopBody:
		// The tick alone starts these.
	}
	s.start.causes = slices.Concat(trigger.reads, s.start.reads[always:])
	s.statements(s.start, body.Stmts)
}

func (s *surveyor) statements(under *site, stmts []ast.Stmt) {
	for _, stmt := range stmts {
		switch stmt := stmt.(type) {
		case *ast.Then:
			s.statements(under, stmt.Body)
		case *ast.If:
			test := s.condition(under, stmt, stmt.Cond)
			s.statements(s.condition(test, stmt, true), stmt.Then)
			s.statements(s.condition(test, stmt, false), stmt.Else)
		case *ast.Loop:
			head := s.condition(under, stmt, stmt.Until, stmt.Max)
			s.statements(s.add(head, aStep, pacePath), stmt.Body) // it may use up the statements of a tick
		case *ast.Foreach:
			head := s.condition(under, stmt, stmt.Var, stmt.Source, stmt.Max)
			s.statements(s.add(head, aWrite, pathsOf(s.Writes(stmt))...), stmt.Body)
		case *ast.Verify:
			paths := s.amidPhases(append(pathsOf(s.Writes(stmt)), s.exit)...)
			paths = append(paths, s.readAgain(stmt.Cond)...)
			s.statements(s.add(s.condition(under, stmt, stmt.Cond, len(stmt.OnFail) > 0), aStep, paths...), stmt.OnFail)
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
