package verify

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// riskRestsOnVouchedData is T6. Data that is seen to flow into a target refutes it, and any other say that an outsider
// may have in an argument leaves it undecided. It also repeats those of the checker's findings that are about the shape of the program.
func (v *verifier) riskRestsOnVouchedData(t *Theorem) {
	dangers := v.dangers()
	if len(dangers) > 0 && v.encoded(t) {
		v.followArguments(t, dangers)
	}
	for _, d := range v.Agent.Findings {
		about := v.Agent.Source.Slice(d.Span)
		if d.Code == "W122" || d.Code == "W121" && !v.internal(about) || d.Code == "W125" && !v.alwaysApproved(about) {
			f := v.findUnlessWaived(t, "V"+d.Code[1:], d.Span, d.Within, "%s", d.Message)
			f.Notes, f.Help = slices.Concat(d.Notes, f.Notes), d.Help
		}
	}
	// The name of a flag keeps the checker from warning, and proves nothing.
	if t.Verdict == Proved && len(v.unbounded) > 0 && v.readsRawText() {
		t.find("V155", diag.Warning, Undecided, v.Agent.Name, "the model reads free text, and has a say in whether %s is called",
			diag.Enumerate(v.unbounded)).help("add `REQUIRE APPROVAL FOR %s`", ast.FormatPath(v.unbounded[0]))
	}
	if len(dangers) == 0 {
		t.notApplicable("no tool has a RISK of HIGH or more")
	}
	if t.Verdict == Proved {
		t.inform("V125", v.Agent.Name, "no outsider has an unchecked say in what a risky tool is given")
	}
	t.conclude("neither the model nor an outsider has an unchecked say in any argument of such a tool",
		"a risky action rests on data that nothing vouches for")
	v.nameUnrated(t)
}

// nameUnrated says which tools T6 has passed over though they change something.
func (v *verifier) nameUnrated(t *Theorem) {
	var names []string
	for _, tool := range v.Agent.Tools {
		if tool.HasEffect() && tool.Risk.End == 0 {
			names = append(names, tool.Name.Text)
		}
	}
	if names != nil {
		t.Summary += "; not looked at, for want of a RISK: " + diag.Enumerate(names)
	}
}

// followArguments looks at every argument of the risky calls. Where a stranger can bind names, it then looks at the runs in
// which one does.
func (v *verifier) followArguments(t *Theorem, dangers []string) {
	reported := map[argument]bool{}
	for _, site := range v.sites.Sites {
		if !slices.Contains(dangers, site.Scope.Name) || v.alwaysApproved(site.Scope.Name) {
			continue
		}
		for _, arg := range site.Scope.Args {
			key := argument{site.Node, site.Scope.Name, arg.Name}
			reported[key] = reported[key] || v.refuteTarget(t, site, arg.Name) || v.doubtArgument(t, site, arg.Name)
		}
	}
	if t.Verdict != Proved || !takesKeys(v.Agent) {
		return
	}
	if beyond := v.proofRun().Beyond; beyond != "" {
		t.giveUp(v.Agent.Name, beyond)
	}
	for _, site := range v.proof.Sites {
		for _, arg := range site.Scope.Args {
			if t.Verdict == Proved && slices.Contains(dangers, site.Scope.Name) && !v.alwaysApproved(site.Scope.Name) {
				v.doubtArgument(t, site, arg.Name)
			}
		}
	}
}

// findUnlessWaived refutes t. If the author has waived the matching warning, t is only left unproved.
func (v *verifier) findUnlessWaived(t *Theorem, code diag.Code, at, within ast.Node, format string, args ...any) *Finding {
	for _, spelt := range [...]diag.Code{code, "W" + code[1:]} {
		waiver := v.Agent.Waivers.Covering(&diag.Diagnostic{Code: spelt, File: t.source, Span: at.Where(), Within: within.Where()})
		if waiver != nil {
			return t.find(code, diag.Warning, Undecided, at, format, args...).note(nil, nil, "this is waived: %s", waiver.Reason)
		}
	}
	return t.find(code, diag.Error, Refuted, at, format, args...)
}

// argument is one input of one written call.
type argument struct {
	node        ast.Node
	tool, input string
}

