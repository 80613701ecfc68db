package check

// W147: the tests on a text that look like tests of a domain, and that an address at another domain passes.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/text"
)

var (
	// marked is a domain after the `@` or the scheme that shows it to be one.
	marked = text.LazyRegexp(`^(?:@|[a-zA-Z]*://)([\pL\pN-]+(?:\.[\pL\pN-]+)+)$`)
	// unmarked is a domain that could be nothing else, as `report.pdf` could.
	unmarked = text.LazyRegexp(`^(?i)(\.?)((?:[\pL\pN-]+\.)+(?:com|org|net|edu|gov|int|info|biz|io|co|ai|app|dev|example|test|internal|` +
		`eu|us|uk|ca|au|nz|de|fr|es|it|nl|be|ch|at|se|no|dk|fi|ie|pt|jp|cn|kr|in|br|mx|ru))$`)
)

// domainIn returns the domain that a constant seems to stand for, and whether it stands for those below it.
func domainIn(written string) (name string, below bool) {
	if !strings.Contains(written, ".") {
		return "", false
	}
	if found := marked().FindStringSubmatch(written); found != nil {
		name = found[1]
	} else if found := unmarked().FindStringSubmatch(written); found != nil {
		name, below = found[2], found[1] != ""
	}
	name, _ = text.NormalDomain(name) // what is no domain has no normal form
	return name, below
}

func isDomainCall(e ast.Expr) bool {
	f, _ := builtin.Called(e)
	return f != nil && f.ID == builtin.Domain
}

func (r *reporter) checkDomainSearch(test *ast.Binary) {
	if within := literalText(test.Y); within != "" && isDomainCall(test.X) {
		r.report("W147", test, "this is no test of a domain: it also holds for one that is a part of %s", ast.Quote(within)).
			help("write the domains as a list, in `[` and `]`")
		return
	}
	written := literalText(test.X)
	name, below := domainIn(written)
	if name == "" {
		return
	}
	// Without its mark, the domain may be an element of a list or a word in some prose.
	if !marked().MatchString(written) && !isDomainCall(test.Y) && !namesAddress(test.Y) {
		return
	}
	r.adviseDomain(test, test.Y, name, below, written+".attacker.test")
}

// namesAddress reports whether e reads a path that is called as an address would be.
func namesAddress(e ast.Expr) bool {
	return firstRead(e, func(name string) bool {
		words := strings.Split(strings.ToLower(lastSegment(name)), "_")
		return slices.Contains([]string{"to", "cc", "bcc", "from", "sender", "recipient", "email", "mail", "address", "url", "link"},
			words[len(words)-1])
	}) != nil
}

func (r *reporter) checkDomainEnd(call *ast.Apply, subject ast.Expr, end string) {
	name, below := domainIn(end)
	switch {
	case name == "", below && isDomainCall(subject):
	case below || strings.HasPrefix(end, "@"):
		r.adviseDomain(call, subject, name, below, "x@attacker.test, y"+end)
	default:
		r.adviseDomain(call, subject, name, false, "not"+end)
	}
}

func (r *reporter) checkHostStart(call *ast.Apply, subject ast.Expr, start string) {
	if name, _ := domainIn(start); name != "" && strings.Contains(start, "://") {
		r.adviseDomain(call, subject, name, false, start+".attacker.test")
	}
}

// checkDomainPattern knows the patterns that only say how a text ends or starts, such as `.*@example\.org`.
func (r *reporter) checkDomainPattern(call *ast.Apply, subject ast.Expr, pattern string) {
	plain := strings.NewReplacer("(?i)", "", "^", "", "$", "", `\.`, ".", "[.]", ".", ".+", ".*").Replace(pattern)
	if end, isOpen := strings.CutPrefix(plain, ".*"); isOpen {
		r.checkDomainEnd(call, subject, end)
	} else if start, isOpen := strings.CutSuffix(plain, ".*"); isOpen {
		r.checkHostStart(call, subject, start)
	}
}

func (r *reporter) adviseDomain(test, subject ast.Expr, name string, below bool, accepted string) {
	call := ast.Format(subject)
	if !isDomainCall(subject) {
		call = "domain(" + call + ")"
	}
	better := call + " == " + ast.Quote(name)
	if below {
		better = "ends_with(" + call + ", " + ast.Quote("."+name) + ")"
	}
	if strings.HasPrefix(accepted, "@") {
		accepted = "x" + accepted
	}
	r.report("W147", test, "this is no test of a domain: it also holds for `%s`", accepted).help("write `%s`", better)
}
