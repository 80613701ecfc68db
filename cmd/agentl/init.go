package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/dev/scaffold"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "init",
		Category:  groupAuthoring,
		Usage:     "write a starter agent with its host file, sample input and CI workflow",
		ArgsUsage: "[DIR]",
		Flags: []cli.Flag{
			&cli.StringFlag{
				Name: "template", Value: scaffold.TemplateNames()[0],
				Usage: "start from `NAME`: " + strings.Join(scaffold.TemplateNames(), ", "),
			},
			formatFlag(),
		},
		Action: initCommand,
	})
}

func initCommand(c *cli.Context) error {
	if _, err := operands(c, 0, 1); err != nil {
		return err
	}
	template, err := scaffold.FindTemplate(c.String("template"))
	if err != nil {
		return err
	}
	dir := filepath.Clean(cmp.Or(c.Args().First(), "."))
	written, err := template.Write(dir)
	if err != nil {
		return err
	}
	if wantsJSON(c) {
		return printJSON(c, map[string][]string{"files": written, "next": template.Commands})
	}
	for _, name := range written {
		fmt.Fprintln(c.App.Writer, "wrote", source.Printable(filepath.Join(dir, name)))
	}
	where := ""
	if dir != "." {
		where = ", in " + source.Printable(dir)
	}
	fmt.Fprintf(c.App.Writer, "\nThe answers are scripted, so all of this works offline. Next%s:\n\n  %s\n",
		where, strings.Join(template.Commands, "\n  "))
	return nil
}
