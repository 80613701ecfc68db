package model

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// place is a path that something reads, or a prefix of one. Writes to any other path are dropped.
type place struct {
	name   string
	index  int32
	parent *place
	// local is the place whose local this one shares: the spellings of an oracle field are always equal.
	local   *place
	written program.WriterKind
	// confident says that the belief's confidence is read, and watched that an ALWAYS reads the path.
	confident, watched bool
	// symbol marks a bare name that the program plainly means as a symbol.
	symbol bool
	figure bool // of the treasury
	field  bool // as program.Agent.IsField says
}

// layout is what the executor works out about an agent before it starts.
type layout struct {
	*program.Agent
	Policy             *Policy
	variable, constant func(name string) bool
	protections        map[string]program.Protection

	places   []*place
	named    map[string]*place
	below    map[string][]*place // by first segment
	sensorAt map[string]int      // the first observer of each path
	returned []*place            // the outside names that a tool or a delegate binds
	figures  []*place

	comparisons map[string][]ast.Expr
	latches     program.Latches
	byWhen      map[*ast.Plan]bool // only its WHEN starts it

	decisive []*ast.Sensor

	attests, provenance, clock, callsOut bool
	asks                                 bool // it or a delegate has an ASK
	ordersPhases                         bool // it writes a phase, and so may let a plan run between a reading and the belief in it
}

func (s *Subject) layoutOf(agent *program.Agent) *layout {
	if l := s.layouts[agent]; l != nil {
		return l
	}
	l := &layout{
		Agent: agent, Policy: NewPolicy(&agent.Policy), named: map[string]*place{}, below: map[string][]*place{},
		sensorAt: map[string]int{}, latches: program.LatchesOf(agent), protections: agent.Protections(),
	}
	l.variable, l.constant = expr.Variables(agent), expr.Constants(agent)
	if s.layouts == nil {
		s.layouts = map[*program.Agent]*layout{}
	}
	s.layouts[agent] = l
	l.add("confidence")
	for _, use := range agent.Uses {
		_, sent := use.Owner.(*ast.Reason)
		if use.Role != program.Supposed && use.Role != program.Expected && (use.Role != program.Listed || !sent) {
			l.note(use)
		}
	}
	for i, sensor := range slices.Backward(agent.Sensors) {
		l.sensorAt[l.add(sensor.Path.Name).name] = i
	}
	for _, tool := range agent.Tools {
		for _, input := range tool.Inputs {
			if agent.Planner != nil {
				l.add(input.Source().Name)
			}
		}
	}
	l.decisive = agent.DecisiveSensors()
	for range program.StatementsOf[*ast.Ask](agent) {
		l.asks = true
	}
	for stmt := range program.StatementsOf[*ast.Delegate](agent) {
		l.noteDelegation(s, stmt)
	}
	l.finish()
	return l
}

func (l *layout) noteDelegation(s *Subject, stmt *ast.Delegate) {
	child := l.Delegates[stmt]
	l.callsOut = l.callsOut || child == nil
	if child != nil {
		inner := s.layoutOf(child)
		for _, path := range stmt.Expect {
			inner.add(path.Name)
		}
		inner.finish()
		l.provenance = l.provenance || inner.provenance
		l.asks = l.asks || inner.asks
	}
}

func (l *layout) add(name string) *place {
	p := l.named[name]
	if p != nil {
		return p
	}
	p = &place{name: name, written: l.Paths.Written(name), field: l.IsField(name)}
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		p.parent = l.add(name[:dot])
		p.parent.confident = p.parent.confident || name[dot:] == ".confidence"
		l.below[rootOf(name)] = append(l.below[rootOf(name)], p)
	}
	p.index, p.local = int32(len(l.places)), p
	l.places, l.named[name] = append(l.places, p), p
	return p
}

func rootOf(path string) string {
	root, _, _ := strings.Cut(path, ".")
	return root
}

func (l *layout) note(use program.Use) {
	claim, _ := use.Owner.(*ast.Claim)
	read := func(name string) *place {
		p := l.add(name)
		for up := p; up != nil && claim != nil && claim.Kind == ast.Always; up = up.parent {
			up.watched = true
		}
		return p
	}
	for e := range ast.Subexpressions(use.Expr) {
		switch e := e.(type) {
		case *ast.Path:
			if tool, ok := strings.CutSuffix(read(e.Name).name, ".available"); ok && rootOf(tool) == "tools" {
				l.add(tool + ".failures")
			}
		case *ast.Binary:
			l.noteSymbols(e)
		case *ast.Apply:
			f, args := builtin.Called(e)
			if f == nil {
				continue
			}
			switch f.Reads {
			case builtin.Beliefs:
				read(builtin.NameAt(args, 0)).confident = true
			case builtin.Hypotheses:
				read(builtin.NameAt(args, 0) + ".posterior")
			case builtin.Attestations:
				l.attests = true
			case builtin.Values, builtin.Sources:
			}
		case *ast.List, *ast.Literal, *ast.Unary, *ast.Tally: // only their parts read anything
		}
	}
	l.provenance = l.provenance || builtin.Reads(use.Expr, builtin.Sources)
	if path, ok := use.Expr.(*ast.Path); ok && use.Role == program.Operand {
		_, believed := use.Owner.(*ast.Belief)
		l.add(path.Name).symbol = l.add(path.Name).symbol || believed
	}
}

