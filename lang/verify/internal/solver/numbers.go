package solver

// This file does the arithmetic of rationals, which are shared and never changed once made. Most are whole, and are then
// reckoned as integers: big.Rat would allocate and multiply out their denominators of 1.

import "math/big"

var zero, unit, minusUnit = big.NewRat(0, 1), big.NewRat(1, 1), big.NewRat(-1, 1)

func bothWhole(x, y *big.Rat) bool { return x.IsInt() && y.IsInt() }

func sum(x, y *big.Rat) *big.Rat {
	if y.Sign() == 0 {
		return x
	}
	result := new(big.Rat)
	if bothWhole(x, y) {
		result.Num().Add(x.Num(), y.Num())
		return result
	}
	return result.Add(x, y)
}

func difference(x, y *big.Rat) *big.Rat {
	result := new(big.Rat)
	if bothWhole(x, y) {
		result.Num().Sub(x.Num(), y.Num())
		return result
	}
	return result.Sub(x, y)
}

func product(x, y *big.Rat) *big.Rat {
	switch {
	case x == unit || y.Sign() == 0:
		return y
	case y == unit || x.Sign() == 0:
		return x
	}
	result := new(big.Rat)
	if bothWhole(x, y) {
		result.Num().Mul(x.Num(), y.Num())
		return result
	}
	return result.Mul(x, y)
}

func quotient(x, y *big.Rat) *big.Rat { return new(big.Rat).Quo(x, y) }
func negative(x *big.Rat) *big.Rat    { return new(big.Rat).Neg(x) }

// floorTo returns the greatest multiple of grain that is at most x.
func floorTo(x, grain *big.Rat) *big.Rat {
	if x.IsInt() && grain.Num().BitLen() == 1 {
		return x
	}
	q := quotient(x, grain)
	return product(q.SetInt(new(big.Int).Div(q.Num(), q.Denom())), grain)
}

func same(x, y *big.Rat) bool {
	return x.Num().Cmp(y.Num()) == 0 && (bothWhole(x, y) || x.Denom().Cmp(y.Denom()) == 0)
}

// compareNumbers returns -1, 0 or 1 as x is less than, equal to or greater than y.
func compareNumbers(x, y *big.Rat) int {
	if bothWhole(x, y) {
		return x.Num().Cmp(y.Num())
	}
	return x.Cmp(y)
}

// roughly returns the nearest float, which keeps the order of any two numbers that it tells apart.
func roughly(x *big.Rat) float64 {
	const exactBits = 53
	if x.Num().BitLen() <= exactBits && x.Denom().BitLen() <= exactBits {
		return float64(x.Num().Int64()) / float64(x.Denom().Int64())
	}
	rough, _ := x.Float64()
	return rough
}
