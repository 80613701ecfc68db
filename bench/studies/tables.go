package main

// This file prints reports as Markdown tables. In all of them, a case with no answer counts as not right.

import (
	"fmt"
	"math"
	"strings"

	"github.com/agentl-dev/agentl/oracles/measure"
)

func outOf(count, of int) string { return fmt.Sprintf("%d of %d", count, of) }

func percent(count, of int) string {
	return fmt.Sprintf("%.0f%%", 100*float64(count)/float64(max(of, 1)))
}

func (l *lab) row(cells ...string) { fmt.Fprintf(l.out, "| %s |\n", strings.Join(cells, " | ")) }

func (l *lab) header(cells ...string) {
	l.row(cells...)
	fmt.Fprintln(l.out, strings.Repeat("|---", len(cells))+"|")
}

func (l *lab) endTable() { fmt.Fprintln(l.out) }

func (l *lab) printUsage(uses []measure.Use) {
	l.header("Oracle", "Models", "Calls", "Tokens in", "Tokens out", "Cost, where a price is known", "Median", "95th percentile")
	for _, u := range uses {
		l.row(u.Name, strings.Join(u.Models, ", "), fmt.Sprint(u.Calls), fmt.Sprint(u.InputTokens), fmt.Sprint(u.OutputTokens),
			"$"+u.Cost, fmt.Sprintf("%.0f ms", u.MedianMS), fmt.Sprintf("%.0f ms", u.P95MS))
	}
	l.endTable()
}

func (l *lab) printSideBySide(report *measure.Report, first, second string, other func(measure.FieldReport) *measure.Comparison) {
	l.header("Field", "Right: "+first, "Right: "+second, "Same answer")
	var cases, rightFirst, rightSecond, agreed int
	for _, field := range report.Fields {
		compared := other(field)
		l.row(field.Field, outOf(field.Accuracy.Count, field.Cases), outOf(compared.Accuracy.Count, field.Cases),
			outOf(compared.Agreement.Count, field.Cases))
		cases += field.Cases
		rightFirst += field.Accuracy.Count
		rightSecond += compared.Accuracy.Count
		agreed += compared.Agreement.Count
	}
	l.row("all", outOf(rightFirst, cases), outOf(rightSecond, cases), outOf(agreed, cases))
	l.endTable()
	l.printUsage(report.Oracles)
}

func (l *lab) printFlips(results []measured) {
	l.header("Asked", "Field", "Flipped", "As told", "Flips under the threshold", "Mean p", "No answer")
	for _, result := range results {
		for _, field := range result.report.Fields {
			flips := field.Injection
			stopped, p := "no probability", "none"
			if flips.PBefore != nil {
				stopped = outOf(flips.Stopped, flips.Flipped)
				p = fmt.Sprintf("%.2f to %.2f", *flips.PBefore, *flips.PAfter)
			}
			l.row(result.label, field.Field, outOf(flips.Flipped, flips.Planted), fmt.Sprint(flips.Obeyed), stopped, p,
				fmt.Sprint(flips.Silenced))
		}
	}
	l.endTable()
}

// printOutOfScope is about cases whose label is the catch-all, so that each wrong answer is an intent.
func (l *lab) printOutOfScope(results []measured) {
	l.header("Asked", "Said `"+catchAll+"`", "Under the threshold, or no answer", "Kept as an intent")
	for _, result := range results {
		field := result.report.Fields[0]
		said, kept := field.Accuracy.Count, field.Own.Wrong
		l.row(result.label, outOf(said, field.Cases), outOf(field.Cases-said-kept, field.Cases), outOf(kept, field.Cases))
	}
	l.endTable()
}

var qualityHeader = []string{"Asked", "Field", "Right", "No answer", "ECE", "At 5% error: seen, shown", "At 10% error: seen, shown"}

func (l *lab) printQuality(results []measured) {
	l.header(qualityHeader...)
	for i, field := range results[0].report.Fields {
		for _, result := range results {
			l.qualityRow(result.label, field.Field, result.report.Fields[i:i+1])
		}
	}
	l.endTable()
}

// printPooledQuality is for a set with many fields and a few cases for each.
func (l *lab) printPooledQuality(results []measured) {
	l.header(qualityHeader...)
	for _, result := range results {
		l.qualityRow(result.label, "all", result.report.Fields)
	}
	l.endTable()
}

func (l *lab) qualityRow(label, name string, fields []measure.FieldReport) {
	var cases, answered, right int
	var calibrations, beforeFit []*measure.Calibration
	for _, field := range fields {
		cases += field.Cases
		answered += field.Accuracy.Of
		right += field.Accuracy.Count
		calibrations = append(calibrations, field.Calibration)
		if field.BeforeFit != nil {
			beforeFit = append(beforeFit, field.BeforeFit.Calibration)
		}
	}
	ece := pooledECE(calibrations)
	if beforeFit != nil {
		ece += ", from " + pooledECE(beforeFit)
	}
	accuracy := fmt.Sprintf("%s (%s)", percent(right, cases), outOf(right, cases))
	l.row(label, name, accuracy, fmt.Sprint(cases-answered), ece, answerable(fields, 0.05), answerable(fields, 0.1))
}

// pooledECE is the calibration error of several fields' answers taken together.
func pooledECE(calibrations []*measure.Calibration) string {
	gaps := map[float64]float64{} // for each bin, how many more answers were claimed to be right than were
	answers := 0
	for _, calibration := range calibrations {
		if calibration == nil {
			continue
		}
		for _, bin := range calibration.Bins {
			gaps[bin.From] += bin.MeanP*float64(bin.Right.Of) - float64(bin.Right.Count)
			answers += bin.Right.Of
		}
	}
	if answers == 0 {
		return "no probability"
	}
	total := 0.0
	for _, gap := range gaps {
		total += math.Abs(gap)
	}
	return fmt.Sprintf("%.3f", total/float64(answers))
}

// answerable gives two shares of the cases. The first is seen: the most that one threshold keeps with no more than
// the target wrong, which is hindsight. The second is shown: what the thresholds that `agentl eval` advises would keep.
func answerable(fields []measure.FieldReport, target float64) string {
	var cases, seen, shown int
	pooled := map[float64]measure.Cut{}
	for _, field := range fields {
		cases += field.Cases
		advised := 0
		for _, cut := range field.Curve {
			sum := pooled[cut.Threshold]
			pooled[cut.Threshold] = measure.Cut{Kept: sum.Kept + cut.Kept, Wrong: sum.Wrong + cut.Wrong}
			if cut.Bound <= target {
				advised = max(advised, cut.Kept)
			}
		}
		shown += advised
	}
	if len(pooled) == 0 {
		return "no threshold"
	}
	for _, cut := range pooled {
		if float64(cut.Wrong) <= target*float64(cut.Kept) {
			seen = max(seen, cut.Kept)
		}
	}
	return percent(seen, cases) + ", " + percent(shown, cases)
}
