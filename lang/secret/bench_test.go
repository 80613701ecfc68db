package secret_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// BenchmarkManyFigures does what an export does for a run that has learned a long list of amounts, which an earlier reading repeats.
func BenchmarkManyFigures(b *testing.B) {
	for _, count := range []int{10_000, 40_000, 160_000} {
		figures, spelled := make([]value.Value, count), make([]string, count)
		for i := range figures {
			figures[i] = value.Real(float64(100_000+137*i) / 100)
			spelled[i] = figures[i].Text()
		}
		reading := strings.Join(spelled, " ")
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				var known secret.Set
				known.AddValue(value.List(figures...), secret.Origin{Name: "`prices`"})
				if _, found := known.Find(reading); !found {
					b.Fatal("no figure was found")
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/figure")
		})
	}
}
