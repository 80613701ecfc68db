package impact

// A whole survey holds all that bears on whether a call is made, with what, and whether it is let through. This file has the sites
// and the paths that it adds to the survey of the guards.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
)

const (
	calledRoot = "\x00called" // and a name: the tool is called, with these arguments
	ruledRoot  = "\x00ruled"  // and a name: what the tool's guards and its REQUIRES read
	pacePath   = "\x00pace"   // how many ticks the run has, and when it waits
	untilPath  = "\x00until"  // the UNTIL of a LOOP that may run several ticks
	booksPath  = "\x00books"  // money moves
	fundsPath  = "\x00funds"  // what the caps, the budgets and the balance still allow
	oraclePath = "\x00oracle" // which model answers
	seenPath   = "\x00seen"   // anything that a model may be shown
	handedPath = "\x00handed" // a delegate is started
	insidePath = "\x00inside" // anything that a delegate does
)

func calledPath(tool string) string { return calledRoot + "." + tool }
func ruledPath(tool string) string  { return ruledRoot + "." + tool }

// surveyWhole surveys the agents and the delegates of one version. Equal names in them count as one path, which joins each
// delegation's INPUT, EXPECT and GRANT to the delegate.
func surveyWhole(version []Version, host Bindings, cells bool) (all sites) {
	for _, v := range version {
		s := newSurveyor(v.Agent, nil, host)
		s.whole = true
		s.noteFlagParts()
		s.noteAttestations()
		s.named("whether it is an AGENT or a GUARD", s.IsGuard, program.AnyPath)
		s.survey()
		s.pace()
		s.surroundings(v)
		s.meanings(cells)
		for _, found := range s.found {
			found.writes = append(slices.Clip(found.writes), seenPath)
			if v.Delegated {
				found.writes = append(found.writes, insidePath)
			}
		}
		if v.Delegated {
			s.found = append(s.found, &site{reads: []string{handedPath}, writes: []string{tickPath}})
		}
		all = append(all, s.found...)
	}
	for name, needs := range host.Needs {
		all = append(all, &site{reads: needs, writes: []string{name, calledPath(name)}})
	}
	if len(version) > 1 && !version[1].Delegated { // several agents stop once their goals are met and no message waits
		all = append(all, &site{reads: []string{"goal.satisfied", messageRoot}, writes: []string{pacePath}})
	}
	figures := []string{fundsPath, "treasury", "strategy", "lineage"}
	return append(all, &site{reads: []string{booksPath}, writes: figures})
}

// noteFlagParts notes the plans and sensors whose WHEN, while it is unknown, ends the run at its next call with an effect.
func (s *surveyor) noteFlagParts() {
	for _, plan := range s.Plans {
		s.noteFlagPart(plan, plan.When)
	}
	for _, sensor := range s.Sensors {
		s.noteFlagPart(sensor, sensor.When)
	}
}

func (s *surveyor) noteFlagPart(part ast.Node, when ast.Expr) {
	if testsMembership(when) && s.SetsFlag(part) {
		waits := s.add(s.condition(nil, when, when), aStep, pacePath)
		waits.reads, s.mayStopAtCall = readsOf(when), true
	}
}

// testsMembership reports whether a condition has an IN, which alone can leave an ordinary one unknown.
func testsMembership(cond ast.Expr) bool {
	for part := range ast.Subexpressions(cond) {
		if test, ok := part.(*ast.Binary); ok && test.Op == ast.In {
			return true
		}
	}
	return false
}

// noteAttestations makes ATTESTED read the calls that it asks about.
func (s *surveyor) noteAttestations() {
	for _, use := range s.Uses {
		for part := range ast.Subexpressions(use.Expr) {
			apply, ok := part.(*ast.Apply)
			if !ok || apply.IsRecord() || builtin.Named(apply.Func.Text).Reads != builtin.Attestations {
				continue
			}
			asked := calledRoot
			if len(apply.Args) > 1 {
				asked = calledPath(readsOf(apply.Args[1].Value)[0])
			}
			s.reads[use.Owner] = append(s.reads[use.Owner], asked)
		}
	}
}

