package value

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"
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

func TestReadingsAtAChangeOfTheClocks(t *testing.T) {
	for _, c := range []struct{ zone, reading, want string }{
		{"America/New_York", "2030-03-10T02:30", "2030-03-10T07:30:00Z"},
		{"America/New_York", "2030-03-10T03:00", "2030-03-10T07:00:00Z"},
		{"America/New_York", "2030-11-03T01:30", "2030-11-03T05:30:00Z"},
		{"Europe/Paris", "2030-03-31T02:30", "2030-03-31T01:30:00Z"},
		{"Europe/Paris", "2030-10-27T02:30", "2030-10-27T00:30:00Z"},
		{"Europe/Paris", "2030-10-27T03:00", "2030-10-27T02:00:00Z"},
		{"America/Havana", "2024-03-10", "2024-03-10T05:00:00Z"},
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		instant, _ := Calculator{Zone: zone}.Instant(String(c.reading))
		if got := instant.UTC().Format(time.RFC3339); got != c.want {
			t.Errorf("%s in %s is %s, want %s", c.reading, c.zone, got, c.want)
		}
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
