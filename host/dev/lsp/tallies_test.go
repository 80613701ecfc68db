package lsp_test

import (
	"strings"
	"testing"
)

const mailer = `AGENT mailer {
  GOAL { tools.mail.ok }
  TOOL mail { INPUT { to: String } }
  TOOL payroll { INPUT { month: Int } OUTPUT { rows: Int } }
  PLAN send WHEN yes { payroll(3), mail("a") }
  POLICY {
    NEVER mail WHEN TOTAL({ payroll }(month: 3).rows SINCE payroll) > 0
  }
}`

func TestTalliesInTheEditor(t *testing.T) {
	c := start(t)
	c.open("mailer.agent", mailer)
	for place, want := range map[string]string{"TO|TAL": "The sum of", "SINCE pay|roll": "These rules read its earlier calls"} {
		got, err := ask[struct{ Contents struct{ Value string } }](c, "hover", c.at(place), nil)
		c.must(err)
		if !strings.Contains(got.Contents.Value, want) {
			t.Errorf("%s: no %q in\n%s", place, want, got.Contents.Value)
		}
	}

	for place, word := range map[string]string{"{ pay|roll }": "payroll", ".ro|ws": "rows", "(mon|th: 3": "month"} {
		got, err := ask[struct{ Changes map[string][]edit }](c, "rename", c.at(place), object{"newName": "other"})
		c.must(err)
		if renamed := c.applied(got.Changes[c.uri]); renamed != strings.ReplaceAll(mailer, word, "other") {
			t.Errorf("%s: got\n%s", word, renamed)
		}
	}

	for typed, want := range map[string]string{
		"DEFER ":                                    "mail payroll",
		"DEFER mail WHEN CALLS(":                    "mail payroll REFUSED APPROVED",
		"DEFER mail WHEN CALLS(payroll(":            "month rows",
		"DEFER mail WHEN TOTAL(payroll.":            "month rows",
		"DEFER mail WHEN TOTAL(mail(to: to).":       "to",
		"DEFER mail WHEN CALLS(mail ":               "WITHIN SINCE",
		"DEFER mail WHEN CALLS(mail SINCE payroll(": "month rows",
	} {
		c.change(strings.Replace(mailer, "> 0\n", "> 0\n    "+typed+"\n", 1))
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
