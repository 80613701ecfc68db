package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fatih/color"
	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/verify"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "verify",
		Category:  groupAuthoring,
		Before:    paceForSearch,
		Usage:     "prove what an agent can do, whatever the model answers",
		ArgsUsage: "[PATH…]",
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "depth", Value: verify.DefaultDepth, Usage: "search routes of at most `N` steps"},
			&cli.BoolFlag{Name: "require-proved", Usage: "exit 2 if any theorem is undecided"},
			&cli.StringFlag{Name: "emit", Usage: "write each counterexample into a copy of its program under `DIR`"},
			formatFlag(),
		},
		Action: runVerify,
	})
}

func runVerify(c *cli.Context) error {
	if c.Int("depth") < 1 {
		return errors.New("--depth must be at least 1")
	}
	report, err := project.VerifyAll(c.Args().Slice(), verify.Options{Depth: c.Int("depth")})
	if err != nil {
		return err
	}
	if wantsJSON(c) {
		err = printJSON(c, report)
	} else {
		err = printTheorems(c.App.Writer, report)
	}
	if err == nil && c.String("emit") != "" {
		var written []string
		written, err = report.Emit(c.String("emit"))
		for _, path := range written {
			fmt.Fprintln(c.App.ErrWriter, "wrote", source.Printable(path))
		}
	}
	switch {
	case err != nil:
		return err
	case report.BadHost:
		return statusCannotStart
	case report.Diagnostics.HasErrors() || report.Fails():
		return statusFindings
	case c.Bool("require-proved") && report.Count(verify.Undecided) > 0:
		return statusCannotStart
	}
	return nil
}

// printTheorems shows what is wrong first, then every verdict, and last what the proofs assume.
func printTheorems(w io.Writer, report *project.VerifyReport) error {
	out := bufio.NewWriter(w)
	if err := diag.WriteText(out, report.Relevant()); err != nil {
		return err
	}
	for _, t := range report.Theorems {
		for _, f := range t.Findings {
			if err := printFinding(out, f); err != nil {
				return err
			}
		}
	}
	for rest := report.Theorems; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Agent == rest[0].Agent && rest[n].File == rest[0].File {
			n++
		}
		printVerdicts(out, rest[:n])
		rest = rest[n:]
	}
	fmt.Fprintf(out, "%d proved, %d refuted, %d undecided",
		report.Count(verify.Proved), report.Count(verify.Refuted), report.Count(verify.Undecided))
	if report.Diagnostics.HasErrors() {
		fmt.Fprint(out, "; a program with errors gets no verdict")
	}
	fmt.Fprintln(out)
	if len(report.Assumptions) > 0 {
		fmt.Fprintln(out, "\nThe proofs assume that")
	}
	for _, assumption := range report.Assumptions {
		fmt.Fprintf(out, "  - %s (%s)\n", assumption.Text, strings.Join(assumption.Theorems, ", "))
	}
	return out.Flush()
}

// printVerdicts lists the theorems of one agent, and then those that had nothing to look at.
func printVerdicts(out io.Writer, theorems []*verify.Theorem) {
	printAgentHeading(out, project.AgentName{File: theorems[0].File, Agent: theorems[0].Agent})
	var idle []*verify.Theorem
	for _, t := range theorems {
		if t.Verdict == verify.NotApplicable {
			idle = append(idle, t)
		} else {
			printTheorem(out, t)
		}
	}
	if len(idle) > 0 {
		fmt.Fprintln(out, "  not applicable:")
	}
	for _, t := range idle {
		fmt.Fprintf(out, "            %-4s %s\n", t.ID, source.Printable(t.Summary))
	}
}

func printFinding(out io.Writer, f *verify.Finding) error {
	if f.Severity == diag.Info {
		return nil
	}
	if err := diag.WriteText(out, diag.List{f.Diagnostic}); err != nil || f.Counterexample == nil {
		return err
	}
	for line := range strings.Lines(f.Counterexample.Scenario) {
		fmt.Fprintln(out, "    "+source.Printable(strings.TrimSuffix(line, "\n")))
	}
	_, err := fmt.Fprintln(out)
	return err
}

func verdictMark(verdict verify.Verdict) string {
	colours := map[verify.Verdict]color.Attribute{
		verify.Proved: color.FgGreen, verify.Refuted: color.FgRed, verify.Undecided: color.FgYellow,
		verify.NotApplicable: color.Faint,
	}
	colour := colours[verdict]
	return color.New(colour).Sprintf("%-9s", strings.ReplaceAll(string(verdict), "_", " "))
}

func printTheorem(out io.Writer, t *verify.Theorem) {
	const indent = "                 "
	fmt.Fprintf(out, "  %s %-4s %s\n", verdictMark(t.Verdict), t.ID, t.Title)
	for part := range strings.SplitSeq(t.Summary, "; ") {
		fmt.Fprintln(out, indent+source.Printable(part))
	}
	for _, claim := range t.Claims {
		fmt.Fprintf(out, "%s%s %s: %s\n", indent, verdictMark(claim.Verdict), source.Printable(claim.Name), source.Printable(claim.Text))
	}
	for _, access := range t.Tools {
		fmt.Fprintf(out, "%s%-21s %s (%s)\n", indent, access.Runs.Words(), source.Printable(access.Tool), cmp.Or(access.Risk, "no RISK"))
	}
	for _, approver := range t.Approvers {
		fmt.Fprintf(out, "%s%s: %s\n", indent, source.Printable(approver.Tool), approver.Words())
	}
	for _, f := range t.Findings {
		// These say no more than the summary does.
		if f.Severity == diag.Info && !slices.Contains([]diag.Code{"V120", "V124", "V125", "V126", "V129", "V134", "V151"}, f.Code) {
			fmt.Fprintf(out, "%s%s line %d: %s\n", indent, f.Code, f.File.LineOf(f.Span.Start), source.Printable(f.Message))
		}
	}
}
