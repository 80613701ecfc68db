package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/fatih/color"
	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "test",
		Category:  groupAuthoring,
		Before:    paceForSearch,
		Usage:     "run the scenarios, offline",
		ArgsUsage: "[PATH…]",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "run", Usage: "run only the scenarios whose name, or AGENT/name, matches `REGEX`"},
			&cli.BoolFlag{Name: "trace", Usage: "show what each scenario did"},
			&cli.BoolFlag{Name: "coverage", Usage: "name the rules, plans and branches that no scenario reached"},
			&cli.BoolFlag{Name: "allow-empty", Usage: "accept an agent that has no scenario"},
			formatFlag("junit"),
		},
		Action: runTests,
	})
}

func runTests(c *cli.Context) error {
	options := project.TestOptions{Trace: c.Bool("trace"), Coverage: c.Bool("coverage")}
	if c.IsSet("run") {
		var err error
		if options.Run, err = regexp.Compile(c.String("run")); err != nil {
			return fmt.Errorf("--run: %w", err)
		}
	}
	report, err := project.TestAll(c.Args().Slice(), options)
	if err != nil {
		return err
	}
	switch c.String("format") {
	case "json":
		err = printJSON(c, report)
	case "junit":
		err = report.WriteJUnit(c.App.Writer)
	default:
		err = printTests(c.App.Writer, report)
	}
	switch {
	case err != nil:
		return err
	case report.BadHost:
		return statusCannotStart
	case report.Diagnostics.HasErrors() || len(report.Red()) > 0:
		return statusFindings
	case c.Bool("allow-empty"):
		return nil
	case len(report.Untested) > 0 && options.Run == nil:
		return fmt.Errorf("%w, or pass --allow-empty", untested(report.Untested))
	case len(report.Scenarios) == 0 && options.Run != nil:
		return errors.New("no scenario matches --run")
	case len(report.Scenarios) == 0:
		return errors.New("there is no scenario to run")
	}
	return nil
}

func untested(agents []project.AgentName) error {
	if len(agents) == 1 {
		return fmt.Errorf("the agent `%s` of %s has no scenario; write a SCENARIO", agents[0].Agent, agents[0].File)
	}
	return fmt.Errorf("%d agents have no scenario, the first `%s` of %s; write a SCENARIO for each",
		len(agents), agents[0].Agent, agents[0].File)
}

func printTests(w io.Writer, report *project.TestReport) error {
	out := bufio.NewWriter(w)
	if err := diag.WriteText(out, report.Diagnostics.Errors()); err != nil {
		return err
	}
	printScenarios(out, report.Scenarios)
	for _, covered := range report.Coverage {
		printCoverage(out, covered)
	}
	red := len(report.Red())
	fmt.Fprintf(out, "%d passed, %d failed", len(report.Scenarios)-red, red)
	if report.Diagnostics.HasErrors() {
		fmt.Fprint(out, "; a program with errors runs no scenario")
	}
	fmt.Fprintln(out)
	return out.Flush()
}

func printAgentHeading(out io.Writer, agent project.AgentName) {
	fmt.Fprintf(out, "%s (%s)\n", color.New(color.Bold).Sprint(source.Printable(agent.Agent)), source.Printable(agent.File))
}

func printScenarios(out io.Writer, scenarios []project.ScenarioResult) {
	for i, s := range scenarios {
		if i == 0 || s.AgentName != scenarios[i-1].AgentName {
			printAgentHeading(out, s.AgentName)
		}
		mark := color.GreenString("ok  ")
		if !s.Passed {
			mark = color.New(color.FgRed, color.Bold).Sprint("FAIL")
		}
		fmt.Fprintf(out, "  %s %s\n", mark, source.Printable(s.Name))
		for _, e := range s.Trace {
			fmt.Fprintf(out, "       %s\n", e)
		}
		for _, reason := range s.Reasons {
			fmt.Fprintf(out, "       %s\n", source.Printable(reason))
		}
	}
}

func printCoverage(out io.Writer, covered project.Covered) {
	var missed []string
	for _, part := range covered.Parts {
		if !part.Reached {
			missed = append(missed, fmt.Sprintf("%s:%d: not reached: %s", covered.File, part.Line, part.Text))
		}
	}
	fmt.Fprintf(out, "coverage of %s: %d of %d rules, plans and branches\n",
		source.Printable(covered.Agent), len(covered.Parts)-len(missed), len(covered.Parts))
	for _, line := range missed {
		fmt.Fprintf(out, "  %s\n", source.Printable(line))
	}
}
