package oracle

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
)

// Canonical spells alike the forms that one value takes in a CSV cell, in JSON and in a program:
// "12.50", 12.5 and $12.50, or yes and true. Leading zeros stay, since they tell ids apart.
func Canonical(v value.Value) string {
	text := v.Text()
	switch {
	case strings.EqualFold(text, "yes"), strings.EqualFold(text, "true"):
		return "true"
	case strings.EqualFold(text, "no"), strings.EqualFold(text, "false"):
		return "false"
	}
	number := strings.Replace(text, "$", "", 1)
	whole, fraction, _ := strings.Cut(number, ".")
	if whole == "" || !digits(strings.TrimPrefix(whole, "-")) || !digits(fraction) {
		return text
	}
	fraction = strings.TrimRight(fraction, "0")
	if fraction == "" {
		return whole
	}
	return whole + "." + fraction
}

func digits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// Number reads an integer, a real or an amount in dollars.
func Number(v value.Value) (float64, bool) {
	switch v.Kind() {
	case value.KindInt:
		return float64(v.Int()), true
	case value.KindReal:
		return v.Real(), true
	case value.KindMoney:
		return float64(v.Money()) / float64(value.Dollar), true
	}
	return 0, false
}
