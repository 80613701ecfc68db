package measure

import (
	"fmt"
	"strings"
	"testing"
)

// Few cases give a high bound even where no answer is wrong.
func TestTheCoveragePlotHoldsItsUpperBound(t *testing.T) {
	for _, bound := range []float64{0.01, 0.1, 0.43, 0.999, 1} {
		report := &Report{TargetError: 0.05}
		p := report.coveragePlot(FieldReport{Advice: &Advice{}, Curve: []Cut{
			{Threshold: 0.5, Kept: 200, Coverage: 1, Bound: 0.01}, {Threshold: 0.9, Kept: 4, Coverage: 0.02, Bound: bound},
		}})
		if p.yTo < bound {
			t.Errorf("the axis ends at %g, under a bound of %g", p.yTo, bound)
		}
		drawn := false
		for _, l := range p.Lines {
			drawn = drawn || strings.Contains(l.Points, fmt.Sprintf("%g,%g ", p.x(0.02), p.y(bound)))
		}
		if !drawn {
			t.Errorf("no line reaches the bound of %g: %v", bound, p.Lines)
		}
	}
}
