package flow

// This file enters the edges of an agent's statements in an Influence.

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

func (a *AgentInfluence) body(body *program.Body) {
	why := newCause()
	why.conditions.Feed(a.running, a.condition(body.When))
	switch body.Kind {
	case program.PlanBody:
		causeOf(a.plans, body.Name.Text).feed(why)
		why = causeOf(a.plans, body.Name.Text)
	case program.EventBody, program.MessageBody:
		arrival := from(value.FromEvent)
		if body.Kind == program.MessageBody {
			arrival.Feed(a.sent)
		}
		a.payload.Feed(arrival)
		why.conditions.Feed(arrival)
		for _, path := range [...]string{"payload", "event", "message"} {
			a.state.At(path).Feed(arrival)
		}
	case program.CallBody:
		why.conditions.Feed(from(value.FromLLM))
		a.state.At(ast.Arguments).Feed(from(value.FromLLM))
	case program.FailureBody:
		why.conditions.Feed(a.failing)
	case program.RuleBody, program.LoopBody:
	}
	// A VERIFY that fails ends its body, and a RETRY starts it again, so it has a say in every statement.
	// One that ends a body which is not retried has none.
	stopped := &say{}
	for stmt := range ast.Statements(body.Stmts) {
		check, ok := stmt.(*ast.Verify)
		if ok && (stmt != body.Stmts[len(body.Stmts)-1] || len(check.OnFail)+len(a.agent.OnVerifyFail) > 0) {
			stopped.Feed(a.condition(check.Cond), a.state.At("still_failed"))
		}
	}
	a.walk(body.Stmts, why.under(stopped))
}

// condition is what an expression in a statement depends on. ATTESTED depends on the calls that have been made.
func (a *AgentInfluence) condition(e ast.Expr) *say {
	node := a.reads(e)
	if attests(e) {
		node.Feed(a.state.At(anyCall))
	}
	return node
}

func attests(e ast.Expr) bool { return builtin.Reads(e, builtin.Attestations) }

func (a *AgentInfluence) walk(stmts []ast.Stmt, why *cause) {
	for _, stmt := range stmts {
		switch s := stmt.(type) {
		case *ast.Assign:
			a.write(a.agent.Writes(s), Join(why.all(), a.condition(s.Value)))
		case *ast.Ask:
			a.write(a.agent.Writes(s), why.all())
		case *ast.Reason:
			a.write(a.agent.Writes(s), Join(why.all(), from(value.FromLLM)))
		case *ast.Queue:
			causeOf(a.plans, s.Plan.Text).feed(why)
		case *ast.Call:
			a.call(s, why)
		case *ast.Then:
			a.walk(s.Body, why)
		case *ast.If:
			inside := why.under(a.condition(s.Cond))
			a.walk(s.Then, inside)
			a.walk(s.Else, inside)
		case *ast.Verify:
			failed := why.under(a.condition(s.Cond))
			a.failing.Feed(failed.all())
			a.write(a.agent.Writes(s), failed.all())
			a.walk(s.OnFail, failed)
		case *ast.Loop:
			a.walk(s.Body, why.under(a.condition(s.Until)))
		case *ast.Foreach:
			// The variable lives only inside the loop, so whoever decides that the loop runs has no say in it.
			a.write(a.agent.Writes(s), &say{})
			a.walk(s.Body, why.under(a.condition(s.Source)))
		case *ast.Delegate:
			a.delegate(s, why)
		case *ast.Rollback:
			a.rollBack(why)
		case *ast.Message:
			a.sent.Feed(why.all())
			for _, arg := range s.Payload {
				a.sent.Feed(a.condition(arg.Value))
			}
		case *ast.Phase:
			a.phase(s, why)
		case *ast.Retry, *ast.Escalate:
			// The first is part of its VERIFY, and the second changes nothing.
		}
	}
}

// phase gives whoever decides that a phase runs a say in what it does.
func (a *AgentInfluence) phase(s *ast.Phase, why *cause) {
	a.running.Feed(why.all())
	if s.Kind == ast.UpdateHypotheses {
		for _, h := range a.agent.Hypotheses {
			a.write(program.DeclaredWrites(h), why.all())
		}
	}
}

func (a *AgentInfluence) call(call *ast.Call, why *cause) {
	name := call.Tool.Text
	a.written[name] = append(a.written[name], call)
	causeOf(a.calls, name).feed(why)
	for arg, input := range program.Arguments(call, a.agent.ToolNamed[name]) {
		a.argument(name, input.Name.Text).Feed(a.condition(arg.Value))
	}
}

// rollBack may call any UNDO, with the arguments and the outputs of the call that it undoes.
func (a *AgentInfluence) rollBack(why *cause) {
	for _, tool := range a.agent.Tools {
		undo := a.agent.ToolNamed[tool.Undo.Text]
		if undo == nil {
			continue
		}
		name, done := undo.Name.Text, a.outcome(tool.Name.Text)
		causeOf(a.calls, name).feed(why.under(done))
		for _, input := range undo.Inputs {
			given := Join(done, from(value.FromTool))
			if program.InputNamed(tool, input.Name.Text) != nil {
				given = a.argument(tool.Name.Text, input.Name.Text)
			}
			a.argument(name, input.Name.Text).Feed(given)
		}
	}
}

func (a *AgentInfluence) delegate(s *ast.Delegate, why *cause) {
	name := s.Name.Text
	causeOf(a.calls, name).feed(why)
	a.attempts(name)
	for _, path := range s.Input {
		a.argument(name, path.Name).Feed(a.reads(path))
	}
	returned := Join(a.outcome(name))
	a.write(a.agent.Writes(s), returned)
	if a.agent.Delegates[s] == nil {
		returned.Feed(from(value.FromTool))
		return
	}
	child := a.Of(a.agent.Delegates[s])
	child.running.Feed(why.all())
	for _, path := range s.Input {
		child.state.At(path.Name).Feed(a.reads(path))
	}
	for _, path := range s.Expect {
		returned.Feed(child.reads(path))
	}
	for _, granted := range s.Grant {
		causeOf(a.calls, granted.Name).conditions.Feed(causeOf(child.calls, granted.Name).all())
		if tool := child.agent.ToolNamed[granted.Name]; tool != nil {
			for _, input := range tool.Inputs {
				a.argument(granted.Name, input.Name.Text).Feed(child.argument(granted.Name, input.Name.Text))
			}
		}
	}
}
