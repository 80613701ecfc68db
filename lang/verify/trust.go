package verify

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// riskRestsOnVouchedData is T6. It follows the data of every run into the arguments of risky calls,
// and repeats those of the checker's findings that are about the shape of the program.
func (v *verifier) riskRestsOnVouchedData(t *Theorem) {
	risky := slices.ContainsFunc(v.Agent.Tools, func(tool *ast.Tool) bool { return tool.Level.Risky() })
	if risky && v.encoded(t) {
		reported := map[flow]bool{}
		for _, site := range v.sites.Sites {
			if tool := site.Scope.Tool; tool != nil && tool.Level.Risky() {
				for _, input := range tool.Inputs {
					v.followInto(t, site, input, reported)
				}
			}
		}
	}
	unchecked := 0
	for _, d := range v.Agent.Findings {
		switch {
		case d.Code == "W141":
			unchecked++
		case d.Code == "W122", d.Code == "W121" && !v.internal(v.Agent.Source.Slice(d.Span)), d.Code == "W125" && v.readsRawText():
			f := v.findUnlessWaived(t, "V"+d.Code[1:], d.Span, d.Within, "%s", d.Message)
			f.Notes, f.Help = slices.Concat(d.Notes, f.Notes), d.Help
		}
	}
	if unchecked > 0 {
		t.inform("V154", v.Agent.Name, "untrusted data reaches %s of a risky tool in some other way, which this verdict leaves out",
			diag.Plural(unchecked, "call"))
	}
	if t.Verdict == Proved {
		t.inform("V125", v.Agent.Name, "neither the model nor a payload chooses what a risky tool acts on")
	}
	t.conclude("nothing that a risky tool acts on comes unchecked from the model or a payload",
		"a risky action rests on data that nothing vouches for")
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

// flow is a way in which a stranger's value may reach an input.
type flow struct {
	node   ast.Node
	input  *ast.Input
	source int
}

func (v *verifier) followInto(t *Theorem, site *model.Site, input *ast.Input, reported map[flow]bool) {
	tool, name := site.Scope.Tool, input.Name.Text
	arg, aimed := site.Scope.Arg(name), isTarget(tool, input)
	if arg.Taint[symbolic.FromModel] == never && arg.Taint[symbolic.FromPayload] == never || input.Attests.Text != "" {
		return
	}
	unvouched := v.And(site.Passes, v.vouchedFor(site, name).Not())
	if !aimed {
		// Any free text may name a thing to act on, whatever its input is called.
		unvouched = v.All(unvouched, site.Approved.Not(), v.Equals(arg.Value, v.stranger()))
	}
	for _, by := range [...]struct {
		source int
		code   diag.Code
		who    string
	}{{symbolic.FromModel, "V119", "the model"}, {symbolic.FromPayload, "V140", "a payload"}} {
		key := flow{site.Node, input, by.source}
		if reported[key] || !v.can(t, v.Agent.Name, false, unvouched, arg.Taint[by.source]) {
			continue
		}
		var f *Finding
		reported[key] = true
		if aimed {
			f = v.findUnlessWaived(t, by.code, argumentAt(site, input), site.Node,
				"%s chooses the `%s` that the %s tool `%s` acts on, and nothing vouches for it", by.who, name, tool.Level, tool.Name.Text)
		} else {
			f = t.find("V155", diag.Warning, Undecided, argumentAt(site, input),
				"%s writes the `%s` of the %s tool `%s` unchecked, and the program does not say whether that names what the tool acts on",
				by.who, name, tool.Level, tool.Name.Text)
		}
		f.File = site.Agent.Source
		f.help("allow the call only when `ATTESTED(%s, TOOL)` for a tool that looks the value up, "+
			"or pass that tool's proof to an input that `ATTESTS %[1]s`", name)
	}
}

// stranger is a text that no program mentions.
func (v *verifier) stranger() symbolic.Value { return v.Constant(value.String("a\x00stranger")) }

// argumentAt returns the expression that fills an input, or else the whole site.
func argumentAt(site *model.Site, input *ast.Input) ast.Node {
	if call, ok := site.Node.(*ast.Call); ok {
		for arg, filled := range program.Arguments(call, site.Agent.ToolNamed[call.Tool.Text]) {
			if filled.Name.Text == input.Name.Text {
				return arg.Value
			}
		}
	}
	return site.Node
}

// vouchedFor says that an argument comes with a witness that neither the program nor a stranger made up,
// or that a guard has found it attested.
func (v *verifier) vouchedFor(site *model.Site, name string) formula {
	tool, vouched := site.Scope.Tool, never
	for _, input := range tool.Inputs {
		if witness := site.Scope.Arg(input.Name.Text); input.Attests.Text == name && len(witness.Constants()) < len(witness.Cases) {
			vouched = v.Or(vouched, v.Or(witness.Taint[symbolic.FromModel], witness.Taint[symbolic.FromPayload]).Not())
		}
	}
	for _, rule := range v.Policy().For(tool.Name.Text) {
		for part := range ast.Subexpressions(rule.Guard) {
			f, args := builtin.Called(part)
			if f != nil && f.ID == builtin.Attested && readsAny(args[0], func(path string) bool { return namesInput(tool, path, name) }) {
				vouched = v.Or(vouched, v.Test(site.Scope, symbolic.ThreeValued, part).True)
			}
		}
	}
	return vouched
}

var wordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`) })

// hasWord reports whether one of the words of a name is a known one, its plural, or a compound with it.
func hasWord(name string, known ...string) bool {
	return slices.ContainsFunc(wordPattern().FindAllString(name, -1), func(word string) bool {
		word = strings.ToLower(word)
		return slices.ContainsFunc(known, func(k string) bool {
			return word == k || word == k+"s" || len(k) > 3 && (strings.HasPrefix(word, k) || strings.HasSuffix(word, k))
		})
	})
}

// isTarget reports whether an input is known to name what its tool acts on: the tool pays it or wants it attested, or it is called so.
func isTarget(tool *ast.Tool, input *ast.Input) bool {
	name := input.Name.Text
	return tool.Pays != nil && tool.Pays.Payee.Text == name ||
		slices.ContainsFunc(tool.Inputs, func(other *ast.Input) bool { return other.Attests.Text == name }) ||
		hasWord(name, "account", "address", "beneficiary", "container", "destination", "device", "entity", "file", "host",
			"id", "ip", "key",
			"object", "path", "payee", "pid", "recipient", "repository", "resource", "target", "to", "uid", "url", "user", "uuid", "vm")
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

// readsRawText reports whether the model is shown a path that is called free text by a whole word, and not by a few of its letters.
func (v *verifier) readsRawText() bool {
	for reason := range v.Agent.Reasons() {
		isRawText := func(p *ast.Path) bool { return hasWord(p.Name, "body", "content", "log", "syslog", "message", "raw") }
		if slices.ContainsFunc(reason.Using, isRawText) {
			return true
		}
	}
	return false
}
