package measure

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"

	"github.com/agentl-dev/agentl/lang/diag"
)

//go:embed page.html
var pageTemplate string

// WriteHTML writes the report as one page that runs no script and loads nothing.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"percent": percent, "plural": diag.Plural,
		"notes": r.notes, "usage": r.usage, "findings": r.findings, "fitAdvice": func() string { return fitAdvice },
		"steps": FieldReport.steps, "remark": FieldReport.remark, "probability": Mistake.probability, "excerpt": Mistake.excerpt,
		"reliability": reliabilityPlot, "coverage": r.coveragePlot,
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return page.Execute(w, r)
}

// plot is a chart in the coordinates of the page's SVG, whose frame these constants describe.
type plot struct {
	Title, Caption, XLabel, YLabel string
	XTicks, YTicks                 []tick
	Lines                          []line
	Dots                           []dot
	xFrom, yTo                     float64
}

const frameLeft, frameWidth, frameBottom, frameHeight = 56, 368, 256, 236

type tick struct {
	At    float64
	Label string
}

type line struct{ Class, Points string }

type dot struct {
	X, Y, Radius        float64
	Class, Label, Title string
}

func (p *plot) x(v float64) float64 {
	return math.Round(frameLeft + frameWidth*(v-p.xFrom)/(1-p.xFrom))
}

func (p *plot) y(v float64) float64 { return math.Round(frameBottom - frameHeight*v/p.yTo) }

func (p *plot) axes(xLabel func(float64) string) {
	const steps = 5
	for i := range steps + 1 {
		x, y := p.xFrom+(1-p.xFrom)*float64(i)/steps, p.yTo*float64(i)/steps
		p.XTicks = append(p.XTicks, tick{At: p.x(x), Label: xLabel(x)})
		p.YTicks = append(p.YTicks, tick{At: p.y(y), Label: percent(y)})
	}
}

// draw takes an x and a y for each point.
func (p *plot) draw(class string, coordinates ...float64) {
	var points strings.Builder
	for i := 0; i < len(coordinates); i += 2 {
		fmt.Fprintf(&points, "%g,%g ", p.x(coordinates[i]), p.y(coordinates[i+1]))
	}
	p.Lines = append(p.Lines, line{Class: class, Points: points.String()})
}

func reliabilityPlot(calibration *Calibration) *plot {
	p := &plot{
		Title: "Reliability", XLabel: "probability given", YLabel: "right", yTo: 1,
		Caption: "Dots under the dashed line are overconfident. Bars are 95% intervals.",
	}
	if calibration.Bins[0].From >= 0.5 {
		p.xFrom = 0.5
	}
	p.axes(func(x float64) string { return fmt.Sprintf("%.1f", x) })
	p.draw("guide", p.xFrom, p.xFrom, 1, 1)
	for _, bin := range calibration.Bins {
		p.draw("interval", bin.MeanP, bin.Right.Low, bin.MeanP, bin.Right.High)
		p.Dots = append(p.Dots, dot{
			X: p.x(bin.MeanP), Y: p.y(bin.Right.Share), Radius: 3 + math.Round(2*math.Log10(float64(bin.Right.Of))),
			Title: fmt.Sprintf("mean p %.2f: right %s", bin.MeanP, bin.Right),
		})
	}
	return p
}

func (r *Report) coveragePlot(field FieldReport) *plot {
	p := &plot{
		Title: "Coverage", XLabel: "cases answered", YLabel: "wrong among those",
		Caption: "Each dot is a threshold. It is safe where the pale upper bound is under the dashed target.",
	}
	var seen, bounds []float64
	highest := 2 * r.TargetError
	for _, cut := range field.steps() {
		if cut.Kept > 0 {
			seen = append(seen, cut.Coverage, cut.Error)
			bounds = append(bounds, cut.Coverage, cut.Bound)
			highest = max(highest, 1.5*cut.Error, cut.Bound)
		}
	}
	p.yTo = min(1, math.Ceil(highest*20)/20)
	p.axes(percent)
	p.draw("guide", 0, r.TargetError, 1, r.TargetError)
	p.draw("interval", bounds...)
	for i := 0; i < len(bounds); i += 2 { // a line through one point would not show
		p.draw("interval", bounds[i], seen[i+1], bounds[i], bounds[i+1])
	}
	p.draw("series", seen...)
	for _, cut := range field.steps() {
		mark := dot{X: p.x(cut.Coverage), Y: p.y(cut.Error), Radius: 3, Title: cut.describe()}
		if remark := field.remark(cut); remark != "" {
			mark.Radius = 5
			mark.Class = strings.TrimPrefix(strings.ReplaceAll(remark, ",", ""), "as ")
			mark.Label = fmt.Sprintf("%g %s", cut.Threshold, remark)
		}
		if cut.Kept > 0 {
			p.Dots = append(p.Dots, mark)
		}
	}
	return p
}
