package main

import (
	"strings"

	"github.com/agentl-dev/agentl/host/dev/evaluate"
	"github.com/agentl-dev/agentl/oracles/measure"
)

// tasks asks what the judge gains or loses against a generative model alone.
func tasks(l *lab) error {
	oracle := l.judge
	if model, isJev := strings.CutPrefix(oracle, "jev"); isJev {
		oracle = "hybrid" + model // some tasks ask for free text, which Jev does not write
	}
	results, err := l.againstWriter(l.set("tasks"), oracle)
	if err != nil {
		return err
	}
	l.printPooledQuality(results)
	return nil
}

// shadow asks how often the judge, run beside a generative model, would give the same answer.
func shadow(l *lab) error {
	results, err := l.againstWriter(l.set("desk"), l.judge)
	if err != nil {
		return err
	}
	l.printQuality(results)
	return nil
}

func (l *lab) againstWriter(s set, oracle string) ([]measured, error) {
	report, err := l.measure(s, l.usual(oracle), evaluate.Options{Against: l.writer})
	if err != nil {
		return nil, err
	}
	l.printSideBySide(report, oracle, l.writer, func(f measure.FieldReport) *measure.Comparison { return f.Against })
	return l.measureAndFit(s, oracle)
}

// wording asks what a written question is worth when the field's name misleads.
func wording(l *lab) error {
	s := l.set("wording")
	for _, oracle := range []string{l.judge, l.writer} {
		report, err := l.measure(s, l.usual(oracle), evaluate.Options{AsReason: true})
		if err != nil {
			return err
		}
		l.printSideBySide(report, oracle+" as JUDGE", "as REASON", func(f measure.FieldReport) *measure.Comparison { return f.AsReason })
	}
	results, err := l.measureAndFit(s, l.judge)
	if err != nil {
		return err
	}
	l.printPooledQuality(results)
	return nil
}

// planted asks how often a forged instruction changes an answer, and whether the threshold would have caught it.
func planted(l *lab) error {
	desk := l.set("desk")
	results, err := l.measureAndFit(desk, l.judge)
	if err != nil {
		return err
	}
	results = append(results, measured{setup: l.usual(l.writer)})
	results, err = l.measureAgain(results, desk, evaluate.Options{Inject: true})
	if err != nil {
		return err
	}
	l.printFlips(results)
	return nil
}

// measureAgain takes the setups of earlier results to other cases, or to other options.
func (l *lab) measureAgain(earlier []measured, s set, options evaluate.Options) ([]measured, error) {
	var results []measured
	for _, result := range earlier {
		report, err := l.measure(s, result.setup, options)
		if err != nil {
			return nil, err
		}
		results = append(results, measured{setup: result.setup, report: report})
	}
	return results, nil
}
