package verify

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// This file finds the claims that hold of any program with these declarations, and so say nothing of this one.
// Its questions are asked of a state that only types and domains constrain.

// examineSubstance reports a claim that says nothing, and returns its verdict. For any other claim it returns Proved.
func (v *verifier) examineSubstance(t *Theorem, claim *ast.Claim) Verdict {
	if claim.Cond == nil {
		return Proved
	}
	name, state := claim.Name.Text, v.typedScope(claim)
	if claim.Kind == ast.Always {
		stray := v.trivialised(state, claim.Cond)
		if stray == nil {
			return Proved
		}
		t.find("V220", diag.Error, Undecided, stray, "the claim `%s` cannot fail here, since these are never equal", name).
			help("check the spelling against the values that the path can have")
		return Undecided
	}
	switch {
	case v.guardCanHold(state, claim, false):
		return Proved
	case v.guardCanHold(state, claim, true):
		t.find("V203", diag.Warning, Proved, claim.Cond, "the claim `%s` says nothing, since none of its tools has such a RISK", name)
		return NotApplicable
	}
	t.find("V220", diag.Error, Undecided, claim.Cond, "the claim `%s` says nothing, since its guard can never be true", name).
		help("check each word against the values that its path can have, and each AND that should be an OR")
	return Undecided
}

// guardCanHold reports whether a claim's guard can be true for a call of one of its tools. With anyRisk the tool may have any RISK.
func (v *verifier) guardCanHold(state *freeScope, claim *ast.Claim, anyRisk bool) bool {
	origins, _ := v.Agent.Published("action.origin")
	risks, _ := v.Agent.Published("action.risk")
	holds := func(name string, tool *ast.Tool, delegation *ast.Delegate) bool {
		call := state.anyCall(name, tool, delegation)
		call.Approved, call.Origin = v.Choice(), valueOfFact(v.Algebra, origins)
		call.Approvers = model.AnyApprovers(v.Algebra)
		known := v.misspeltIn(claim) // arguments are not looked up in the state
		if anyRisk {
			known["action.risk"] = valueOfFact(v.Algebra, risks)
		}
		scope := overlay{call, v.Algebra, known}
		return v.ask(v.Test(scope, symbolic.ThreeValued, claim.Cond).True) != solver.Impossible
	}
	names := claim.Tools
	if slices.ContainsFunc(names, func(name ast.Name) bool { return name.Text == ast.EveryTool }) {
		names = nil
		for _, tool := range v.Agent.Tools {
			names = append(names, tool.Name)
		}
		for delegation := range program.StatementsOf[*ast.Delegate](v.Agent) {
			names = append(names, delegation.Name)
		}
	}
	return len(names) == 0 || slices.ContainsFunc(names, func(name ast.Name) bool {
		tool, delegation := v.Agent.ToolNamed[name.Text], v.Agent.DelegateNamed[name.Text]
		return tool != nil && holds(name.Text, tool, nil) || delegation != nil && holds(name.Text, tool, delegation)
	})
}

// trivialised returns a comparison with a word that can never match, if it keeps a part of an ALWAYS from ever being false.
// A claim that only restates a domain has none.
func (v *verifier) trivialised(state *freeScope, cond ast.Expr) ast.Expr {
	impossible := func(f formula) bool { return v.ask(f) == solver.Impossible }
	for _, part := range conjuncts(cond) {
		for e := range ast.Subexpressions(part) {
			test, ok := e.(*ast.Binary)
			if !ok || len(v.wordsIn(test)) == 0 {
				continue
			}
			matches := v.Test(state, symbolic.ThreeValued, test).Is(test.Op != ast.Ne)
			if impossible(matches) && impossible(v.Test(state, symbolic.ThreeValued, part).False) {
				return test
			}
		}
	}
	return nil
}

// wordsIn lists the symbols and strings that an `==`, a `!=` or an IN compares.
func (v *verifier) wordsIn(test *ast.Binary) (words []string) {
	if test.Op != ast.Eq && test.Op != ast.Ne && test.Op != ast.In {
		return nil
	}
	sides := []ast.Expr{test.X, test.Y}
	if list, ok := test.Y.(*ast.List); ok {
		sides = append(sides[:1], list.Items...)
	}
	for _, side := range sides {
		if word, ok := v.wordOf(side); ok {
			words = append(words, word.Text())
		}
	}
	return words
}

func (v *verifier) wordOf(e ast.Expr) (value.Value, bool) {
	variable := func(name string) bool { return v.Agent.Paths.Written(name) != 0 || v.Agent.Parameters[name] != 0 }
	word, ok := expr.ConstantIn(v.Zone, e, variable)
	return word, ok && word.IsText()
}

