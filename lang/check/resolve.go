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
			Delegates: map[*ast.Delegate]*program.Agent{}, DelegateNamed: map[string]*ast.Delegate{},
			Parameters: map[string]program.Types{}, Language: program.CurrentLanguage,

			ToolNamed:       firstByName(agent.Tools, func(t *ast.Tool) ast.Name { return t.Name }),
			PlanNamed:       firstByName(agent.Plans, func(p *ast.Plan) ast.Name { return p.Name }),
			GoalNamed:       firstByName(agent.Goals, func(g *ast.Goal) ast.Name { return g.Name }),
			HypothesisNamed: firstByName(agent.Hypotheses, func(h *ast.Hypothesis) ast.Name { return h.Name }),
			StrategyNamed:   firstByName(agent.Strategies, func(s *ast.Strategy) ast.Name { return s.Name }),
		}}
		r.declarations()
		r.statements()
		r.ExpandUsing()
		r.Uses = program.UsesOf(r.Agent)
		r.MarkElements()
		r.MarkOptionalOutputs()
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

// record enters writes in the table of paths.
func (r resolver) record(writes []program.Write) {
	for _, write := range writes {
		if write.Kind == program.Reported || write.Kind == program.Sent {
			continue
		}
		slot := r.Paths.Intern(write.Path)
		path := &r.Paths.Paths[slot]
		path.Writers = append(path.Writers, write.Writer)
		path.Written |= write.Kind
		path.Variable = path.Parent == program.NoSlot && path.Written&makesVariable != 0
	}
}

func (r resolver) declarations() {
	for _, declaration := range r.Declarations() {
		r.record(program.DeclaredWrites(declaration))
	}
	for _, tool := range r.Tools {
		r.Treasury = r.Treasury || tool.Pays != nil || tool.Earns.Text != ""
		for _, input := range tool.Inputs {
			r.Parameters[input.Name.Text] |= program.TypesOf(input.Type)
		}
	}
}

func (r resolver) statements() {
	for _, stmt := range r.Statements() {
		switch s := stmt.(type) {
		case *ast.Call, *ast.Rollback:
			// What a tool writes is recorded once, with its declaration.
		case *ast.Reason:
			// These follow below, together with that of DECIDE.
		case *ast.Delegate:
			r.delegate(s)
			r.record(r.Writes(s))
		case *ast.Assign, *ast.Foreach, *ast.Ask, *ast.Message, *ast.Verify,
			*ast.Then, *ast.If, *ast.Loop, *ast.Queue, *ast.Retry, *ast.Escalate, *ast.Phase:
			r.record(r.Writes(s))
		}
	}
	for reason := range r.Reasons() {
		r.record(r.Writes(reason))
	}
}

func (r resolver) delegate(s *ast.Delegate) {
	if r.DelegateNamed[s.Name.Text] == nil {
		r.DelegateNamed[s.Name.Text] = s
	}
	for _, input := range s.Input {
		r.Parameters[input.Name] |= program.TypesOf(value.TypeAny)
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
