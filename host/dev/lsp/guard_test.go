package lsp_test

import (
	"strings"
	"testing"
)

const assistant = `GUARD assistant {
  TOOL mail { INPUT { whom: String, body: String } }
  TOOL "get-sum" { INPUT { "dry-run": Bool } OUTPUT { sum: Int } }
  ON CALL mail { SET long = len(action.args.body) > 500 }
  POLICY { NEVER mail WHEN long OR "pay" IN body }
  SCENARIO s {
    GIVEN CALL mail(body: "x")
    CALL mail(whom: "a", body: "pay") EXPECT BLOCKED
    // here
  }
}`

func TestGuardsInTheEditor(t *testing.T) {
	c := start(t)
	c.open("assistant.agent", assistant)
	c.await(c.uri)
	for place, want := range map[string]string{
		"{ wh|om": "outside model `caller` (LLM)", "args.bo|dy": "An input of `mail`", "SET lo|ng": "**Untrusted**",
		"ON CALL ma|il": "NEVER mail WHEN",
	} {
		got, err := ask[struct{ Contents struct{ Value string } }](c, "hover", c.at(place), nil)
		c.must(err)
		if !strings.Contains(got.Contents.Value, want) {
			t.Errorf("%s: no %q in\n%s", place, want, got.Contents.Value)
		}
	}

	for place, word := range map[string]string{"ON CALL ma|il": "mail", "args.bo|dy": "body", "(wh|om": "whom"} {
		got, err := ask[struct{ Changes map[string][]edit }](c, "rename", c.at(place), object{"newName": "other"})
		c.must(err)
		if renamed := c.applied(got.Changes[c.uri]); renamed != strings.ReplaceAll(assistant, word, "other") {
			t.Errorf("%s: got\n%s", word, renamed)
		}
	}

	type symbol struct {
		Detail   string
		Children []struct{ Detail string }
	}
	outline, err := ask[[]symbol](c, "documentSymbol", position{}, nil)
	c.must(err)
	if len(outline) != 1 || outline[0].Detail != "GUARD" || outline[0].Children[2].Detail != "ON CALL" {
		t.Errorf("got the outline %+v", outline)
	}
}

func TestCompletionInAGuard(t *testing.T) {
	c := start(t)
	c.open("assistant.agent", assistant)
	for typed, want := range map[string]string{
		`GIVEN REFUSED CALL `:                       `mail "get-sum"`,
		`CALL "get-sum"(`:                           `"dry-run"`,
		`CALL mail(whom: lower("A"), `:              "whom body",
		`CALL "get-sum" EXPECT `:                    "DONE BLOCKED HELD FAILED CLAIM",
		`CALL "get-sum" WITH { long = action.args.`: `body whom "dry-run"`,
	} {
		c.change(strings.Replace(assistant, "// here", typed, 1))
		items, err := ask[[]struct{ Label string }](c, "completion", c.at(typed+"|"), nil)
		c.must(err)
		var got []string
		for _, item := range items {
			got = append(got, item.Label)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %v, want %s", typed, got, want)
		}
	}
}

func TestCompletionOfGroups(t *testing.T) {
	const desk = `GUARD desk {
  TOOL refund { }
  POLICY {
    REQUIRE APPROVAL FOR refund BY 2 OF leads
    REQUIRE APPROVAL FOR * BY legal
    // here
  }
}`
	c := start(t)
	c.open("desk.agent", desk)
	for typed, want := range map[string]string{
		`REQUIRE FOR refund BY `:      "leads legal",
		`REQUIRE FOR refund BY 3 `:    "OF",
		`REQUIRE FOR refund BY 3 OF `: "leads legal",
	} {
		c.change(strings.Replace(desk, "// here", typed, 1))
		items, err := ask[[]struct{ Label string }](c, "completion", c.at(typed+"|"), nil)
		c.must(err)
		var got []string
		for _, item := range items {
			got = append(got, item.Label)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %v, want %s", typed, got, want)
		}
	}
}
