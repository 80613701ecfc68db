package program

import (
	"github.com/agentl-dev/agentl/lang/ast"
)

// Role is what an expression is there for.
type Role uint8

// The roles. Those up to Claimed are conditions.
const (
	Guard     Role = iota // of a policy rule
	Trigger               // WHEN of a plan or a handler
	Branch                // IF, a rule of DECIDE, and any UNTIL
	Verified              // VERIFY
	Condition             // REQUIRES, and WHEN of a sensor or a WRITE
	Aim                   // a goal, a TARGET, the planner's ACHIEVE, a term of UTILITY
	Evidence
	Filter   // WHERE
	Expected // EXPECT
	Claimed  // PROVE
	Argument
	Operand  // any other value: of an assignment, effect, belief, payload, FOREACH, DEFAULT, DEGRADE or EXPLAINS
	Listed   // a path of BIND, STORE, USING or the INPUT of a DELEGATE
	Supposed // a value in a GIVEN
)

// IsCondition reports whether the expression is read as true or false.
func (r Role) IsCondition() bool { return r <= Claimed }

// Runs reports whether a run evaluates the expression, as opposed to a scenario or a proof.
func (r Role) Runs() bool { return r != Expected && r != Claimed && r != Supposed }

// Use is a whole expression, with what it is there for.
type Use struct {
	Role Role
	Expr ast.Expr
	// Owner is the statement, rule, claim, tool or other declaration that holds the expression.
	Owner ast.Node
}

type uses []Use

func (u *uses) add(role Role, owner ast.Node, exprs ...ast.Expr) {
	for _, e := range exprs {
		if e != nil {
			*u = append(*u, Use{role, e, owner})
		}
	}
}

func (u *uses) list(owner ast.Node, paths []*ast.Path) {
	for _, path := range paths {
		u.add(Listed, owner, path)
	}
}

// UsesOf lists every expression of an agent, those of scenarios and claims included. Paths that are only written are not among them.
func UsesOf(a *Agent) []Use {
	var u uses
	u.facts(a.Agent)
	u.planning(a.Agent)
	for _, tool := range a.Tools {
		u.tool(tool)
	}
	for _, rule := range a.Policy.Rules {
		u.add(Guard, rule, rule.Guard)
	}
	for _, body := range a.Bodies {
		u.add(Trigger, body, body.When)
		for stmt := range ast.Statements(body.Stmts) {
			u.statement(stmt)
		}
	}
	if a.Decide.Reason != nil {
		u.statement(a.Decide.Reason)
	}
	if a.Loop != nil {
		u.add(Branch, a.Loop, a.Loop.Until)
	}
	u.given(a.Given)
	u.earlier(a.Earlier)
	for _, scenario := range a.Scenarios {
		u.given(scenario.Given)
		u.earlier(scenario.Earlier)
		for _, stimulus := range scenario.Stimuli {
			u.given(stimulus.Payload)
		}
		for _, call := range scenario.Calls {
			u.given(call.With)
			for _, arg := range call.Args {
				u.add(Supposed, call, arg.Value)
			}
		}
		u.add(Expected, scenario, scenario.Expect...)
	}
	for _, claim := range a.Claims {
		u.add(Claimed, claim, claim.Cond)
	}
	return u
}

func (u *uses) facts(a *ast.Agent) {
	for _, belief := range a.Beliefs {
		u.add(Operand, belief, belief.Value)
	}
	for _, sensor := range a.Sensors {
		u.add(Condition, sensor, sensor.When)
		u.add(Operand, sensor, sensor.Degrade)
	}
	for _, write := range a.Memory.Writes {
		u.add(Condition, write, write.When)
		u.list(write, write.Store)
	}
}

func (u *uses) planning(a *ast.Agent) {
	for _, goal := range a.Goals {
		u.add(Aim, goal, goal.Cond)
		u.add(Aim, goal, goal.Targets...)
	}
	for _, h := range a.Hypotheses {
		u.add(Filter, h, h.PriorWhere)
		for _, clue := range h.Clues {
			u.add(Evidence, h, clue.Test)
		}
		u.add(Operand, h, h.ExplainsValue)
	}
	if a.Planner != nil {
		u.add(Aim, a.Planner, a.Planner.Achieve...)
	}
	for _, term := range a.Utility {
		u.add(Aim, term, term.Cond)
	}
}

func (u *uses) tool(tool *ast.Tool) {
	for _, input := range tool.Inputs {
		if input.Bind != nil {
			u.add(Listed, tool, input.Bind)
		}
	}
	u.add(Condition, tool, tool.Requires)
	for fact := range Effects(tool) {
		u.add(Operand, tool, fact.Value)
	}
}

func (u *uses) given(facts []*ast.Fact) {
	for _, fact := range facts {
		u.add(Supposed, fact, fact.Value)
		u.add(Supposed, fact, fact.Then...)
	}
}

func (u *uses) earlier(calls []*ast.EarlierCall) {
	for _, call := range calls {
		for _, arg := range call.Values {
			u.add(Supposed, call, arg.Value)
		}
	}
}

func (u *uses) statement(stmt ast.Stmt) {
	switch s := stmt.(type) {
	case *ast.Call:
		for _, arg := range s.Args {
			u.add(Argument, s, arg.Value)
		}
	case *ast.Assign:
		u.add(Operand, s, s.Value)
	case *ast.If:
		u.add(Branch, s, s.Cond)
	case *ast.Loop:
		u.add(Branch, s, s.Until)
	case *ast.Foreach:
		u.add(Operand, s, s.Source)
	case *ast.Verify:
		u.add(Verified, s, s.Cond)
	case *ast.Ask:
		u.add(Operand, s, s.Default)
	case *ast.Delegate:
		u.list(s, s.Input)
	case *ast.Message:
		for _, arg := range s.Payload {
			u.add(Operand, s, arg.Value)
		}
	case *ast.Reason:
		u.list(s, s.Using)
		for _, field := range s.Fields {
			u.add(Operand, s, field.Default)
		}
	case *ast.Then, *ast.Queue, *ast.Retry, *ast.Rollback, *ast.Escalate, *ast.Phase:
		// These hold no expression of their own.
	}
}