// workings is a tool without what only the rules, the planner and the reader go by.
func (s *surveyor) workings(tool *ast.Tool) *ast.Tool {
	if !s.whole {
		return nil // an amendment cannot change a tool
	}
	bare := *tool
	bare.Description, bare.Risk, bare.Level, bare.Cost, bare.Duration = "", ast.Name{}, 0, ast.Quantity{}, ast.Quantity{}
	return &bare
}

// wholeCall makes all that comes of a call depend on its arguments, its rules and the tool's earlier calls.
func (s *surveyor) wholeCall(node ast.Node, made, results *site, name string) {
	if !s.whole {
		return
	}
	made.reads = append(made.reads, calledPath(name))
	results.reads = append(results.reads, calledPath(name), ruledPath(name), ruledPath(ast.EveryTool))
	results.writes = append(results.writes, calledPath(name))
	tool := s.ToolNamed[name]
	if tool == nil {
		return
	}
	if s.mayStopAtCall && tool.HasEffect() { // the run ends there while the WHEN of a plan that sets a flag is unknown
		stops := s.add(s.condition(made.under, node, name), aCall, pacePath)
		stops.reads = nil
	}
	if fresh := s.readAgain(tool.Requires); fresh != nil { // whether or not the call is then refused
		s.add(s.condition(made.under, node, name), aCall, fresh...)
	}
	for _, path := range tool.SideEffects {
		made.writes = append(made.writes, path.Name)
	}
	if tool.Pays != nil || tool.Earns.Text != "" {
		made.writes = append(made.writes, booksPath)
		results.reads = append(results.reads, fundsPath)
	}
	// The planner and a ROLLBACK take the arguments from the state.
	if s.Planner != nil || slices.ContainsFunc(s.Tools, func(t *ast.Tool) bool { return t.Undo.Text == name }) {
		for _, input := range tool.Inputs {
			results.reads = append(results.reads, input.Source().Name)
		}
	}
}

// readAgain lists the sensors that a VERIFY or a REQUIRES reads afresh.
func (s *surveyor) readAgain(condition ast.Expr) (paths []string) {
	for _, path := range readsOf(condition) {
		if s.whole && s.Paths.Written(path)&program.Observed != 0 {
			paths = append(paths, path, "sensors."+path)
		}
	}
	return paths
}

// request notes what a model's answer depends on besides its question, and that the answer is paid for.
func (s *surveyor) request(asked *site, showsAll bool) {
	if !s.whole {
		return
	}
	asked.reads = append(asked.reads, oraclePath)
	asked.writes = append(asked.writes, booksPath)
	if showsAll {
		asked.reads = append(asked.reads, seenPath)
	}
}

// pace notes what decides how long a run lasts. One more tick reads the sensors once more, and so may lead to any call.
// So may a handler with nothing in it, since the payload that it accepts binds names of its own choosing.
func (s *surveyor) pace() {
	for _, body := range s.Bodies {
		if body.Handles() {
			s.add(s.condition(nil, body, body.Kind, body.Name, body.When), aStep, pacePath)
		}
	}
	if s.Loop != nil {
		loop := s.add(s.condition(nil, s.Loop, s.Loop.Until, s.Loop.Max), aStep, pacePath)
		if s.ticksAgain() {
			loop.writes = append(loop.writes, untilPath)
		}
		return
	}
	s.found = append(s.found, &site{reads: []string{planRoot, messageRoot, "planner", "shared"}, writes: []string{pacePath}})
	for _, rule := range s.Decide.Rules {
		branches := s.add(s.condition(nil, rule, rule), aStep, pacePath)
		for stmt := range ast.Statements(rule.Else) {
			branches.reads = append(branches.reads, s.reads[stmt]...)
		}
	}
}

