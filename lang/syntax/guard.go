package syntax

// A guard is read as an agent, so that the checker can say why a section has no place in it. None of these words is reserved.
//
//	Guard  = GUARD Name "{" Section… "}"
//	OnCall = ON CALL Tool "{" Statement… "}"

import (
	"slices"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
)

func (p *parser) guard(first *lexer.Token, d *declaration) *ast.Agent {
	a := p.agent(first, d)
	a.IsGuard = true
	a.Entries = entries(a)
	return a
}

// entries gives each tool its entry. Of several tools or ON CALLs under one name, which the checker refuses, the first counts.
func entries(a *ast.Agent) []*ast.Handler {
	onCall := map[string]*ast.Handler{}
	for _, handler := range slices.Backward(a.OnCalls) {
		onCall[handler.Name.Text] = handler
	}
	var all []*ast.Handler
	entered := map[string]bool{}
	for _, tool := range a.Tools {
		if entered[tool.Name.Text] {
			continue
		}
		entered[tool.Name.Text] = true

		entry := ast.Handler{Span: tool.Name.Span, Name: tool.Name}
		if written := onCall[tool.Name.Text]; written != nil {
			entry = *written
		}
		entry.Body = append(slices.Clip(entry.Body), forward(tool))
		all = append(all, &entry)
	}
	return all
}

// forward builds the call that passes the incoming arguments on to a tool.
func forward(tool *ast.Tool) *ast.Call {
	call := &ast.Call{Span: tool.Name.Span, Tool: tool.Name, Forwards: true}
	for _, input := range tool.Inputs {
		argument := &ast.Path{Span: input.Name.Span, Name: ast.ArgumentPath(input.Name.Text)}
		call.Args = append(call.Args, ast.Arg{Label: input.Name, Value: argument})
	}
	return call
}
