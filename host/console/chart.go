package console

import (
	"github.com/agentl-dev/agentl/host/internal/run/limits"
	"github.com/agentl-dev/agentl/lang/value"
)

// gauge is an amount against its limit.
type gauge struct{ Used, Limit value.Money }

func gaugeOf(used, limit value.Money) gauge { return gauge{used, limit} }

// useGauge is nil unless a limit has one figure for all calls. A count is drawn as that many dollars would be.
func useGauge(use limits.Use) *gauge {
	used, hasFigure := use.AtMost.AsMoney()
	limit, hasLimit := use.Limit.AsMoney()
	if !hasFigure || !hasLimit || use.PerCall {
		return nil
	}
	return &gauge{used, limit}
}

// share is from 0 to 1. Any use of a limit of nothing fills it.
func (g gauge) share() float64 { return min(float64(g.Used)/float64(max(g.Limit, 1)), 1) }

func (g gauge) Width() string { return percent(100 * g.share()) }

// Level warns from four fifths of the limit.
func (g gauge) Level() string {
	if g.share() >= 0.8 {
		return "high"
	}
	return "low"
}

// chart is a row of bars under a cap. It is measured in percent, so it takes any width and its text keeps its size.
type chart struct {
	Title    string
	Bars     []bar
	Lines    []line
	From, To string
}

type bar struct {
	Label  string
	Amount value.Money

	X, Y, Width, Height, Level string
}

type line struct {
	Label  string
	Amount value.Money

	Y string
}

// newChart lays the bars out in a number of slots, from the right. The first line is the cap.
func newChart(title string, slots int, bars []bar, lines ...line) chart {
	top := max(lines[0].Amount, 1)
	for _, b := range bars {
		top = max(top, b.Amount) // a cap may have been lowered since
	}
	height := func(amount value.Money) float64 { return 100 * gauge{amount, top}.share() }
	c, slot := chart{Title: title, Bars: bars}, 100/float64(slots)
	for i := range bars {
		b, tall := &bars[i], height(bars[i].Amount)
		if b.Amount > 0 {
			tall = max(tall, 1.5) // so that a little is told from nothing
		}
		b.X, b.Width = percent((float64(slots-len(bars)+i)+0.15)*slot), percent(0.7*slot)
		b.Y, b.Height, b.Level = percent(100-tall), percent(tall), gauge{b.Amount, lines[0].Amount}.Level()
	}
	for i, l := range lines {
		l.Y = percent(100 - height(l.Amount))
		if i == 0 || l.Amount < lines[0].Amount {
			c.Lines = append(c.Lines, l)
		}
	}
	return c
}
