package verify

// This file is the part of T11 that asks who can name a payee.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// examinePayee reports a payment that can go, with no human, to whomever a stranger names. It says whether it did.
func (v *verifier) examinePayee(t *Theorem, site *model.Site) bool {
	tool := site.Scope.Tool
	name := tool.Pays.Payee.Text
	payee, input := site.Scope.Arg(name), program.InputNamed(tool, name)
	const unlikelyNumber = 987_654_321
	unknown := v.Or(v.Equals(payee.Value, v.stranger()), v.Equals(payee.Value, v.Constant(value.Int(unlikelyNumber))))
	claimed, _ := v.vouchedFor(site, name)
	steered := v.All(site.Passes, site.Approved.Not(), unknown, claimed.Not(), v.evadesIfs(site, name))
	constrained, asks, evaded := v.payeeRules(site, input, strangers)
	for _, by := range [...]struct {
		source int
		who    string
	}{{symbolic.FromModel, "the model"}, {symbolic.FromPayload, "a payload"}, {symbolic.FromTool, "the output of a tool"}} {
		if !v.can(t, v.Agent.Name, false, steered, evaded, payee.Taint[by.source]) {
			continue
		}
		at := argumentAt(site, name)
		var f *Finding
		switch waiver := v.payeeWaiver(site, at); {
		case waiver != nil:
			f = t.inform("V211", at, "%s can name the payee of `%s`, which is waived: %s", by.who, tool.Name.Text, waiver.Reason)
		case constrained:
			f = t.find("V211", diag.Warning, Undecided, at,
				"%s can name the payee of `%s`, and the rules on that payee let some payments go to anyone", by.who, tool.Name.Text)
		case asks:
			f = t.find("V211", diag.Warning, Undecided, at,
				"%s can name the payee of `%s`, and the rule that asks a human covers only some of those payments", by.who, tool.Name.Text)
		default:
			f = t.find("V210", diag.Error, Refuted, at, "%s can name the payee of `%s`, and no rule constrains that payee or asks a human",
				by.who, tool.Name.Text)
		}
		f.help(payeeHelp, ast.FormatPath(tool.Name.Text)).File = site.Agent.Source
		return true
	}
	return false
}

const payeeHelp = "add a rule such as `REQUIRE APPROVAL FOR %s WHEN action.payee_is_new`, or one that lists the payees"

// doubtPayee reports a payee in which an outsider may have a say, by a way that examinePayee does not see. It says whether it did.
func (v *verifier) doubtPayee(t *Theorem, site *model.Site) bool {
	tool := site.Scope.Tool
	name := tool.Pays.Payee.Text
	payee, at := site.Scope.Arg(name), argumentAt(site, name)
	if len(payee.Constants()) == len(payee.Cases) {
		return false
	}
	sources := v.sayIn(site, name)
	if sources == 0 {
		return false
	}
	claimed, sound := v.vouchedFor(site, name)
	input := program.InputNamed(tool, name)
	open := v.All(v.unscreened(site, name), v.writtenPayee(payee.Value, at).Not(), sound.Not())
	constrained, asks, evaded := v.payeeRules(site, input, strangers)
	if !v.can(t, v.Agent.Name, false, open, evaded) {
		// A rule that matches the payee against the record keeps others from naming it, and leaves that to the record.
		_, _, leftToRecord := v.payeeRules(site, input, strangers|value.FromExternal)
		if !v.can(t, v.Agent.Name, false, open, leftToRecord) {
			return false
		}
		sources = value.FromExternal
	}
	const message, toAnyone = "%s has a say in the payee of `%s`, ", "and some payments can go to anyone without a human"
	who, waiver := nameSource(sources), v.payeeWaiver(site, at)
	var f *Finding
	switch {
	case waiver != nil:
		f = t.inform("V211", at, message+"which is waived: %s", who, tool.Name.Text, waiver.Reason)
	case sources == value.FromExternal:
		// The owner picks the input file, and paying whom it names is the job of such an agent.
		f = t.find("V211", diag.Warning, Proved, at, message+toAnyone, who, tool.Name.Text)
	case (constrained || asks) && claimed == sound:
		f = t.find("V211", diag.Warning, Undecided, at, message+toAnyone, who, tool.Name.Text)
	default:
		f = t.find("V212", diag.Warning, Undecided, at, message+"and no rule is known to constrain it", who, tool.Name.Text)
	}
	f.help(payeeHelp, ast.FormatPath(tool.Name.Text)).File = site.Agent.Source
	return true
}

// writtenPayee says that a payee is one that the program spells out: as a value, or in an IF on the argument.
func (v *verifier) writtenPayee(payee symbolic.Value, argument ast.Node) formula {
	return v.Or(v.oneOf(payee, payee.Constants()), v.listedByIf(payee, argument))
}

func (v *verifier) oneOf(x symbolic.Value, constants []value.Value) formula {
	found := never
	for _, constant := range constants {
		found = v.Or(found, v.Equals(x, v.Constant(constant)))
	}
	return found
}

