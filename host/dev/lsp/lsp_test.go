package lsp_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func desk(t *testing.T) *client {
	text, err := os.ReadFile("testdata/desk.agent")
	c := start(t)
	c.must(err)
	c.open("my desk.agent", string(text))
	return c
}

func TestDiagnosticsFollowEditsAndOfferFixes(t *testing.T) {
	c := desk(t)
	c.await(c.uri)
	sound := c.text
	c.change(strings.ReplaceAll(strings.Replace(sound, "refund(amount", "/* 😀é */ refnud(amount", 1), "\n", "\r\n"))
	r := c.await(c.uri, "E001")
	if want := (span{c.at("|refnud"), c.at("refnud|")}); r.Version != c.version || r.Diagnostics[0].Range != want {
		t.Errorf("got %+v, want the range %v", r, want)
	}
	c.change(strings.Replace(sound, "ALLOW", "allow", 1))
	actions, err := ask[[]struct {
		Title       string
		IsPreferred bool
		Edit        struct{ Changes map[string][]edit }
	}](c, "codeAction", c.at("al|low"), nil)
	c.must(err)
	if len(actions) != 1 || actions[0].IsPreferred || !strings.Contains(actions[0].Title, "more actions") ||
		c.applied(actions[0].Edit.Changes[c.uri]) != sound {
		t.Errorf("got %+v", actions)
	}
}

func TestEditsOfARange(t *testing.T) {
	c := start(t)
	c.open("a.agent", "AGENT a {\r\n/* 😀 */ GOAL { x }\r\n}")
	c.must(c.conn.Notify(t.Context(), "textDocument/didChange", object{"textDocument": object{"uri": c.uri}, "contentChanges": []object{
		{"range": span{c.at("{ |x"), c.at("{ x|")}, "text": "y\r\n> 1"},
		{"range": span{position{2, 2}, position{2, 3}}, "text": "2"},
	}}))
	edits, err := ask[[]edit](c, "formatting", position{}, nil)
	c.must(err)
	if edits[0].NewText != "AGENT a {\n  /* 😀 */ GOAL {\n    y\n        > 2\n  }\n}\n" {
		t.Errorf("got %q", edits[0].NewText)
	}
}

func TestOtherFilesAreReportedAndCleared(t *testing.T) {
	c := start(t)
	c.must(os.WriteFile(filepath.Join(c.dir, "law.constitution"), []byte("CONSTITUTION law { CAPS { DAY $9999 } }"), 0o600))
	c.open("a.agent", `AGENT a { CONSTITUTION "law.constitution" GOAL { yes } }`)
	law := c.uriOf("law.constitution")
	c.await(law, "E110")
	c.open("law.constitution", "CONSTITUTION law { }")
	c.await(law)
	c.must(c.conn.Notify(t.Context(), "textDocument/didClose", object{"textDocument": object{"uri": law}}))
	c.await(law, "E110")
}

func TestHover(t *testing.T) {
	c := desk(t)
	for place, wants := range map[string][]string{
		"judge.to|pic ==": {"judge.topic: Symbol IN [refund, other]", "What about?", "**Untrusted**", "CHOICE `topic` (LLM)"},
		"ticket.te|xt }":  {"**Trusted**", "sensor `ticket.text` (OBSERVED)"},
		"SET ke|pt":       {"**Untrusted**", "tool result `refund` (TOOL)"},
		"ref|und(amount": {
			"TOOL refund(amount: Money) RISK LOW", "ALLOW refund WHEN judge.topic == refund", "NEVER refund WHEN action.tool",
			"DEFAULT DENY",
		},
		"IN [ref|und]":     {`refund: "money"`, "An option of `topic`"},
		"am|ount > $50":    {"amount: Money", "An input of `refund`"},
		"tools.refund.o|k": {"Bool", "runtime"},
	} {
		got, err := ask[struct{ Contents struct{ Value string } }](c, "hover", c.at(place), nil)
		c.must(err)
		for _, want := range wants {
			if !strings.Contains(got.Contents.Value, want) {
				t.Errorf("%s: no %q in\n%s", place, want, got.Contents.Value)
			}
		}
	}
}

