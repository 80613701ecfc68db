package measure

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/fatih/color"

	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s: %s\n", source.Printable(r.File), diag.Plural(r.Cases, "case"))
	writeFindings(out, r.usage(), "")
	for _, note := range r.notes() {
		fmt.Fprintln(out, color.YellowString("%s", source.Printable(note)))
	}
	for _, field := range r.Fields {
		name := color.New(color.Bold).Sprint(source.Printable(field.Field))
		fmt.Fprintln(out, "\n"+strings.TrimSpace(fmt.Sprintf("%s (line %d)  %s", name, field.Line, source.Printable(field.Question))))
		writeFindings(out, r.findings(field), field.Verdict)
		writeCurve(out, field)
		writeReliability(out, field.Calibration)
		writeMistakes(out, field.Errors)
	}
	if r.Fit != nil {
		fmt.Fprintf(out, "\n%s\n%s\n", fitAdvice, r.Fit.HostLine)
	}
	return out.Flush()
}

func writeFindings(out io.Writer, findings []finding, verdict Verdict) {
	colors := map[Verdict]color.Attribute{Met: color.FgGreen, Unproven: color.FgYellow, Missed: color.FgRed}
	for _, f := range findings {
		text := source.Printable(f.Text)
		if f.Label == "as written" {
			text = color.New(colors[verdict]).Sprint(text)
		}
		fmt.Fprintf(out, "  %-12s %s\n", source.Printable(f.Label), text)
	}
}

func writeCurve(out io.Writer, field FieldReport) {
	if field.Curve == nil {
		return
	}
	fmt.Fprintf(out, "\n  %9s %9s %7s %8s\n", "threshold", "answered", "wrong", "at most")
	for _, cut := range field.steps() {
		row := fmt.Sprintf("  %9.2f %9s %7s %8s  %s",
			cut.Threshold, percent(cut.Coverage), percent(cut.Error), percent(cut.Bound), field.remark(cut))
		fmt.Fprintln(out, strings.TrimRight(row, " "))
	}
}

// writeReliability draws how often each bin is right as a bar, and the probability that it claimed as a stroke.
func writeReliability(out io.Writer, calibration *Calibration) {
	const width = 25
	if calibration == nil {
		return
	}
	fmt.Fprintf(out, "\n  %9s %9s %7s %8s\n", "p", "answers", "mean p", "right")
	for _, bin := range calibration.Bins {
		filled := int(math.Round(bin.Right.Share * width))
		bar := []rune(strings.Repeat("■", filled) + strings.Repeat("·", width-filled))
		bar[min(int(bin.MeanP*width), width-1)] = '|'
		fmt.Fprintf(out, "    %.1f–%.1f %9d %7.2f %8s  %s\n",
			bin.From, bin.To, bin.Right.Of, bin.MeanP, percent(bin.Right.Share), string(bar))
	}
}

func writeMistakes(out io.Writer, mistakes []Mistake) {
	const shown = 5
	for i, m := range mistakes[:min(len(mistakes), shown)] {
		if i == 0 {
			fmt.Fprintln(out)
		}
		said := source.Shorten(m.Got, 40)
		if m.P != nil {
			said += " at p " + m.probability()
		}
		headline := fmt.Sprintf("line %d: said %s, wanted %s", m.Line, said, source.Shorten(m.Want, 40))
		fmt.Fprintf(out, "  %s\n    %s\n", source.Printable(headline), source.Printable(m.excerpt(100)))
	}
}
