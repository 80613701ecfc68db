package solver

import (
	"math/rand/v2"
	"testing"
)

// Each query bounds a product of two bounded integers, and is also answered by trying every pair.
func TestProductsOfBoundedFactors(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for range 300 {
		lowX, lowY, widthX, widthY := r.Int64N(20)-10, r.Int64N(20)-10, r.Int64N(8), r.Int64N(8)
		least := r.Int64N(120) - 60
		most := least + r.Int64N(10)
		want := Impossible
		for x := lowX; x <= lowX+widthX; x++ {
			for y := lowY; y <= lowY+widthY; y++ {
				if product := (x + 1) * y; least <= product && product <= most {
					want = Possible
				}
			}
		}
		b := New()
		x, y := b.Variable(unit), b.Variable(unit)
		got, _ := b.Check(b.Between(b.Int(lowX), x, b.Int(lowX+widthX)), b.Between(b.Int(lowY), y, b.Int(lowY+widthY)),
			b.Between(b.Int(least), b.Product(b.Add(x, b.Int(1)), y), b.Int(most)))
		if got != want {
			t.Errorf("x from %d+%d, y from %d+%d, product %d to %d: %v, want %v", lowX, widthX, lowY, widthY, least, most, got, want)
		}
	}
}
