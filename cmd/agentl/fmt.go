package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/fatih/color"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/format"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:        "fmt",
		Category:    groupAuthoring,
		Usage:       "lay out programs and constitutions in the one style",
		ArgsUsage:   "[PATH…]",
		Description: "Without -w or --check, the formatted text is printed. The path - reads standard input.",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "write", Aliases: []string{"w"}, Usage: "rewrite the files that are not formatted, and list them"},
			&cli.BoolFlag{Name: "check", Usage: "list the files that are not formatted, and fail if there are any"},
			formatFlag(),
		},
		Action: fmtCommand,
	})
}

type fmtReport struct {
	Files       []formattedFile `json:"files"`
	Diagnostics diag.List       `json:"diagnostics"`
}

type formattedFile struct {
	File    string `json:"file"`
	Changed bool   `json:"changed"`
	Text    string `json:"text,omitempty"`
}

func fmtCommand(c *cli.Context) error {
	paths, err := fmtPaths(c)
	if err != nil {
		return err
	}
	report := fmtReport{Files: []formattedFile{}}
	var failures []error
	for _, path := range paths {
		failures = append(failures, report.add(c, path))
	}
	if err := errors.Join(append(failures, report.print(c))...); err != nil {
		return err
	}
	changed := slices.ContainsFunc(report.Files, func(f formattedFile) bool { return f.Changed })
	if len(report.Diagnostics) > 0 || c.Bool("check") && changed {
		return statusFindings
	}
	return nil
}

func fmtPaths(c *cli.Context) ([]string, error) {
	switch paths := c.Args().Slice(); {
	case c.Bool("write") && c.Bool("check"):
		return nil, errors.New("-w changes files and --check does not; choose one")
	case !slices.Contains(paths, "-"):
		return project.Expand(paths)
	case len(paths) > 1 || c.Bool("write"):
		return nil, errors.New("standard input cannot be formatted together with files, or with -w")
	default:
		return paths, nil
	}
}

func (r *fmtReport) add(c *cli.Context, path string) error {
	file, err := project.ReadSource(path, c.App.Reader)
	if err != nil {
		return err
	}
	result, faults := format.Source(file)
	if len(faults) > 0 {
		r.Diagnostics = append(r.Diagnostics, faults...)
		return nil
	}
	entry := formattedFile{File: file.Name, Changed: result.Changed()}
	switch {
	case c.Bool("write") && entry.Changed:
		err = project.Rewrite(path, result)
	case !c.Bool("write") && !c.Bool("check"):
		if entry.Text, err = result.Text, result.Verify(); err != nil {
			err = fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	if err == nil {
		r.Files = append(r.Files, entry)
	}
	return err
}

func (r *fmtReport) print(c *cli.Context) error {
	if wantsJSON(c) {
		return printJSON(c, r)
	}
	for _, f := range r.Files {
		text := f.Text
		if text == "" && f.Changed {
			text = source.Printable(f.File) + "\n"
		} else if term.IsTerminal(int(os.Stdout.Fd())) { // there, a string or comment must not act as a command
			text = source.PrintableLines(text)
		}
		if _, err := io.WriteString(c.App.Writer, text); err != nil {
			return err
		}
	}
	// Errors stay off standard output, which an editor may put in place of the file.
	return diag.WriteText(color.Error, r.Diagnostics)
}
