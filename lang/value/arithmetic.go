package value

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"unicode/utf8"
)

// Why an expression is unevaluable. They hold no value, so they can be shown wherever the expression can.
var (
	errUndefined  = errors.New("an operand is undefined")
	errNotNumber  = errors.New("an operand is not a number")
	errNotAmount  = errors.New("an operand is not an exact amount of money")
	errOverflow   = errors.New("the result is too large")
	errByZero     = errors.New("division by zero")
	errNoValues   = errors.New("there is nothing to choose from")
	errNotOrdered = errors.New("the values are not all numbers, amounts or dates")
	errDigits     = errors.New("the number of digits is not an integer")
)

// The operations here give only values that can be stored. Those of an expression are the Calculator's, which builds on them.

// Add is `+`: on numbers, on amounts, and on a date and a number of seconds.
func Add(a, b Value) (Value, error) {
	if a.kind == KindMoney || b.kind == KindMoney {
		return sumMoney(a, b, Money.Add)
	}
	if m, ok := a.moment(); ok {
		return shift(m, b, 1)
	}
	if m, ok := b.moment(); ok {
		return shift(m, a, 1)
	}
	x, y, err := bothNumbers(a, b)
	if err != nil || x.kind == KindReal || y.kind == KindReal {
		return Real(x.Float() + y.Float()), err
	}
	sum := x.Int() + y.Int()
	return checked(Int(sum), sum > x.Int() == (y.Int() > 0))
}

// Sub is `-`. The difference of two dates is in seconds.
func Sub(a, b Value) (Value, error) {
	if a.kind == KindMoney || b.kind == KindMoney {
		return sumMoney(a, b, Money.Sub)
	}
	if m, ok := a.moment(); ok {
		if later, earlier, ok := bothMoments(a, b); ok {
			return Real(secondsBetween(later, earlier)), nil
		}
		return shift(m, b, -1)
	}
	x, y, err := bothNumbers(a, b)
	if err != nil || x.kind == KindReal || y.kind == KindReal {
		return Real(x.Float() - y.Float()), err
	}
	difference := x.Int() - y.Int()
	return checked(Int(difference), difference < x.Int() == (y.Int() > 0))
}

// Mul is `*`: on numbers, and on an amount and a number.
func Mul(a, b Value) (Value, error) {
	if b.kind == KindMoney {
		a, b = b, a
	}
	if a.kind == KindMoney {
		return scaleMoney(a, b, Money.Scale)
	}
	x, y, err := bothNumbers(a, b)
	if err != nil || x.kind == KindReal || y.kind == KindReal {
		return Real(x.Float() * y.Float()), err
	}
	m, n := x.Int(), y.Int()
	return checked(Int(m*n), m == 0 || m*n/m == n && (m != -1 || n != math.MinInt64))
}

// Div is `/`. It gives a real, except that an amount over a number is an amount.
func Div(a, b Value) (Value, error) {
	if n, ok := b.Number(); ok && !n.Truthy() || b.kind == KindMoney && b.Money() == 0 {
		return Value{}, errByZero
	}
	if a.kind == KindMoney && b.kind == KindMoney {
		return Real(float64(a.Money()) / float64(b.Money())), nil
	}
	if a.kind == KindMoney {
		return scaleMoney(a, b, Money.Divide)
	}
	x, y, err := bothNumbers(a, b)
	return Real(x.Float() / y.Float()), err
}

// Neg is the prefix `-`.
func Neg(v Value) (Value, error) {
	if v.kind == KindMoney {
		return Amount(-v.Money()), nil
	}
	return Mul(Int(-1), v)
}

func checked(v Value, fits bool) (Value, error) {
	if !fits {
		return Value{}, errOverflow
	}
	return v, nil
}

func asNumber(v Value) (Value, error) {
	n, ok := v.Number()
	switch {
	case ok:
		return n, nil
	case v.Defined():
		return Value{}, errNotNumber
	}
	return Value{}, errUndefined
}

