package main

import (
	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/syntax"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "ast",
		Category:  groupAuthoring,
		Usage:     "show how a file is read: its tree, with every default filled in",
		ArgsUsage: "FILE",
		Flags:     []cli.Flag{formatFlag()},
		Action:    astCommand,
	})
}

func astCommand(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	file, err := project.ReadSource(args[0], c.App.Reader)
	if err != nil {
		return err
	}
	tree, faults := syntax.Parse(file)
	switch {
	case len(faults) > 0:
		if err := printDiagnostics(c, faults); err != nil {
			return err
		}
		return statusFindings
	case wantsJSON(c):
		return ast.WriteJSON(c.App.Writer, tree)
	}
	return ast.WriteText(c.App.Writer, tree)
}
