package check

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// checkEarlierCalls reports E014 and E104 for GIVEN CALL.
func (p *pass) checkEarlierCalls(calls []*ast.EarlierCall) {
	for _, call := range calls {
		name := call.Tool.Text
		delegatesTo := func(member *program.Agent) bool { return member.DelegateNamed[name] != nil }
		if tool := p.ToolOfFamily(name); tool != nil {
			p.checkEarlierValues(call, tool)
		} else if !slices.ContainsFunc(p.Family(), delegatesTo) {
			p.report("E014", call.Tool, "there is no tool `%s`, so no rule would count this call", name).suggest(name, p.toolNames)
		}
	}
}

func (p *pass) checkEarlierValues(call *ast.EarlierCall, tool *ast.Tool) {
	for _, arg := range call.Values {
		label := arg.Label.Text
		field, isOutput := tool.InputOrOutput(label)
		switch {
		case field == nil:
			p.report("E014", arg.Label, "`%s` has no input or output `%s`", tool.Name.Text, label).suggest(label, fixed(labelsOf(tool)...))
		case isOutput && (call.State == ast.WasRefused || call.State == ast.IsPending):
			p.report("E014", arg.Label, "`%s` is an output, and a %s call has none", label, call.State)
		default:
			p.checkEarlierType(arg, field, tool)
		}
	}
}

// checkEarlierType leaves a value that reads GIVEN to the scenario, which knows it.
func (p *pass) checkEarlierType(arg ast.Arg, field *ast.Field, tool *ast.Tool) {
	constant, isConstant := p.constant(arg.Value)
	if !isConstant || field.Absent(constant) {
		return
	}
	if _, accepted := field.Type.Accept(constant); !accepted {
		p.report("E104", arg.Value, "`%s` of `%s` is of type %s, and refuses `%s`",
			field.Name.Text, tool.Name.Text, field.Type, p.text(arg.Value))
	}
}

func labelsOf(tool *ast.Tool) []string {
	labels := inputNames(tool)
	for _, output := range tool.Outputs {
		labels = append(labels, output.Name.Text)
	}
	return labels
}
