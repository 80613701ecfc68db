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
// the levels in upper case, and, unless the agent takes it for a variable, a member of a domain or the whole value of a BELIEF.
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
	if len(words) > 0 {
		for name := range Subjects(a) {
			delete(words, name)
		}
	}
	return func(name string) bool { return words[name] && !a.Paths.Variable(name) || IsPlainWord(name) }
}

// IsPlainWord reports whether a bare name is a symbol in any agent: a truth word, a false word, or a level in upper case.
func IsPlainWord(name string) bool {
	_, isLevel := value.LevelNamed(name)
	return value.TruthWord(name) == value.True || value.FalseWord(name) || isLevel && name == strings.ToUpper(name)
}

// Reserved reports whether a path is the runtime's, so that no key of a payload or of a delegate's result answers for it.
// Under an everyday word such as `message` that is only what this agent is told there, and `message.body` is free.
func Reserved(a *program.Agent, path string) bool {
	root, _, dotted := strings.Cut(path, ".")
	if !dotted || !everydayRoot(root) {
		return dotted && ReservesBelow(root)
	}
	_, published := a.Published(path)
	return published || a.Paths.Written(path)&(program.Answered|program.Replied) != 0 || value.Under(path, "action.args")
}

// ReservesBelow reports whether a record at this path could have a field that is Reserved.
func ReservesBelow(path string) bool {
	root, _, _ := strings.Cut(path, ".")
	return everydayRoot(root) || slices.Contains(runtimeRoots, root)
}

// All that lies under one of runtimeRoots is the runtime's. Under one of everydayRoots, only some paths are.
var (
	runtimeRoots  = []string{"SHARED", "goals", "hypotheses", "hypothesis", "judge", "last_action", "planner", "sensors", "tools"}
	everydayRoots = []string{"action", "answer", "clock", "event", "goal", "lineage", "message", "reason", "strategy", "treasury"}
)

func everydayRoot(root string) bool { return slices.Contains(everydayRoots, root) }

// Subjects returns the bare names that an agent plainly takes for variables, whether or not it binds them: it lists
// them as paths, reckons with them, or compares them with a literal, `yes` or `no`.
func Subjects(a *program.Agent) map[string]bool {
	subjects := map[string]bool{}
	note := func(e ast.Expr) {
		if path, ok := e.(*ast.Path); ok && parent(path.Name) == "" {
			subjects[path.Name] = true
		}
	}
	for _, use := range a.Uses {
		if !use.Role.Runs() {
			continue
		}
		if use.Role == program.Listed {
			note(use.Expr)
		}
		for part := range ast.Subexpressions(use.Expr) {
			switch e, ok := part.(*ast.Binary); {
			case ok && e.Op >= ast.Add:
				note(e.X)
				note(e.Y)
			case ok && e.Op.Compares() && isLiteralOrTruth(e.Y):
				note(e.X)
			}
		}
	}
	return subjects
}

func isLiteralOrTruth(e ast.Expr) bool {
	if word, ok := e.(*ast.Path); ok {
		return value.TruthWord(word.Name) != value.Unknown
	}
	_, ok := e.(*ast.Literal)
	return ok
}
