package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/fatih/color"
	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/lang/diag/catalog"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "explain",
		Category:  groupAuthoring,
		Usage:     "give the reason for a code, a program that fails and its repair; with no code, list them all",
		ArgsUsage: "[CODE]",
		Flags:     []cli.Flag{formatFlag()},
		Action:    explainCommand,
	})
}

func explainCommand(c *cli.Context) error {
	codes, err := operands(c, 0, 1)
	if err != nil {
		return err
	}
	if len(codes) == 0 {
		return listCodes(c)
	}
	entry, ok := catalog.Lookup(codes[0])
	if !ok {
		return fmt.Errorf("there is no code `%s`; `agentl explain` lists them", codes[0])
	}
	if wantsJSON(c) {
		return printJSON(c, entry)
	}
	printEntry(c.App.Writer, entry)
	return nil
}

func listCodes(c *cli.Context) error {
	if wantsJSON(c) {
		return printJSON(c, map[string][]catalog.Entry{"codes": catalog.Entries()})
	}
	for _, entry := range catalog.Entries() {
		fmt.Fprintf(c.App.Writer, "%s  %s\n", entry.Code, entry.Title)
	}
	return nil
}

func printEntry(out io.Writer, entry catalog.Entry) {
	bold := color.New(color.Bold)
	fmt.Fprintf(out, "%s\n\n%s\n", bold.Sprintf("%s: %s", entry.Code, entry.Title), entry.Reason)
	show := func(heading string, file catalog.File, text string) {
		if len(entry.Files) > 1 {
			heading += " (" + file.Name + ")"
		}
		fmt.Fprintf(out, "\n%s\n\n", bold.Sprint(heading, ":"))
		for line := range strings.Lines(text) {
			fmt.Fprint(out, "    ", line)
		}
	}
	for _, file := range entry.Files {
		show("Example", file, file.Failing)
	}
	for _, file := range entry.Files {
		if file.Repaired != file.Failing {
			show("Repaired", file, file.Repaired)
		}
	}
}
