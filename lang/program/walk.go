package program

import (
	"iter"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/source"
)

// BodyKind says what starts a body.
type BodyKind uint8

// The kinds of body.
const (
	PlanBody BodyKind = iota
	EventBody
	MessageBody
	RuleBody    // one rule of DECIDE; its only statement is the IF
	FailureBody // ON VERIFY.FAIL
	LoopBody    // the LOOP section
	CallBody    // an entry of a guard, under the name of its tool
)

// Body is a list of statements that starts by itself.
type Body struct {
	source.Span
	Kind  BodyKind
	Name  ast.Name // of a plan or a handler
	When  ast.Expr // of a plan or a handler
	Stmts []ast.Stmt
}

// Handles reports whether the body is an EVENT or an ON MESSAGE, and so has a payload.
func (b *Body) Handles() bool { return b.Kind == EventBody || b.Kind == MessageBody }

// BodiesOf lists an agent's bodies, kind by kind and then in written order.
func BodiesOf(agent *ast.Agent) []*Body {
	var bodies []*Body
	for _, plan := range agent.Plans {
		bodies = append(bodies, &Body{plan.Span, PlanBody, plan.Name, plan.When, plan.Body()})
	}
	for _, handler := range agent.Events {
		bodies = append(bodies, &Body{handler.Span, EventBody, handler.Name, handler.When, handler.Body})
	}
	for _, handler := range agent.OnMessages {
		bodies = append(bodies, &Body{handler.Span, MessageBody, handler.Name, handler.When, handler.Body})
	}
	for _, entry := range agent.Entries {
		bodies = append(bodies, &Body{Span: entry.Span, Kind: CallBody, Name: entry.Name, Stmts: entry.Body})
	}
	for _, rule := range agent.Decide.Rules {
		bodies = append(bodies, &Body{Span: rule.Span, Kind: RuleBody, Stmts: []ast.Stmt{rule}})
	}
	if stmts := agent.OnVerifyFail; len(stmts) > 0 {
		bodies = append(bodies, &Body{Span: stmts[0].Where().To(stmts[len(stmts)-1].Where()), Kind: FailureBody, Stmts: stmts})
	}
	if loop := agent.Loop; loop != nil {
		bodies = append(bodies, &Body{Span: loop.Span, Kind: LoopBody, Stmts: loop.Body})
	}
	return bodies
}

// Statements yields every statement of every body, at any depth, with its body.
func (a *Agent) Statements() iter.Seq2[*Body, ast.Stmt] {
	return func(yield func(*Body, ast.Stmt) bool) {
		for _, body := range a.Bodies {
			for stmt := range ast.Statements(body.Stmts) {
				if !yield(body, stmt) {
					return
				}
			}
		}
	}
}

// StatementsOf yields every statement of one type, such as *ast.Call.
func StatementsOf[S ast.Stmt](a *Agent) iter.Seq[S] {
	return func(yield func(S) bool) {
		for _, stmt := range a.Statements() {
			if wanted, ok := stmt.(S); ok && !yield(wanted) {
				return
			}
		}
	}
}

// Reasons yields every REASON and JUDGE, that of DECIDE last.
func (a *Agent) Reasons() iter.Seq[*ast.Reason] {
	return func(yield func(*ast.Reason) bool) {
		for reason := range StatementsOf[*ast.Reason](a) {
			if !yield(reason) {
				return
			}
		}
		if a.Decide.Reason != nil {
			yield(a.Decide.Reason)
		}
	}
}

// Effects yields the facts of a tool's outcomes, or of its EFFECT if it has none.
func Effects(tool *ast.Tool) iter.Seq[*ast.Fact] {
	return func(yield func(*ast.Fact) bool) {
		for _, fact := range tool.Effect {
			if !yield(fact) {
				return
			}
		}
		for _, outcome := range tool.Outcomes {
			for _, fact := range outcome.Facts {
				if !yield(fact) {
					return
				}
			}
		}
	}
}

// Arguments yields each argument of a call with the input that it fills, which is nil if there is none.
// Positional arguments fill the inputs in declared order, wherever the named ones stand.
func Arguments(call *ast.Call, tool *ast.Tool) iter.Seq2[ast.Arg, *ast.Input] {
	return func(yield func(ast.Arg, *ast.Input) bool) {
		named := inputFinder(call, tool)
		position := 0
		for _, arg := range call.Args {
			var input *ast.Input
			if arg.Label.Text != "" {
				input = named(arg.Label.Text)
			} else if position++; position <= len(tool.Inputs) {
				input = tool.Inputs[position-1]
			}
			if !yield(arg, input) {
				return
			}
		}
	}
}

// inputFinder searches the inputs for a few arguments, and indexes them for many.
func inputFinder(call *ast.Call, tool *ast.Tool) func(name string) *ast.Input {
	const short = 16
	if len(call.Args) <= short {
		return func(name string) *ast.Input { return InputNamed(tool, name) }
	}
	index := make(map[string]*ast.Input, len(tool.Inputs))
	for _, input := range tool.Inputs {
		index[input.Name.Text] = input
	}
	return func(name string) *ast.Input { return index[name] }
}

// InputRead returns the name of the input that a path reads in a tool's guard or effect, provided that the tool has such an input.
func InputRead(path *ast.Path) string {
	root, _, _ := strings.Cut(strings.TrimPrefix(path.Name, "action.args."), ".")
	return root
}

// InputNamed returns an input of a tool, or nil.
func InputNamed(tool *ast.Tool, name string) *ast.Input {
	for _, input := range tool.Inputs {
		if input.Name.Text == name {
			return input
		}
	}
	return nil
}
