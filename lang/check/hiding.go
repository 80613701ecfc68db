package check

// Arguments and locals come first in a lookup, so one with the wrong name hides what a rule means to read.
// The places that come later are kept from doing so by program.Protections.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// inputsNamedLikeFacts reports E105 for an input.
func inputsNamedLikeFacts(p *pass) {
	var confidence *ast.Path // in a rule on every tool, which cannot mean the input of one
	for _, rule := range p.Policy.Rules {
		if confidence == nil && rule.Covers(ast.EveryTool) {
			confidence = firstRead(rule.Guard, func(name string) bool { return name == "confidence" })
		}
	}
	for _, tool := range p.Tools {
		for _, input := range tool.Inputs {
			name := input.Name.Text
			_, isFigure := expr.FigureKind(name)
			if isFigure || p.IsRuntimeFact(name) || name == "confidence" && confidence != nil {
				p.report("E105", input.Name, "the input `%s` is named like a fact of the runtime", name).
					label("would hide the true value from every rule").help("rename the input")
			}
		}
	}
}

// hiddenPaths reports E105 for a name that is filled from outside, at or above a sensor, a belief or a fact that a rule reads.
func hiddenPaths(p *pass) {
	guarded, reported := p.Guarded(), once[ast.Node]{}
	for _, name := range sortedKeys(guarded) {
		what := hideable(p.Agent, name)
		if what == "" {
			continue
		}
		for above := name; above != ""; above = parentOf(above) {
			for _, h := range p.hidersAt(above, name) {
				if reported.first(h.at) {
					p.report("E105", h.at, "%s would hide %s `%s` from the policy", h.what, what, name).
						note(guarded[name], "a rule depends on it here").help("rename the %s", h.rename)
				}
			}
		}
	}
}

// hidingInputs reports E105 for a record that a delegate is given, whose fields would hide what the delegate's own rules read.
func (p *pass) hidingInputs(s *ast.Delegate, child *program.Agent) {
	if len(s.Input) == 0 {
		return
	}
	guarded := sortedKeys(child.Guarded())
	for _, input := range s.Input {
		hides := func(name string) bool {
			return name != input.Name && value.Under(name, input.Name) && hideable(child, name) != ""
		}
		if i := slices.IndexFunc(guarded, hides); i >= 0 {
			p.report("E105", input, "a field of `%s` would hide %s `%s` from the delegate's policy",
				input.Name, hideable(child, guarded[i]), guarded[i]).help("pass just the fields that the delegate needs")
		}
	}
}

// hideable says what a path is, if a local must not answer for it.
func hideable(a *program.Agent, name string) string {
	_, isFigure := expr.FigureKind(name)
	written := a.Paths.Written(name)
	switch {
	case written&program.Observed != 0:
		return "the sensor"
	case written&program.Believed != 0:
		return "the belief"
	case a.IsRuntimeFact(name) && written&^program.Dirtied == 0 && !isFigure && rootOf(name) != "action":
		return "the fact" // those of the call and the treasury come before every local
	}
	return ""
}

// hider is a declaration whose value comes from outside.
type hider struct {
	at           ast.Node
	what, rename string
}

// hidersAt lists the declarations of a name that could answer for a path at or below it.
func (p *pass) hidersAt(name, hidden string) (hiders []hider) {
	if s := p.DelegateNamed[name]; s != nil && s.Agent.Text == "" && name != hidden {
		hiders = append(hiders, hider{at: s.Name, what: "a key that this function returns", rename: "delegation"})
	}
	path := p.Paths.Find(name)
	if path == nil {
		return hiders
	}
	// A belief under the very name of an answer or an element is its default.
	isDefault := name == hidden && path.Written&program.Observed == 0 && path.Written&program.Believed != 0
	for _, writer := range path.Writers {
		mayBeRecord := writer.Type == value.TypeAny && (writer.Field == nil || len(writer.Field.Domain.Members) == 0)
		if name != hidden && !mayBeRecord {
			continue
		}
		root, _, prefixed := strings.Cut(name, ".")
		switch {
		case writer.Kind == program.Answered && !isDefault:
			hiders = append(hiders, hider{at: writer.Span, what: "the oracle's answer", rename: "field"})
		case writer.Kind == program.Iterated && !isDefault:
			hiders = append(hiders, hider{at: writer.Span, what: "an element of this list", rename: "variable"})
		case writer.Kind == program.Assigned && name != hidden && p.mayCopyRecord(writer.Value):
			hiders = append(hiders, hider{at: writer.Span, what: "a field of this value", rename: "variable"})
		case writer.Kind == program.Delegated && prefixed && p.DelegateNamed[root] != nil && !isDefault:
			hiders = append(hiders, hider{at: writer.Span, what: "the delegate's result", rename: "delegation"})
		case writer.Kind == program.Returned && prefixed && p.ToolNamed[root] != nil && name == hidden && !isDefault:
			hiders = append(hiders, hider{at: writer.Span, what: "the tool's output", rename: "output"})
		}
	}
	return hiders
}

// mayCopyRecord reports whether a SET copies a path. A record that is written out there is E026.
func (p *pass) mayCopyRecord(e ast.Expr) bool {
	path, isPath := e.(*ast.Path)
	return isPath && p.mayDefine(program.Use{Role: program.Operand}, path)
}
