package solver

import (
	"math/big"
	"testing"
)

func TestWholeNumbersAgreeWithRationals(t *testing.T) {
	var numbers []*big.Rat
	for _, text := range []string{"0", "1", "-1", "2", "-7", "1/2", "-7/3", "2/3", "9223372036854775807", "-1e30"} {
		x, _ := new(big.Rat).SetString(text)
		numbers = append(numbers, x, difference(x, unit)) // a whole result has no denominator of its own
	}
	for _, x := range numbers {
		for _, y := range numbers {
			agree := func(operation string, got, want *big.Rat) {
				if got.RatString() != want.RatString() {
					t.Errorf("%v %s %v is %v, want %v", x, operation, y, got, want)
				}
			}
			agree("+", sum(x, y), new(big.Rat).Add(x, y))
			agree("-", difference(x, y), new(big.Rat).Sub(x, y))
			agree("*", product(x, y), new(big.Rat).Mul(x, y))
			if order := x.Cmp(y); compareNumbers(x, y) != order || same(x, y) != (order == 0) {
				t.Errorf("%v and %v compare as %d and are the same: %t; want %d", x, y, compareNumbers(x, y), same(x, y), order)
			}
		}
	}
}