func TestDefinition(t *testing.T) {
	c := desk(t)
	for from, to := range map[string]string{
		"CALL ref|und": "TOOL |refund", "tool == ref|und": "TOOL |refund", "tools.ref|und": "TOOL |refund",
		"topic == ref|und": `😀" { |refund`, "judge.topic.|p": "|topic: CHOICE", "THEN set|tle": "PLAN |settle",
		"(am|ount:": "INPUT { |amount", "USING { ticket.te|xt": "OBSERVE { ticket.|text", "result.refund.rec|eipt": "OUTPUT { |receipt",
	} {
		got, err := ask[[]struct{ Range span }](c, "definition", c.at(from), nil)
		c.must(err)
		if len(got) != 1 || got[0].Range.Start != c.at(to) {
			t.Errorf("%s: got %v, want %v", from, got, c.at(to))
		}
	}
}

func TestCompletion(t *testing.T) {
	c := desk(t)
	sound := c.text
	for _, test := range []struct{ after, typed, want string }{
		{"DEFAULT DENY", "\n    NEVER refund WHEN judge.topic == ", "refund other"},
		{"DEFAULT DENY", "\n    NEVER refund WHEN judge.topic IN [other, ", "refund other"},
		{"DEFAULT DENY", "\n    NEVER refund WHEN ticket.", "text done"},
		{"DEFAULT DENY", "\n    NEVER refund WHEN judge.topic.c", "value p confidence"},
		{"DEFAULT DENY", "\n    DENY ", "refund"},
		{"DEFAULT DENY", "\n    ", "DEFAULT NEVER DENY"},
		{"OUTPUT { receipt }", "\n    RISK ", "NONE INFO LOW"},
		{"DEFAULT DENY", " // judge.", ""},
	} {
		c.change(strings.Replace(sound, test.after, test.after+test.typed, 1))
		items, err := ask[[]struct{ Label string }](c, "completion", c.at(test.after+test.typed+"|"), nil)
		c.must(err)
		var got []string
		for _, item := range items {
			got = append(got, item.Label)
		}
		if want := strings.Fields(test.want); len(got) < len(want) || !slices.Equal(got[:len(want)], want) ||
			test.want == "" && len(got) > 0 {
			t.Errorf("%q: got %v, want %v first", test.typed, got, want)
		}
	}
}

func TestRename(t *testing.T) {
	c := desk(t)
	option := strings.NewReplacer("topic == refund", "topic == zz", "{ refund:", "{ zz:", "[refund]", "[zz]", "topic = refund",
		"topic = zz")
	for place, want := range map[string]string{
		"TOOL |refund":   strings.NewReplacer("zz", "refund", "refund", "zz").Replace(option.Replace(c.text)),
		"IN [|refund]":   option.Replace(c.text),
		"judge.|topic.p": strings.ReplaceAll(c.text, "topic", "zz"),
		"|ticket.text":   strings.ReplaceAll(c.text, "ticket", "zz"),
		"ticket.|done":   strings.ReplaceAll(c.text, "done", "zz"),
		"|amount >":      strings.ReplaceAll(c.text, "amount", "zz"),
		"{ |receipt":     strings.ReplaceAll(c.text, "receipt", "zz"),
		"THEN |settle":   strings.ReplaceAll(c.text, "settle", "zz"),
	} {
		got, err := ask[struct{ Changes map[string][]edit }](c, "rename", c.at(place), object{"newName": "zz"})
		c.must(err)
		if c.applied(got.Changes[c.uri]) != want {
			t.Errorf("%s: got\n%s", place, c.applied(got.Changes[c.uri]))
		}
	}
}

func TestRenameRefusesWhatCouldLoseARule(t *testing.T) {
	c := desk(t)
	sound := c.text
	c.must(os.WriteFile(filepath.Join(c.dir, "c.constitution"), []byte("CONSTITUTION c { FORBID { refund } }"), 0o600))
	for _, test := range []struct{ old, new, place, to, want string }{
		{"", "", "PLAN |sort", "settle", "already in use"},
		{"", "", "PLAN |sort", "WHEN", "cannot be a name"},
		{"", "", "SET |kept", "yes", "already in use"},
		{"", "", "action.|tool", "zz", "not declared"},
		{"topic == refund", `topic == "refund"`, "[|refund]", "zz", "the string"},
		{"EXPECT", "GIVEN EVENT e { amount = 1 } EXPECT", "{ |amount: Money", "zz", "on line 28"},
		{"$50", "", "TOOL |refund", "zz", "syntax errors"},
		{"GOAL", `CONSTITUTION "c.constitution" GOAL`, "TOOL |refund", "zz", "c.constitution also mentions"},
	} {
		c.change(strings.Replace(sound, test.old, test.new, 1))
		if _, err := ask[object](c, "rename", c.at(test.place), object{"newName": test.to}); err == nil ||
			!strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.place, err, test.want)
		}
	}
}

