package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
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

// callFacts reports E153 for an ON CALL or a REQUIRES that reads the call in a way that only a rule can.
func callFacts(p *pass) {
	for _, entry := range p.Entries {
		tool := p.ToolNamed[entry.Name.Text]
		written := p.writtenBy(entry)
		for _, use := range p.ReadsFor(entry) {
			_, isForwarded := use.Owner.(*ast.Call)
			if seesAction(use) || isForwarded {
				continue
			}
			for path := range ast.Reads(use.Expr) {
				if !written.holds(path.Name) {
					p.checkCallFact(path, use, tool)
				}
			}
		}
		for _, input := range tool.Inputs {
			name := input.Name.Text
			if write, ok := written[name]; ok && write.Kind != program.Iterated && p.read[name] {
				p.report("E153", write.Span, "`%s` is an input of `%s`, so a rule would read the caller's value and not this one",
					name, tool.Name.Text).note(input, "the input is declared here").help("give this another name")
			}
		}
	}
}

func (p *pass) checkCallFact(path *ast.Path, use program.Use, tool *ast.Tool) {
	name, root := path.Name, rootOf(path.Name)
	takes := func(path string) bool {
		return slices.ContainsFunc(tool.Inputs, func(input *ast.Input) bool { return value.Under(path, input.Name.Text) })
	}
	argument, isArgument := strings.CutPrefix(name, ast.Arguments+".")
	switch {
	case isArgument && !takes(argument):
		p.report("E153", path, "`%s` has no input `%s`", tool.Name.Text, rootOf(argument)).suggest(name, func() (paths []string) {
			for _, input := range tool.Inputs {
				paths = append(paths, ast.ArgumentPath(input.Name.Text))
			}
			return paths
		})
	case isArgument, name == ast.Arguments && use.Role == program.Listed, p.roots[root] && !takes(name):
	case takes(name) && p.Paths.Written(name)&(program.Observed|program.Believed) == 0:
		full := ast.FormatPath(ast.ArgumentPath(name))
		f := p.report("E153", path, "only a rule or a claim reads an argument by its bare name").
			help("write `%s`, or `%s` for the word itself", full, ast.Quote(name)).fix("Change to `"+full+"`", path.Span, full)
		f.Fixes[0].Widens = true
	case root == "action" && !bare(name):
		p.report("E153", path, "only a rule or a claim can read `%s`", name).help("here the call has only `action.args.INPUT`")
	}
}

// wordsTakenByInputs reports E153 for a word such as `yes` in a rule on a tool that has an input of that name.
// The caller would choose what the rule compares with.
func wordsTakenByInputs(p *pass) {
	for use := range p.uses(program.Guard, program.Claimed) {
		for _, word := range plainWordsIn(use.Expr) {
			if types, _ := p.parameterTypes(use, word.Name); types != 0 {
				p.report("E153", word, "`%s` is an input here, so the caller would choose what this compares with", word.Name).
					within(use.Owner).
					help("write `%s` for the word, or `%s` for the argument", ast.Quote(word.Name), ast.ArgumentPath(word.Name))
			}
		}
	}
}

// plainWordsIn lists the truth words and levels that a condition compares something with.
func plainWordsIn(condition ast.Expr) (words []*ast.Path) {
	var operands []ast.Expr
	for test := range binaries(condition) {
		if test.Op.Compares() {
			operands = append(operands, test.Y)
		}
	}
	for list := range partsOf[*ast.List](condition) {
		operands = append(operands, list.Items...)
	}
	for tally := range ast.Tallies(condition) {
		for _, pattern := range tally.Patterns() {
			for _, label := range pattern.Labels {
				operands = append(operands, label.Value)
			}
		}
	}
	for _, operand := range operands {
		if word, ok := bareName(operand); ok && expr.IsPlainWord(word.Name) {
			words = append(words, word)
		}
	}
	return words
}

// entryWrites holds the first write of each path in an ON CALL.
type entryWrites map[string]program.Write

func (p *pass) writtenBy(entry *ast.Handler) entryWrites {
	written := entryWrites{}
	for stmt := range ast.Statements(entry.Body[:len(entry.Body)-1]) {
		for _, write := range p.Writes(stmt) {
			if _, seen := written[write.Path]; !seen {
				written[write.Path] = write
			}
		}
	}
	return written
}

// holds reports whether a path, or a record above it, is written.
func (w entryWrites) holds(name string) bool {
	for prefix := range expr.Prefixes(name) {
		if _, ok := w[prefix]; ok {
			return true
		}
	}
	return false
}

