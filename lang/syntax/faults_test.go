package syntax_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
)

func file(t testing.TB, text string) *source.File {
	f, err := source.New("a.agent", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func parse(t testing.TB, text string) (*ast.File, diag.List) { return syntax.Parse(file(t, text)) }

func chunks(t testing.TB) []string {
	text, err := os.ReadFile("testdata/faults.txt")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(string(text), "\n---\n")
}

func says(d diag.Diagnostic, part string) bool { return strings.Contains(d.Message+"\n"+d.Help, part) }

func TestEachMistakeIsReportedOnce(t *testing.T) {
	want, above := regexp.MustCompile(`// want (\w+) "(.*?)" "(.*?)"`), 0
	for _, chunk := range chunks(t) {
		f := file(t, strings.Repeat("\n", above)+chunk)
		_, faults := syntax.Parse(f)
		for line := above + 1; line <= f.Lines(); line++ {
			for _, w := range want.FindAllStringSubmatch(f.Slice(f.Line(line)), -1) {
				i := slices.IndexFunc(faults, func(d diag.Diagnostic) bool {
					return f.LineOf(d.Span.Start) == line && string(d.Code) == w[1] && f.Slice(d.Span) == w[2] && says(d, w[3])
				})
				if i < 0 {
					t.Errorf("faults.txt:%d: unmet: %s", line, w[0])
					continue
				}
				faults = slices.Delete(faults, i, i+1)
			}
		}
		for _, d := range faults {
			t.Errorf("faults.txt:%d: unwanted: %s %q %s; %s", f.LineOf(d.Span.Start), d.Code, f.Slice(d.Span), d.Message, d.Help)
		}
		above = f.Lines() + 1
	}
}

func TestFaultsThatNoCommentCanMark(t *testing.T) {
	repeat := strings.Repeat
	plan := func(body string) string { return "AGENT a {\n  PLAN p {\n    " + body + "\n  }\n}" }
	for name, c := range map[string]struct {
		text string
		line int
		want string
	}{
		"empty":              {"// nothing\n", 1, "holds no agent"},
		"no-break space":     {"AGENT a {\n\u00a0\u00a0GOAL { x }\n}", 2, "no-break space"},
		"zero-width space":   {"AGENT a { \u200b}", 1, "invisible character"},
		"second mark":        {"AGENT a { }\n\ufeffAGENT b { }", 2, "byte-order mark"},
		"Latin-1":            {"AGENT a {\n DESCRIPTION \"caf\xe9 cr\xe8me\" }", 2, "0xE9 is not valid UTF-8"},
		"UTF-16 with no BOM": {"A\x00G\x00", 1, "NUL byte"},
		"open comment":       {"AGENT a {\n /* GOAL", 2, "comment is never closed"},
		"open string":        {"AGENT a {\n  TOOL t { DESCRIPTION \"x }\n  TOOL u { DESCRIPTION \"y\" }\n}", 2, "never closed"},
		"curly end":          {"AGENT a {\n  DESCRIPTION \"x”\n}", 2, "curly quote"},
		"backslash":          {"AGENT a { DESCRIPTION \"x\\\ny\" }", 1, "backslash"},
		"huge number":        {plan("x = " + repeat("9", 400)), 3, "too large"},
		"blocks":             {plan(repeat("THEN { ", 1e5)), 3, "200 levels"},
		"branches":           {plan(repeat("IF x THEN ", 1e5) + "t()"), 3, "200 levels"},
		"parentheses":        {plan("x = " + repeat("(", 1e5)), 3, "200 levels"},
		"lists":              {plan("x = " + repeat("[", 201) + repeat("]", 201)), 3, "200 levels"},
		"calls":              {plan(repeat("f(", 1e5)), 3, "200 levels"},
		"prefixes":           {plan("x = " + repeat("NOT ", 1e5) + "y"), 3, "200 levels"},
		"segments":           {plan("x" + repeat(".y", 200) + " = 1"), 3, "200 levels"},
		"terms":              {plan("x = 1" + repeat(" + 1", 10_000)), 3, "10,000 terms"},
		"chain":              {plan(repeat("IF x THEN t() ELSE ", 10_002) + "t()"), 3, "`ELSE IF`"},
	} {
		t.Run(name, func(t *testing.T) {
			_, faults := parse(t, c.text)
			if len(faults) != 1 || !says(faults[0], c.want) || faults[0].File.LineOf(faults[0].Span.Start) != c.line {
				t.Errorf("got %.500v, want %q alone on line %d", fmt.Sprint(faults), c.want, c.line)
			}
		})
	}
	for _, atLimit := range []string{
		"x = " + repeat("(", 200) + "1" + repeat(")", 200), "x = 1" + repeat(" + 1", 9_999),
		repeat("THEN { ", 198) + repeat("}", 198), repeat("IF x THEN t() ELSE ", 1000) + "t()",
	} {
		if _, faults := parse(t, plan(atLimit)); len(faults) > 0 {
			t.Errorf("%.40s…: %s", atLimit, faults[0].Message)
		}
	}
}

func TestAFileOfNonsenseIsGivenUp(t *testing.T) {
	_, faults := parse(t, strings.Repeat("@ ", 100_000))
	if len(faults) != 501 || !says(faults[500], "the rest of the file is not read") {
		t.Errorf("got %d faults", len(faults))
	}
}

func TestFixesRepairTheText(t *testing.T) {
	text := "agent a {\u00a0DESCRIPTION “x”\n PLAN p when a&&!b {\n IF c = 1 THEN t($1,200); } }"
	_, faults := parse(t, text)
	for _, d := range slices.Backward(faults) {
		edit := d.Fixes[0].Edits[0]
		text = text[:edit.Span.Start] + edit.Text + text[edit.Span.End:]
	}
	if _, faults := parse(t, text); len(faults) > 0 {
		t.Errorf("%s: %s", text, faults[0].Message)
	}
}

func TestThePartialTreeKeepsWhatCouldBeRead(t *testing.T) {
	tree, _ := parse(t, "AGENT a {\n  TOOL t { RISK  COST }\n  PLAN p WHEN x > {\n    t(1,,)\n    u()\n  }\n  TOOL u {")
	a := tree.Agents[0]
	if len(a.Tools) != 2 || len(a.Plans) != 1 || a.Plans[0].Body()[0].(*ast.Call).Tool.Text != "u" {
		t.Errorf("got %d tools and the plans %v", len(a.Tools), a.Plans)
	}
}

// TestOneSlipMakesOneError drops or doubles each token of a sound program in turn.
func TestOneSlipMakesOneError(t *testing.T) {
	for _, path := range []string{"../../host/dev/lsp/testdata/desk.agent", "testdata/guard.agent"} {
		t.Run(path, func(t *testing.T) { slipAtEachToken(t, file(t, sample(t, path))) })
	}
}

func slipAtEachToken(t *testing.T, f *source.File) {
	_, tokens, _ := syntax.ParseTokens(f)
	for _, token := range tokens {
		for _, slip := range []string{"", f.Slice(token.Span) + " " + f.Slice(token.Span)} {
			if _, faults := parse(t, f.Text[:token.Start]+slip+f.Text[token.End:]); len(faults) > 1 {
				t.Errorf("line %d, %q for %q: %v", f.LineOf(token.Start), slip, f.Slice(token.Span), faults)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, chunk := range chunks(f) {
		f.Add(chunk)
	}
	f.Add(everything(f))
	f.Add(sample(f, "testdata/guard.agent"))
	f.Add(`GUARD g { TOOL t { } SCENARIO s { CALL t WITH { a = 1 THEN SILENT } EXPECT HELD BY approval } }`)
	goNames := regexp.MustCompile(`syntax\.|ast\.|lexer\.|%!|something else`)
	f.Fuzz(func(t *testing.T, text string) {
		tree, tokens, faults := syntax.ParseTokens(file(t, text))
		split := syntax.SplitTexts(tree.Source, tokens)
		if !slices.IsSortedFunc(split, func(a, b syntax.Token) int { return int(a.End - b.End) }) {
			t.Errorf("the tokens are out of order: %v", split)
		}
		for _, d := range faults {
			if d.Span.Start > d.Span.End || int(d.Span.End) > len(d.File.Text) {
				t.Errorf("%s has the span %v", d.Message, d.Span)
			}
			if leak := goNames.FindString(d.Message); leak != "" && !strings.Contains(text, leak) {
				t.Errorf("not in the reader's words: %s", d.Message)
			}
		}
		var out strings.Builder
		if err := ast.WriteJSON(&out, tree); err != nil || !json.Valid([]byte(out.String())) {
			t.Errorf("%v: %s", err, &out)
		}
	})
}
