// Command studies compares oracles on model-labelled cases. It calls real services, so it needs their keys and costs money.
//
// Usage, in the folder bench: go run ./studies [-writer NAME] [-fresh] tasks|shadow|planted|wording …
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentl-dev/agentl/host/evaluate"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/oracles/measure"
)

var studies = map[string]func(*lab) error{"tasks": tasks, "shadow": shadow, "planted": planted, "wording": wording}

// lab is what the studies share.
type lab struct {
	out    io.Writer
	cases  string
	writer string
	base   evaluate.Options
}

func main() {
	l := &lab{out: os.Stdout, cases: filepath.Join("studies", "cases")}
	flag.StringVar(&l.writer, "writer", "gemini", "the generative `oracle`: gemini, openai or anthropic, and perhaps a colon and a model")
	flag.BoolVar(&l.base.Fresh, "fresh", false, "ask again for answers that are cached")
	flag.Parse()
	if err := l.run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(2)
	}
}

func (l *lab) run(names []string) error {
	const choices = "tasks, shadow, planted or wording"
	if len(names) == 0 {
		return fmt.Errorf("name a study: %s", choices)
	}
	for _, name := range names {
		study, known := studies[name]
		if !known {
			return fmt.Errorf("there is no study `%s`; choose %s", name, choices)
		}
		fmt.Fprintf(l.out, "## %s\n\nThe cases are model-labelled.\n\n", name)
		if err := study(l); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) measure(set string, choose func(*evaluate.Options)) (*measure.Report, error) {
	p, err := project.Load(filepath.Join(l.cases, set+".agent"))
	if err != nil {
		return nil, err
	}
	options := l.base
	options.Cases, options.Writer = filepath.Join(l.cases, set+".jsonl"), l.writer
	choose(&options)
	return evaluate.Run(context.Background(), p, options)
}

func (l *lab) row(cells ...string) { fmt.Fprintf(l.out, "| %s |\n", strings.Join(cells, " | ")) }

func (l *lab) header(cells ...string) {
	l.row(cells...)
	fmt.Fprintln(l.out, strings.Repeat("|---", len(cells))+"|")
}

func (l *lab) usage(uses ...measure.Use) {
	fmt.Fprintln(l.out)
	l.header("Oracle", "Models", "Calls", "Tokens in", "Tokens out", "Cost, where a price is known", "Median", "95th percentile")
	for _, u := range uses {
		l.row(u.Name, strings.Join(u.Models, ", "), fmt.Sprint(u.Calls), fmt.Sprint(u.InputTokens), fmt.Sprint(u.OutputTokens),
			"$"+u.Cost, fmt.Sprintf("%.0f ms", u.MedianMS), fmt.Sprintf("%.0f ms", u.P95MS))
	}
	fmt.Fprintln(l.out)
}