// otherCallsValues reports E154: a call reads what only the ON CALL of another tool gives a value.
func otherCallsValues(p *pass) {
	type reading struct {
		use            program.Use
		lacks          *ast.Tool // the first tool for whose call the path is not written
		sometimesHolds bool
	}
	readings, order := map[*ast.Path]*reading{}, []*ast.Path{}
	for _, entry := range p.Entries {
		tool, written := p.ToolNamed[entry.Name.Text], p.writtenBy(entry)
		for _, use := range p.ReadsFor(entry) {
			if claim, ok := use.Owner.(*ast.Claim); ok && claim.Kind == ast.Always {
				continue
			}
			if firstRead(use.Expr, func(name string) bool { return p.preparedAt(name) != nil }) == nil {
				continue
			}
			_, paths := p.decisiveReads(use.Expr, tool)
			for _, path := range paths {
				if p.preparedAt(path.Name) == nil || program.InputNamed(tool, rootOf(path.Name)) != nil {
					continue
				}
				if readings[path] == nil {
					readings[path], order = &reading{use: use}, append(order, path)
				}
				if r := readings[path]; written.holds(path.Name) {
					r.sometimesHolds = true
				} else if r.lacks == nil {
					r.lacks = tool
				}
			}
		}
	}
	for _, path := range order {
		r, prepared := readings[path], p.preparedAt(path.Name)
		// A belief is the value for the tools whose ON CALL leaves it alone.
		hasDefault := prepared.Written&(program.Believed|program.Observed) != 0
		if r.lacks != nil && (!hasDefault || !r.sometimesHolds) {
			p.reportOtherCallsValue(path, r.use, r.lacks, prepared)
		}
	}
}

// inOnCall holds the ways in which an ON CALL gives a path a value.
const inOnCall = program.Assigned | program.Answered | program.Weighed | program.Iterated

// preparedAt returns the path, at or above a name, that some ON CALL writes. It is nil if there is none.
func (p *pass) preparedAt(name string) *program.Path {
	for prefix := range expr.Prefixes(name) {
		path := p.Paths.Find(prefix)
		switch {
		case path == nil || path.Written == 0:
		case path.Written&inOnCall != 0:
			return path
		default:
			return nil
		}
	}
	return nil
}

func (p *pass) reportOtherCallsValue(path *ast.Path, use program.Use, tool *ast.Tool, prepared *program.Path) {
	writer := prepared.Writers[slices.IndexFunc(prepared.Writers, func(w program.Writer) bool { return w.Kind&inOnCall != 0 })]
	name, verb := ast.FormatName(tool.Name.Text), "sets"
	help := fmt.Sprintf("set it in `ON CALL %s`, or leave `%[1]s` out here; "+
		"for what another call did, count over a window, as in `CALLS(tool WITHIN 1h) > 0`", name)
	if writer.Field != nil {
		verb, help = "asks for", fmt.Sprintf("ask the question in `ON CALL %s`, or leave `%[1]s` out here", name)
	}
	p.report("E154", path, "nothing %s `%s` when `%s` is called", verb, path.Name, tool.Name.Text).within(use.Owner).
		note(writer.Span, "this is for the calls of another tool, and nothing lasts from one call to the next").help("%s", help)
}

// decisiveReads works out what a condition comes to by the tool alone, and lists the paths that may still decide it.
// So `action.tool == send AND judge.private == yes` reads nothing for any other tool.
func (p *pass) decisiveReads(e ast.Expr, tool *ast.Tool) (value.Truth, []*ast.Path) {
	if not, ok := e.(*ast.Unary); ok && not.Op == ast.Not {
		truth, paths := p.decisiveReads(not.X, tool)
		return truth.Not(), paths
	}
	if join, ok := e.(*ast.Binary); ok && (join.Op == ast.And || join.Op == ast.Or) {
		x, inX := p.decisiveReads(join.X, tool)
		y, inY := p.decisiveReads(join.Y, tool)
		switch settles := value.TruthOf(join.Op == ast.Or); {
		case x == settles || y == settles:
			return settles, nil
		case x == y:
			return x, append(inX, inY...)
		}
		return value.Unknown, append(inX, inY...)
	}
	facts := factsOf(tool)
	if firstRead(e, func(name string) bool { return facts[name].Defined() }) != nil {
		if truth := expr.Trial(p.imports.Zone(), e, p.mayHoldInRule, facts); truth != value.Unknown {
			return truth, nil
		}
	}
	return value.Unknown, slices.Collect(ast.Reads(e))
}
