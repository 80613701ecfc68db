package scaffold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/format"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
)

func emptyGuard(name string) string { return "GUARD " + name + " {\n}\n" }

// guardText takes the guard's name, its TOOL blocks, and a call for its scenario.
const guardText = `// Every call of your MCP client passes this guard. Restart the client after each change.
//
// A tool that nobody has rated is CRITICAL, so each of its calls waits for a human. To let a tool run by itself, change
// its RISK line: to LOW if it only reads, or to MEDIUM if it changes something. What a server says of a tool is no proof.
GUARD %s {
  POLICY {
    DEFAULT DENY
    ALLOW *
    REQUIRE APPROVAL FOR * WHEN action.risk >= HIGH
  }

  PROVE humans_see_risky_calls { NEVER CALL * WHEN action.risk >= HIGH AND NOT action.approved }

  SCENARIO a_risky_call_waits_for_a_human {
    CALL %[3]s EXPECT HELD
    CALL %[3]s WITH { operator.approval = yes } EXPECT DONE
  }

%[2]s}
`

func guardProgram(name string, plan *Import, servers []Server) (string, error) {
	text := fmt.Sprintf(guardText, name, strings.Join(plan.Blocks, "\n"), sampleCall(plan, servers))
	formatted, faults := format.Source(source.OfText(name+".agent", text))
	if syntax.Broken(faults) {
		return "", fmt.Errorf("the guard would not parse, so nothing was written: %s", faults[0].Message)
	}
	return formatted.Text, nil
}

// heldUntilRated keeps the names by which the client knows the tools. Those that several servers have get the server's before them.
func heldUntilRated(servers []Server) manner {
	spelling := func(tool Tool) string { return strings.ReplaceAll(tool.Name, ".", "_") } // a dot would part a path
	offers := map[string]int{}
	for _, server := range servers {
		for _, tool := range server.Tools {
			offers[spelling(tool)]++
		}
	}
	given := map[string]bool{}
	name := func(server string, tool Tool) string {
		name := spelling(tool)
		if offers[name] > 1 {
			name = unusedName(server+"_"+name, func(name string) bool { return offers[name] > 0 || given[name] })
		}
		given[name] = true
		return name
	}
	return manner{name: name, rating: unrated}
}

func unrated(tool Tool) string {
	if len(tool.Hints) == 0 {
		return "RISK CRITICAL // not rated"
	}
	return "RISK CRITICAL // not rated; its server says that it " + strings.Join(tool.Hints, " and ")
}

// sampleCall calls the tool that seems least likely to be let run by itself, so that the scenario outlasts the first ratings.
func sampleCall(plan *Import, servers []Server) string {
	chosen, chosenTool, chosenRank := "", Tool{}, -1
	for _, binding := range plan.added {
		server := servers[slices.IndexFunc(servers, func(s Server) bool { return s.Name == binding.Remote.Server })]
		at := slices.IndexFunc(server.Tools, func(t Tool) bool { return t.Name == binding.Remote.Tool })
		if rank := seemingRisk(server.Tools[at]); rank > chosenRank {
			chosen, chosenTool, chosenRank = binding.Name, server.Tools[at], rank
		}
	}
	var args []string
	for _, input := range chosenTool.Inputs {
		if !input.Optional() {
			args = append(args, spelt(input.Name)+": "+sampleOf(input))
		}
	}
	return spelt(chosen) + "(" + strings.Join(args, ", ") + ")"
}

func seemingRisk(tool Tool) int {
	switch {
	case slices.Contains(tool.Hints, bind.HintReadOnly):
		return 0
	case slices.Contains(tool.Hints, bind.HintDestructive):
		return 2
	}
	return 1
}

func sampleOf(input Parameter) string {
	switch input.Type {
	case "Int", "Number":
		return "1"
	case "Bool":
		return "yes"
	case "List":
		return "[]"
	}
	return `"example"`
}

func hostHeading(variablesFile string) string {
	heading := "# The servers behind the guard. A confined one sees only the paths in its `reads` and `writes`, and connects only\n" +
		"# to the hosts in its `network`, such as \"api.example.com\". Restart the client after each change.\n"
	if variablesFile == "" {
		return heading
	}
	return heading + "#\n" +
		"# The values of ${MCP_…} are in a private file. A command that starts the servers, such as `agentl mcp import`, needs\n" +
		"# " + hostfile.VariablesSetting + "=" + source.Printable(variablesFile) + "\n"
}
