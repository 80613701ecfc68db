package secret_test

import (
	"testing"

	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

func TestAFigureIsFoundAsPeopleWriteIt(t *testing.T) {
	var known secret.Set
	known.AddValue(value.List(value.Real(61234.5), value.String("$4,250.00"), value.Int(1234567)), secret.Origin{})
	for message, want := range map[string]string{
		"pay $61,234.50 now":           "pay $[withheld] now",
		"USD61,234.500":                "USD[withheld]",
		"61.234,5 or 61\u202f234,50 €": "[withheld] or [withheld] €",
		"CHF 61'234.50":                "CHF [withheld]",
		"4250, 4.250 and 4 250,00":     "[withheld], [withheld] and [withheld]",
		"1,234,567 people":             "[withheld] people",
		"61,234.51 and 161,234.5":      "61,234.51 and 161,234.5",
		"4,250.01, 42,50 and A4,250":   "4,250.01, 42,50 and A4,250",
	} {
		if got := known.Hide(message); got != want {
			t.Errorf("%q is shown as %q, want %q", message, got, want)
		}
	}
}

// A run records what Named returns, and an export reads all of that again.
func TestAListThatGrowsIsNamedOnlyByItsNewFigures(t *testing.T) {
	var known secret.Set
	var figures []value.Value
	for i := range 50 {
		figures = append(figures, value.Real(1000.25+float64(i)))
		known.AddValue(value.List(figures...), secret.Origin{Name: "`wages`"})
	}
	named := 0
	for _, field := range known.Named() {
		named += field.Value.Len()
	}
	if named != len(figures) {
		t.Errorf("%d figures are named %d times", len(figures), named)
	}
}
