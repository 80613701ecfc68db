package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/agentl-dev/agentl/host/dev/viz"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "viz",
		Category:  groupAuthoring,
		Usage:     "draw an agent's inputs, questions, rules and tools, and where untrusted data can flow",
		ArgsUsage: "FILE",
		Flags: []cli.Flag{
			&cli.PathFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE` instead of standard output"},
			&cli.StringFlag{Name: "format", Usage: "draw as `FORMAT`: html, mermaid, json", DefaultText: "by the name after -o, or html"},
		},
		Action: vizCommand,
	})
}

func vizCommand(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	output := c.Path("output")
	byExtension := map[string]string{".mmd": "mermaid", ".mermaid": "mermaid", ".json": "json"}
	format := cmp.Or(c.String("format"), byExtension[filepath.Ext(output)], "html")
	switch ext := filepath.Ext(output); {
	case format == "html" && output == "" && term.IsTerminal(int(os.Stdout.Fd())):
		return errors.New("a page is of no use in a terminal; add `-o agent.html`, or `--format mermaid`")
	case ext == ".agent" || ext == ".constitution" || ext == ".toml":
		return fmt.Errorf("-o would overwrite %s with a picture; name an .html, .mmd or .json file", output)
	}
	p, err := project.Load(args[0])
	if err != nil {
		return err
	}
	if p.Diagnostics.HasErrors() {
		if wantsJSON(c) {
			err = printDiagnostics(c, p.Diagnostics.Errors())
		} else {
			err = diag.WriteText(c.App.ErrWriter, p.Diagnostics.Errors()) // standard output may be the picture's file
		}
		if err != nil {
			return err
		}
		return statusFindings
	}
	var drawn bytes.Buffer
	if err := viz.Write(&drawn, p, format); err != nil {
		return err
	}
	if output != "" {
		return os.WriteFile(output, drawn.Bytes(), 0o666)
	}
	_, err = drawn.WriteTo(c.App.Writer)
	return err
}
