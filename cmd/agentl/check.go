package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/diag/catalog"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "check",
		Category:  groupAuthoring,
		Usage:     "find errors and warnings in programs, constitutions and host files",
		ArgsUsage: "[PATH…]",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "strict", Usage: "fail on warnings too"},
			formatFlag("short", "sarif", "github"),
		},
		Action: checkCommand,
	})
}

func checkCommand(c *cli.Context) error {
	found, files, err := project.CheckAll(c.Args().Slice())
	if err != nil {
		return err
	}
	if err := printFindings(c, found, files); err != nil {
		return err
	}
	if found.HasErrors() || c.Bool("strict") && len(found) > 0 {
		return statusFindings
	}
	return nil
}

// printDiagnostics reports, in the command's format, why a program cannot be used.
func printDiagnostics(c *cli.Context, found diag.List) error {
	files := map[string]bool{}
	for _, d := range found {
		files[d.File.Name] = true
	}
	return printFindings(c, found, len(files))
}

func printFindings(c *cli.Context, found diag.List, files int) error {
	out := c.App.Writer
	switch c.String("format") {
	case "json":
		return printJSON(c, map[string]diag.List{"diagnostics": found})
	case "short":
		return diag.WriteShort(out, found)
	case "github":
		return diag.WriteGitHub(out, found)
	case "sarif":
		return diag.WriteSARIF(out, found, version, func(code diag.Code) (title, reason string) {
			entry, _ := catalog.Lookup(string(code))
			return entry.Title, entry.Reason
		})
	}
	if err := diag.WriteText(out, found); err != nil {
		return err
	}
	_, err := fmt.Fprintln(out, found.Summary(files))
	return err
}
