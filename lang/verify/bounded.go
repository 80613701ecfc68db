package verify

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// modelIsBounded is T4.
func (v *verifier) modelIsBounded(t *Theorem) {
	chooser := v.Agent.Decide.Reason
	if chooser == nil {
		t.Summary = "the model never chooses a plan"
		return
	}
	supplied, state := v.modelValues(), v.freeScope()
	for _, name := range v.calledInPlans() {
		tool, delegation := v.Agent.ToolNamed[name], v.onlyDelegation(name)
		if tool == nil && v.Agent.Delegates[delegation] != nil || tool != nil && !tool.Level.Risky() {
			continue
		}
		var at ast.Node = delegation
		if tool != nil {
			at = tool.Name
		}
		if call := state.anyCall(name, tool, delegation); !v.bounded(t, at, call, supplied) {
			t.find("V104", diag.Warning, Refuted, at,
				"the model may pick any plan, and so call the %s tool `%s` with nothing to hold it back", call.Risk, name).
				note(t.source, chooser, "the model picks a plan here, whatever its WHEN says").
				help("add `REQUIRE APPROVAL FOR %s`, or allow it only in a state that the model does not control", ast.FormatPath(name))
		}
	}
	if t.Verdict == Proved {
		t.inform("V112", chooser,
			"the model picks plans, and every dangerous tool in them waits for a human or depends on state that it does not control")
	}
	t.conclude("every dangerous tool that the model can reach is bounded", "the model can reach a dangerous tool that nothing bounds")
}

// calledInPlans names what a plan calls, delegates to or grants.
func (v *verifier) calledInPlans() []string {
	var names []string
	seen := map[string]bool{}
	add := func(name string) {
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	for body, stmt := range v.Agent.Statements() {
		if body.Kind != program.PlanBody {
			continue
		}
		switch s := stmt.(type) {
		case *ast.Call:
			add(s.Tool.Text)
		case *ast.Delegate:
			add(s.Name.Text)
			for _, granted := range s.Grant {
				add(granted.Name)
			}
		case *ast.Ask, *ast.Assign, *ast.Escalate, *ast.Foreach, *ast.If, *ast.Loop, *ast.Message, *ast.Phase, *ast.Queue, *ast.Reason,
			*ast.Retry, *ast.Rollback, *ast.Then, *ast.Verify:
			// None of these names a tool itself.
		}
	}
	return names
}

// modelValues returns a test for the paths whose value the model can supply, directly or through SET.
func (v *verifier) modelValues() func(path string) bool {
	known := map[string]bool{}
	var supplied func(path string) bool
	supplied = func(path string) bool {
		if answer, ok := known[path]; ok {
			return answer
		}
		known[path] = false
		for prefix := range expr.Prefixes(path) {
			if p := v.Agent.Paths.Find(prefix); p != nil {
				known[path] = known[path] || p.Written&(program.Answered|program.Weighed) != 0 ||
					slices.ContainsFunc(p.Writers, func(w program.Writer) bool {
						return w.Kind == program.Assigned && readsAny(w.Value, supplied)
					})
			}
		}
		known[path] = known[path] || path == "reason.missing" || path == "reason.degraded"
		return known[path]
	}
	return supplied
}

func readsAny(e ast.Expr, wanted func(path string) bool) bool {
	for path := range ast.Reads(e) {
		if wanted(path.Name) {
			return true
		}
	}
	return false
}

// bounded reports whether a human sees every call, or each ALLOW is false in some state whatever the model answers.
func (v *verifier) bounded(t *Theorem, at ast.Node, call *model.CallScope, supplied func(string) bool) bool {
	asksAlways := func(rule *ast.Rule) bool {
		return rule.Kind == ast.RequireApproval && rule.Guard == nil && rule.Covers(call.Name)
	}
	if slices.ContainsFunc(v.Policy().For(call.Name), asksAlways) {
		return true
	}
	for _, rule := range v.Constitution.Rules {
		if asksAlways(rule.Rule) {
			return true
		}
	}
	permissions := v.permissions(call.Name)
	if len(permissions) == 0 {
		return v.Agent.Policy.Default.Text == "DENY"
	}
	controlled := func(path string) bool {
		if path == "action.confidence" {
			path = "confidence"
		}
		return supplied(path) || v.argumentReads(call.Tool, path, supplied)
	}
	refused := always
	for _, rule := range permissions {
		refused = v.And(refused, v.despite(call, rule.Guard, false, controlled))
	}
	return v.can(t, at, true, refused)
}

// argumentReads reports whether a guard's path names an input of the tool that some call fills from a wanted path.
func (v *verifier) argumentReads(tool *ast.Tool, path string, wanted func(string) bool) bool {
	if tool == nil {
		return false
	}
	for _, call := range v.calls[tool.Name.Text] {
		for arg, input := range program.Arguments(call, tool) {
			if namesInput(tool, path, input.Name.Text) && readsAny(arg.Value, wanted) {
				return true
			}
		}
	}
	return false
}

// namesInput reports whether a guard's path stands for an input of the tool.
func namesInput(tool *ast.Tool, path, input string) bool {
	for prefix := range expr.Prefixes(path) {
		if prefix == input || prefix == "action.args."+input {
			return true
		}
	}
	return tool.Pays != nil &&
		(path == "action.amount" && input == tool.Pays.Amount.Text || path == "action.payee" && input == tool.Pays.Payee.Text)
}

// despite returns the condition under which e is known to come out as wanted, whatever the controlled paths hold.
func (v *verifier) despite(scope symbolic.Scope, e ast.Expr, wanted bool, controlled func(string) bool) formula {
	return v.structurally(e, wanted, func(test ast.Expr, wanted bool) formula {
		// The model decides what a value is, and not where it came from.
		if readsAny(test, controlled) && !builtin.Reads(test, builtin.Sources, builtin.Attestations) {
			return never
		}
		return v.Test(scope, symbolic.ThreeValued, test).Is(wanted)
	})
}

// structurally follows AND, OR and NOT down to the tests of a condition, and puts together what leaf makes of each.
func (v *verifier) structurally(e ast.Expr, wanted bool, leaf func(test ast.Expr, wanted bool) formula) formula {
	switch e := e.(type) {
	case *ast.Unary:
		if e.Op == ast.Not {
			return v.structurally(e.X, !wanted, leaf)
		}
	case *ast.Binary:
		if e.Op == ast.And || e.Op == ast.Or {
			x, y := v.structurally(e.X, wanted, leaf), v.structurally(e.Y, wanted, leaf)
			if (e.Op == ast.And) == wanted {
				return v.And(x, y)
			}
			return v.Or(x, y)
		}
	case *ast.Apply, *ast.List, *ast.Literal, *ast.Path:
	}
	return leaf(e, wanted)
}
