package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// CheckOutputs holds what the owner says that a call returned against the program that the run goes on with.
// Proofs take a call that has succeeded to have its outputs, so each one that the program reads must be there, with its type.
// It returns the outputs as they are to be recorded.
func CheckOutputs(tx *store.Tx, id string, call *journal.Decided, outputs value.Value) (value.Value, error) {
	_, started, err := readRun(tx, id)
	if err != nil {
		return outputs, err
	}
	source, err := runs.LoadSource(tx, started.Source)
	if err != nil {
		return outputs, err
	}
	began, err := project.FromStored(source.Main, source.Files, started.Language)
	if err != nil {
		return outputs, err
	}
	agents := hostfile.Agents(began.Program)
	for _, agent := range agents {
		tool := agent.ToolNamed[call.Tool]
		isCaller := agent.Name.Text == call.Agent || call.Agent == ""
		if tool == nil || !isCaller {
			continue
		}
		if err := fits(id, tool, agent.OutputsRead(tool, expectedOf(agent, agents)), outputs); err != nil {
			return outputs, fmt.Errorf("run %s: %w", id, err)
		}
		outputs = tool.WithAmounts(outputs)
	}
	return outputs, nil
}

// expectedOf lists the paths that an agent's callers take from it.
func expectedOf(child *program.Agent, agents []*program.Agent) (paths []*ast.Path) {
	for _, agent := range agents {
		for delegation, delegate := range agent.Delegates {
			if delegate == child {
				paths = append(paths, delegation.Expect...)
			}
		}
	}
	return paths
}

func fits(run string, tool *ast.Tool, read []*ast.Field, outputs value.Value) error {
	var missing, example []string
	for _, output := range tool.Outputs {
		name := output.Name.Text
		given, isRead := outputs.Field(name), slices.Contains(read, output)
		if output.Absent(given) {
			continue
		}
		if _, accepted := output.Type.Accept(given); given.Defined() && !accepted {
			return fmt.Errorf("the output `%s` of `%s` must be of type %s, and is of kind %s",
				name, tool.Name.Text, output.Type, given.Kind())
		}
		if isRead {
			example = append(example, fmt.Sprintf("%q: …", name))
		}
		if isRead && !given.Defined() {
			missing = append(missing, name)
		}
	}
	if missing == nil {
		return nil
	}
	return fmt.Errorf("the program reads %s from `%s`, so say what the call returned: `agentl resolve %s --done --output '{%s}'`",
		diag.Enumerate(missing), tool.Name.Text, run, strings.Join(example, ", "))
}
