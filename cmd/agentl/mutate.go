package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/fatih/color"
	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "mutate",
		Category:  groupAuthoring,
		Before:    paceForSearch,
		Usage:     "find the rules that no scenario defends",
		ArgsUsage: "[PATH…]",
		Flags:     []cli.Flag{formatFlag()},
		Action:    runMutants,
	})
}

func runMutants(c *cli.Context) error {
	report, err := project.MutateAll(c.Args().Slice())
	if err != nil {
		return err
	}
	if wantsJSON(c) {
		err = printJSON(c, report)
	} else {
		err = printMutants(c.App.Writer, report)
	}
	switch {
	case err != nil:
		return err
	case report.BadHost:
		return statusCannotStart
	case report.Diagnostics.HasErrors():
		return statusFindings
	case len(report.Red) > 0:
		return errors.New("an agent with a red scenario cannot be mutated; make `agentl test` pass first")
	case len(report.Untested) > 0:
		return untested(report.Untested)
	case report.Count(project.Survived) > 0:
		return statusFindings
	}
	return nil
}

func printMutants(w io.Writer, report *project.MutationReport) error {
	out := bufio.NewWriter(w)
	if err := diag.WriteText(out, report.Diagnostics.Errors()); err != nil {
		return err
	}
	printScenarios(out, report.Red)
	for i, m := range report.Mutants {
		if i == 0 || m.AgentName != report.Mutants[i-1].AgentName {
			printAgentHeading(out, m.AgentName)
		}
		var mark, why string
		switch m.Status {
		case project.Killed:
			mark, why = color.GreenString("killed  "), "by "+strings.Join(m.KilledBy, ", ")
		case project.Survived:
			mark, why = color.New(color.FgRed, color.Bold).Sprint("SURVIVED"), "every scenario passes with this rule "+m.Change
		case project.Waived:
			mark, why = color.YellowString("waived  "), m.Waiver
		}
		if m.Status != project.Survived && m.Change != project.Removed && m.Change != project.Unguarded {
			why += " (" + m.Change + ")"
		}
		fmt.Fprintf(out, "  %s line %d: %s\n           %s\n", mark, m.Line, source.Printable(m.Rule), source.Printable(why))
	}
	for _, waiver := range report.IdleWaivers {
		fmt.Fprintf(out, "%s:%d: this MUTATION-OK covers no survivor\n", source.Printable(waiver.File), waiver.Line)
	}
	fmt.Fprintf(out, "%d killed, %d survived, %d waived\n",
		report.Count(project.Killed), report.Count(project.Survived), report.Count(project.Waived))
	return out.Flush()
}