const vouchHelp = "hold the call for a human, list the values in an ALLOW, or allow it only when `ATTESTED(%s, TOOL)` " +
	"for a tool that refuses a bad value"

// refuteTarget reports data that flows from the model or a payload into what a tool acts on. It says whether it did.
func (v *verifier) refuteTarget(t *Theorem, site *model.Site, name string) (found bool) {
	tool, arg := site.Scope.Tool, site.Scope.Arg(name)
	if tool == nil || !isTarget(tool, name) || isWitness(tool, name) {
		return false
	}
	claimed, _ := v.vouchedFor(site, name)
	// A target that is matched against the program's own list or a fact may be sound, so it is left to doubtArgument.
	_, _, evaded := v.payeeRules(site, program.InputNamed(tool, name), strangers)
	unmatched := v.All(evaded, v.evadesIfs(site, name), v.listedByIf(arg.Value, argumentAt(site, name)).Not())
	for _, by := range [...]struct {
		source int
		code   diag.Code
		who    string
	}{{symbolic.FromModel, "V119", "the model"}, {symbolic.FromPayload, "V140", "a payload"}} {
		tainted := arg.Taint[by.source]
		if tainted == never || !v.can(t, v.Agent.Name, false, v.unscreened(site, name), claimed.Not(), unmatched, tainted) {
			continue
		}
		f := v.findUnlessWaived(t, by.code, argumentAt(site, name), site.Node,
			"%s chooses the `%s` that the %s tool `%s` acts on, and nothing vouches for it", by.who, name, tool.Level, tool.Name.Text)
		f.help(vouchHelp, name).File = site.Agent.Source
		found = true
	}
	return found
}

// doubtArgument reports an argument in which anyone but the program may have a say, whatever its name and its type.
func (v *verifier) doubtArgument(t *Theorem, site *model.Site, name string) bool {
	arg := site.Scope.Arg(name)
	if len(arg.Cases) == 1 && len(arg.Constants()) == 1 || isWitness(site.Scope.Tool, name) {
		return false
	}
	sources := v.sayIn(site, name)
	if sources == 0 {
		return false
	}
	claimed, sound := v.vouchedFor(site, name)
	if !v.can(t, v.Agent.Name, false, v.unscreened(site, name), sound.Not()) {
		return false
	}
	f := t.find("V155", diag.Warning, Undecided, argumentAt(site, name),
		"%s has a say in the `%s` of the %s tool `%s`, and nothing vouches for it",
		nameSource(sources), name, site.Scope.Risk, site.Scope.Name)
	f.help(vouchHelp, name).File = site.Agent.Source
	if claimed != sound {
		f.note(nil, nil, "an attestation counts only if it is of the whole value, and no tool that accepts everything can give it")
	}
	return true
}

// isWitness reports whether an input is the proof for another. Its tool checks it.
func isWitness(tool *ast.Tool, name string) bool {
	if tool == nil {
		return false
	}
	input := program.InputNamed(tool, name)
	return input != nil && input.Attests.Text != ""
}

// isTarget reports whether an input is known to name what its tool acts on: the tool pays it or wants it attested, or it is called so.
func isTarget(tool *ast.Tool, name string) bool {
	return tool.Pays != nil && tool.Pays.Payee.Text == name || program.Target.In(name) ||
		slices.ContainsFunc(tool.Inputs, func(other *ast.Input) bool { return other.Attests.Text == name })
}

// internal reports whether every effect on a path is marked INTERNAL, so that there is nothing for a sensor to see.
func (v *verifier) internal(path string) bool {
	found := false
	for _, tool := range v.Agent.Tools {
		for fact := range program.Effects(tool) {
			if fact.Path.Name == path && !fact.Internal {
				return false
			}
			found = found || fact.Path.Name == path
		}
	}
	return found
}

// readsRawText reports whether the model is shown a path that is called free text.
func (v *verifier) readsRawText() bool {
	for reason := range v.Agent.Reasons() {
		isRawText := func(p *ast.Path) bool { return program.FreeText.In(p.Name) }
		if slices.ContainsFunc(reason.Using, isRawText) {
			return true
		}
	}
	return false
}
