package check

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
)

// functions reports E009, E015 and E016.
func functions(p *pass) {
	isTool := func(name string) bool { return p.ToolNamed[name] != nil }
	for _, use := range p.Uses {
		p.checkFunctions(use.Expr, seesAction(use), isTool)
	}
}

// seesAction reports whether an expression is evaluated for a call of a tool, whose arguments it knows by their names.
func seesAction(use program.Use) bool {
	_, ofTool := use.Owner.(*ast.Tool)
	return use.Role == program.Guard || use.Role == program.Claimed || ofTool && use.Role == program.Operand
}

// checkFunctions holds the calls inside an expression against the table of built-in functions.
// seesAction says that the expression is evaluated for a call of a tool, which it knows as `action`.
func (r *reporter) checkFunctions(e ast.Expr, seesAction bool, isTool func(string) bool) {
	for apply := range partsOf[*ast.Apply](e) {
		name := apply.Func.Text
		f := builtin.Named(name)
		switch {
		case f != nil:
			r.checkArguments(f, apply, seesAction, isTool)
			r.checkPattern(f, apply)
		case apply.IsRecord():
		case isTool(name):
			r.report("E009", apply.Func, "the tool `%s` cannot be called inside an expression", name).
				help("call it as a statement, then read its outputs as `%s.NAME`; after a bare VERIFY, put a comma before the call", name)
		case name == "contains":
			r.report("E015", apply.Func, "there is no function `contains`").help("write `part IN text`, or `element IN list`")
		default:
			r.report("E015", apply.Func, "there is no function `%s`", name).
				help("the functions are %s", strings.Join(builtin.Names(), ", ")).suggest(name, builtin.Names)
		}
	}
}

// checkArguments reports the first way in which a call does not fit its function.
func (r *reporter) checkArguments(f *builtin.Function, apply *ast.Apply, seesAction bool, isTool func(string) bool) {
	misfit := func(at ast.Node, format string, args ...any) finding {
		return r.report("E016", at, format, args...).help("write `%s`", strings.Join(f.Usage(), "` or `"))
	}
	if !f.Takes(len(apply.Args)) {
		misfit(apply, "`%s` does not take %s", f.Name, diag.Plural(len(apply.Args), "argument"))
		return
	}
	for i, arg := range apply.Args {
		param := f.Param(i)
		word, isWord := bareName(arg.Value)
		isAction := isWord && word.Name == "action" && param.Type == builtin.Path
		switch {
		case arg.Label.Text != "":
			misfit(arg.Label, "the arguments of `%s` go by position, and take no label", f.Name)
		case param.Type == builtin.Tool && (!isWord || !isTool(word.Name)):
			misfit(arg.Value, "this argument of `%s` must name a declared tool", f.Name)
		case param.Type == builtin.Pattern && !param.Admits(arg.Value):
			misfit(arg.Value, "the pattern of `%s` must be written out as a string, without values", f.Name)
		case !param.Admits(arg.Value):
			misfit(arg.Value, "`%s` asks about what is stored, so it needs a path", f.Name)
		case isAction && f.Reads == builtin.Attestations:
			r.report("E016", word, "a value can be attested, and a whole action cannot").help("name one of the call's arguments")
		case isAction && f.Reads == builtin.Sources && !seesAction:
			r.report("E016", word, "`action` is the call being decided, which only a policy guard has")
		default:
			continue
		}
		return
	}
}

// isProvenance reports whether the named function asks where a value came from, or whether a tool has vouched for it.
func isProvenance(name string) bool {
	f := builtin.Named(name)
	return f != nil && (f.Reads == builtin.Sources || f.Reads == builtin.Attestations)
}

// resultOf returns the type that a call gives, which is Any if it names no function.
func resultOf(e *ast.Apply) builtin.Type {
	if f := builtin.Named(e.Func.Text); f != nil {
		return f.Result
	}
	return builtin.Any
}
