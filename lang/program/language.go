package program

// A stored run keeps the meaning that it had. Its first record names the version of the language that it began under, and
// Migrate turns its checked source into a tree that means the same today.
//
// To change what programs mean: add a version, unless the current one is unreleased, and give it a step in `migrations`.
// What no tree can say must ask for Agent.Language, and is named in that version's comment.

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
)

// Language is a version of the language. A file is always read under the current one.
// Only the source of a stored run is read under an older one: that which held when the run began.
type Language int

// The versions.
const (
	// Language1 is that of the first release. It is the zero value, since the records of that release name none.
	Language1 Language = iota
	// Language2 stops a program from repeating itself by accident. Besides its steps in `migrations`, it is the first
	// in which the host keeps an EFFECT on a fact or on a column of the input, in which paths have Protections,
	// in which a reading takes on the provenance of its placeholders, and in which a field that repeats a secret has SECRET.
	// It is also the first whose expressions are exact and read times in the agent's zone,
	// and in which IN is unknown without a list: see value.Calculator.
	// Its strings are the first to hold values, so an older source is read with syntax.ParsePlainStrings.
	// And it is the first in which a path goes through a list or into a belief, and a FOREACH binds a record as a whole.
	Language2

	CurrentLanguage = Language2
)

// migrations holds, for each version, the steps that keep an older source from taking on its changes.
var migrations = map[Language][]func(*Agent){
	Language2: {writeOutLoop, unmarkPaths, dropLabelledArguments, showOnlyListed},
}

// Migrate makes a freshly checked agent mean what it meant under an older version. Its findings stay those of today's checker.
func (a *Agent) Migrate(from Language) {
	a.Language = from
	for later := from + 1; later <= CurrentLanguage; later++ {
		for _, step := range migrations[later] {
			step(a)
		}
	}
}

// writeOutLoop gives an agent the `LOOP { }` that it used to have by default.
func writeOutLoop(a *Agent) {
	if a.Loop == nil {
		a.Loop = &ast.Loop{}
	}
}

// unmarkPaths leaves an empty cell undefined, and keeps IN from searching the element of a FOREACH.
func unmarkPaths(a *Agent) {
	for _, use := range a.Uses {
		for path := range ast.Reads(use.Expr) {
			path.Cell, path.Element = false, false
		}
	}
}

// showOnlyListed undoes ExpandUsing, so that a request is the one that the run recorded.
func showOnlyListed(a *Agent) {
	for reason := range a.Reasons() {
		reason.Using = reason.Listed
	}
}

// dropLabelledArguments makes `round(n, digits: 2)` the `round(n)` that it was taken for.
func dropLabelledArguments(a *Agent) {
	var exprs []ast.Expr
	for _, use := range a.Uses {
		exprs = append(exprs, use.Expr)
	}
	if a.Charter != nil && a.Charter.Constitution != nil {
		for _, rule := range a.Charter.Constitution.Policy.Rules {
			exprs = append(exprs, rule.Guard)
		}
	}
	for _, e := range exprs {
		for part := range ast.Subexpressions(e) {
			if call, ok := part.(*ast.Apply); ok {
				call.Args = slices.DeleteFunc(call.Args, func(arg ast.Arg) bool { return arg.Label.Text != "" })
			}
		}
	}
}