// listedByIf says that a value is one with which some IF matches the argument.
func (v *verifier) listedByIf(given symbolic.Value, argument ast.Node) formula {
	written := never
	if path, ok := argument.(*ast.Path); ok {
		for s := range program.StatementsOf[*ast.If](v.Agent) {
			written = v.Or(written, v.listedIn(s.Cond, true, given, func(read string) bool { return read == path.Name }))
		}
	}
	return written
}

// evadesIfs is false if an IF around a call lets it run only once an argument has matched something that no stranger gives.
// The value may have changed since, so this only prevents a refutation.
func (v *verifier) evadesIfs(site *model.Site, name string) formula {
	argument, ok := argumentAt(site, name).(*ast.Path)
	if !ok {
		return always
	}
	graph := v.influence().Of(site.Agent)
	isArgument := func(path string) bool { return path == argument.Name }
	isFact := func(path string) bool {
		return !isArgument(path) && isState(site.Agent, path) && graph.Value(&ast.Path{Name: path})&strangers == 0
	}
	unaided := func(test ast.Expr, wanted bool) formula {
		return solver.Const(!matches(test, wanted) || !readsAny(test, isArgument) || !readsAny(test, isFact))
	}
	evaded := always
	for s := range program.StatementsOf[*ast.If](site.Agent) {
		if s.Where().Start > argument.Where().Start || s.Where().End < argument.Where().End {
			continue
		}
		inThen := false
		for stmt := range ast.Statements(s.Then) {
			inThen = inThen || stmt == site.Node
		}
		evaded = v.And(evaded, v.structurally(s.Cond, inThen, unaided))
	}
	return evaded
}

// isState tells a path that holds a value from a bare word.
func isState(agent *program.Agent, path string) bool {
	return strings.Contains(path, ".") || agent.Paths.Written(path) != 0
}

// matches reports whether a test that comes out as wanted has found a value equal to something, or in something.
// To differ from a fact, or to be missing from a list of the forbidden, speaks for nobody.
func matches(test ast.Expr, wanted bool) bool {
	comparison, ok := test.(*ast.Binary)
	if !ok || comparison.Op == ast.Eq || comparison.Op == ast.In {
		return wanted
	}
	return comparison.Op == ast.Ne && !wanted
}

// payeeWaiver finds a waiver at the call or at the tool's PAYS.
func (v *verifier) payeeWaiver(site *model.Site, argument ast.Node) *diag.Waiver {
	tool := site.Scope.Tool
	waiver := site.Agent.Waivers.Covering(&diag.Diagnostic{
		Code: "V210", File: site.Agent.Source, Span: argument.Where(), Within: site.Node.Where(),
	})
	if waiver != nil {
		return waiver
	}
	return v.Agent.Waivers.Covering(&diag.Diagnostic{Code: "V210", File: v.Agent.Source, Span: tool.Pays.Span, Within: tool.Span})
}

// payeeRules reports whether some rule on the call reads its payee, or another target, and whether some rule asks a human.
// The rules are evaded where they let a payment through although nothing that the payee is looked up in or compared with speaks for it.
// What comes from a distrusted source speaks for nobody.
func (v *verifier) payeeRules(site *model.Site, input *ast.Input, distrusted value.Sources) (constrained, asks bool, evaded formula) {
	tool := site.Scope.Tool
	rules := slices.Clone(v.Policy().For(tool.Name.Text))
	for _, rule := range v.Constitution.Rules {
		if rule.Covers(tool.Name.Text) {
			rules = append(rules, rule.Rule)
		}
	}
	argument, _ := argumentAt(site, input.Name.Text).(ast.Expr)
	isPayee := func(path string) bool {
		return namesInput(tool, path, input.Name.Text) || readsAny(argument, func(source string) bool { return source == path })
	}
	aboutPayee := func(path string) bool {
		return isPayee(path) || path == "action.payee_is_new" && isInput(tool, "action.payee", input.Name.Text)
	}
	graph := v.influence().Of(v.Agent)
	isFact := func(path string) bool {
		read := &ast.Path{Name: path}
		sources := graph.Value(read)
		if other := program.InputNamed(tool, program.InputRead(read)); other != nil {
			sources |= v.sayIn(site, other.Name.Text)
		}
		if sources&distrusted != 0 {
			return false
		}
		return !isPayee(path) && (isState(v.Agent, path) || program.InputNamed(tool, path) != nil)
	}
	unaided := func(test ast.Expr, wanted bool) formula {
		looksUp := !ast.HasTally(test) && readsAny(test, aboutPayee) && readsAny(test, isFact)
		if looksUp && (!readsAny(test, isPayee) || matches(test, wanted)) {
			return never
		}
		return v.Test(site.Scope, symbolic.ThreeValued, test).Is(wanted)
	}
	evaded, allowed, needsAllow := always, never, false
	for _, rule := range rules {
		asks, constrained = asks || rule.Kind == ast.RequireApproval, constrained || readsAny(rule.Guard, aboutPayee)
		if rule.Kind == ast.Allow {
			allowed, needsAllow = v.Or(allowed, v.structurally(rule.Guard, true, unaided)), true
		} else if readsAny(rule.Guard, aboutPayee) {
			evaded = v.And(evaded, v.structurally(rule.Guard, false, unaided))
		}
	}
	return constrained, asks, v.And(evaded, v.Or(allowed, solver.Const(!needsAllow)))
}
