package history

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

// Key is how a label's value is compared, in a form that can be hashed and looked up.
// Two values with the same Exact surely match, and two with the same Loose may.
type Key struct{ Exact, Loose string }

// KeyOf spells a number the same whether it is an Int, a Number, Money or a plain numeral in a text.
func KeyOf(v value.Value) Key {
	exact := spelling(v)
	loose := value.String(text.Fold(exact))
	// A longer numeral, such as a parcel's, would be rounded to the same Number as its neighbours.
	const longestExact = 15
	if number, ok := loose.Number(); ok && (number.Kind() == value.KindInt || len(loose.Str()) <= longestExact) {
		loose = number
	} else if amount, ok := loose.AsMoney(); ok && strings.Contains(loose.Str(), "$") {
		loose = value.Amount(amount)
	} else if truth := value.TruthWord(loose.Str()); truth != value.Unknown {
		loose = value.Bool(truth == value.True)
	}
	return Key{Exact: exact, Loose: spelling(loose)}
}

func spelling(v value.Value) string {
	if v.Kind() == value.KindMoney || v.IsNumber() {
		if amount, ok := v.AsMoney(); ok && value.Equal(v, value.Amount(amount)) {
			return trimZeros(amount.Decimal())
		}
	}
	// A service's "yes" is the program's yes. In another letter case it only may be, as with any text.
	truth := value.TruthWord(v.Str())
	if truth != value.Unknown && (v.Kind() == value.KindSymbol || v.Str() == strings.ToLower(v.Str())) {
		return value.Bool(truth == value.True).Text()
	}
	return v.Text()
}

func trimZeros(decimal string) string {
	if !strings.Contains(decimal, ".") {
		return decimal
	}
	return strings.TrimSuffix(strings.TrimRight(decimal, "0"), ".")
}
