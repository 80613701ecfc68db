package value

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestChainsOfIntegersAreExact(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	edges := []int64{0, 1, -1, 7, math.MaxInt64, math.MinInt64, 1 << 32}
	ops := []func(Calculator, Value, Value) (Value, error){Calculator.Add, Calculator.Sub, Calculator.Mul}
	bigOps := []func(z, x, y *big.Int) *big.Int{(*big.Int).Add, (*big.Int).Sub, (*big.Int).Mul}
	for range 2000 {
		got, want := Int(0), new(big.Int)
		for range 5 {
			op, n := r.IntN(len(ops)), edges[r.IntN(len(edges))]
			var err error
			got, err = ops[op](Calculator{}, got, Int(n))
			bigOps[op](want, want, big.NewInt(n))
			if err != nil || got.units().Cmp(want) != 0 || (got.Storable() == nil) != want.IsInt64() {
				t.Fatalf("got %v (%v), want %v", got.units(), err, want)
			}
		}
	}
}

func TestTheFirstReleaseKeepsItsArithmetic(t *testing.T) {
	narrow := Calculator{Narrow: true}
	if _, err := narrow.Add(Int(math.MaxInt64), Int(1)); err == nil {
		t.Error("a sum did not overflow")
	}
	if sum, _ := narrow.Add(Bool(true), Int(1)); !Identical(sum, Int(2)) {
		t.Error("a boolean did not count as 1")
	}
	if _, ordered := narrow.Compare(Amount(Dollar), Real(1e-7)); ordered {
		t.Error("an amount has an order with a number that is none")
	}
	if !narrow.Equal(String("2030-01-01T09:00"), String("2030-01-01T09:00+02:00")) {
		t.Error("a time did not take the zone of the other side")
	}
}

func TestOrdinaryArithmeticAllocatesNothing(t *testing.T) {
	var c Calculator
	allocations := testing.AllocsPerRun(10, func() {
		sum, _ := c.Add(Amount(Dollar), Amount(Cent))
		product, _ := c.Mul(sum, Int(3))
		rest, _ := c.Sub(product, Int(1))
		least, _ := c.Min(rest, sum)
		if order, _ := c.Compare(least, sum); order != 0 {
			t.Errorf("the least is %v", least)
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
