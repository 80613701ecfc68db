package value

import (
	"errors"
	"math"
	"math/big"
	"strconv"
)

// kindWide is an integer or an amount that needs more than 64 bits. Its bits say which of the two, and its parts hold the units.
// It is a kind of its own so that no code can take it for an ordinary number.
const kindWide = KindRecord + 1

// whole returns the integer, or the amount, of so many units.
func whole(kind Kind, units *big.Int) Value {
	if units.IsInt64() && (kind == KindInt || Money(units.Int64()) >= -MaxMoney) {
		return Value{kind: kind, bits: uint64(units.Int64())}
	}
	return Value{kind: kindWide, bits: uint64(kind), parts: &parts{wide: units}}
}

// WholeKind is Kind, except that an integer or an amount counts as one however large it is.
func (v Value) WholeKind() Kind {
	if v.kind == kindWide {
		return Kind(v.bits)
	}
	return v.kind
}

func (v Value) isWhole() bool { return v.kind == KindInt || v.kind == KindMoney || v.kind == kindWide }

// units returns an integer, or the millionths of an amount. The caller must not change the result.
func (v Value) units() *big.Int {
	if v.kind == kindWide {
		return v.parts.wide
	}
	return big.NewInt(v.Int())
}

// Exact returns the size of an integer, a finite real or an amount, which counts in dollars.
// A real with a fraction counts as the shortest decimal that spells it, so that 0.1 is exactly a tenth.
func (v Value) Exact() (*big.Rat, bool) {
	const everyRealIsWhole = 1 << 53
	switch {
	case v.WholeKind() == KindInt:
		return new(big.Rat).SetInt(v.units()), true
	case v.WholeKind() == KindMoney:
		return new(big.Rat).SetFrac(v.units(), big.NewInt(int64(Dollar))), true
	case v.kind != KindReal || v.NonFinite():
		return nil, false
	case math.Abs(v.Real()) >= everyRealIsWhole:
		return new(big.Rat).SetFloat64(v.Real()), true
	}
	return new(big.Rat).SetString(strconv.FormatFloat(v.Real(), 'e', -1, 64))
}

// nearest returns the value of a kind that is nearest to size. Halves go to the even neighbour.
func nearest(kind Kind, size *big.Rat) Value {
	if kind == KindReal {
		x, _ := size.Float64()
		return Real(x)
	}
	if kind == KindMoney {
		size = new(big.Rat).Mul(size, big.NewRat(int64(Dollar), 1))
	}
	return whole(kind, roundToPower(size, 0))
}

// asWideNumber is Number for a value that may be wide. It gives undefined for what is no number.
func (v Value) asWideNumber() Value {
	if v.WholeKind() == KindInt {
		return v
	}
	n, _ := v.Number()
	return n
}

// asWideAmount returns what v counts as when it is added to an amount, or undefined.
func (v Value) asWideAmount() Value {
	if v.isWhole() {
		return v
	}
	if m, ok := v.AsMoney(); ok {
		return Amount(m)
	}
	return Value{}
}

// bothExact allocates nothing where it fails, which it does for every guard on a path that is undefined.
func bothExact(a, b Value) (x, y *big.Rat, ok bool) {
	sized := func(v Value) bool { return v.isWhole() || v.kind == KindReal && !v.NonFinite() }
	if !sized(a) || !sized(b) {
		return nil, nil, false
	}
	x, _ = a.Exact()
	y, _ = b.Exact()
	return x, y, true
}

// exactOp is an operation of big.Rat.
type exactOp func(result, x, y *big.Rat) *big.Rat

// exactly computes a result of a kind. It gives the error of the ordinary operation if an operand has no exact size.
func exactly(kind Kind, a, b Value, op exactOp, otherwise error) (Value, error) {
	x, y, ok := bothExact(a, b)
	if !ok {
		return Value{}, otherwise
	}
	return nearest(kind, op(x, x, y)), nil
}

// onNumbers computes on two numbers, one of which is wide, or whose result is. The result is of the kind, or else a real.
func onNumbers(kind Kind, a, b Value, op exactOp, otherwise error) (Value, error) {
	a, b = a.asWideNumber(), b.asWideNumber()
	if a.kind == KindReal || b.kind == KindReal {
		kind = KindReal
	}
	if a.Defined() && b.Defined() && (a.NonFinite() || b.NonFinite()) {
		// No number is right for a wide integer and an infinity, and NaN satisfies no guard.
		return Real(math.NaN()), nil
	}
	return exactly(kind, a, b, op, otherwise)
}

func wideSum(a, b Value, op exactOp, otherwise error) (Value, error) {
	if a.WholeKind() == KindMoney || b.WholeKind() == KindMoney {
		return exactly(KindMoney, a.asWideAmount(), b.asWideAmount(), op, otherwise)
	}
	return onNumbers(KindInt, a, b, op, otherwise)
}

func wideProduct(a, b Value, otherwise error) (Value, error) {
	if b.WholeKind() == KindMoney {
		a, b = b, a
	}
	if a.WholeKind() == KindMoney {
		return exactly(KindMoney, a, b.asWideNumber(), (*big.Rat).Mul, otherwise)
	}
	return onNumbers(KindInt, a, b, (*big.Rat).Mul, otherwise)
}

func wideQuotient(a, b Value, otherwise error) (Value, error) {
	switch {
	case errors.Is(otherwise, errByZero):
		return Value{}, otherwise
	case a.WholeKind() != KindMoney:
		return onNumbers(KindReal, a, b, (*big.Rat).Quo, otherwise)
	case b.WholeKind() == KindMoney:
		return exactly(KindReal, a, b, (*big.Rat).Quo, otherwise)
	}
	return exactly(KindMoney, a, b.asWideNumber(), (*big.Rat).Quo, otherwise)
}

// compareExactly orders the pairs that the ordinary comparison cannot: those with a wide side,
// and an amount beside a number that is none, such as 0.1 + 0.2.
func compareExactly(a, b Value) (order int, ordered bool) {
	if a.WholeKind() == KindMoney || b.WholeKind() == KindMoney {
		a, b = a.besideAmount(), b.besideAmount()
	} else {
		a, b = a.asWideNumber(), b.asWideNumber()
		if a.Defined() && b.Defined() && (a.NonFinite() || b.NonFinite()) {
			return compareNumbers(a.orZero(), b.orZero())
		}
	}
	x, y, ok := bothExact(a, b)
	if !ok {
		return 0, false
	}
	return x.Cmp(y), true
}

// besideAmount returns what v counts as when it is ordered against an amount, or undefined.
func (v Value) besideAmount() Value {
	if v.kind == KindBool {
		return Value{}
	}
	if amount := v.asWideAmount(); amount.Defined() {
		return amount
	}
	return v.asWideNumber()
}

// orZero stands in for a wide integer beside an infinity, where any finite number has the same order.
func (v Value) orZero() Value {
	if v.kind == kindWide {
		return Int(0)
	}
	return v
}

// equalWide compares two values of which one is wide.
func equalWide(a, b Value) bool {
	if a.WholeKind() == KindMoney || b.WholeKind() == KindMoney {
		a, b = a.asWideAmount(), b.asWideAmount()
	}
	order, ordered := compareExactly(a, b)
	return ordered && order == 0
}
