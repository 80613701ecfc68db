package lineage

import (
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/host/hostfile"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
)

// surveyor lists every place at which an agent writes its state.
type surveyor struct {
	*program.Agent
	host  *hostfile.File
	reads map[ast.Node][]string
	// called holds a call of each tool that may be called.
	called map[string]source.Span
	found  sites
}

// writesBehind returns the slice of an agent that the guarded paths depend on.
func writesBehind(guarded []string, a *program.Agent, host *hostfile.File) sites {
	s := &surveyor{Agent: a, host: host, reads: map[ast.Node][]string{}, called: map[string]source.Span{}}
	for _, use := range a.Uses {
		s.reads[use.Owner] = append(s.reads[use.Owner], readsOf(use.Expr)...)
	}
	s.sections()
	for _, body := range a.Bodies {
		s.body(body)
	}
	return append(s.found.slice(guarded), s.effects().slice(guarded)...)
}

// condition returns a site that writes nothing, and says that much of node.
func (s *surveyor) condition(under *site, node ast.Node, says ...any) *site {
	if under != nil {
		says = append(says, under.shape)
	}
	return &site{span: node.Where(), shape: shapeOf(says...), reads: s.reads[node], under: under}
}

func (s *surveyor) write(under *site, node ast.Node, paths ...string) *site {
	written := s.condition(under, node, node)
	written.writes, s.found = paths, append(s.found, written)
	return written
}

func (s *surveyor) sections() {
	for _, belief := range s.Beliefs {
		s.write(nil, belief, belief.Path.Name)
	}
	for _, w := range s.Memory.Writes {
		s.write(nil, w, w.Into.Key, string(w.Into.Compartment)+"."+w.Into.Key, "shared."+w.Into.Key)
	}
	for _, goal := range s.Goals {
		s.write(nil, goal, "goals."+goal.Name.Text, "goal.score", "goal.satisfied")
	}
	for _, h := range s.Hypotheses {
		written := s.write(nil, h, h.Name.Text, "hypothesis."+h.Name.Text, "hypotheses")
		if h.Explains != nil {
			written.writes = append(written.writes, h.Explains.Name)
		}
	}
	if reason := s.Decide.Reason; reason != nil {
		s.write(nil, reason, append(answersOf(reason), planRoot)...)
	}
	if s.Planner != nil {
		for _, tool := range s.Tools {
			s.called[tool.Name.Text] = s.Planner.Span
		}
	}
	if s.Loop != nil && !s.observes() {
		stale := &site{span: s.Loop.Span, shape: shapeOf("no OBSERVE")}
		for _, sensor := range s.Sensors {
			stale.writes = append(stale.writes, sensor.Path.Name)
		}
		s.found = append(s.found, stale)
	}
}

func (s *surveyor) observes() bool {
	for stmt := range ast.Statements(s.Loop.Body) {
		if phase, ok := stmt.(*ast.Phase); ok && phase.Kind == ast.Observe {
			return true
		}
	}
	return false
}

func (s *surveyor) body(body *program.Body) {
	start := s.condition(nil, body, body.Kind, body.Name, body.When)
	switch body.Kind {
	case program.PlanBody:
		start.reads = append(start.reads, planRoot+"."+body.Name.Text)
	case program.MessageBody:
		start.reads = append(start.reads, messageRoot+"."+body.Name.Text)
	}
	s.statements(start, body.Stmts)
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
			each := s.condition(under, stmt, stmt.Var, stmt.Source, stmt.Max)
			each.writes, s.found = []string{stmt.Var.Text}, append(s.found, each)
			s.statements(each, stmt.Body)
		case *ast.Verify: // what follows runs only if it holds
			s.statements(s.condition(under, stmt, stmt.Cond, false), stmt.OnFail)
			under = s.condition(under, stmt, stmt.Cond, true)
		case *ast.Call:
			s.call(under, stmt)
		default:
			s.write(under, stmt, writesOf(stmt)...)
		}
	}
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
	case *ast.Delegate:
		for _, path := range stmt.Expect {
			paths = append(paths, path.Name, stmt.Name.Text+"."+path.Name)
		}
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
		paths = append(paths, field.Name.Text, "reason."+field.Name.Text, "judge."+field.Name.Text)
	}
	return paths
}

// call notes what a call's arguments can bear on: the tool's outputs, and its effects that are no constants.
func (s *surveyor) call(under *site, call *ast.Call) {
	tool := s.ToolNamed[call.Tool.Text]
	if tool == nil {
		return
	}
	s.called[tool.Name.Text] = call.Span
	written := s.write(under, call)
	written.reads = slices.Concat(written.reads, s.reads[tool])
	for _, output := range tool.Outputs {
		key, qualified := output.Name.Text, tool.Name.Text+"."+output.Name.Text
		written.writes = append(written.writes, key, qualified, "result."+key, "result."+qualified)
	}
	for fact := range program.Effects(tool) {
		isVariable := func(name string) bool { return s.Paths.Variable(name) || program.InputNamed(tool, name) != nil }
		if slices.ContainsFunc(readsOf(fact.Value), func(path string) bool { return parentOf(path) != "" || isVariable(path) }) {
			written.writes = append(written.writes, fact.Path.Name)
		}
	}
}

// effects returns what each tool that is called at all makes true, which counts only where a guard reads it directly.
// Where and when the tool is called may change, since it then really does that, and under the policy.
func (s *surveyor) effects() (effects sites) {
	for _, name := range slices.Sorted(maps.Keys(s.called)) {
		effect := &site{span: s.called[name], shape: shapeOf(name)}
		for fact := range program.Effects(s.ToolNamed[name]) {
			effect.writes = append(effect.writes, fact.Path.Name)
		}
		if binding := s.host.Tools[name]; binding != nil {
			for _, fact := range binding.Sets {
				effect.writes = append(effect.writes, fact.Path)
			}
		}
		effects = append(effects, effect)
	}
	return effects
}