func bothNumbers(a, b Value) (x, y Value, err error) {
	if x, err = asNumber(a); err == nil {
		y, err = asNumber(b)
	}
	return x, y, err
}

func shift(m moment, seconds Value, sign float64) (Value, error) {
	n, err := asNumber(seconds)
	if err != nil {
		return Value{}, err
	}
	return m.shifted(sign * n.Float())
}

func sumMoney(a, b Value, sum func(Money, Money) (Money, bool)) (Value, error) {
	if !a.Defined() || !b.Defined() {
		return Value{}, errUndefined
	}
	x, y, ok := bothMoney(a, b)
	if !ok {
		return Value{}, errNotAmount
	}
	m, fits := sum(x, y)
	return checked(Amount(m), fits)
}

func scaleMoney(amount, factor Value, scale func(Money, Value) (Money, bool)) (Value, error) {
	n, err := asNumber(factor)
	if err != nil {
		return Value{}, err
	}
	m, fits := scale(amount.Money(), n)
	return checked(Amount(m), fits)
}

// Len is `len`: the size of a list, record or string in characters, and 0 for anything else.
func (v Value) Len() int {
	if v.kind == KindString {
		return utf8.RuneCountInString(v.text)
	}
	return len(v.Items()) + len(v.Fields())
}

// Abs is `abs`, of a number or an amount.
func Abs(v Value) (Value, error) {
	switch {
	case v.kind == KindReal:
		return Real(math.Abs(v.Real())), nil
	case v.kind != KindInt && v.kind != KindMoney:
		return Value{}, errNotNumber
	case v.Int() < 0:
		return Neg(v)
	}
	return v, nil
}

// Min is `min` in UTC.
func Min(values ...Value) (Value, error) { return Calculator{}.Min(values...) }

// Max is `max` in UTC.
func Max(values ...Value) (Value, error) { return Calculator{}.Max(values...) }

// Round is `round` with one argument. Halves go to the even neighbour. A number gives an integer, and an amount whole dollars.
func Round(v Value) (Value, error) {
	if v.kind == KindReal {
		n, fits := truncate(math.RoundToEven(v.Real()))
		return checked(Int(n), fits)
	}
	return RoundTo(v, Int(0))
}

// RoundTo is `round` with a number of digits, which may be negative. It keeps the kind of v.
func RoundTo(v, digits Value) (Value, error) {
	if digits.kind != KindInt {
		return Value{}, errDigits
	}
	places := placesOf(digits)
	switch {
	case v.kind == KindInt:
		n := roundToPower(new(big.Rat).SetInt64(v.Int()), -places)
		return checked(Int(n.Int64()), n.IsInt64())
	case v.kind == KindMoney:
		n := roundToPower(new(big.Rat).SetInt64(v.Int()), moneyDecimals-places)
		return checked(Amount(Money(n.Int64())), n.IsInt64())
	case v.kind != KindReal:
		return Value{}, errNotNumber
	case v.NonFinite():
		return v, nil
	case places >= 0:
		x, err := strconv.ParseFloat(strconv.FormatFloat(v.Real(), 'f', int(places), 64), 64)
		return Real(x), err
	}
	x, _ := roundToPower(new(big.Rat).SetFloat64(v.Real()), -places).Float64()
	return Real(x), nil
}

func placesOf(digits Value) int64 {
	const beyondAnyReal = 400
	return min(max(digits.Int(), -beyondAnyReal), beyondAnyReal)
}

// roundToPower rounds x, which is whole if power is negative, to a multiple of ten to that power.
func roundToPower(x *big.Rat, power int64) *big.Int {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(power), nil)
	divisor := new(big.Int).Mul(x.Denom(), unit)
	quotient, rest := new(big.Int).DivMod(x.Num(), divisor, new(big.Int))
	if half := rest.Lsh(rest, 1).Cmp(divisor); half > 0 || half == 0 && quotient.Bit(0) == 1 {
		quotient.Add(quotient, big.NewInt(1))
	}
	return quotient.Mul(quotient, unit)
}
