// Package builtin is the one table of the functions that an expression may call.
//
// The checker, the engine, the verifier, the editor and the manual all take a function's name, arguments and
// description from here. What a function computes is written twice, by its ID: on values in lang/expr/functions.go,
// and on formulas in lang/verify/internal/symbolic/functions.go. A test beside the latter calls every entry in both forms.
package builtin

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
)

// ID says what a function computes. Names that mean the same share one.
type ID uint8

// The functions.
const (
	Len ID = iota + 1
	Abs
	Min
	Max
	Round
	Confidence
	Uncertainty
	Posterior
	Origin
	Trusted
	Untrusted
	LLMDerived
	Attested
	Present
	Join
	Lower
	Upper
	Trim
	StartsWith
	EndsWith
	Matches
	Domain
	Sum
	Inside
)

// Type is what a function takes or gives. The checker enforces Path, Tool and Pattern, which are ways to write an argument.
// The others describe values: a run finds a call on a wrong one unevaluable.
type Type string

// The types.
const (
	Any     Type = "Any"
	Bool    Type = "Bool"
	Int     Type = "Int"
	Number  Type = "Number"
	List    Type = "List"
	String  Type = "String"  // a string or a symbol; as a result, a string
	Texts   Type = "Texts"   // a String, or a list of them
	Pattern Type = "Pattern" // a regular expression, written out as a string
	Numeric Type = "Numeric" // a number or an amount; as a result, whichever was given
	Ordered Type = "Ordered" // any value that `<` takes; as a result, whichever was given
	Path    Type = "Path"    // a path as written, which is looked at and not evaluated
	Tool    Type = "Tool"    // the name of a declared tool
)

// Input is what a function's result depends on.
type Input uint8

// The inputs.
const (
	Values       Input = iota // its arguments, and nothing else
	Beliefs                   // the confidence of the belief at its path
	Hypotheses                // the posterior of the hypothesis that it names
	Sources                   // where the value at its path came from
	Attestations              // the arguments that tools have succeeded with
)

// Param is one parameter. Its name is for readers alone, since arguments go by position.
type Param struct {
	Name     string
	Type     Type
	Optional bool // it may be left out, as may all that follow it
	Repeats  bool // it is the last, and may be given any number of times
}

// Function is one entry of the table.
type Function struct {
	Name   string
	ID     ID
	Params []Param
	Result Type
	Reads  Input
	Doc    string // what it gives, in Markdown
}

// All lists the functions in the order of the manual. The caller must not change them.
func All() []*Function { return table }

// Names lists the names of All.
func Names() []string {
	names := make([]string, len(table))
	for i, f := range table {
		names[i] = f.Name
	}
	return names
}

// Named returns the function of that exact name, or nil.
func Named(name string) *Function {
	if name == ast.TextName {
		return join
	}
	for _, f := range table {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// Called returns the function that e calls and its arguments. It returns nil if e is no call, names no function or does not
// fit it. The evaluators make such a call unevaluable, so that no argument is ever ignored, even in a tree that was not checked.
func Called(e ast.Expr) (*Function, []ast.Expr) {
	call, ok := e.(*ast.Apply)
	if !ok {
		return nil, nil
	}
	f := Named(call.Func.Text)
	if f == nil || !f.Takes(len(call.Args)) {
		return nil, nil
	}
	args := make([]ast.Expr, len(call.Args))
	for i, arg := range call.Args {
		if arg.Label.Text != "" || !f.Param(i).Admits(arg.Value) {
			return nil, nil
		}
		args[i] = arg.Value
	}
	return f, args
}

// NameAt returns the path or tool that is named at a position among the arguments from Called. It is empty if that one was left out.
func NameAt(args []ast.Expr, position int) string {
	if position >= len(args) {
		return ""
	}
	return args[position].(*ast.Path).Name
}

// PatternAt returns the pattern at a position among the arguments from Called.
func PatternAt(args []ast.Expr, position int) string {
	return args[position].(*ast.Literal).Value.Str()
}

// TextArguments returns the arguments that e, if it is a call, takes as texts, or as lists of texts.
func TextArguments(e ast.Expr) []ast.Expr {
	var texts []ast.Expr
	f, args := Called(e)
	for i, arg := range args {
		if f.Param(i).Type == String || f.Param(i).Type == Texts {
			texts = append(texts, arg)
		}
	}
	return texts
}

// Reads reports whether e names, anywhere inside it, a function that reads one of the inputs.
func Reads(e ast.Expr, inputs ...Input) bool {
	for part := range ast.Subexpressions(e) {
		call, ok := part.(*ast.Apply)
		if !ok {
			continue
		}
		if f := Named(call.Func.Text); f != nil && slices.Contains(inputs, f.Reads) {
			return true
		}
	}
	return false
}

// Takes reports whether f can be called with so many arguments.
func (f *Function) Takes(count int) bool {
	if count < len(f.Params) {
		return f.Params[count].Optional
	}
	return count == len(f.Params) || f.Params[len(f.Params)-1].Repeats
}

// Param returns the parameter that the argument at a position fills, in a call that f Takes.
func (f *Function) Param(position int) Param { return f.Params[min(position, len(f.Params)-1)] }

// Admits reports whether an argument is written as the parameter demands.
func (p Param) Admits(arg ast.Expr) bool {
	if p.Type == Pattern {
		literal, ok := arg.(*ast.Literal)
		return ok && literal.Value.IsText()
	}
	_, isPath := arg.(*ast.Path)
	return isPath || p.Type != Path && p.Type != Tool
}

// Usage spells each way to call f, such as `round(x)` and `round(x, digits)`.
func (f *Function) Usage() []string {
	var ways, names []string
	spell := func() { ways = append(ways, f.Name+"("+strings.Join(names, ", ")+")") }
	for _, param := range f.Params {
		if param.Optional {
			spell()
		}
		names = append(names, param.Name)
		if param.Repeats {
			names = append(names, "…")
		}
	}
	spell()
	return ways
}

// Signature spells the types of f, such as `(Numeric, Int?) → Numeric`.
func (f *Function) Signature() string {
	types := make([]string, len(f.Params))
	for i, param := range f.Params {
		types[i] = string(param.Type)
		if param.Optional {
			types[i] += "?"
		}
		if param.Repeats {
			types[i] += "…"
		}
	}
	return "(" + strings.Join(types, ", ") + ") → " + string(f.Result)
}
