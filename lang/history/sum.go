package history

import (
	"math"
	"math/big"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
)

// Sum is one end of a figure. It counts in millionths, as Money does, so it is the same in whichever order it is added up.
// What is finer than that is rounded down at the low end, and up at the high one.
type Sum struct {
	// Whole stays at its largest value once it gets there.
	Whole      int64 `json:",omitempty"`
	Millionths int64 `json:",omitempty"`
	// Money says that an amount went into it.
	Money bool `json:",omitempty"`
	// Unbounded says that something of an unknown size did.
	Unbounded bool `json:",omitempty"`
}

const million = int64(value.Dollar)

// boundsOf leaves out what is negative, which must make no room. What is no number has no upper bound.
func boundsOf(v value.Value) (least, most Sum) {
	if v.Kind() == value.KindMoney {
		amount := sumOf(v.Money(), true)
		return amount, amount
	}
	number, _ := v.Number()
	if number.Kind() == value.KindInt {
		count := Sum{Whole: max(number.Int(), 0)}
		return count, count
	}
	size, isNumber := number.Exact()
	if !isNumber {
		// A reply may spell an amount as "$1,200.00". Without the sign, it may as well be a telephone number.
		if spelled, isAmount := v.AsMoney(); isAmount {
			amount := sumOf(spelled, strings.Contains(v.Str(), "$"))
			return amount, amount
		}
		return Sum{}, Sum{Unbounded: true}
	}
	if size.Sign() <= 0 {
		return Sum{}, Sum{}
	}
	whole, fraction := new(big.Int).QuoRem(size.Num(), size.Denom(), new(big.Int))
	if !whole.IsInt64() {
		return Sum{Whole: math.MaxInt64}, Sum{Whole: math.MaxInt64}
	}
	millionths, rest := new(big.Int).QuoRem(fraction.Mul(fraction, big.NewInt(million)), size.Denom(), new(big.Int))
	least = Sum{Whole: whole.Int64(), Millionths: millionths.Int64()}
	return least, least.Plus(Sum{Millionths: int64(rest.Sign())})
}

func sumOf(amount value.Money, isMoney bool) Sum {
	size := max(int64(amount), 0)
	return Sum{Whole: size / million, Millionths: size % million, Money: isMoney}
}

// Plus adds two sums.
func (s Sum) Plus(t Sum) Sum {
	millionths := s.Millionths + t.Millionths
	whole := addUpToMax(addUpToMax(s.Whole, t.Whole), millionths/million)
	return Sum{Whole: whole, Millionths: millionths % million, Money: s.Money || t.Money, Unbounded: s.Unbounded || t.Unbounded}
}

func addUpToMax(a, b int64) int64 {
	if b > 0 && a > math.MaxInt64-b {
		return math.MaxInt64
	}
	return a + b
}

// Low returns the sum as the low end of a range.
func (s Sum) Low() value.Value {
	low, _ := s.value()
	return low
}

// High returns the sum as the high end of a range, which is undefined if there is none.
func (s Sum) High() value.Value {
	high, fits := s.value()
	if s.Unbounded || !fits {
		return value.Value{}
	}
	return high
}

// value returns the largest value of its kind for a sum that does not fit.
func (s Sum) value() (_ value.Value, fits bool) {
	switch {
	case s.Money && s.Whole >= int64(value.MaxMoney)/million:
		return value.Amount(value.MaxMoney / value.Dollar * value.Dollar), false
	case s.Money:
		return value.Amount(value.Money(s.Whole*million + s.Millionths)), true
	case s.Whole == math.MaxInt64:
		return value.Int(s.Whole), false
	case s.Millionths == 0:
		return value.Int(s.Whole), true
	}
	exact := big.NewRat(s.Millionths, million)
	nearest, _ := exact.Add(exact, big.NewRat(s.Whole, 1)).Float64()
	return value.Real(nearest), true
}
