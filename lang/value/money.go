package value

import (
	"fmt"
	"math"
	"math/big"
	"strings"
)

// Money is a whole number of millionths of a dollar. It is never a float.
type Money int64

// Units of Money.
const (
	Cent   Money = 10_000
	Dollar Money = 1_000_000
)

// MaxMoney is the largest amount, and its negation the smallest, so that every amount can be negated.
const MaxMoney Money = math.MaxInt64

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

// Dollars returns the nearest real number of dollars. It is for ratios and pictures, never for books.
func (m Money) Dollars() float64 { return float64(m) / float64(Dollar) }

// MarshalText makes m a decimal string in JSON and TOML.
func (m Money) MarshalText() ([]byte, error) { return []byte(m.Decimal()), nil }

// UnmarshalText reads what ParseMoney does.
func (m *Money) UnmarshalText(text []byte) (err error) {
	*m, err = ParseMoney(string(text))
	return err
}

// Add returns m + n, and false on overflow.
func (m Money) Add(n Money) (Money, bool) {
	sum := m + n
	if (sum > m) != (n > 0) || sum < -MaxMoney {
		return 0, false
	}
	return sum, true
}

// Sub returns m - n, and false on overflow.
func (m Money) Sub(n Money) (Money, bool) { return m.Add(-n) }

// Times returns m × n, and false on overflow.
func (m Money) Times(n int64) (Money, bool) {
	product := m * Money(n)
	if n != 0 && product/Money(n) != m || product < -MaxMoney {
		return 0, false
	}
	return product, true
}

// Scale returns m × factor with halves rounded to even, and false on overflow or for a factor that is not finite.
// A real factor counts as the decimal that spells it, so that 0.1 is exactly a tenth.
func (m Money) Scale(factor Value) (Money, bool) {
	if factor.Kind() == KindInt {
		return m.Times(factor.Int())
	}
	exact, ok := factor.Exact()
	if !ok {
		return 0, false
	}
	return m.timesFraction(exact.Num(), exact.Denom())
}

// Divide returns m ÷ divisor as Scale would round it, and false also for a divisor of zero.
func (m Money) Divide(divisor Value) (Money, bool) {
	exact, ok := divisor.Exact()
	if !ok || exact.Sign() == 0 {
		return 0, false
	}
	exact.Inv(exact)
	return m.timesFraction(exact.Num(), exact.Denom())
}

// timesFraction needs a positive denominator.
func (m Money) timesFraction(numerator, denominator *big.Int) (Money, bool) {
	floor, rest := big.NewInt(int64(m)), new(big.Int)
	floor.DivMod(floor.Mul(floor, numerator), denominator, rest)
	if beyondHalf := rest.Lsh(rest, 1).Cmp(denominator); beyondHalf > 0 || beyondHalf == 0 && floor.Bit(0) == 1 {
		floor.Add(floor, big.NewInt(1))
	}
	if !floor.IsInt64() || Money(floor.Int64()) < -MaxMoney {
		return 0, false
	}
	return Money(floor.Int64()), true
}
