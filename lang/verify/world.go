package verify

import (
	"maps"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// move is a tool with one of its outcomes.
type move struct {
	tool    *ast.Tool
	outcome string // empty for an EFFECT
	facts   []*ast.Fact
	// writes holds the paths that it sets, outputs included, and reads those on which it depends.
	writes, reads   []string
	passesArguments bool // an effect takes its value from an argument
	called          bool // a statement, the planner or a delegate can call the tool
}

func (m *move) String() string {
	if m.outcome != "" {
		return m.tool.Name.Text + " (" + m.outcome + ")"
	}
	return m.tool.Name.Text
}

// atlas holds an agent's moves, by the paths that they write.
type atlas struct {
	writers   map[string][]*move
	operators bool
	// awaited holds each `tools.NAME.ok` that a goal, a rule, a REQUIRES or an EXPECT reads. Only a move of that tool makes it true.
	awaited map[string]bool
}

func (v *verifier) atlas() *atlas {
	if v.moves != nil {
		return v.moves
	}
	v.moves = &atlas{writers: map[string][]*move{}, awaited: awaitedSuccesses(v.Agent)}
	for _, tool := range v.Agent.Tools {
		v.moves.operators = v.moves.operators || model.IsOperator(tool)
		if len(tool.Outcomes) == 0 {
			v.addMove(&move{tool: tool, facts: tool.Effect})
		}
		weighted := slices.ContainsFunc(tool.Outcomes, func(o *ast.Outcome) bool { return o.Weight.Value > 0 })
		for _, outcome := range tool.Outcomes {
			if outcome.Weight.Value > 0 || !weighted {
				v.addMove(&move{tool: tool, outcome: outcome.Name.Text, facts: outcome.Facts})
			}
		}
	}
	return v.moves
}

func successPath(tool *ast.Tool) string { return "tools." + tool.Name.Text + ".ok" }

// awaitedSuccesses leaves out what only plans read, since each path that a move sets multiplies the states of a search.
func awaitedSuccesses(agent *program.Agent) map[string]bool {
	read := map[string]bool{}
	for _, use := range agent.Uses {
		if slices.Contains([]program.Role{program.Aim, program.Guard, program.Condition, program.Expected}, use.Role) {
			for path := range ast.Reads(use.Expr) {
				read[path.Name] = true
			}
		}
	}
	awaited := map[string]bool{}
	for _, tool := range agent.Tools {
		if read[successPath(tool)] && agent.DelegateNamed[tool.Name.Text] == nil {
			awaited[successPath(tool)] = true
		}
	}
	return awaited
}

func (v *verifier) addMove(m *move) {
	tool, name := m.tool, m.tool.Name.Text
	m.called = len(v.calls[name]) > 0 || len(v.byTool[name]) > 0 || v.Agent.Planner != nil && model.IsOperator(tool)
	read := func(e ast.Expr) {
		for path := range ast.Reads(e) {
			m.reads = append(m.reads, path.Name)
		}
	}
	read(tool.Requires)
	for _, rule := range v.Policy().For(name) {
		read(rule.Guard)
	}
	for _, input := range tool.Inputs {
		read(input.Source())
	}
	for _, fact := range m.facts {
		read(fact.Value)
		m.writes = append(m.writes, fact.Path.Name)
		m.passesArguments = m.passesArguments || slices.ContainsFunc(tool.Inputs, func(input *ast.Input) bool {
			return readsAny(fact.Value, func(path string) bool { return namesInput(tool, path, input.Name.Text) })
		})
	}
	for _, output := range tool.Outputs {
		m.writes = append(m.writes, outputPaths(tool, output)...)
	}
	if v.moves.awaited[successPath(tool)] {
		m.writes = append(m.writes, successPath(tool))
	}
	for _, path := range m.writes {
		v.moves.writers[path] = append(v.moves.writers[path], m)
	}
}

func outputPaths(tool *ast.Tool, output *ast.Field) []string {
	key, prefixed := output.Name.Text, tool.Name.Text+"."+output.Name.Text
	return []string{key, prefixed, "result." + key, "result." + prefixed}
}

// relevant returns the moves that can bear on a target, and every path that they or it depend on.
// It leaves out the ones that are ruled out.
func (a *atlas) relevant(ruledOut func(*move) bool, target ...ast.Expr) (moves []*move, paths []string) {
	seen, taken := map[string]bool{}, map[*move]bool{}
	add := func(path string) {
		for prefix := range expr.Prefixes(path) {
			if !seen[prefix] && (prefix == path || a.writers[prefix] != nil) {
				paths, seen[prefix] = append(paths, prefix), true
			}
		}
	}
	for _, e := range target {
		for path := range ast.Reads(e) {
			add(path.Name)
		}
	}
	for i := 0; i < len(paths); i++ {
		for _, m := range a.writers[paths[i]] {
			if !taken[m] && (ruledOut == nil || !ruledOut(m)) {
				moves, taken[m] = append(moves, m), true
				for _, path := range m.reads {
					add(path)
				}
			}
		}
	}
	slices.SortStableFunc(moves, func(x, y *move) int { return byPlace(x.tool, y.tool) })
	return moves, paths
}

// world is the favourable world in which routes are sought. It is one world: what one step needs of it holds for all.
type world struct {
	*verifier
	free  *freeScope
	logic symbolic.Mode
	// fixed holds the starting facts, and assumed the paths that an assumption may give any value.
	fixed   map[string]symbolic.Value
	assumed map[string]bool
	// unapproved says that no human approves anything.
	unapproved bool
	made       map[freshCall]*model.CallScope
	outputs    map[*ast.Field]symbolic.Value
	starts     map[string]symbolic.Found
}

type freshCall struct {
	tool  *ast.Tool
	count int
}

func (v *verifier) newWorld(logic symbolic.Mode) *world {
	return &world{
		verifier: v, free: v.weighedScope(), logic: logic, fixed: map[string]symbolic.Value{}, assumed: map[string]bool{},
		made: map[freshCall]*model.CallScope{}, outputs: map[*ast.Field]symbolic.Value{}, starts: map[string]symbolic.Found{},
	}
}

// selfMade holds the ways in which a program gives a path a value without calling a tool.
const selfMade = program.Assigned | program.Explained | program.Answered | program.Weighed |
	program.Delegated | program.Remembered | program.Replied

// start is the world before any step.
type start struct {
	symbolic.Scope
	*world
}

func (w *world) state(set map[string]symbolic.Value) overlay {
	return overlay{start{w.free, w}, w.Algebra, set}
}

func (s start) Lookup(path string) symbolic.Found {
	found, ok := s.starts[path]
	if !ok {
		// A belief may read a path whose belief reads it in turn.
		s.starts[path] = symbolic.Found{}
		found = s.first(path)
		s.starts[path] = found
	}
	return found
}

func (s start) first(path string) symbolic.Found {
	v, written := s.verifier, s.Agent.Paths.Written(path)
	given, posed := s.fixed[path]
	if !posed && !s.assumed[path] && v.atlas().awaited[path] {
		// No call has succeeded yet, though one may have failed.
		return known(v.OneOf(symbolic.Value{}, v.Constant(value.Bool(false))))
	}
	if !posed && (s.assumed[path] || written == 0 || written&(program.Observed|program.Iterated) != 0) {
		return s.Scope.Lookup(path)
	}
	values := []symbolic.Value{given}
	if known := s.Agent.Paths.Find(path); known != nil {
		for _, writer := range known.Writers {
			switch constant, ok := expr.ConstantIn(v.Zone, writer.Value, s.Agent.Paths.Variable); {
			case writer.Kind == program.Believed && !posed:
				values[0] = v.Evaluate(s, symbolic.AsValue, writer.Value).Value
			case writer.Kind&selfMade == 0, writer.Kind == program.Assigned && !v.mayAssign(writer):
			case ok:
				values = append(values, v.Constant(constant))
			default:
				values = append(values, s.Scope.Lookup(path).Value)
			}
		}
	}
	found := known(v.OneOf(values...))
	found.Taint = s.free.anyTaint()
	return found
}

// mayAssign reports whether some run comes to an assignment.
func (v *verifier) mayAssign(writer program.Writer) bool {
	if v.assignments == nil {
		v.assignments = map[int32]formula{}
		for _, set := range v.sites.Assignments {
			v.assignments[set.Stmt.Target.Start] = v.Or(v.assignments[set.Stmt.Target.Start], set.Reached)
		}
	}
	answer := solver.Unknown
	if v.sites.Beyond == "" {
		answer = v.ask(v.assignments[writer.Start])
	}
	v.guessedAssignment = v.guessedAssignment || answer == solver.Unknown
	return answer != solver.Impossible
}

// doubtRoutes leaves a theorem undecided if its routes may rest on an assignment that no run is known to come to.
func (v *verifier) doubtRoutes(t *Theorem) {
	if v.guessedAssignment && v.encoded(t) {
		t.giveUp(v.Agent.Name, solverGaveUp)
	}
	v.guessedAssignment = false
}

// broughtAbout reports whether a path's value is the doing of a route or of the program, and not of the world.
func (w *world) broughtAbout(r *route, path string) bool {
	for prefix := range expr.Prefixes(path) {
		if _, set := r.set[prefix]; set {
			return true
		}
	}
	return w.selfMade(path)
}

func (w *world) selfMade(path string) bool {
	_, published := w.Agent.Published(path)
	published = published && !strings.HasPrefix(path, "clock.") && !strings.HasPrefix(path, "sensors.")
	if published || w.Agent.HypothesisNamed[path] != nil {
		return true
	}
	for prefix := range expr.Prefixes(path) {
		if w.Agent.Paths.Written(prefix)&selfMade != 0 || prefix == "SHARED" || prefix == "payload" {
			return true
		}
	}
	return strings.HasSuffix(path, ".dirty") || strings.HasSuffix(path, ".confidence")
}

// callOf returns a call of a tool, with the arguments that its written calls or the planner could give it.
func (w *world) callOf(tool *ast.Tool, count int, state overlay) *model.CallScope {
	v, key := w.verifier, freshCall{tool, count}
	if w.made[key] == nil {
		apart := *w.free
		apart.freeState = newFreeState(v.Algebra)
		w.made[key] = apart.anyCall(tool.Name.Text, tool, nil)
		w.made[key].Figure = w.free.figure
	}
	call := *w.made[key]
	call.State, call.Args = state, slices.Clone(call.Args)
	if len(v.calls[tool.Name.Text]) == 0 && w.Agent.Planner != nil && len(w.Agent.Delegates) == 0 {
		for i, input := range tool.Inputs {
			call.Args[i].Value = state.Lookup(input.Source().Name).Value
		}
	} else if calls := v.calls[tool.Name.Text]; len(calls) == 1 && w.Agent.Planner == nil {
		for arg, input := range program.Arguments(calls[0], tool) {
			if literal, ok := arg.Value.(*ast.Literal); ok {
				call.Args[slices.Index(tool.Inputs, input)].Value = v.Constant(literal.Value)
			}
		}
	}
	return &call
}

// make returns the condition under which a move can be made after some paths were set, and what it sets.
func (w *world) make(m *move, set map[string]symbolic.Value, count int) (allowed formula, effects map[string]symbolic.Value) {
	v, state := w.verifier, w.state(set)
	allowed = v.Test(state, symbolic.Ordinary, m.tool.Requires).True
	if allowed == never {
		return never, nil
	}
	call := w.callOf(m.tool, count, state)
	for i, input := range m.tool.Inputs {
		converted, accepted := v.AcceptField(&input.Field, call.Args[i].Value)
		given := v.Or(call.Args[i].Defined, solver.Const(input.Optional))
		call.Args[i].Value, allowed = converted, v.All(allowed, accepted, given)
	}
	for _, j := range [...]model.Decision{v.Policy().Decide(call), model.DecideByConstitution(v.Constitution, call)} {
		// A favourable world waits until no DEFER holds.
		allowed = v.All(allowed, j.Forbidden.Not(), v.And(solver.Const(w.unapproved), j.Asks).Not())
	}
	effects = map[string]symbolic.Value{}
	for _, output := range m.tool.Outputs {
		for _, path := range outputPaths(m.tool, output) {
			// A belief answers before an output of the same name.
			if written := w.Agent.Paths.Written(path); written&program.Believed == 0 || written&program.Observed != 0 {
				effects[path] = w.outputOf(m.tool, output)
			}
		}
	}
	if len(effects) > 0 || len(m.facts) > 1 {
		state.set = maps.Clone(set)
		maps.Copy(state.set, effects)
		call.State = state
	}
	for _, fact := range m.facts {
		result := v.Evaluate(call, symbolic.AsValue, fact.Value)
		effects[fact.Path.Name], allowed = result.Value, v.And(allowed, result.Fault.Not())
		if len(m.facts) > 1 {
			state.set[fact.Path.Name] = result.Value
		}
	}
	if v.atlas().awaited[successPath(m.tool)] {
		effects[successPath(m.tool)] = v.Constant(value.Bool(true))
	}
	return allowed, effects
}

func (w *world) outputOf(tool *ast.Tool, output *ast.Field) symbolic.Value {
	if _, ok := w.outputs[output]; !ok {
		w.outputs[output] = w.OfField(output)
		for _, path := range [...]string{output.Name.Text, tool.Name.Text + "." + output.Name.Text} {
			if posed, ok := w.fixed[path]; ok {
				w.outputs[output] = posed
			}
		}
	}
	return w.outputs[output]
}

func describe(moves []*move) string {
	if len(moves) == 0 {
		return "no tool is needed"
	}
	const shown = 12
	var steps []string
	for _, m := range moves[:min(len(moves), shown)] {
		steps = append(steps, m.String())
	}
	if len(moves) > shown {
		steps = append(steps, "…")
	}
	return strings.Join(steps, ", then ")
}

func conjuncts(e ast.Expr) []ast.Expr {
	if both, ok := e.(*ast.Binary); ok && both.Op == ast.And {
		return append(conjuncts(both.X), conjuncts(both.Y)...)
	}
	return []ast.Expr{e}
}
