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
	case p.IsGuard && value.Under(name, ast.Arguments):
		return true // E153 speaks of an argument that the tool lacks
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

// literalText returns the string that e spells out, and otherwise "".
func literalText(e ast.Expr) string {
	if literal, ok := e.(*ast.Literal); ok {
		return literal.Value.Str()
	}
	return ""
}

// bracedPath is how a host file, or another language, puts a value in a text: `{a}`, `{{ a.b }}` or `$a`.
var bracedPath = text.LazyRegexp(`(\$)?\{\{? *([A-Za-z_][\w.]*) *\}\}?|\$([A-Za-z_]\w*(?:\.\w+)*)`)

// slipsInTexts reports W148.
func slipsInTexts(p *pass) {
	for _, use := range p.Uses {
		if use.Role != program.Argument && use.Role != program.Operand {
			continue
		}
		for literal := range partsOf[*ast.Literal](use.Expr) {
			if literal.Value.Kind() == value.KindString {
				p.checkBraces(literal)
			}
		}
		for call := range partsOf[*ast.Apply](use.Expr) {
			if call.IsText() {
				p.checkDollarSigns(call)
			}
		}
	}
}

func (p *pass) checkBraces(literal *ast.Literal) {
	for _, found := range bracedPath().FindAllStringSubmatch(literal.Value.Str(), maxSuggestions) {
		isEscaped, name := found[1] != "", found[2]+found[3]
		if !isEscaped && (p.Paths.Written(name) != 0 || fieldOf(p.Agent, name, ^program.WriterKind(0))) {
			p.report("W148", literal, "`%s` stays in this text as it is written", found[0]).help("for the value, write `${%s}`", name)
			return
		}
	}
}

func (p *pass) checkDollarSigns(call *ast.Apply) {
	for i := 1; i < len(call.Args); i += 2 {
		path, isPath := call.Args[i].Value.(*ast.Path)
		if !isPath || !strings.HasSuffix(literalText(call.Args[i-1].Value), "$") {
			continue
		}
		if known := p.Paths.Find(path.Name); known != nil && known.Type == value.TypeMoney {
			p.report("W148", path, "`%s` is an amount, so this text will read `$$4.50`", path.Name).help("remove the `$` before `${`")
		}
	}
}
