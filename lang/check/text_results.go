package check

// A test that no result of `lower`, `upper`, `trim` or `domain` can pass leaves a rule silent.

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

// textTests reports W147, W160, and E103 or W201 for a constant that a function of texts never gives.
func textTests(p *pass) {
	for _, use := range p.Uses {
		if use.Role.Runs() || use.Role == program.Claimed {
			isWord := func(name *ast.Path) bool { return !p.mayDefine(use, name) }
			textTester{reporter: &p.reporter, inGuard: use.Role == program.Guard, isWord: isWord}.check(use.Expr)
		}
		if rule, isRule := use.Owner.(*ast.Rule); isRule && p.IsGuard && rule.Kind != ast.Allow {
			p.checkPathSpellings(use.Expr)
		}
	}
}

type textTester struct {
	*reporter
	inGuard bool
	// isWord reports whether a bare name stands for its own spelling.
	isWord func(*ast.Path) bool
}

func (t textTester) check(e ast.Expr) {
	for call := range partsOf[*ast.Apply](e) {
		switch f, args := builtin.Called(call); {
		case f == nil:
		case f.ID == builtin.EndsWith && t.mayHold(args[0], args[1]):
			t.checkDomainEnd(call, args[0], literalText(args[1]))
		case f.ID == builtin.StartsWith && t.mayHold(args[0], args[1]):
			t.checkHostStart(call, args[0], literalText(args[1]))
			t.checkFolderStart(call, args[0], literalText(args[1]))
		case f.ID == builtin.Matches:
			t.checkDomainPattern(call, args[0], literalText(args[1]))
			t.checkFolderPattern(call, args[0], literalText(args[1]))
		}
	}
	for test := range binaries(e) {
		list, isList := test.Y.(*ast.List)
		switch {
		case test.Op == ast.Eq || test.Op == ast.Ne:
			t.checkResult(test.X, test.Y)
			t.checkResult(test.Y, test.X)
		case test.Op == ast.In && isList:
			for _, item := range list.Items {
				t.checkResult(test.X, item)
			}
		case test.Op == ast.In && t.mayHold(test.Y, test.X):
			t.checkDomainSearch(test)
			t.checkFolderSearch(test)
		}
	}
}

// checkResult reports a comparison such as `lower(to) == "Ann"`.
func (t textTester) checkResult(call, other ast.Expr) {
	f, args := builtin.Called(call)
	if f == nil || f.Param(0).Type != builtin.String && f.ID != builtin.Domain {
		return
	}
	written := literalText(other)
	if word, isBare := bareName(other); isBare && t.isWord(word) {
		written = word.Name
	}
	if written == "" || value.TruthWord(written) != value.Unknown || value.String(written).IsTime() {
		return
	}
	if normal := f.NormalForm(written); normal != written {
		t.reportNever(call, other, "`"+f.Name+"` never gives "+ast.Quote(written), normal)
	} else if f.ID == builtin.Trim {
		t.checkResult(args[0], other)
	}
}

// mayHold reports whether the result of a call can have a constant as a part. If not, as in `"URGENT" IN lower(subject)`, it says so.
func (t textTester) mayHold(call, part ast.Expr) bool {
	f, args := builtin.Called(call)
	switch {
	case f == nil:
		return true
	case f.ID == builtin.Trim:
		return t.mayHold(args[0], part)
	}
	written := literalText(part)
	normal := f.NormalForm(written)
	if f.ID == builtin.Domain {
		normal = normalPartOfDomain(written)
	}
	if normal != written {
		t.reportNever(call, part, "`"+f.Name+"` never gives a text that holds "+ast.Quote(written), normal)
	}
	return normal == written
}

func (t textTester) reportNever(call, constant ast.Expr, message, instead string) {
	code := diag.Code("W201")
	if t.inGuard {
		code = "E103"
	}
	found := t.report(code, constant, "%s", message).within(call)
	if instead != "" {
		found.help("write `%s`", ast.Quote(instead))
	} else if isDomainCall(call) {
		found.help("write `domain(x) == \"example.org\"` for one domain, and `ends_with(domain(x), \".example.org\")` for those below it")
	}
}

// normalPartOfDomain returns a part of a domain as `domain` would give it, and "" if it would give nothing like it.
func normalPartOfDomain(written string) string {
	lowered := strings.ToLower(written)
	if strings.Trim(lowered, "abcdefghijklmnopqrstuvwxyz0123456789.-") == "" {
		return lowered
	}
	above, isEnd := strings.CutPrefix(written, ".")
	if name, err := text.NormalDomain(above); err == nil && isEnd {
		return "." + name
	}
	return ""
}
