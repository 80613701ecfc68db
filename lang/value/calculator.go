package value

// Inside an expression, arithmetic on integers and Money is exact, and a time may pass the year 9999. Each operation first tries
// its form on ordinary values, which allocates nothing, and turns to wide.go only where that fails.
// A result that needs more room than a stored value has must not leave its expression: see Storable.

import (
	"math"
	"math/big"
	"time"
)

// Calculator computes and compares inside an expression. The zero Calculator is that of an agent in UTC.
type Calculator struct {
	// Zone is where a time that names no zone is read. Nil is UTC.
	Zone *time.Location
	// Narrow computes as the first release did, for the runs that it stored: every step can overflow, a boolean is 1 or 0, an amount has
	// an order only with what converts to one, and a time without a zone takes that of the time that it is compared with.
	// IN finds no symbol in a string, and is false in an ordinary condition where it has nothing to look in.
	// A path does not go through a list.
	Narrow bool
}

// refuses reports whether an operand is a boolean. A boolean has no order with an amount, and `paid - 0` must not give it one.
func (c Calculator) refuses(a, b Value) bool {
	return !c.Narrow && (a.kind == KindBool || b.kind == KindBool)
}

// Add is `+`.
func (c Calculator) Add(a, b Value) (Value, error) {
	if c.refuses(a, b) {
		return Value{}, errNotNumber
	}
	if m, ok := c.moment(a); ok {
		return c.move(m, b, 1)
	}
	if m, ok := c.moment(b); ok {
		return c.move(m, a, 1)
	}
	v, err := Add(a, b)
	if err == nil || c.Narrow {
		return v, err
	}
	return wideSum(a, b, (*big.Rat).Add, err)
}

// Sub is `-`.
func (c Calculator) Sub(a, b Value) (Value, error) {
	if c.refuses(a, b) {
		return Value{}, errNotNumber
	}
	if m, ok := c.moment(a); ok {
		if earlier, ok := b.moment(); ok {
			return Real(c.elapsed(m, earlier)), nil
		}
		return c.move(m, b, -1)
	}
	v, err := Sub(a, b)
	if err == nil || c.Narrow {
		return v, err
	}
	return wideSum(a, b, (*big.Rat).Sub, err)
}

// Mul is `*`.
func (c Calculator) Mul(a, b Value) (Value, error) {
	if c.refuses(a, b) {
		return Value{}, errNotNumber
	}
	v, err := Mul(a, b)
	if err == nil || c.Narrow {
		return v, err
	}
	return wideProduct(a, b, err)
}

// Div is `/`.
func (c Calculator) Div(a, b Value) (Value, error) {
	if c.refuses(a, b) {
		return Value{}, errNotNumber
	}
	v, err := Div(a, b)
	if err == nil || c.Narrow {
		return v, err
	}
	return wideQuotient(a, b, err)
}

// Neg is the prefix `-`.
func (c Calculator) Neg(v Value) (Value, error) {
	if v.kind == KindMoney {
		return Neg(v)
	}
	return c.Mul(Int(-1), v)
}

// Abs is `abs`.
func (c Calculator) Abs(v Value) (Value, error) {
	size, err := Abs(v)
	if err == nil || c.Narrow || !v.isWhole() {
		return size, err
	}
	exact, _ := v.Exact()
	return nearest(v.WholeKind(), exact.Abs(exact)), nil
}

// Round is `round` with one argument.
func (c Calculator) Round(v Value) (Value, error) {
	if v.kind != KindReal {
		return c.RoundTo(v, Int(0))
	}
	n, err := Round(v)
	if err == nil || c.Narrow || v.NonFinite() {
		return n, err
	}
	exact, _ := v.Exact()
	return nearest(KindInt, exact), nil
}

// RoundTo is `round` with a number of digits.
func (c Calculator) RoundTo(v, digits Value) (Value, error) {
	if digits.kind == kindWide && digits.WholeKind() == KindInt {
		digits = Int(math.MaxInt64 * int64(digits.parts.wide.Sign()))
	}
	rounded, err := RoundTo(v, digits)
	if err == nil || c.Narrow || !v.isWhole() || digits.kind != KindInt {
		return rounded, err
	}
	power := -placesOf(digits)
	if v.WholeKind() == KindMoney {
		power += moneyDecimals
	}
	return whole(v.WholeKind(), roundToPower(new(big.Rat).SetInt(v.units()), power)), nil
}

// Min is `min`, of several values or of one list. The first of equal values wins.
func (c Calculator) Min(values ...Value) (Value, error) { return c.extreme(values, -1) }

// Max is `max`, as Min is `min`.
func (c Calculator) Max(values ...Value) (Value, error) { return c.extreme(values, 1) }

func (c Calculator) extreme(values []Value, sign int) (Value, error) {
	if len(values) == 1 {
		values = values[0].Items()
	}
	if len(values) == 0 {
		return Value{}, errNoValues
	}
	best := values[0]
	for _, v := range values {
		order, ordered := c.Compare(v, best)
		if !ordered || !v.isWhole() && v.kind != KindReal && !v.IsTime() {
			return Value{}, errNotOrdered
		}
		if order == sign {
			best = v
		}
	}
	return best, nil
}

// Storable returns an error if v is too large to be stored or passed on.
func (v Value) Storable() error {
	switch {
	case v.kind == kindWide:
		return errOverflow
	case v.isFar():
		return errDateRange
	}
	return nil
}
