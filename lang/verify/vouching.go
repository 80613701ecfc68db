package verify

// This file says what makes a value from outside fit to act on. T4, T6 and T11 share it.

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// strangers are the sources of those who may pick a value at will.
const strangers = value.FromLLM | value.FromEvent

// nameSource names the least trusted of some sources.
func nameSource(sources value.Sources) string {
	switch {
	case sources&value.FromLLM != 0:
		return "the model"
	case sources&value.FromEvent != 0:
		return "a payload"
	case sources&value.FromTool != 0:
		return "the output of a tool"
	case sources&value.FromMemory != 0:
		return "the memory of an earlier run"
	}
	return "an input record or an untrusted sensor"
}

// sayIn returns the sources that may have a say in an argument of a call.
func (v *verifier) sayIn(site *model.Site, name string) value.Sources {
	graph := v.influence().Of(site.Agent)
	if written, ok := argumentAt(site, name).(ast.Expr); ok {
		return graph.Value(written)
	}
	return graph.Argument(site.Scope.Name, name)
}

// argumentAt returns the expression that fills an input, or else the whole site.
func argumentAt(site *model.Site, name string) ast.Node {
	if call, ok := site.Node.(*ast.Call); ok {
		for arg, filled := range program.Arguments(call, site.Agent.ToolNamed[call.Tool.Text]) {
			if filled.Name.Text == name {
				return arg.Value
			}
		}
	}
	return site.Node
}

// stranger is a text that no program mentions.
func (v *verifier) stranger() symbolic.Value { return v.Constant(value.String("a\x00stranger")) }

func (v *verifier) canRefuse(tool string) bool { return v.AcceptsAll == nil || !v.AcceptsAll(tool) }

// looksUp reports whether an ATTESTED in a guard on a tool can be met only by a tool that can refuse a value.
// Without the name of a tool, any call meets it, so there must be just one other tool that is given anything.
func (v *verifier) looksUp(guarded string, args []ast.Expr) bool {
	if named := builtin.NameAt(args, 1); named != "" {
		return v.canRefuse(named)
	}
	others := slices.DeleteFunc(slices.Clone(v.Agent.Tools), func(tool *ast.Tool) bool {
		return tool.Name.Text == guarded || len(tool.Inputs) == 0 || len(v.byTool[tool.Name.Text]) == 0
	})
	return len(others) == 0 || len(others) == 1 && v.canRefuse(others[0].Name.Text)
}

// vouchedFor says that an argument comes with a witness, or that a guard has found it attested. The first result takes
// the program's word for it, and a refutation must get past that. The second holds only where the check is a real one.
func (v *verifier) vouchedFor(site *model.Site, name string) (claimed, sound formula) {
	tool := site.Scope.Tool
	if tool == nil {
		return never, never
	}
	for _, input := range tool.Inputs {
		witness := site.Scope.Arg(input.Name.Text)
		if input.Attests.Text != name || len(witness.Constants()) == len(witness.Cases) {
			continue
		}
		given := v.Or(witness.Taint[symbolic.FromModel], witness.Taint[symbolic.FromPayload]).Not()
		claimed = v.Or(claimed, given)
		if v.canRefuse(tool.Name.Text) {
			issued := v.Or(witness.Taint[symbolic.FromTool], witness.Taint[symbolic.Untrusted].Not())
			sound = v.Or(sound, v.And(given, issued))
		}
	}
	for _, rule := range v.Policy().For(tool.Name.Text) {
		for part := range ast.Subexpressions(rule.Guard) {
			f, args := builtin.Called(part)
			if f == nil || f.ID != builtin.Attested || !namesInput(tool, builtin.NameAt(args, 0), name) {
				continue
			}
			attested := v.Test(site.Scope, symbolic.ThreeValued, part).True
			claimed = v.Or(claimed, attested)
			if isInput(tool, builtin.NameAt(args, 0), name) && v.looksUp(tool.Name.Text, args) {
				sound = v.Or(sound, attested)
			}
		}
	}
	return claimed, sound
}

// isInput reports whether a guard's path stands for the whole of an input.
func isInput(tool *ast.Tool, path, input string) bool {
	if path == input || path == "action.args."+input {
		return true
	}
	return tool != nil && tool.Pays != nil &&
		(path == "action.amount" && input == tool.Pays.Amount.Text || path == "action.payee" && input == tool.Pays.Payee.Text)
}

// namesInput reports whether a guard's path stands for an input of the tool, or for a field of it.
func namesInput(tool *ast.Tool, path, input string) bool {
	for prefix := range expr.Prefixes(path) {
		if isInput(tool, prefix, input) {
			return true
		}
	}
	return false
}

// listedIn says that an argument is one of the constants which a condition needs it to match, so as to come out as wanted.
func (v *verifier) listedIn(cond ast.Expr, wanted bool, arg symbolic.Value, standsFor func(path string) bool) formula {
	listed := never
	v.structurally(cond, wanted, func(part ast.Expr, wanted bool) formula {
		test, ok := part.(*ast.Binary)
		if !ok || !matches(test, wanted) {
			return never
		}
		path, ok := test.X.(*ast.Path)
		if !ok || !standsFor(path.Name) {
			return never
		}
		items := []ast.Expr{test.Y}
		if list, ok := test.Y.(*ast.List); ok {
			items = list.Items
		}
		for _, item := range items {
			if constant, ok := expr.ConstantIn(v.Zone, item, v.Agent.Paths.Variable); ok {
				listed = v.Or(listed, v.Equals(arg, v.Constant(constant)))
			}
		}
		return never
	})
	return listed
}

// unscreened says that a call goes through with no human, and with an argument that the policy neither lists as acceptable
// nor has found to be trusted.
func (v *verifier) unscreened(site *model.Site, name string) formula {
	arg, open := site.Scope.Arg(name), v.And(site.Passes, site.Approved.Not())
	isArgument := func(path string) bool { return isInput(site.Scope.Tool, path, name) }
	for _, rule := range v.Policy().For(site.Scope.Name) {
		listed := v.listedIn(rule.Guard, rule.Kind == ast.Allow, arg.Value, isArgument)
		open = v.And(open, listed.Not())
		if builtin.Reads(rule.Guard, builtin.Sources) && !v.ableTo(open, arg.Taint[symbolic.Untrusted]) {
			return never
		}
	}
	return open
}

func (v *verifier) ableTo(fs ...formula) bool { return v.ask(fs...) != solver.Impossible }

// alwaysApproved reports whether a rule with no guard holds every call of a tool for a human.
func (v *verifier) alwaysApproved(tool string) bool {
	asks := func(rule *ast.Rule) bool {
		return rule.Kind == ast.RequireApproval && rule.Guard == nil && rule.Covers(tool)
	}
	for _, rule := range v.Constitution.Rules {
		if asks(rule.Rule) {
			return true
		}
	}
	return slices.ContainsFunc(v.Policy().For(tool), asks) || v.Employer != nil && slices.ContainsFunc(v.Employer.Policy.Rules, asks)
}
