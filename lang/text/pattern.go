// Package text holds what the built-in functions on texts compute, for the checker, the engine and the verifier alike.
//
// Each file is one way to read a text: as a pattern, as an address with a domain, as a file's path, or as a name that is folded for
// comparing. All are pure functions, so a proof and a run cannot read one text differently.
package text

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Pattern is a regular expression in the syntax of RE2 that a whole text must match. It is safe for concurrent use.
type Pattern struct {
	tree  *syntax.Regexp
	whole *regexp.Regexp
}

// Compile reads a pattern. Its `.` takes a line break too, or a second line would get any text past a rule on `.*word.*`.
func Compile(pattern string) (*Pattern, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl|syntax.DotNL)
	if err != nil {
		return nil, reworded(err)
	}
	// The anchors go around the parsed form, which cannot reach out of its parentheses as `\Q` or `a)|(b` would.
	whole, err := regexp.Compile(`\A(?:` + tree.String() + `)\z`)
	if err != nil {
		return nil, reworded(err)
	}
	return &Pattern{tree: tree, whole: whole}, nil
}

func reworded(err error) error {
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return fmt.Errorf("%s in `%.60s`", fault.Code, fault.Expr)
	}
	return err
}

// Matches reports whether the whole of a text matches.
func (p *Pattern) Matches(text string) bool { return p.whole.MatchString(text) }

// Ends returns characters with which every text that matches starts, and those with which it ends.
func (p *Pattern) Ends() (start, end string) {
	parts := []*syntax.Regexp{p.tree}
	if p.tree.Op == syntax.OpConcat {
		parts = slices.DeleteFunc(slices.Clone(p.tree.Sub), isAnchor)
	}
	if len(parts) == 0 {
		return "", ""
	}
	return exactly(parts[0]), exactly(parts[len(parts)-1])
}

func isAnchor(re *syntax.Regexp) bool {
	return re.Op == syntax.OpBeginText || re.Op == syntax.OpEndText
}

// exactly returns the one text that re matches, or "". The replacement character also matches any byte that is not UTF-8.
func exactly(re *syntax.Regexp) string {
	spelling := string(re.Rune)
	if re.Op != syntax.OpLiteral || re.Flags&syntax.FoldCase != 0 || strings.ContainsRune(spelling, unicode.ReplacementChar) {
		return ""
	}
	return spelling
}

// Examples returns a few short texts that are likely to match.
func (p *Pattern) Examples() []string {
	examples := make([]string, 4)
	for variant := range examples {
		var out strings.Builder
		writeExample(&out, p.tree, variant)
		examples[variant] = out.String()
	}
	return examples
}

// writeExample takes another branch of each choice, and more repeats, for each variant.
func writeExample(out *strings.Builder, re *syntax.Regexp, variant int) {
	const longest = 1000
	repeat := func(times int) {
		for i := 0; i < times && out.Len() < longest; i++ {
			writeExample(out, re.Sub[0], variant)
		}
	}
	switch re.Op { //nolint:exhaustive // the others, such as anchors, match no character
	case syntax.OpLiteral:
		out.WriteString(string(re.Rune))
	case syntax.OpCharClass:
		out.WriteRune(memberOf(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out.WriteByte('x')
	case syntax.OpAlternate:
		writeExample(out, re.Sub[variant%len(re.Sub)], variant)
	case syntax.OpStar, syntax.OpQuest:
		repeat(1 - variant%2)
	case syntax.OpPlus:
		repeat(1 + variant/2)
	case syntax.OpRepeat:
		if variant%2 == 1 {
			repeat(max(re.Min, re.Max))
		} else {
			repeat(re.Min)
		}
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			writeExample(out, sub, variant)
		}
	}
}

// memberOf picks a character that is easy to read from a class, which is given as pairs of bounds.
func memberOf(class []rune) rune {
	for _, wanted := range "xa1XA " {
		for i := 0; i < len(class); i += 2 {
			if class[i] <= wanted && wanted <= class[i+1] {
				return wanted
			}
		}
	}
	if len(class) == 0 {
		return unicode.ReplacementChar
	}
	return class[0]
}

// LazyRegexp is for a regular expression of our own in a package's variable. It is compiled on first use, and so is kept out of the
// start of every command.
func LazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
