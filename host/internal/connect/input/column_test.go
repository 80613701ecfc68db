package input

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/lang/value"
)

func TestOneColumnLosesNoValueHoweverItIsSaved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.StringMatching(`x[a-z0-9@.é ,;]{0,6}[a-z0-9]`), 1, 5).Draw(t, "values")
		rows := slices.Clone(values)
		if rapid.Bool().Draw(t, "headed") {
			rows = slices.Insert(rows, 0, rapid.SampledFrom([]string{"E-Mail", "Customer No"}).Draw(t, "header"))
		}
		after := rapid.SampledFrom([]string{"", ",", ";;", "\t", "|"}).Draw(t, "after")
		var text strings.Builder
		for _, row := range rows {
			if strings.ContainsAny(row, ",;") || rapid.Bool().Draw(t, "quoted") {
				row = `"` + row + `"`
			}
			padding := rapid.SampledFrom([]string{"", "  "}).Draw(t, "padding")
			text.WriteString(padding + row + padding + after + rapid.SampledFrom([]string{"\n", "\r\n", "\r", "\n\n"}).Draw(t, "end"))
		}
		list, err := OneColumn([]byte(text.String()), Header{Names: []string{"row.customer_no"}})
		if err != nil || !slices.EqualFunc(list.Items(), values, func(item value.Value, want string) bool { return item.Str() == want }) {
			t.Fatalf("%q: %v, %v", text.String(), list, err)
		}
	})
}

func TestOneColumnFindsARespelledNumberOrRefusesIt(t *testing.T) {
	var calculator value.Calculator
	for _, cell := range []string{"1002", "1002.0", `="1002"`} {
		list, err := OneColumn([]byte(cell), Header{})
		if err != nil || calculator.In(value.String("1002"), list) != value.True || calculator.In(value.Int(1002), list) != value.True {
			t.Errorf("%s: %v, %v", cell, list, err)
		}
	}
	for _, cell := range []string{`"1,002"`, "1.002E+03"} {
		if _, err := OneColumn([]byte("id\n"+cell), Header{}); err == nil || !strings.Contains(err.Error(), "line 2: a number is written") {
			t.Errorf("%s: %v", cell, err)
		}
	}
}

func TestADoubtfulFirstRowIsKeptOnlyInAListThatBars(t *testing.T) {
	for text, inAllowlist := range map[string]int{
		"Customer\nann": 1, "Approved vendors\nAcme": 1, "Kundennr.\n1002\n1003": 2, "Vendor": 0,
		"ann\nbob": 2, "Acme Company\nTin Works": 2, "c1\nc2": 2, "example.org\nann@example.org": 2, "ann": 1,
	} {
		permitting, _ := OneColumn([]byte(text), Header{Likely: true})
		barring, _ := OneColumn([]byte(text), Header{})
		if permitting.Len() != inAllowlist || barring.Len() != strings.Count(text, "\n")+1 {
			t.Errorf("%q: %v as an allowlist, %v as a blocklist", text, permitting, barring)
		}
	}
}

func FuzzOneColumn(f *testing.F) {
	f.Add("sep=;\nid\r\n\"a;b\";\n=\"007\"\n\x1a")
	f.Fuzz(func(t *testing.T, text string) {
		list, _ := OneColumn([]byte(text), Header{})
		if slices.ContainsFunc(list.Items(), func(item value.Value) bool { return item.Text() == "" }) {
			t.Fatalf("an empty cell is listed: %v", list)
		}
	})
}