func (l *layout) noteSymbols(e *ast.Binary) {
	right := []ast.Expr{e.Y}
	if list, ok := e.Y.(*ast.List); ok && e.Op == ast.In {
		right = list.Items
	} else if !e.Op.Compares() {
		return
	}
	for _, operand := range right {
		if path, ok := operand.(*ast.Path); ok {
			_, isLevel := value.LevelNamed(path.Name)
			l.add(path.Name).symbol = l.add(path.Name).symbol || isLevel || !e.Op.Orders()
		}
	}
}

// finish works out what depends on the whole set of places.
func (l *layout) finish() {
	l.ordersPhases = len(slices.Collect(program.StatementsOf[*ast.Phase](l.Agent))) > 0
	l.byWhen = startedByWhen(l.Agent)
	l.returned, l.figures, l.clock = nil, nil, len(l.below["clock"]) > 0 && !l.OwnsClock()
	for _, p := range l.places {
		if p.written&(program.Returned|program.Delegated) != 0 {
			l.returned = append(l.returned, p)
		}
		if _, ok := expr.FigureKind(p.name); ok && l.Treasury {
			l.figures, p.figure = append(l.figures, p), true
		}
		if field := l.fieldSpeltBy(p); field != "" {
			for _, name := range program.AnswerPaths(field, true) {
				if twin := l.named[name]; twin != nil && l.fieldSpeltBy(twin) == field {
					p.local, twin.watched = twin, twin.watched || p.watched
					break
				}
			}
		}
	}
	for _, scenario := range l.Scenarios {
		for _, stimulus := range scenario.Stimuli {
			for _, key := range stimulus.Payload {
				if p := l.named[key.Path.Name]; p != nil {
					p.symbol = false
				}
			}
		}
	}
}

// fieldSpeltBy returns the oracle field whose every answer, and nothing else, is written to the local at p.
func (l *layout) fieldSpeltBy(p *place) string {
	if p.written != program.Answered || l.Paths.Written(rootOf(p.name))&program.Iterated != 0 || l.DelegateNamed[rootOf(p.name)] != nil {
		return ""
	}
	writers := l.Paths.Find(p.name).Writers
	field := writers[0].Field.Name.Text
	all := l.Paths.Find("reason." + field)
	_, published := l.Published("reason." + field)
	taken := slices.Contains([]string{"answer", "event", "payload", "result", "still_failed"}, p.name)
	if published || taken || strings.Contains(field, ".") || len(all.Writers) != len(writers) || all.Written != program.Answered {
		return ""
	}
	return field
}

// IsSymbol reports whether a bare name that the agent never binds is plainly meant as a symbol, and not as a payload's key.
func (s *Subject) IsSymbol(name string) bool {
	l := s.layoutOf(s.Agent)
	return l.constant(name) || l.named[name] != nil && l.named[name].symbol
}

// Protections returns those of the agent's paths.
func (s *Subject) Protections() map[string]program.Protection { return s.layoutOf(s.Agent).protections }

// IsVariable reports whether a bare name that holds no value is undefined in the agent, and not a symbol.
func (s *Subject) IsVariable(name string) bool { return s.layoutOf(s.Agent).variable(name) }

// Policy returns the agent's rules.
func (s *Subject) Policy() *Policy { return s.layoutOf(s.Agent).Policy }

// sensorsIn lists, in the order of OBSERVE, the observers of the paths that the expressions read.
// With above, it adds those of their prefixes, and those whose availability is read.
func (l *layout) sensorsIn(above bool, exprs ...ast.Expr) []*ast.Sensor {
	var indexes []int
	for _, e := range exprs {
		for path := range ast.Reads(e) {
			if i, ok := l.sensorAt[path.Name]; ok && !above {
				indexes = append(indexes, i)
			}
			for prefix := range expr.Prefixes(strings.TrimPrefix(path.Name, "sensors.")) {
				if i, ok := l.sensorAt[prefix]; ok && above {
					indexes = append(indexes, i)
				}
			}
		}
	}
	slices.Sort(indexes)
	var sensors []*ast.Sensor
	for _, i := range slices.Compact(indexes) {
		sensors = append(sensors, l.Sensors[i])
	}
	return sensors
}

// comparisonsOf lists the comparisons that read a path.
func (l *layout) comparisonsOf(path string) []ast.Expr {
	if l.comparisons == nil {
		l.comparisons = map[string][]ast.Expr{}
		for _, use := range l.Uses {
			for part := range ast.Subexpressions(use.Expr) {
				if comparison, ok := part.(*ast.Binary); ok && comparison.Op.Compares() && use.Role != program.Expected {
					for read := range ast.Reads(comparison) {
						l.comparisons[read.Name] = append(l.comparisons[read.Name], comparison)
					}
				}
			}
		}
	}
	return l.comparisons[path]
}
