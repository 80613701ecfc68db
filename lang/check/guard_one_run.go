package check

// What looks back over a run finds nothing in a guard. A rule on it would look like a limit, and be none.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
)

const (
	eachCallIsARun    = "each call to a guard is a run of its own"
	insteadOfAttested = "ask whether an earlier call had the value within a window, as in `CALLS(look_up(id: id) WITHIN 1h) > 0`"
)

// oneRunForms reports E152 for what looks back over the run.
func oneRunForms(p *pass) {
	for _, claim := range p.Claims {
		if claim.Kind == ast.AtMost {
			p.report("E152", claim, "AT MOST counts the calls of one run, and %s", eachCallIsARun).
				help("count over a window: `NEVER CALL %s WHEN CALLS(%[1]s WITHIN 24h) >= %d`", toolsText(claim.Tools), claim.Count)
		}
	}
	for _, use := range p.Uses {
		if use.Role == program.Supposed {
			continue
		}
		for _, form := range oneRunFormsIn(use.Expr) {
			p.report("E152", form.at, "%s, and %s", form.what, eachCallIsARun).within(use.Owner).help("%s", form.help)
		}
		for path := range ast.Reads(use.Expr) {
			if help := p.insteadOfAftermath(path.Name, use); help != "" {
				p.report("E152", path, "`%s` tells of an earlier call of the run, and %s", path.Name, eachCallIsARun).
					within(use.Owner).help("%s", help)
			}
		}
	}
}

func toolsText(tools []ast.Name) string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = ast.FormatName(tool.Text)
	}
	if len(names) == 1 {
		return names[0]
	}
	return "{ " + strings.Join(names, ", ") + " }"
}

// oneRunForm is a part of an expression that sees only the run that it is in.
type oneRunForm struct {
	at         ast.Node
	what, help string
}

func oneRunFormsIn(e ast.Expr) (forms []oneRunForm) {
	for tally := range ast.Tallies(e) {
		if tally.InRun {
			windowed := *tally
			windowed.Window = &ast.Literal{Text: "1h"}
			help := "count over a window, as in `" + ast.Format(&windowed) + "`"
			forms = append(forms, oneRunForm{at: tally, what: "`WITHIN RUN` counts the calls of one run", help: help})
		}
	}
	for apply := range partsOf[*ast.Apply](e) {
		if f := builtin.Named(apply.Func.Text); f != nil && f.Reads == builtin.Attestations {
			forms = append(forms, oneRunForm{at: apply, what: "`" + f.Name + "` knows only the calls of one run", help: insteadOfAttested})
		}
	}
	return forms
}

// insteadOfAftermath gives advice for a path that only a finished call would give a value. It is empty for any other path.
func (p *pass) insteadOfAftermath(name string, use program.Use) string {
	const anyCall = "read earlier calls over a window, as in `CALLS(%s WITHIN 1h) > 0` or `CALLS(REFUSED %[1]s WITHIN 1h) >= 3`"
	root := rootOf(name)
	if p.Parameters[root] != 0 && !p.isNeverArgument(use, root) {
		return ""
	}
	_, isPublished := p.Published(name)
	switch {
	case isPublished && root == "tools":
		return fmt.Sprintf(anyCall, ast.FormatName(strings.TrimPrefix(parentOf(name), "tools.")))
	case isPublished && (root == "last_action" || root == "still_failed"):
		return fmt.Sprintf(anyCall, ast.EveryTool)
	}
	for above := name; above != ""; above = parentOf(above) {
		switch written := p.Paths.Written(above); {
		case written == program.Dirtied:
			return fmt.Sprintf(anyCall, "tool")
		case written == program.Returned && bare(name):
			return "it is the output of a tool, which a tally reads over a window, as in `CALLS(tool(" + name + ": value) WITHIN 1h)`; " +
				"for the word itself, write `" + ast.Quote(name) + "`"
		case written == program.Returned:
			return "a tally reads the outputs of earlier calls over a window, as in `CALLS(tool(output: value) WITHIN 1h)`"
		case written != 0:
			return ""
		}
	}
	return ""
}

// isNeverArgument reports whether a rule or a claim names its tools, and none of them has an input of that name.
func (p *pass) isNeverArgument(use program.Use, name string) bool {
	if claim, ok := use.Owner.(*ast.Claim); !seesAction(use) || ok && claim.Kind == ast.Always {
		return false
	}
	types, _ := p.parameterTypes(use, name)
	return types == 0
}

// oneRunCharter reports E152 for a rule of the constitution, which may be shared with agents, and so is blamed where the guard names it.
func oneRunCharter(p *pass) {
	charter := p.Charter
	if charter == nil {
		return
	}
	for _, rule := range charter.Constitution.Policy.Rules {
		if !slices.ContainsFunc(p.Tools, func(tool *ast.Tool) bool { return rule.Covers(tool.Name.Text) }) {
			continue
		}
		for _, form := range oneRunFormsIn(rule.Guard) {
			f := p.report("E152", p.Constitution, "in this constitution %s, and %s", form.what, eachCallIsARun).help("%s", form.help)
			f.Notes = append(f.Notes, diag.Note{Message: "the rule is here", File: charter.Source, Span: form.at.Where()})
		}
	}
}
