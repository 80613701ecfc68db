package check

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

// delegations reports E018, E019, E020, E021, W127, W142, W143 and W144, and links each DELEGATE to its agent.
func delegations(p *pass) {
	for s := range program.StatementsOf[*ast.Delegate](p.Agent) {
		if s.Agent.Text == "" {
			if p.ToolNamed[s.Name.Text] == nil {
				p.report("W127", s.Name, "no TOOL describes the function `%s`, so it counts as CRITICAL", s.Name.Text).
					help("declare `TOOL %s { RISK … }`", s.Name.Text)
			}
			continue
		}
		for _, granted := range s.Grant {
			if p.ToolNamed[granted.Name] == nil {
				p.report("E018", granted, "this agent has no tool `%s` to grant", granted.Name).
					help("an agent can pass on only what it declares itself").suggest(granted.Name, p.toolNames)
			}
		}
		if child := p.importDelegate(s); child != nil {
			p.Delegates[s] = child.Program.Agents[0]
			p.checked.chain = max(p.checked.chain, child.chain+1)
			p.checkDelegate(s, child)
			p.hidingInputs(s, child.Program.Agents[0])
		}
	}
}

// importDelegate returns the file that a statement names, or reports why it cannot serve.
func (p *pass) importDelegate(s *ast.Delegate) *Checked {
	refuse := func(why string, causes ...diag.Diagnostic) *Checked {
		f := p.report("E020", s.Agent, "cannot delegate to `%s`: %s", s.Agent.Text, why).causes(causes)
		if p.checked.broken == nil {
			p.checked.broken = new(*f.Diagnostic)
		}
		return nil
	}
	child, err := p.imports.Delegate(s.Agent.Text)
	switch {
	case err != nil:
		return refuse(err.Error())
	case syntax.Broken(child.Diagnostics):
		return refuse("it does not parse", child.Diagnostics.Errors()...)
	case len(child.Program.Agents) != 1:
		return refuse(fmt.Sprintf("it holds %d agents, and must hold one", len(child.Program.Agents)))
	case child.Program.Agents[0].IsGuard:
		return refuse("it is a guard, which makes no calls of its own")
	case child.broken != nil:
		return refuse("a delegation of its own fails", *child.broken)
	}
	return child
}

// causes adds the first few of another file's errors as notes.
func (f finding) causes(errors diag.List) finding {
	const shown = 3
	for _, d := range errors[:min(shown, len(errors))] {
		f.Notes = append(f.Notes, diag.Note{Message: d.Message, File: d.File, Span: d.Span})
	}
	return f
}

// WantsInput reports whether a diagnostic is one that a delegate draws, checked alone, for a path that a caller may hand it.
// It takes such a path for a constant, for a fact that the runtime lacks, or for a goal or a value that nothing defines.
func WantsInput(d diag.Diagnostic) bool {
	return slices.Contains([]diag.Code{"E023", "E024", "E025", "E103", "E104", "E143", "W221", "W222"}, d.Code)
}

// Hands reports whether a DELEGATE's INPUT defines the path for want of which the delegate drew a diagnostic.
func Hands(inputs []*ast.Path, d diag.Diagnostic) bool {
	return WantsInput(d) && slices.ContainsFunc(inputs, func(input *ast.Path) bool { return value.Under(d.File.Slice(d.Span), input.Name) })
}

func (p *pass) checkDelegate(s *ast.Delegate, child *Checked) {
	errors := slices.DeleteFunc(child.Diagnostics.Errors(), func(d diag.Diagnostic) bool { return Hands(s.Input, d) })
	if len(errors) > 0 {
		p.report("E019", s.Agent, "the delegate `%s` has %s", s.Agent.Text, diag.Plural(len(errors), "error")).
			causes(errors).help("run `agentl check` on that file")
	}
	if s.MaxDepth <= child.chain {
		p.report("W143", s.Name, "`%s` delegates %s further, and MAX_DEPTH %d cuts that short", s.Name.Text,
			diag.Plural(child.chain, "level"), s.MaxDepth).
			help("write `MAX_DEPTH %d`", child.chain+1)
	}
	warned := false
	for _, granted := range s.Grant {
		ours, theirs := p.ToolNamed[granted.Name], child.Program.Agents[0].ToolNamed[granted.Name]
		if ours == nil {
			continue
		}
		if theirs != nil {
			p.extraInputs(granted, ours, theirs, child.Program.Agents[0])
		}
		if theirs != nil && rank(theirs) < rank(ours) {
			p.report("W142", granted, "the delegate takes `%s` to be %s, and this agent %s", granted.Name, theirs.Risk.Text,
				ours.Risk.Text).within(s).
				help("declare the same RISK in both, so that the delegate's own rules and checks see it")
		}
		if ours.Level.Risky() && !warned {
			warned = true
			p.report("W144", granted, "this grants the %s tool `%s`, and this agent's proofs do not cover a delegate's calls", ours.Level,
				granted.Name).within(s).
				help("keep the call in this agent, or verify the delegate as well and waive this")
		}
	}
}

// extraInputs holds a delegate to the inputs that its caller declares. Any other would reach the caller's guards as an argument,
// and hide a variable of that name. Each level checks the next, so every call has just the inputs of the root's declaration.
func (p *pass) extraInputs(granted *ast.Path, ours, theirs *ast.Tool, child *program.Agent) {
	for _, input := range theirs.Inputs {
		if program.InputNamed(ours, input.Name.Text) != nil {
			continue
		}
		f := p.report("E021", granted, "the delegate gives `%s` the input `%s`, which this agent does not declare",
			granted.Name, input.Name.Text).help("declare the same inputs in both, since this agent's rules judge the call")
		f.Notes = append(f.Notes, diag.Note{Message: "the delegate declares it here", File: child.Source, Span: input.Name.Span})
		return
	}
}

func rank(tool *ast.Tool) value.Level {
	if level, ok := value.LevelNamed(tool.Risk.Text); ok {
		return level
	}
	return value.LevelCritical
}
