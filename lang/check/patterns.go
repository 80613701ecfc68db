package check

// A tally that picks no calls is 0, and leaves its limit open without a word. So a slip in a pattern is an error.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

func (p *pass) checkTally(tally *ast.Tally, use program.Use) {
	for _, pattern := range tally.Patterns() {
		if !p.knowsTools(pattern) {
			return
		}
		for _, label := range pattern.Labels {
			p.checkLabel(label, p.fieldsAt(pattern, label.Label), use)
		}
	}
	if tally.Kind == ast.Calls {
		return
	}
	fields := p.fieldsAt(tally.Pattern, tally.Field)
	if tally.Kind == ast.Total && len(fields) > 0 && !addsUp(fields) {
		p.report("E142", tally.Field, "`%s` is not always a number or an amount, so TOTAL cannot add it up", tally.Field.Text).
			help("declare it as Money, Int or Number; DISTINCT counts different values of any type")
	}
}

func (p *pass) knowsTools(pattern *ast.Pattern) bool {
	known := true
	for _, tool := range pattern.Tools {
		if tool.Text != ast.EveryTool && p.signatures()[tool.Text] == nil {
			known = false
			p.report("E141", tool, "there is no tool `%s`, so this counts nothing", tool.Text).
				suggest(tool.Text, func() []string { return sortedKeys(p.signatures()) })
		}
	}
	return known
}

// fieldsAt returns the declarations of an input or output among a pattern's tools, and reports a tool that lacks it.
func (p *pass) fieldsAt(pattern *ast.Pattern, name ast.Name) (fields []*ast.Field) {
	for _, tool := range pattern.Tools {
		offered := p.fieldsOf(tool.Text, pattern.Of)
		found := fieldsNamed(offered, name.Text)
		if len(found) == 0 {
			p.report("E141", name, "%s", lacksField(tool.Text, pattern.Of, name.Text)).
				help("the choices are %s", diag.Enumerate(fieldNames(offered))).suggest(name.Text, fixed(fieldNames(offered)...))
			return nil
		}
		fields = append(fields, found...)
	}
	return fields
}

func lacksField(tool string, of ast.Selection, field string) string {
	what := "input or output `" + field + "`"
	if of == ast.RefusedCalls {
		what = "input `" + field + "`, and a refused call has no outputs"
	}
	if tool == ast.EveryTool {
		return "no tool has an " + what
	}
	return "`" + tool + "` has no " + what
}

// signature holds what the calls of one name may carry, by all the declarations of that name.
type signature struct{ inputs, outputs []*ast.Field }

// signaturesOf covers the tools and the delegations of an agent and of its delegates, which share one history.
func signaturesOf(root *program.Agent) map[string]*signature {
	all := map[string]*signature{}
	named := func(name string) *signature {
		if all[name] == nil {
			all[name] = &signature{}
		}
		return all[name]
	}
	untyped := func(paths []*ast.Path) (fields []*ast.Field) {
		for _, path := range paths {
			fields = append(fields, &ast.Field{Name: ast.Name{Text: rootOf(path.Name)}, Type: value.TypeAny})
		}
		return fields
	}
	for _, agent := range root.Family() {
		for _, tool := range agent.Tools {
			s := named(tool.Name.Text)
			for _, input := range tool.Inputs {
				s.inputs = append(s.inputs, &input.Field)
			}
			s.outputs = append(s.outputs, tool.Outputs...)
		}
		for delegation := range program.StatementsOf[*ast.Delegate](agent) {
			s := named(delegation.Name.Text)
			s.inputs = append(s.inputs, untyped(delegation.Input)...)
			s.outputs = append(s.outputs, untyped(delegation.Expect)...)
		}
	}
	return all
}

// fieldsOf lists what a pattern can read of a tool, or of any tool for `*`. An input hides the output of its name.
func (p *pass) fieldsOf(tool string, of ast.Selection) (fields []*ast.Field) {
	if tool == ast.EveryTool {
		for _, name := range sortedKeys(p.signatures()) {
			fields = append(fields, p.fieldsOf(name, of)...)
		}
		return fields
	}
	s := p.signatures()[tool]
	fields = slices.Clone(s.inputs)
	for _, output := range s.outputs {
		if of != ast.RefusedCalls && len(fieldsNamed(s.inputs, output.Name.Text)) == 0 {
			fields = append(fields, output)
		}
	}
	return fields
}

