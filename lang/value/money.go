package value

import (
	"fmt"
	"strings"
)

// Money is a whole number of millionths of a dollar. It is never a float.
type Money int64

// Units of Money.
const (
	Cent   Money = 10_000
	Dollar Money = 1_000_000
)

// Decimal spells m in dollars with two to six decimals, as JSON reports do: 12.50.
func (m Money) Decimal() string {
	sign, size := "", uint64(m)
	if m < 0 {
		sign, size = "-", -size
	}
	digits := fmt.Sprintf("%s%d.%06d", sign, size/uint64(Dollar), size%uint64(Dollar))
	afterCents := len(digits) - 4
	return digits[:afterCents] + strings.TrimRight(digits[afterCents:], "0")
}

// String spells m as a program does: $12.50.
func (m Money) String() string {
	return strings.Replace("$"+m.Decimal(), "$-", "-$", 1)
}
