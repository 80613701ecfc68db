package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/diag"
)

func printLostCalls(c *cli.Context, state *admin.State, agent string) error {
	lost, err := state.LostCalls(c.Context, agent)
	if calls := listLostCalls(lost); err == nil && calls != "" {
		fmt.Fprintf(c.App.Writer, "  in doubt for CALLS, TOTAL and DISTINCT: %s\n", calls)
		fmt.Fprintf(c.App.Writer, "  if a rule waits on those, give `agentl audit recover %s --lost-calls done` or `not-done`\n", agent)
	}
	return err
}

func settleLostCalls(c *cli.Context, state *admin.State, agent string) error {
	finding := c.String("lost-calls")
	if finding != "done" && finding != "not-done" {
		return fmt.Errorf("--lost-calls is `done` or `not-done`, and not %q", finding)
	}
	settled, err := state.SettleLostCalls(c.Context, agent, finding == "done")
	switch calls := listLostCalls(settled); {
	case err != nil:
		return err
	case wantsJSON(c):
		return printJSON(c, settled)
	case calls == "":
		fmt.Fprintf(c.App.Writer, "%s: no recovery has left a call in doubt\n", agent)
	default:
		fmt.Fprintf(c.App.Writer, "%s: settled as %s: %s\n", agent, finding, calls)
	}
	return nil
}

func listLostCalls(lost admin.LostCalls) string {
	var parts []string
	for _, tool := range slices.Sorted(maps.Keys(lost.ByTool)) {
		parts = append(parts, fmt.Sprintf("%s of `%s`", diag.Plural(lost.ByTool[tool], "call"), tool))
	}
	if lost.AnyCalls {
		parts = append(parts, "whatever calls left no note")
	} else if lost.AnyRefusals {
		parts = append(parts, "whatever calls were refused")
	}
	return strings.Join(parts, ", ")
}
