package main

import (
	"bufio"
	"fmt"
	"io"

	"github.com/fatih/color"
	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/verify"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "diff",
		Category:  groupAuthoring,
		Before:    paceForSearch,
		Usage:     "show whether a change can let a new call through",
		ArgsUsage: "OLD NEW",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "history", Usage: "show instead which recorded calls of `AGENT` the two decide otherwise"},
			stateFlag(), formatFlag(),
		},
		Action: runDiff,
	})
}

func runDiff(c *cli.Context) error {
	paths, err := operands(c, 2, 2)
	if err != nil {
		return err
	}
	versions, failures := project.LoadVersions(paths[0], paths[1])
	for i, version := range versions {
		if failures[i] != nil {
			return failures[i]
		}
		if faults := version.Diagnostics.Errors(); len(faults) > 0 {
			if err := printDiagnostics(c, faults); err != nil {
				return err
			}
			return statusFindings
		}
	}
	if c.IsSet("history") {
		return diffHistory(c, versions[0], versions[1])
	}
	difference, err := versions[0].Diff(versions[1])
	if err != nil {
		return err
	}
	if wantsJSON(c) {
		err = printJSON(c, difference)
	} else {
		err = printDifference(c.App.Writer, difference)
	}
	if err == nil && !difference.AsTight() {
		return statusFindings
	}
	return err
}

func printDifference(w io.Writer, d *verify.Difference) error {
	out, tally := bufio.NewWriter(w), map[verify.Change]int{}
	colours := map[verify.Change]color.Attribute{verify.Tighter: color.FgGreen, verify.Looser: color.FgRed, verify.Unsolved: color.FgYellow}
	for i, t := range d.Tools {
		tally[t.Change]++
		if i == 0 || t.Agent != d.Tools[i-1].Agent {
			fmt.Fprintln(out, color.New(color.Bold).Sprint(source.Printable(t.Agent)))
		}
		fmt.Fprintf(out, "  %s %s\n", color.New(colours[t.Change]).Sprintf("%-9s", t.Change), source.Printable(t.Tool))
		if detail := t.Detail(); detail != "" {
			fmt.Fprintf(out, "            %s\n", source.Printable(detail))
		}
	}
	for i, edit := range d.Changes {
		if i == 0 || edit.Agent != d.Changes[i-1].Agent {
			fmt.Fprintln(out, color.New(color.Bold).Sprint("also changed in "+source.Printable(edit.Agent)))
		}
		mark := fmt.Sprintf("%-9s", edit.Kind)
		if edit.Looser {
			tally[verify.Looser]++
			mark = color.RedString("%-9s", verify.Looser)
		}
		fmt.Fprintf(out, "  %s %s\n", mark, source.Printable(edit.Text))
	}
	fmt.Fprintf(out, "%d same, %d tighter, %d looser, %d undecided\n",
		tally[verify.Same], tally[verify.Tighter], tally[verify.Looser], tally[verify.Unsolved])
	return out.Flush()
}
