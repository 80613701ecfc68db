// Command studies measures oracles on labelled cases, and prints Markdown tables. docs/models.md has the results.
//
// Each study is a few calls of evaluate.Run, which is what `agentl eval` calls. They share its cache,
// so a study that needs the same answers twice pays once, and one that was stopped goes on where it was.
//
// Usage, in the folder bench: go run ./studies [FLAGS] tasks|shadow|planted|wording|banking …
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/dev/evaluate"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/oracles/measure"
)

type study struct {
	run    func(*lab) error
	labels string // who made them
}

const modelLabelled = "The cases are model-labelled."

var studies = map[string]study{
	"tasks":   {run: tasks, labels: modelLabelled},
	"shadow":  {run: shadow, labels: modelLabelled},
	"planted": {run: planted, labels: modelLabelled},
	"wording": {run: wording, labels: modelLabelled},
	"banking": {run: banking, labels: bankingCredit},
}

// lab is what the studies share.
type lab struct {
	out   io.Writer
	cases string // the folder of the programs and their cases
	// judge is an oracle that gives probabilities, and writer one that writes JSON.
	judge, writer       string
	banking77, clinc150 string
	orders              int // of the averaged rows, or zero for the default
	timeout             time.Duration
	base                evaluate.Options
}

func main() {
	l := &lab{out: os.Stdout, cases: filepath.Join("studies", "cases")}
	flag.StringVar(&l.judge, "judge", "jev", "the `oracle` that gives probabilities: jev or logprobs, and perhaps a colon and a model")
	flag.StringVar(&l.writer, "writer", "gemini", "the generative `oracle`: gemini, openai or anthropic, and perhaps a colon and a model")
	flag.StringVar(&l.banking77, "banking77", "", "BANKING77's test split, a CSV `file` with the columns text and category")
	flag.StringVar(&l.clinc150, "clinc150", "", "CLINC150's out-of-scope test lines, a CSV `file` with the same columns")
	flag.IntVar(&l.orders, "orders", 0, "how many orders logprobs averages over, if not as many as it would by default")
	flag.DurationVar(&l.timeout, "timeout", 0, "how long one request may take, if not the oracle's default")
	flag.IntVar(&l.base.Jobs, "jobs", evaluate.DefaultJobs, "how many cases to ask at once")
	flag.BoolVar(&l.base.Fresh, "fresh", false, "ask again for answers that are cached")
	flag.Parse()
	if err := l.run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(2)
	}
}

func (l *lab) run(names []string) error {
	const choices = "tasks, shadow, planted, wording or banking"
	if len(names) == 0 {
		return fmt.Errorf("name a study: %s", choices)
	}
	if l.base.Jobs < 0 || l.orders < 0 {
		return errors.New("-jobs and -orders cannot be negative")
	}
	for _, name := range names {
		if _, known := studies[name]; !known {
			return fmt.Errorf("there is no study `%s`; choose %s", name, choices)
		}
	}
	if l.base.Fresh {
		// An empty cache, unlike Options.Fresh, asks only once for an answer that several tables use.
		empty, err := os.MkdirTemp("", "agentl-studies-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(empty)
		l.base.Cache, l.base.Fresh = empty, false
	}
	for _, name := range names {
		fmt.Fprintf(l.out, "## %s\n\n%s\n\n", name, studies[name].labels)
		if err := studies[name].run(l); err != nil {
			return err
		}
	}
	return nil
}

// set is a program and a file of cases for it.
type set struct{ program, cases string }

func (l *lab) set(name string) set {
	return set{program: filepath.Join(l.cases, name+".agent"), cases: filepath.Join(l.cases, name+".jsonl")}
}

// setup is an oracle with the settings that a host file would give it.
type setup struct {
	label, oracle string
	averaged      bool
	orders        int
	temperature   float64
}

// usual is how the studies ask an oracle wherever they do not compare setups.
func (l *lab) usual(oracle string) setup {
	if kind, _, _ := strings.Cut(oracle, ":"); kind == "logprobs" {
		return setup{label: "averaged", oracle: oracle, orders: l.orders, averaged: true}
	}
	return setup{label: oracle, oracle: oracle}
}

// setupsOf adds a single order to an oracle that averages over several.
func (l *lab) setupsOf(oracle string) []setup {
	usual := l.usual(oracle)
	if !usual.averaged {
		return []setup{usual}
	}
	return []setup{{label: "one order", oracle: oracle, orders: 1}, usual}
}

// measure runs `agentl eval`. Of the options, it reads those that choose a comparison or a fit.
func (l *lab) measure(s set, with setup, options evaluate.Options) (*measure.Report, error) {
	p, err := project.Load(s.program)
	if err != nil {
		return nil, err
	}
	options.Orders, options.Temperature, options.Timeout = with.orders, with.temperature, l.timeout
	options.Cases, options.Oracle, options.Writer = s.cases, with.oracle, l.writer
	options.Jobs, options.Cache, options.Getenv = l.base.Jobs, l.base.Cache, l.base.Getenv
	return evaluate.Run(context.Background(), p, options)
}

// measured is a setup with its report.
type measured struct {
	setup
	report *measure.Report
}

// measureAndFit measures each setup of an oracle, and then the usual one with a fitted temperature.
// The last report is about the cases that the fit did not see.
func (l *lab) measureAndFit(s set, oracle string) ([]measured, error) {
	var results []measured
	for _, with := range l.setupsOf(oracle) {
		report, err := l.measure(s, with, evaluate.Options{})
		if err != nil {
			return nil, err
		}
		results = append(results, measured{setup: with, report: report})
	}
	report, err := l.measure(s, l.usual(oracle), evaluate.Options{Fit: true})
	if err != nil {
		return nil, err
	}
	fitted := l.usual(oracle)
	fitted.temperature = report.Fit.Temperature
	fitted.label = fmt.Sprintf("fitted, %.2f", fitted.temperature)
	return append(results, measured{setup: fitted, report: report}), nil
}
