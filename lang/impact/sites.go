package impact

// The survey turns an agent into sites for a slice. What each one writes comes from program.Writes. This file adds
// what settles the order of events, as writes and reads of paths that no program can spell.

import (
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// Bindings is what the host file adds to the flow of data, by the name of a tool or the path of a sensor.
type Bindings struct {
	Sets   map[string][]string // the facts that a call sets, and the sensors that read the file it appends to
	Needs  map[string][]string // the paths in a binding's placeholders
	Zone   *time.Location      // where a time that names no zone is read
	MayAsk map[string][]string // whom a guard's tool may ask during a call
}

// surveyor lists every place at which an agent writes its state, or which settles when a write or a guarded call takes place.
type surveyor struct {
	*program.Agent
	host    Bindings
	reads   map[ast.Node][]string
	guarded map[string]bool // the tools and delegations that a guard on the state covers
	found   sites
	queuers map[string][]*program.Body // for each plan, the body of each statement that names it
	retries bool                       // some handler has a RETRY
	oneWay  map[string]bool            // the answers of changesOneWay
	// whole says that the survey is of all that bears on a call, and not only on its guards. The file runs.go holds what that adds.
	whole bool
	// mayStopAtCall says that a plan's unknown WHEN can end the run at a call.
	mayStopAtCall bool

	// These are of the body being surveyed.
	running
	kind        program.BodyKind
	start       *site
	exit        string
	mayHaveLeft bool // a VERIFY that may abandon it can have run by now
}

func newSurveyor(a *program.Agent, guarded map[string]bool, host Bindings) *surveyor {
	s := &surveyor{
		Agent: a, host: host, guarded: guarded,
		reads: map[ast.Node][]string{}, queuers: map[string][]*program.Body{}, oneWay: map[string]bool{},
	}
	for _, use := range a.Uses {
		s.reads[use.Owner] = append(s.reads[use.Owner], readsOf(use.Expr)...)
	}
	for _, body := range a.Bodies {
		for stmt := range ast.Statements(body.Stmts) {
			if queue, ok := stmt.(*ast.Queue); ok {
				s.queuers[queue.Plan.Text] = append(s.queuers[queue.Plan.Text], body)
			}
			if _, ok := stmt.(*ast.Retry); ok {
				s.retries = true
			}
		}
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
		if body.Kind == program.CallBody {
			s.entry(body)
		} else {
			s.body(body)
		}
	}
	return s.found
}

// condition returns a site that writes nothing, and says that much of node.
func (s *surveyor) condition(under *site, node ast.Node, says ...any) *site {
	says = append(says, s.Name)
	if under != nil {
		says = append(says, under.shape[:])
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
