package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/agentl-dev/agentl/host/dev/evaluate"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/oracles/measure"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "eval",
		Category:  groupAuthoring,
		Usage:     "measure a program's questions on labelled cases, and find where ABSTAIN BELOW belongs",
		ArgsUsage: "FILE --cases FILE",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "cases", Usage: "read the cases from `FILE`: JSON Lines, CSV or TSV", TakesFile: true},
			&cli.StringFlag{Name: "oracle", Usage: "ask the oracle `NAME`, not the host file's", EnvVars: []string{"AGENTL_ORACLE"}},
			&cli.StringFlag{Name: "against", Usage: "also ask the oracle `NAME`, and compare"},
			&cli.BoolFlag{Name: "inject", Usage: "also ask with a forged instruction planted in each case"},
			&cli.BoolFlag{Name: "as-reason", Usage: "also ask by name and type alone, without the written questions"},
			&cli.BoolFlag{Name: "fit", Usage: "fit a calibration temperature on a third of the cases, and report on the rest"},
			&cli.StringFlag{
				Name:  "target-error",
				Value: "5%",
				Usage: "allow this `RATE` of wrong answers; if given, exit 1 when the program's threshold misses it",
			},
			&cli.StringFlag{Name: "html", Usage: "also write a page with plots to `FILE`", TakesFile: true},
			&cli.IntFlag{Name: "jobs", Value: evaluate.DefaultJobs, Usage: "make `N` requests at once"},
			&cli.BoolFlag{Name: "fresh", Usage: "ask again for answers that are cached"},
			formatFlag(),
		},
		Action: evalCommand,
	})
}

func evalCommand(c *cli.Context) error {
	files, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	options, err := evalOptions(c)
	if err != nil {
		return err
	}
	p, err := project.Load(files[0])
	if err != nil {
		return err
	}
	if p.Err() != nil {
		if err := printDiagnostics(c, p.Diagnostics); err != nil {
			return err
		}
		if p.BadHost {
			return statusCannotStart
		}
		return statusFindings
	}
	bar := progressbar.NewOptions(1, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowCount(),
		progressbar.OptionClearOnFinish(), progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))))
	options.Expect = bar.ChangeMax
	options.Progress = func() { _ = bar.Add(1) }
	report, err := evaluate.Run(c.Context, p, options)
	_ = bar.Clear()
	if err != nil {
		return err
	}
	if err := printEvaluation(c, report); err != nil {
		return err
	}
	if !c.IsSet("target-error") {
		return nil
	}
	if report.Missed() {
		return statusFindings
	}
	return report.CannotJudge()
}

func evalOptions(c *cli.Context) (evaluate.Options, error) {
	options := evaluate.Options{
		Cases:    c.String("cases"),
		Oracle:   c.String("oracle"),
		Against:  c.String("against"),
		Inject:   c.Bool("inject"),
		AsReason: c.Bool("as-reason"),
		Fit:      c.Bool("fit"),
		Jobs:     c.Int("jobs"),
		Fresh:    c.Bool("fresh"),
	}
	number, isPercent := strings.CutSuffix(c.String("target-error"), "%")
	options.TargetError, _ = strconv.ParseFloat(number, 64)
	if isPercent {
		options.TargetError /= 100
	}
	switch {
	case options.Cases == "":
		return options, errors.New("--cases must name a file of labelled cases")
	case options.Jobs < 1:
		return options, errors.New("--jobs must be at least 1")
	case !(options.TargetError > 0 && options.TargetError < 1):
		return options, fmt.Errorf("--target-error must be a rate between 0 and 1, such as 0.05 or 5%%, not `%s`", c.String("target-error"))
	}
	return options, nil
}

func printEvaluation(c *cli.Context, report *measure.Report) error {
	if path := c.String("html"); path != "" {
		var page bytes.Buffer
		if err := report.WriteHTML(&page); err != nil {
			return err
		}
		if err := os.WriteFile(path, page.Bytes(), 0o666); err != nil {
			return err
		}
	}
	if wantsJSON(c) {
		return printJSON(c, report)
	}
	return report.WriteText(c.App.Writer)
}
