package check

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

// namesInTexts reports E024.
func namesInTexts(p *pass) {
	for _, use := range p.Uses {
		reported := once[*ast.Path]{}
		for call := range partsOf[*ast.Apply](use.Expr) {
			for _, path := range neededBy(call) {
				if !p.mayDefine(use, path) && reported.first(path) {
					p.reportNameInText(use, call, path)
				}
			}
		}
	}
}

// neededBy lists the paths without which a text with values, or a function of texts, has no value.
// In the latter, a dotted path is left to W202.
func neededBy(call *ast.Apply) (paths []*ast.Path) {
	for _, arg := range builtin.TextArguments(call) {
		if word, ok := bareName(arg); ok {
			paths = append(paths, word)
		}
	}
	if !call.IsText() {
		return paths
	}
	for _, part := range call.Args {
		words := meantAsSymbols(part.Value)
		for path := range ast.Reads(part.Value) {
			if !words[path] {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// meantAsSymbols gathers the bare names in e that may stand for themselves, as in `tier == gold`, `[a, b]` and `P(leak)`.
func meantAsSymbols(e ast.Expr) map[*ast.Path]bool {
	words := map[*ast.Path]bool{}
	add := func(operands ...ast.Expr) {
		for _, operand := range operands {
			if word, ok := bareName(operand); ok {
				words[word] = true
			}
		}
	}
	for test := range binaries(e) {
		if test.Op.Compares() || test.Op == ast.In {
			add(test.X, test.Y)
		}
	}
	for list := range partsOf[*ast.List](e) {
		add(list.Items...)
	}
	for call := range partsOf[*ast.Apply](e) {
		if f, args := builtin.Called(call); f != nil && f.Reads != builtin.Values {
			add(args...)
		}
	}
	return words
}

// mayDefine reports whether anything can give a path a value where an expression reads it.
func (p *pass) mayDefine(use program.Use, path *ast.Path) bool {
	name, root := path.Name, rootOf(path.Name)
	switch {
	case p.Parameters[root] != 0 && !seesAction(use):
		return p.Paths.Written(name) != 0 || fieldOf(p.Agent, name, ^program.WriterKind(0)) || p.mayBeKey(use, path)
	case definable(p.Agent, name), holdsValue(p.Agent, name), p.mayBeKey(use, path):
		return true
	}
	return !use.Role.Runs() && slices.ContainsFunc(p.Uses, func(other program.Use) bool {
		fact, isFact := other.Owner.(*ast.Fact)
		return isFact && value.Under(name, fact.Path.Name)
	})
}

// mayBeKey reports whether a path may be a key of a payload, which no declaration lists. One that is nearly a declared name is not.
func (p *pass) mayBeKey(use program.Use, path *ast.Path) bool {
	inHandler := slices.ContainsFunc(p.Bodies, func(body *program.Body) bool {
		holds := func(s ast.Stmt) bool { return s.Where().Start <= path.Start && path.End <= s.Where().End }
		return body.Handles() && (use.Owner == ast.Node(body) || slices.ContainsFunc(body.Stmts, holds))
	})
	mayHandle := seesAction(use) && len(p.Events)+len(p.OnMessages) > 0
	return (inHandler || mayHandle) && !p.roots[rootOf(path.Name)] && (p.Parameters[path.Name] != 0 || p.nearestName(path.Name) == "")
}

func (p *pass) nearestName(name string) string {
	if p.suggestions > maxSuggestions {
		return ""
	}
	return diag.Nearest(name, p.definableNames())
}

func (p *pass) reportNameInText(use program.Use, call *ast.Apply, path *ast.Path) {
	f := p.report("E024", path, "nothing defines `%s`, so this text would be undefined", path.Name).within(call)
	switch {
	case !call.IsText():
		f.Message = "nothing defines `" + path.Name + "`, so `" + call.Func.Text + "` has no text to work on"
		f.help("for the word itself, write `%s`", ast.Quote(path.Name))
	case p.Parameters[rootOf(path.Name)] != 0 && !seesAction(use):
		f.help("`%s` is an input of a tool, which only rules, claims and effects see; name the value that you pass for it",
			rootOf(path.Name))
		return
	case len(p.Events)+len(p.OnMessages) > 0:
		f.help("a key of a payload is `payload.%s`; for the characters themselves, write `\\${`", path.Name)
	default:
		f.help("observe it or set it first; for the characters themselves, write `\\${`")
	}
	f.suggest(path.Name, p.definableNames)
}

// checkPattern reports a pattern of `matches` that does not compile.
func (r *reporter) checkPattern(f *builtin.Function, call *ast.Apply) {
	_, args := builtin.Called(call)
	for i := range args {
		if f.Param(i).Type != builtin.Pattern {
			continue
		}
		if _, err := text.Compile(builtin.PatternAt(args, i)); err != nil {
			r.report("E016", args[i], "this is no regular expression: %v", err).
				help("the syntax is that of RE2, which has no look-ahead and no back-references")
		}
	}
}

// textTests reports W147, and E103 or W201 for a constant that a function of texts never gives.
func textTests(p *pass) {
	for _, use := range p.Uses {
		if use.Role.Runs() || use.Role == program.Claimed {
			p.checkTextTests(use.Expr, use.Role == program.Guard)
		}
	}
}

func (r *reporter) checkTextTests(e ast.Expr, inGuard bool) {
	for call := range partsOf[*ast.Apply](e) {
		switch f, args := builtin.Called(call); {
		case f == nil:
		case f.ID == builtin.EndsWith:
			r.checkDomainEnd(call, args[0], literalText(args[1]))
		case f.ID == builtin.StartsWith:
			r.checkHostStart(call, args[0], literalText(args[1]))
		}
	}
	for test := range binaries(e) {
		list, isList := test.Y.(*ast.List)
		switch {
		case test.Op == ast.Eq || test.Op == ast.Ne:
			r.checkResult(test.X, test.Y, inGuard)
			r.checkResult(test.Y, test.X, inGuard)
		case test.Op == ast.In && isList:
			for _, item := range list.Items {
				r.checkResult(test.X, item, inGuard)
			}
		case test.Op == ast.In:
			r.checkDomainSearch(test)
		}
	}
}

// literalText returns the string that e spells out, and otherwise "".
func literalText(e ast.Expr) string {
	if literal, ok := e.(*ast.Literal); ok {
		return literal.Value.Str()
	}
	return ""
}

// checkResult reports a comparison such as `lower(to) == "Ann"`, which would leave a rule silent.
func (r *reporter) checkResult(call, other ast.Expr, inGuard bool) {
	f, _ := builtin.Called(call)
	written := literalText(other)
	if f == nil || written == "" || value.TruthWord(written) != value.Unknown || value.String(written).IsTime() {
		return
	}
	normal := normalForm(f.ID, written)
	if normal == written {
		return
	}
	code := diag.Code("W201")
	if inGuard {
		code = "E103"
	}
	found := r.report(code, other, "`%s` never gives %s", f.Name, ast.Quote(written)).within(call)
	if normal != "" {
		found.help("write `%s`", ast.Quote(normal))
	}
}

// normalForm returns a text as a function would give it, and "" if it would give nothing like it.
func normalForm(id builtin.ID, written string) string {
	switch id { //nolint:exhaustive // the others give any text, or none
	case builtin.Lower:
		return strings.ToLower(written)
	case builtin.Upper:
		return strings.ToUpper(written)
	case builtin.Trim:
		return strings.TrimSpace(written)
	case builtin.Domain:
		if name, err := text.Domain(written); err == nil {
			return name
		}
		name, _ := text.NormalDomain(strings.TrimPrefix(written, "@")) // what is no domain has no normal form
		return name
	}
	return written
}