// typedScope returns a state in which each path holds what its type and its domain allow.
func (v *verifier) typedScope(claim *ast.Claim) *freeScope {
	narrowed, state := v.misspeltIn(claim), v.freeScope()
	untyped := state.anyValue
	state.anyValue = func(name string) symbolic.Value {
		path := v.Agent.Paths.Find(name)
		fact, published := v.Agent.Published(name)
		switch words, isNarrowed := narrowed[name]; {
		case isNarrowed:
			return words
		case path == nil:
		case published && path.Written == 0 && v.Agent.IsRuntimeFact(name):
			return valueOfFact(v.Algebra, fact)
		case !path.Domain.Open():
			return valueOfFact(v.Algebra, program.Fact{Domain: path.Domain})
		case path.Written == program.Returned && len(path.Writers) == 1:
			return v.OfType(path.Writers[0].Type)
		}
		return untyped(name)
	}
	return state
}

// misspeltIn returns the words that can be at each path which a claim compares with a misspelling.
func (v *verifier) misspeltIn(claim *ast.Claim) map[string]symbolic.Value {
	narrowed := map[string]symbolic.Value{}
	for e := range ast.Subexpressions(claim.Cond) {
		if test, ok := e.(*ast.Binary); ok {
			v.narrowMisspelt(claim, test, narrowed)
		}
	}
	return narrowed
}

// narrowMisspelt holds a path to the words that the program writes there, if it is compared with a misspelling of one.
// Such a path declares no domain, and a claim may well say that it never takes some word of quite another spelling.
func (v *verifier) narrowMisspelt(claim *ast.Claim, test *ast.Binary, narrowed map[string]symbolic.Value) {
	compared := v.wordsIn(test)
	if compared == nil {
		return
	}
	letters := func(word string) string { return strings.TrimRightFunc(word, unicode.IsDigit) }
	for read := range ast.Reads(test) {
		written := v.wordsRead(claim, read)
		var stems []string
		var values []symbolic.Value
		for _, word := range written {
			stems, values = append(stems, letters(word.Text())), append(values, v.Constant(word))
		}
		misspelt := func(word string) bool {
			return !slices.Contains(stems, letters(word)) && diag.Nearest(letters(word), stems) != ""
		}
		if slices.ContainsFunc(compared, misspelt) {
			narrowed[read.Name] = v.OneOf(values...)
		}
	}
}

// wordsRead lists the words that a claim may find at a path, or nothing if it may find anything else.
func (v *verifier) wordsRead(claim *ast.Claim, read *ast.Path) []value.Value {
	var given []ast.Expr
	for _, tool := range v.Agent.Tools {
		input := program.InputNamed(tool, program.InputRead(read))
		if input == nil || !model.Names(claim, tool.Name.Text) {
			continue
		}
		if v.Agent.Planner != nil || len(v.Agent.Delegates) > 0 {
			return nil // not every call is written here
		}
		for _, call := range v.calls[tool.Name.Text] {
			for arg, filled := range program.Arguments(call, tool) {
				if filled == input {
					given = append(given, arg.Value)
				}
			}
		}
	}
	if given == nil {
		return v.wordsWritten(read.Name, maxCopies)
	}
	// A claim may well rule out a word that is close to the one in the call, as `uk` is to `us`.
	if slices.ContainsFunc(given, func(e ast.Expr) bool { _, isWord := v.wordOf(e); return isWord }) {
		return nil
	}
	return v.wordsOf(given, maxCopies)
}

// maxCopies is how many times a word is followed from one path to another.
const maxCopies = 4

// wordsWritten lists the words that a path is given, or nothing if it may be given anything else.
func (v *verifier) wordsWritten(name string, copies int) []value.Value {
	path := v.Agent.Paths.Find(name)
	if path == nil || path.Written&^(program.Believed|program.Assigned|program.Effected|program.Explained) != 0 {
		return nil
	}
	var given []ast.Expr
	for _, writer := range path.Writers {
		given = append(given, writer.Value)
	}
	return v.wordsOf(given, copies)
}

// wordsOf lists the words that some expressions come to, or nothing if one may come to anything else.
func (v *verifier) wordsOf(given []ast.Expr, copies int) (words []value.Value) {
	for _, e := range given {
		if word, ok := v.wordOf(e); ok {
			words = append(words, word)
			continue
		}
		read, ok := e.(*ast.Path)
		if !ok || copies == 0 {
			return nil
		}
		copied := v.wordsWritten(read.Name, copies-1)
		if path := v.Agent.Paths.Find(read.Name); path != nil && !path.Domain.Open() && !path.Domain.IsRange {
			copied = path.Domain.Members
		}
		if copied == nil {
			return nil
		}
		words = append(words, copied...)
	}
	return words
}
