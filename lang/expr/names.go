package expr

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// Variables returns the Scope.Variable of an agent: the bare names that it binds, and those that the runtime binds for it.
func Variables(a *program.Agent) func(name string) bool {
	asks := false
	for range program.StatementsOf[*ast.Ask](a) {
		asks = true
	}
	return func(name string) bool {
		return a.Paths.Variable(name) || name == "still_failed" || name == "answer" && asks
	}
}

// Constants returns a test for the bare names that are certainly symbols in an agent: the truth words and false words,
// the levels in upper case, the members of its domains, and a name that is the whole value of a BELIEF.
// A key of a payload or of a delegate's result never binds one, or a stranger could change what `yes` means.
func Constants(a *program.Agent) func(name string) bool {
	words := map[string]bool{}
	for reason := range a.Reasons() {
		for _, field := range reason.Fields {
			for _, member := range field.Domain.Members {
				words[member.Str()] = true
			}
		}
	}
	for _, belief := range a.Beliefs {
		if word, ok := belief.Value.(*ast.Path); ok && parent(word.Name) == "" {
			words[word.Name] = true
		}
	}
	return func(name string) bool {
		_, isLevel := value.LevelNamed(name)
		return words[name] && !a.Paths.Variable(name) || value.TruthWord(name) == value.True || value.FalseWord(name) ||
			isLevel && name == strings.ToUpper(name)
	}
}

// Reserved reports whether the runtime publishes its facts under the first segment of path.
// No key of a payload or of a delegate's result answers for a path below such a root.
func Reserved(path string) bool {
	root, _, _ := strings.Cut(path, ".")
	return slices.Contains([]string{
		"SHARED", "action", "answer", "clock", "event", "goal", "goals", "hypotheses", "hypothesis", "judge", "last_action",
		"lineage", "message", "planner", "reason", "sensors", "strategy", "tools", "treasury",
	}, root)
}