// surroundings notes what stands outside the statements, and is not compared as a rule.
func (s *surveyor) surroundings(v Version) {
	// An agent's books, paid references and lasting memory are kept under its name.
	s.named("the agent's name", s.Name, program.AnyPath)
	s.named("the constitution's FITNESS or LINEAGE", []any{v.Charter.Fitness, v.Charter.Lineage}, program.AnyPath)
	s.named("the caps and budgets", []any{v.Charter.Caps, s.Strategies}, "strategy", "lineage")
	s.named("whether the agent has a `clock` of its own", s.OwnsClock(), "clock")
	for i := range s.Memory.Keys {
		key := &s.Memory.Keys[i]
		s.write(nil, key, program.DeclaredWrites(key))
	}
	var plans []ast.Name
	for _, plan := range s.Plans {
		plans = append(plans, plan.Name)
	}
	s.named("the tools, plans or secrets that a model is shown", []any{s.Tools, plans, s.Policy.NeverSend})
	for range s.Reasons() {
		for _, secret := range s.Policy.NeverSend {
			s.named("NEVER SEND "+secret.Name, secret, secret.Name)
		}
		break
	}
	if s.Planner != nil {
		above := v.Charter
		route := []any{s.Tools, s.Policy.Default, s.Policy.Rules, above.Rules, above.Categories, above.Forbidden, above.Caps}
		s.named("the tools or rules by which the planner picks its route", route, pacePath).reads = []string{calledRoot}
	}
	for _, tool := range s.Tools {
		s.found = append(s.found, &site{reads: readsOf(tool.Requires), writes: []string{ruledPath(tool.Name.Text)}})
		if undo := tool.Undo.Text; undo != "" {
			s.found = append(s.found, &site{reads: []string{calledPath(tool.Name.Text)}, writes: []string{calledPath(undo)}})
		}
	}
	s.found = append(s.found, &site{reads: []string{messageRoot}, writes: s.handled()})
}

// handled lists the paths that start the handlers of messages.
func (s *surveyor) handled() (paths []string) {
	for _, handler := range s.OnMessages {
		paths = append(paths, messageRoot+"."+handler.Name.Text)
	}
	return paths
}

// named adds a site that has no one place in the program.
func (s *surveyor) named(words string, says any, paths ...string) *site {
	return s.add(&site{words: words, shape: ShapeOf(words, says)}, aWrite, paths...)
}

// meanings notes what the rest of the program makes of each path, since even a rule or a claim has a say in that:
// how a cell is read into it, and whether a name from outside may answer for it.
func (s *surveyor) meanings(cells bool) {
	takesKeys := s.TakesKeys()
	protections, isConstant := s.Protections(), expr.Constants(s.Agent)
	paths := slices.SortedFunc(slices.Values(s.Paths.Paths), func(x, y program.Path) int { return strings.Compare(x.Name, y.Name) })
	for _, path := range paths {
		var above program.WriterKind
		for parent := path.Parent; parent != program.NoSlot; parent = s.Paths.Paths[parent].Parent {
			above |= s.Paths.Paths[parent].Written
		}
		words := slices.Compact(slices.Sorted(slices.Values(path.Words)))
		isCell := cells && (path.Written|above)&(program.Observed|program.Iterated) != 0
		if isCell && (path.Type != 0 || path.Moment || len(words) > 0) {
			s.named("how a cell is read into `"+path.Name+"`", []any{path.Type, path.Moment, path.Domain, words}, path.Name)
		}
		if path.Variable {
			s.named("whether `"+path.Name+"` is a variable or a word", true, path.Name)
		}
		hasStandIn := takesKeys || above != 0 || path.Written&(program.Returned|program.Remembered) != 0
		protection, constant := protections[path.Name], takesKeys && isConstant(path.Name)
		if hasStandIn && (protection != program.Protection{} || constant) {
			s.named("what may answer for `"+path.Name+"`", []any{protection, constant}, path.Name)
		}
	}
}