// fieldsNamed returns the fields at a path. What lies inside a record or a list has no declared type.
func fieldsNamed(fields []*ast.Field, path string) (found []*ast.Field) {
	for _, field := range fields {
		if field.Name.Text == path {
			found = append(found, field)
		} else if isOpen(field.Type) && strings.HasPrefix(path, field.Name.Text+".") {
			found = append(found, &ast.Field{Name: field.Name, Type: value.TypeAny})
		}
	}
	return found
}

func fieldNames(fields []*ast.Field) (names []string) {
	for _, field := range fields {
		names = append(names, field.Name.Text)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// isOpen reports whether a type says nothing of the values that a tally finds in it.
func isOpen(t value.Type) bool { return t == value.TypeAny || t == value.TypeList }

func isQuantity(t value.Type) bool {
	return t == value.TypeInt || t == value.TypeNumber || t == value.TypeMoney
}

func addsUp(fields []*ast.Field) bool {
	return !slices.ContainsFunc(fields, func(field *ast.Field) bool { return !isQuantity(field.Type) && !isOpen(field.Type) })
}

// checkLabel reports a value that can equal nothing which the earlier calls hold there.
func (p *pass) checkLabel(label ast.Arg, fields []*ast.Field, use program.Use) {
	var types program.Types
	if path, ok := label.Value.(*ast.Path); ok {
		types, _ = p.parameterTypes(use, strings.TrimPrefix(path.Name, "action.args."))
	}
	if _, isList := label.Value.(*ast.List); isList || types == program.TypesOf(value.TypeList) {
		p.report("E142", label.Value, "the value of a label cannot be a list").
			help("a label matches one value; to match several, add up a tally for each")
		return
	}
	readsValue := firstRead(label.Value, func(name string) bool { return !expr.IsPlainWord(name) }) != nil
	constant, isConstant := p.constant(label.Value)
	for _, field := range fields {
		_, accepted := field.Type.Accept(constant)
		fits := accepted || readsValue || !isConstant
		if types != 0 {
			fits = mayEqual(types, field.Type)
		}
		if !fits && !isOpen(field.Type) {
			p.report("E142", label.Value, "`%s` is of type %s, so it never equals `%s`", label.Label.Text, field.Type, p.text(label.Value)).
				within(use.Owner)
			return
		}
	}
}

// mayEqual lets a whole number stand for a text, since an id is often both, and a symbol for a truth value.
func mayEqual(given program.Types, declared value.Type) bool {
	for _, alike := range [][]value.Type{
		{value.TypeInt, value.TypeNumber, value.TypeMoney},
		{value.TypeString, value.TypeSymbol, value.TypeInt},
		{value.TypeBool, value.TypeSymbol},
	} {
		if slices.Contains(alike, declared) && slices.ContainsFunc(alike, given.Has) {
			return true
		}
	}
	return given.Has(value.TypeAny)
}

// charterTallies holds a constitution's patterns to the tools of this agent that they name. They may well name others.
func (p *pass) charterTallies(rule *ast.Rule) {
	for tally := range ast.Tallies(rule.Guard) {
		for _, pattern := range tally.Patterns() {
			p.charterPattern(pattern, tally.Fields(pattern))
		}
	}
}

func (p *pass) charterPattern(pattern *ast.Pattern, read []string) {
	for _, name := range pattern.Tools {
		tool := p.ToolNamed[name.Text]
		for _, field := range read {
			if tool != nil && len(fieldsNamed(p.fieldsOf(name.Text, pattern.Of), field)) == 0 {
				lack := lacksField(name.Text, pattern.Of, field)
				f := p.report("E141", tool.Name, "%s, so a rule of the constitution counts nothing", lack)
				f.Notes = append(f.Notes, diag.Note{Message: "the rule reads it here", File: p.Charter.Source, Span: pattern.Span})
			}
		}
	}
}
