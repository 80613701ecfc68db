package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/dev/scaffold"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:     "mcp",
		Usage:    "list and import the tools of the MCP servers that a host file names",
		Category: groupAuthoring,
		Subcommands: []*cli.Command{{
			Name:      "list",
			Usage:     "show each server's tools, and whether a pinned schema has changed",
			ArgsUsage: "FILE [SERVER]",
			Flags:     []cli.Flag{stateFlag(), formatFlag()},
			Action:    mcpList,
		}, {
			Name:      "import",
			Usage:     "write a TOOL block and a binding for each tool, and pin its schema",
			ArgsUsage: "FILE [SERVER [TOOL…]]",
			Flags:     []cli.Flag{&cli.BoolFlag{Name: "dry-run", Usage: "show the changes, and write nothing"}, stateFlag(), formatFlag()},
			Action:    mcpImport,
		}},
	})
}

// askServers takes the program, or its host file, and then perhaps one server.
func askServers(c *cli.Context, mostOperands int) (*project.Project, []scaffold.Server, error) {
	args, err := operands(c, 1, mostOperands)
	if err != nil {
		return nil, nil, err
	}
	if stem, isHostFile := strings.CutSuffix(args[0], ".host.toml"); isHostFile {
		args = []string{stem + ".agent"}
	}
	p, err := project.Load(args[0])
	if err != nil {
		return nil, nil, err
	}
	servers, err := scaffold.ListServers(c.Context, p, c.String("state"), c.Args().Get(1))
	return p, servers, err
}

func mcpList(c *cli.Context) error {
	_, servers, err := askServers(c, 2)
	if err != nil {
		return err
	}
	var verdict error
	var text strings.Builder
	for _, server := range servers {
		fmt.Fprintf(&text, "%s: %s\n", source.Printable(server.Name), diag.Plural(len(server.Tools), "tool"))
		for _, tool := range server.Tools {
			line := fmt.Sprintf("%s(%s)", tool.Name, scaffold.Signature(tool.Inputs))
			if len(tool.Outputs) > 0 {
				line += " -> " + scaffold.Signature(tool.Outputs)
			}
			if tool.TaskOnly {
				line += "  [only as a task: cannot be called]"
			}
			for _, binding := range tool.Bindings {
				line += fmt.Sprintf("  [%s, %s]", binding.Name, binding.Pin)
				if binding.Pin == scaffold.Changed {
					verdict = statusFindings
				}
			}
			fmt.Fprintf(&text, "  %s\n", source.Printable(line))
			if tool.Shown != nil {
				fmt.Fprintf(&text, "    %s\n", source.Printable(string(tool.Shown)))
			}
		}
	}
	if wantsJSON(c) {
		err = printJSON(c, map[string][]scaffold.Server{"servers": servers})
	} else {
		_, err = io.WriteString(c.App.Writer, text.String())
	}
	return cmp.Or(err, verdict)
}

func mcpImport(c *cli.Context) error {
	p, servers, err := askServers(c, math.MaxInt)
	if err != nil {
		return err
	}
	plan, err := scaffold.PlanImport(p, servers, c.Args().Slice()[min(2, c.NArg()):])
	if err == nil && !c.Bool("dry-run") {
		err = plan.Write()
	}
	if err != nil {
		return err
	} else if wantsJSON(c) {
		return printJSON(c, plan)
	}
	printImport(c.App.Writer, plan, p)
	if c.Bool("dry-run") {
		fmt.Fprintln(c.App.Writer, "this was a dry run: nothing was written")
	}
	return nil
}

func printImport(w io.Writer, plan *scaffold.Import, p *project.Project) {
	say := func(format string, args ...any) { fmt.Fprintln(w, source.Printable(fmt.Sprintf(format, args...))) }
	for _, block := range plan.Blocks {
		fmt.Fprintln(w, source.PrintableLines(block))
	}
	if len(plan.Blocks) > 0 {
		say("declared %s in %s; give each its RISK and any SIDE_EFFECT", diag.Plural(len(plan.Blocks), "tool"), p.Source.Name)
	}
	if len(plan.Pinned) > 0 {
		say("pinned %s in %s", diag.Enumerate(plan.Pinned), p.Host.Source.Name)
	}
	for _, name := range plan.Renewed {
		say("pinned `%s` again, since its schema had changed; check that the program still fits it", name)
	}
	for _, reason := range plan.Skipped {
		say("skipped %s", reason)
	}
	if len(plan.Blocks)+len(plan.Pinned)+len(plan.Renewed) == 0 {
		say("nothing to import")
	}
}
