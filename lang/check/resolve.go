package check

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// Resolve builds the tables of each agent of a file, and reports nothing. It takes any tree, however faulty.
//
// It first notes every place that gives a path a value, then gives a slot to every path that is only read,
// and last works out domains from the writers and types from the uses. It follows no DELEGATE and no CONSTITUTION.
func Resolve(file *ast.File) *program.Program {
	p := &program.Program{File: file}
	waivers := diag.ReadWaivers(file.Source, file.Comments)
	for _, agent := range file.Agents {
		r := resolver{&program.Agent{
			Agent: agent, Source: file.Source, Waivers: waivers, Paths: &program.Table{}, Bodies: program.BodiesOf(agent),
			Delegates: map[*ast.Delegate]*program.Agent{}, DelegateNamed: map[string]*ast.Delegate{}, Parameters: map[string]program.Types{},

			ToolNamed:       firstByName(agent.Tools, func(t *ast.Tool) ast.Name { return t.Name }),
			PlanNamed:       firstByName(agent.Plans, func(p *ast.Plan) ast.Name { return p.Name }),
			GoalNamed:       firstByName(agent.Goals, func(g *ast.Goal) ast.Name { return g.Name }),
			HypothesisNamed: firstByName(agent.Hypotheses, func(h *ast.Hypothesis) ast.Name { return h.Name }),
			StrategyNamed:   firstByName(agent.Strategies, func(s *ast.Strategy) ast.Name { return s.Name }),
		}}
		r.Uses = program.UsesOf(r.Agent)
		r.declarations()
		r.statements()
		r.mentions()
		inferTypes(r.Agent)
		p.Agents = append(p.Agents, r.Agent)
	}
	return p
}

func firstByName[D any](declarations []*D, name func(*D) ast.Name) map[string]*D {
	named := make(map[string]*D, len(declarations))
	for _, declaration := range declarations {
		if text := name(declaration).Text; named[text] == nil {
			named[text] = declaration
		}
	}
	return named
}

type resolver struct{ *program.Agent }

// makesVariable holds the writers after which a bare name no longer stands for itself in a guard.
const makesVariable = ^(program.Explained | program.Remembered)

func (r resolver) write(writer program.Writer, names ...string) {
	for _, name := range names {
		slot := r.Paths.Intern(name)
		path := &r.Paths.Paths[slot]
		path.Writers = append(path.Writers, writer)
		path.Written |= writer.Kind
		path.Variable = path.Parent == program.NoSlot && path.Written&makesVariable != 0
	}
}

func (r resolver) set(kind program.WriterKind, path *ast.Path, to ast.Expr) {
	r.write(program.Writer{Span: path.Span, Kind: kind, Value: to}, path.Name)
}

func (r resolver) declarations() {
	for _, sensor := range r.Sensors {
		r.set(program.Observed, sensor.Path, nil)
	}
	for _, belief := range r.Beliefs {
		r.set(program.Believed, belief.Path, belief.Value)
	}
	for _, key := range r.Memory.Keys {
		r.remember(key)
	}
	for _, write := range r.Memory.Writes {
		r.remember(write.Into)
	}
	for _, h := range r.Hypotheses {
		if h.Explains == nil {
			continue
		}
		explanation := h.ExplainsValue
		if explanation == nil {
			explanation = &ast.Literal{Span: h.Name.Span, Value: value.Symbol(h.Name.Text)}
		}
		r.set(program.Explained, h.Explains, explanation)
	}
	for _, tool := range r.Tools {
		r.tool(tool)
	}
}

func (r resolver) remember(store ast.Store) {
	key := store.Key
	if store.Compartment == ast.Shared {
		key = "SHARED." + key
	}
	r.write(program.Writer{Span: store.Span, Kind: program.Remembered, Type: value.TypeList}, key)
}

func (r resolver) tool(tool *ast.Tool) {
	r.Treasury = r.Treasury || tool.Pays != nil || tool.Earns.Text != ""
	for _, input := range tool.Inputs {
		r.Parameters[input.Name.Text] |= program.TypesOf(input.Type)
	}
	for _, output := range tool.Outputs {
		r.write(program.Writer{Span: output.Name.Span, Kind: program.Returned, Type: output.Type}, program.OutputPaths(tool.Name.Text, output.Name.Text)...)
	}
	for _, path := range tool.SideEffects {
		r.write(program.Writer{Span: path.Span, Kind: program.Dirtied, Type: value.TypeBool}, path.Name+".dirty")
	}
	for fact := range program.Effects(tool) {
		r.set(program.Effected, fact.Path, fact.Value)
	}
}

// fieldSpellings lists the paths that hold an oracle field's value.
func fieldSpellings(field *ast.Produced) []string {
	return program.AnswerPaths(field.Name.Text, field.Question != nil)
}

// doubtSpellings lists the paths that say how sure the oracle was of a field.
func doubtSpellings(field *ast.Produced) []string {
	if field.Question == nil {
		return nil
	}
	return []string{"judge." + field.Name.Text + ".p", "judge." + field.Name.Text + ".confidence"}
}

func (r resolver) statements() {
	for _, stmt := range r.Statements() {
		switch s := stmt.(type) {
		case *ast.Assign:
			r.set(program.Assigned, s.Target, s.Value)
		case *ast.Foreach:
			r.write(program.Writer{Span: s.Var.Span, Kind: program.Iterated}, s.Var.Text)
		case *ast.Ask:
			r.write(program.Writer{Span: s.Who.Span, Kind: program.Replied}, "answer", "answer."+s.Who.Text)
		case *ast.Delegate:
			r.delegate(s)
		}
	}
	for reason := range r.Reasons() {
		for _, field := range reason.Fields {
			r.write(program.Writer{Span: field.Name.Span, Kind: program.Answered, Type: field.Type, Field: field}, fieldSpellings(field)...)
			r.write(program.Writer{Span: field.Name.Span, Kind: program.Weighed, Type: value.TypeNumber, Field: field}, doubtSpellings(field)...)
		}
	}
}

func (r resolver) delegate(s *ast.Delegate) {
	if r.DelegateNamed[s.Name.Text] == nil {
		r.DelegateNamed[s.Name.Text] = s
	}
	for _, input := range s.Input {
		r.Parameters[input.Name] |= program.TypesOf(value.TypeAny)
	}
	for _, key := range s.Expect {
		r.write(program.Writer{Span: key.Span, Kind: program.Delegated}, key.Name, s.Name.Text+"."+key.Name)
	}
}

func (r resolver) mentions() {
	for _, use := range r.Uses {
		for path := range ast.Reads(use.Expr) {
			r.Paths.Intern(path.Name)
		}
		if fact, ok := use.Owner.(*ast.Fact); ok {
			r.Paths.Intern(fact.Path.Name)
		}
	}
	for _, path := range r.Policy.NeverSend {
		r.Paths.Intern(path.Name)
	}
	for _, tool := range r.Tools {
		for _, input := range tool.Inputs {
			r.Paths.Intern(input.Name.Text)
		}
	}
}

func bare(path string) bool { return !strings.Contains(path, ".") }

func rootOf(path string) string {
	root, _, _ := strings.Cut(path, ".")
	return root
}

// parentOf returns a path without its last segment, or "" for a bare name.
func parentOf(path string) string { return path[:max(0, strings.LastIndexByte(path, '.'))] }

// holdsValue reports whether a bare name may stand for something other than its own symbol.
func holdsValue(a *program.Agent, name string) bool {
	switch name {
	case "payload", "result", "still_failed", "confidence", "event", "message":
		return true
	}
	return a.Paths.Written(name) != 0
}
