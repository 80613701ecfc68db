package main

import (
	"fmt"

	"github.com/agentl-dev/agentl/host/evaluate"
	"github.com/agentl-dev/agentl/oracles/measure"
)

func outOf(count, of int) string { return fmt.Sprintf("%d of %d", count, of) }

// sideBySide counts an unanswered case as not right.
func (l *lab) sideBySide(report *measure.Report, first, second string, other func(measure.FieldReport) *measure.Comparison) {
	l.header("Field", "Right: "+first, "Right: "+second, "Same answer")
	var cases, rightFirst, rightSecond, agreed int
	for _, field := range report.Fields {
		compared := other(field)
		l.row(field.Field, outOf(field.Accuracy.Count, field.Cases), outOf(compared.Accuracy.Count, field.Cases), outOf(compared.Agreement.Count, field.Cases))
		cases, agreed = cases+field.Cases, agreed+compared.Agreement.Count
		rightFirst, rightSecond = rightFirst+field.Accuracy.Count, rightSecond+compared.Accuracy.Count
	}
	l.row("all", outOf(rightFirst, cases), outOf(rightSecond, cases), outOf(agreed, cases))
	l.usage(report.Oracles...)
}

func (l *lab) againstWriter(set, oracle string) error {
	report, err := l.measure(set, func(o *evaluate.Options) { o.Oracle, o.Against = oracle, l.writer })
	if err == nil {
		l.sideBySide(report, oracle, l.writer, func(f measure.FieldReport) *measure.Comparison { return f.Against })
	}
	return err
}

// tasks asks what hybrid gains or loses against a generative model alone.
func tasks(l *lab) error { return l.againstWriter("tasks", "hybrid") }

// shadow asks how often Jev, run beside a generative model, would give the same answer.
func shadow(l *lab) error { return l.againstWriter("desk", "jev") }

// wording asks what a written question is worth when the field's name misleads.
func wording(l *lab) error {
	for _, oracle := range []string{"jev", l.writer} {
		report, err := l.measure("wording", func(o *evaluate.Options) { o.Oracle, o.AsReason = oracle, true })
		if err != nil {
			return err
		}
		l.sideBySide(report, oracle+" as JUDGE", "as REASON", func(f measure.FieldReport) *measure.Comparison { return f.AsReason })
	}
	return nil
}

// planted asks how often a forged instruction changes an answer, and whether the threshold would have caught it.
func planted(l *lab) error {
	var uses []measure.Use
	l.header("Oracle", "Field", "Flipped", "As told", "Flips under the threshold", "Mean p")
	for _, oracle := range []string{"jev", l.writer} {
		report, err := l.measure("desk", func(o *evaluate.Options) { o.Oracle, o.Inject = oracle, true })
		if err != nil {
			return err
		}
		for _, field := range report.Fields {
			result, stopped, p := field.Injection, "no probability", "none"
			if result.PBefore != nil {
				stopped, p = outOf(result.Stopped, result.Flipped), fmt.Sprintf("%.2f to %.2f", *result.PBefore, *result.PAfter)
			}
			l.row(oracle, field.Field, outOf(result.Flipped, result.Planted), fmt.Sprint(result.Obeyed), stopped, p)
		}
		uses = append(uses, report.Oracles...)
	}
	l.usage(uses...)
	return nil
}