func TestFormatting(t *testing.T) {
	c := desk(t)
	tidy := c.text
	for text, want := range map[string]string{strings.ReplaceAll(tidy, "  ", "\t"): tidy, "AGENT  a{": "AGENT  a{"} {
		c.change(text)
		edits, err := ask[[]edit](c, "formatting", position{}, nil)
		c.must(err)
		if c.applied(edits) != want {
			t.Errorf("got\n%s", c.applied(edits))
		}
	}
}

// TestHalfTypedPrograms cuts a program that has every construct short, or takes a piece out, and asks everything at the cut.
func TestHalfTypedPrograms(t *testing.T) {
	whole, err := os.ReadFile("../../../lang/syntax/testdata/everything.agent")
	c := start(t)
	c.must(err)
	c.open("a.agent", "")
	for cut := 0; cut < len(whole); cut += 53 {
		for _, rest := range []string{"", string(whole[min(cut+5, len(whole)):])} {
			c.change(string(whole[:cut]) + rest)
			for _, method := range []string{
				"hover", "definition", "references", "completion", "documentSymbol", "codeAction", "formatting", "rename",
			} {
				_, err := ask[any](c, method, positionAfter(string(whole[:cut])), object{"newName": "zz"})
				if err != nil && (method != "rename" || strings.Contains(err.Error(), "internal error")) {
					t.Fatalf("%s after %q: %v", method, whole[max(0, cut-40):cut], err)
				}
			}
		}
	}
}

func TestBadRequests(t *testing.T) {
	c := desk(t)
	for _, at := range []position{{-1, -1}, {1 << 30, 0}, {2, 1 << 30}} {
		_, err := ask[any](c, "completion", at, nil)
		c.must(err)
	}
	if _, err := ask[any](c, "moniker", position{}, nil); err == nil || !strings.Contains(err.Error(), "not supported") {
		t.Errorf("got %v", err)
	}
	c.uri = c.uriOf("closed.agent")
	if _, err := ask[any](c, "hover", position{}, nil); err == nil || !strings.Contains(err.Error(), "is not open") {
		t.Errorf("got %v", err)
	}
}

func TestHoverDescribesAFunction(t *testing.T) {
	c := start(t)
	c.open("a.agent", `AGENT a { OBSERVE { job.total } GOAL { round(job.total) > 1 } }`)
	got, err := ask[struct{ Contents struct{ Value string } }](c, "hover", c.at("rou|nd"), nil)
	c.must(err)
	for _, want := range []string{"round(x, digits)", "(Numeric, Int?) → Numeric", "the even neighbour"} {
		if !strings.Contains(got.Contents.Value, want) {
			t.Errorf("no %q in\n%s", want, got.Contents.Value)
		}
	}
}

func TestValuesInsideAText(t *testing.T) {
	c := start(t)
	sound := `AGENT a { OBSERVE { job.owner } TOOL say { INPUT { body } }
		PLAN p { say("é job.owner ${"x ${upper(job.owner)}"} \${job.owner}") } }`
	c.open("a.agent", sound)
	for place, want := range map[string]string{"up|per": "in upper case", "upper(job.ow|ner": "job.owner"} {
		got, err := ask[struct{ Contents struct{ Value string } }](c, "hover", c.at(place), nil)
		c.must(err)
		if !strings.Contains(got.Contents.Value, want) {
			t.Errorf("no %q in\n%s", want, got.Contents.Value)
		}
	}

	renamed, err := ask[struct{ Changes map[string][]edit }](c, "rename", c.at("upper(job.|owner"), object{"newName": "zz"})
	c.must(err)
	want := strings.NewReplacer("{ job.owner", "{ job.zz", "(job.owner", "(job.zz").Replace(sound)
	if got := c.applied(renamed.Changes[c.uri]); got != want {
		t.Errorf("got\n%s", got)
	}

	offers := map[string]string{"${job.|}": "owner", "${|}": "job.owner", "${tr|}": "trim", "${job.|": "owner", "to job.|": ""}
	for typed, want := range offers {
		c.change(strings.Replace(sound, "é ", "é "+strings.Replace(typed, "|", "", 1)+`", "`, 1))
		before, _, _ := strings.Cut(typed, "|")
		items, err := ask[[]struct{ Label string }](c, "completion", c.at("é "+before+"|"), nil)
		c.must(err)
		offered := slices.ContainsFunc(items, func(item struct{ Label string }) bool { return item.Label == want })
		if offered != (want != "") || want == "" && len(items) > 0 {
			t.Errorf("%q: got %v, want %q", typed, items, want)
		}
	}
}
