package main

import (
	"cmp"
	"errors"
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
		Usage:     "write a starter agent, or a guard for the MCP servers that a client already uses",
		ArgsUsage: "[DIR]",
		Flags: []cli.Flag{
			&cli.StringFlag{
				Name: "template", Value: scaffold.TemplateNames()[0],
				Usage: "start from `NAME`: " + strings.Join(scaffold.TemplateNames(), ", "),
			},
			&cli.StringFlag{Name: "from", Usage: "guard the servers in `FILE`, an MCP client's JSON; - is standard input"},
			&cli.GenericFlag{Name: "skip", Value: new(repeated), Usage: "leave `SERVER` out of the guard; may be repeated"},
			&cli.GenericFlag{Name: "unconfined", Value: new(repeated), Usage: "give `SERVER` all your rights; may be repeated"},
			&cli.StringFlag{Name: "git-url", Usage: "write a GitHub workflow that builds agentl from `URL` and checks the agent"},
			&cli.StringFlag{Name: "commit", Usage: "have that workflow build `COMMIT`", DefaultText: "that of this binary"},
			stateFlag(),
			formatFlag(),
		},
		Action: initCommand,
	})
}

func initCommand(c *cli.Context) error {
	workflow, err := workflowOf(c)
	if err != nil {
		return err
	}
	if c.String("template") == scaffold.GuardTemplate {
		return initGuard(c, workflow)
	}
	if _, err := operands(c, 0, 1); err != nil {
		return err
	}
	dir := filepath.Clean(cmp.Or(c.Args().First(), "."))
	for _, flag := range []string{"from", "skip", "unconfined", "state"} {
		if c.IsSet(flag) {
			return fmt.Errorf("--%s goes with --template %s", flag, scaffold.GuardTemplate)
		}
	}
	template, err := scaffold.FindTemplate(c.String("template"))
	if err != nil {
		return err
	}
	written, err := template.Write(dir, workflow)
	if err != nil {
		return err
	}
	if wantsJSON(c) {
		return printJSON(c, map[string][]string{"files": written, "next": template.Commands})
	}
	for _, name := range written {
		fmt.Fprintln(c.App.Writer, "wrote", source.Printable(filepath.Join(dir, name)))
	}
	adviseOnWorkflow(c)
	where := ""
	if dir != "." {
		where = ", in " + source.Printable(dir)
	}
	fmt.Fprintf(c.App.Writer, "\nThe answers are scripted, so all of this works offline. Next%s:\n\n  %s\n",
		where, strings.Join(template.Commands, "\n  "))
	return nil
}

func workflowOf(c *cli.Context) (scaffold.Workflow, error) {
	switch {
	case c.IsSet("git-url"):
		return scaffold.NewWorkflow(c.String("git-url"), c.String("commit"))
	case c.IsSet("commit"):
		return scaffold.Workflow{}, errors.New("--commit goes with --git-url")
	}
	return scaffold.Workflow{}, nil
}

func adviseOnWorkflow(c *cli.Context) {
	if c.IsSet("git-url") {
		return
	}
	fmt.Fprintln(c.App.Writer, "\nNo CI workflow was written, since it must know where to clone agentl from.")
	fmt.Fprintln(c.App.Writer, "To get one, run `agentl init --git-url URL` in an empty folder, and copy its .github here.")
}
