package admin

import (
	"errors"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/flow"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/syntax"
)

// Unlike the rest of what an erasure removes, memory is read again. So its loss may loosen a rule, or strand a parked run.

// GuardedMemoryError says that an erasure would remove memory which a rule reads. Nothing has been erased.
type GuardedMemoryError struct {
	List string
	Rule string // as it is written
}

func (e *GuardedMemoryError) Error() string {
	return fmt.Sprintf("this would remove records from the memory `%s`, which the rule `%s` reads", e.List, e.Rule)
}

// checkMemory returns a *GuardedMemoryError if one of the runs has added to a list that a rule reads.
func checkMemory(tx *store.Tx, chosen []string) error {
	guarded, err := guardedLists(tx)
	if err != nil || len(guarded) == 0 {
		return err
	}
	for some := range slices.Chunk(chosen, runsAtOnce) {
		left, err := tracesOf(tx, some)
		if err != nil {
			return err
		}
		for _, added := range left.memory {
			if rule, read := guarded[added.List]; read {
				return &GuardedMemoryError{List: added.List, Rule: rule}
			}
		}
	}
	return nil
}

// guardedLists gives, for each list in memory that bears on a rule, one such rule. It looks at every source that the agent has had,
// since the store cannot know which will be run next.
func guardedLists(tx *store.Tx) (map[string]string, error) {
	sources, err := runs.Sources(tx)
	if err != nil {
		return nil, err
	}
	guarded := map[string]string{}
	for _, source := range sources {
		loaded, _ := project.FromFiles(source.Main, source.Files)
		if loaded != nil && syntax.Broken(loaded.Diagnostics) { // it was stored, so it parsed under an earlier version
			loaded, _ = project.FromStored(source.Main, source.Files, program.Language1)
		}
		if loaded == nil || loaded.Program == nil {
			continue // it cannot be run either
		}
		for _, agent := range loaded.Program.Agents {
			graph := flow.Trace(agent, func(string) bool { return false })
			for _, list := range listsOf(agent) {
				if rule := ruleReading(agent, graph, list); rule != nil {
					guarded[list] = expr.Excerpt(loaded.Source, rule.Span)
				}
			}
		}
	}
	return guarded, nil
}

func listsOf(agent *program.Agent) (lists []string) {
	for _, declared := range agent.Memory.Keys {
		lists = append(lists, declared.Key)
	}
	for _, write := range agent.Memory.Writes {
		lists = append(lists, write.Into.Key)
	}
	return lists
}

func ruleReading(agent *program.Agent, graph *flow.Graph, list string) *ast.Rule {
	for _, rule := range agent.Policy.Rules {
		for _, target := range rule.Targets {
			tools := agent.Tools
			if target.Text != "*" {
				tools = []*ast.Tool{agent.ToolNamed[target.Text]}
			}
			if slices.ContainsFunc(tools, func(tool *ast.Tool) bool { return graph.Reaches(list, rule.Guard, tool) }) {
				return rule
			}
		}
	}
	return nil
}

// forget removes additions from memory, unless an unfinished run could not go on without them.
func forget(tx *store.Tx, additions []runs.Addition) (records int, err error) {
	if len(additions) == 0 {
		return 0, nil
	}
	if records, err = runs.Forget(tx, additions); err != nil {
		return 0, err
	}
	memory, err := runs.Recall(tx, nil)
	if err != nil {
		return 0, err
	}
	return records, runs.EachUnfinished(tx, func(unfinished runs.Run) error {
		if _, err := run.Rederive(tx, unfinished, memory, nil); errors.Is(err, run.ErrErased) {
			return fmt.Errorf("run %s is unfinished, and what it has done rests on memory that this would remove; "+
				"let it finish, or end it with `agentl cancel %[1]s`", unfinished.ID)
		}
		return nil // any other fault of that run is no matter of this erasure
	})
}
