package program

// A path is looked up in several places, and data from outside chooses its own names: the keys of a payload, the fields of a
// record. Left alone, such a name would answer whenever the agent's own value is missing, and so turn an unknown guard, which
// closes, into whatever a stranger likes. This file says which places must not answer for what a rule or a claim reads.
// The engine and the verifier both go by it.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// Protection says what may not answer for one path. The zero Protection lets everything answer.
type Protection struct {
	// NoOutsideName keeps out the bare keys of outputs, payloads and results.
	NoOutsideName bool
	// NoStandIn is for a sensor or a fact of the runtime. It also keeps out memory, and the fields of a reading above the path.
	NoStandIn bool
	// NoStrayKey is for a declared output or result, which is an outside name itself. No key that nobody declared binds it.
	NoStrayKey bool
	// NoField makes a guard unknown where a field of an argument has this path, and another value than the agent's own.
	NoField bool
	// NoArgument is for a fact of the runtime in a guard, whose inputs are named by others. One called `action` hides no `action.tool`.
	NoArgument bool
	// MeantAsSymbol marks a bare name that the agent seems to mean as a symbol, as in `tier == gold`, though it may be a payload's key.
	// If a key has taken it over, a guard never knows it to be equal to anything.
	MeantAsSymbol bool
}

// Protections returns the protection of each path that has one.
func (a *Agent) Protections() map[string]Protection {
	if a.Language < Language2 {
		return nil
	}
	declared := map[string]bool{}
	for _, name := range a.Wildcards()[OutsideNames] {
		declared[name] = true
	}
	protections := map[string]Protection{}
	var strayKeys []string
	for path := range a.Guarded() {
		owner := a.ownerOf(path)
		isSensor := a.Paths.Written(owner)&Observed != 0
		isOwn := strings.Contains(path, ".") && owner == path
		switch {
		case a.IsGuard && a.IsRuntimeFact(path):
			protections[path] = Protection{NoOutsideName: true, NoStandIn: true, NoArgument: true}
		case a.IsRuntimeFact(path) || isSensor && owner == path:
			protections[path] = Protection{NoOutsideName: true, NoStandIn: true, NoField: isOwn}
		case declared[owner] && !isSensor:
			strayKeys = append(strayKeys, path)
		case owner != "":
			protections[path] = Protection{NoOutsideName: true, NoField: isOwn}
		}
	}
	for _, path := range strayKeys {
		// A record under any name above the path could hold it.
		for name := path; name != ""; name = parentOf(name) {
			p := protections[name]
			p.NoStrayKey = true
			protections[name] = p
		}
	}
	a.protectWords(protections)
	return protections
}

// IsRuntimeFact reports whether only the runtime gives a path its value.
func (a *Agent) IsRuntimeFact(path string) bool {
	if _, published := a.Published(path); published {
		root, _, _ := strings.Cut(path, ".")
		return root != "clock" || !a.OwnsClock()
	}
	written := a.Paths.Written(path)
	isAnswer := written&(Answered|Weighed|Replied) != 0 && strings.Contains(path, ".")
	return isAnswer || written == Dirtied || strings.HasPrefix(path, "action.args.")
}

// ownerOf returns the longest name, at or above a path, that the agent or the runtime gives a value. It is empty if there is none.
func (a *Agent) ownerOf(path string) string {
	if a.IsRuntimeFact(path) {
		return path
	}
	for name := path; name != ""; name = parentOf(name) {
		if a.Paths.Written(name) != 0 || name != path && a.DelegateNamed[name] != nil {
			return name
		}
	}
	return ""
}

func parentOf(path string) string { return path[:max(0, strings.LastIndexByte(path, '.'))] }

// Guarded maps each path of the state that a rule, a claim or a REQUIRES reads to a place where one does.
// A sensor counts too if its reading is copied to such a path.
func (a *Agent) Guarded() map[string]*ast.Path {
	guarded := map[string]*ast.Path{}
	var pending []string
	takers := a.inputCounts()
	for _, use := range a.Uses {
		tools, isGate := judged(use)
		if !isGate {
			continue
		}
		for read := range ast.Reads(use.Expr) {
			if guarded[read.Name] == nil && !a.alwaysArgument(read.Name, tools, takers) {
				guarded[read.Name], pending = read, append(pending, read.Name)
			}
		}
	}
	followed := map[string]bool{}
	for i := 0; i < len(pending); i++ {
		for _, read := range a.copiedInto(pending[i]) {
			if followed[read.Name] {
				continue
			}
			followed[read.Name], pending = true, append(pending, read.Name)
			if guarded[read.Name] == nil && a.Paths.Written(a.ownerOf(read.Name))&Observed != 0 {
				guarded[read.Name] = read
			}
		}
	}
	return guarded
}

// judged returns the tools whose calls an expression decides on, and whether it is a guard, a claim or a REQUIRES at all.
func judged(use Use) (tools []ast.Name, isGate bool) {
	switch owner := use.Owner.(type) {
	case *ast.Rule:
		return owner.Targets, true
	case *ast.Claim:
		return owner.Tools, true
	case *ast.Tool:
		return nil, use.Role == Condition
	}
	return nil, false
}

// inputCounts says how many tools have an input of each name.
func (a *Agent) inputCounts() map[string]int {
	counts := map[string]int{}
	for _, tool := range a.Tools {
		for _, input := range tool.Inputs {
			counts[input.Name.Text]++
		}
	}
	return counts
}

// alwaysArgument reports whether a name is an input of every one of the tools, so that the state is never asked for it.
func (a *Agent) alwaysArgument(name string, tools []ast.Name, takers map[string]int) bool {
	lacksIt := func(target ast.Name) bool {
		if target.Text == ast.EveryTool {
			return takers[name] < len(a.Tools) || len(a.DelegateNamed) > 0
		}
		tool := a.ToolNamed[target.Text]
		return tool == nil || InputNamed(tool, name) == nil
	}
	return takers[name] > 0 && len(tools) > 0 && !slices.ContainsFunc(tools, lacksIt)
}

// copiedInto lists what the assignments and effects on a path read.
func (a *Agent) copiedInto(name string) (reads []*ast.Path) {
	path := a.Paths.Find(a.ownerOf(name))
	if path == nil {
		return nil
	}
	for _, writer := range path.Writers {
		reads = slices.AppendSeq(reads, ast.Reads(writer.Value))
	}
	return reads
}

// protectWords finds the bare names that stand on the right of a guard's comparisons, and that nothing else shows to be variables.
func (a *Agent) protectWords(protections map[string]Protection) {
	words, variables := map[string]bool{}, map[string]bool{}
	for _, use := range a.Uses {
		_, isGate := judged(use)
		asWord := map[*ast.Path]bool{}
		for part := range ast.Subexpressions(use.Expr) {
			for _, word := range comparedWords(part) {
				asWord[word] = true
				words[word.Name] = words[word.Name] || isGate
			}
		}
		_, isAssignedWord := use.Expr.(*ast.Path)
		if !use.Role.Runs() || isAssignedWord && use.Role == Operand {
			continue
		}
		for read := range ast.Reads(use.Expr) {
			variables[read.Name] = variables[read.Name] || !asWord[read]
		}
	}
	for name, inGate := range words {
		if _, isProtected := protections[name]; inGate && !isProtected && !variables[name] && a.Paths.Written(name) == 0 {
			_, isLevel := value.LevelNamed(name)
			protections[name] = Protection{NoOutsideName: isLevel, MeantAsSymbol: !isLevel}
		}
	}
}

// comparedWords lists the bare names on the right of a comparison that could be symbols there. Only a level has an order.
func comparedWords(e ast.Expr) (words []*ast.Path) {
	test, ok := e.(*ast.Binary)
	if !ok {
		return nil
	}
	right := []ast.Expr{test.Y}
	if list, written := test.Y.(*ast.List); written && test.Op == ast.In {
		right = list.Items
	} else if !test.Op.Compares() || test.Op == ast.In {
		return nil
	}
	for _, operand := range right {
		word, ok := operand.(*ast.Path)
		if !ok || strings.Contains(word.Name, ".") {
			continue
		}
		if _, isLevel := value.LevelNamed(word.Name); isLevel || !test.Op.Orders() {
			words = append(words, word)
		}
	}
	return words
}
