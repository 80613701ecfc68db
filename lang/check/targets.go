package check

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// carries reports whether a reading has a taint from its own body in any order, or from another body.
func (r reading) carries(t taint) bool {
	return (r.unordered.taints()|r.ordered.taints().foreign())&t != 0
}

func isTarget(input *ast.Input) bool { return program.Target.In(input.Name.Text) }

// checkArguments reports W119 and W140, or else W141 unless a rule screens the tool by provenance.
func (w *flowWalk) checkArguments(s site, screened bool) {
	attested, tool := w.summaryOf(s.tool).attested, s.tool.Name.Text
	var untrusted ast.Expr
	var origin taint
	i, aimed := -1, false
	for arg, input := range program.Arguments(s.Call, s.tool) {
		i++
		if input == nil || attested[input.Name.Text] {
			continue
		}
		aim := func(code diag.Code, who string) {
			aimed = true
			w.report(code, arg.Value, "%s chooses the `%s` that the %s tool `%s` acts on", who, input.Name.Text, s.tool.Level, tool).
				within(s).
				help("have another tool look the value up, and pass its proof to an input that `ATTESTS %s`", input.Name.Text)
		}
		if isTarget(input) && s.args[i].carries(fromModel) {
			aim("W119", "the model")
		}
		if isTarget(input) && s.args[i].carries(fromPayload) {
			aim("W140", "a payload")
		}
		if t := s.args[i].ordered.taints().local(); t != 0 && untrusted == nil && input.Attests.Text == "" {
			untrusted, origin = arg.Value, t
		}
	}
	if untrusted != nil && !aimed && !screened {
		w.report("W141", untrusted, "%s reaches the %s tool `%s` unchecked", describeTaint(origin), s.tool.Level, tool).within(s).
			help("attest the value, or add a rule on provenance such as `NEVER %s WHEN UNTRUSTED(action)`", tool)
	}
}

func describeTaint(t taint) string {
	switch {
	case t&fromModel != 0:
		return "the model's answer"
	case t&fromPayload != 0:
		return "a payload"
	}
	return "the output of a tool or a delegate"
}

// checkInjection reports W125.
func (w *flowWalk) checkInjection(s site) {
	steered := func(r reading) bool {
		return w.rawText != nil && r.unordered.taints()&fromModel != 0 || r.ordered.taints().foreign()&fromRawText != 0
	}
	if s.protected || !steered(s.reading) && !slices.ContainsFunc(s.args, steered) {
		return
	}
	f := w.report("W125", s.Tool, "an instruction planted in free text could steer the %s tool `%s`", s.tool.Level, s.tool.Name.Text).
		help("ask for a flag as well, and put the call under `IF injection_seen == no`")
	if w.rawText != nil {
		f.note(w.rawText, "the model reads this text")
	}
}

// protective reports whether a condition, known to be true or false, rules an injection out.
func protective(condition ast.Expr, holds bool) bool {
	switch e := condition.(type) {
	case *ast.Literal, *ast.Path, *ast.List, *ast.Apply, *ast.Tally:
		// Only a comparison of a flag with a word says which way is the safe one.
	case *ast.Unary:
		return e.Op == ast.Not && protective(e.X, !holds)
	case *ast.Binary:
		switch {
		case e.Op == ast.And && holds, e.Op == ast.Or && !holds:
			return protective(e.X, holds) || protective(e.Y, holds)
		case e.Op == ast.And, e.Op == ast.Or:
			return protective(e.X, holds) && protective(e.Y, holds)
		case e.Op == ast.Eq && holds, e.Op == ast.Ne && !holds:
			return clears(e.X, e.Y) || clears(e.Y, e.X)
		}
	}
	return false
}

// clears reports whether a flag's being equal to a word says that the text is safe.
func clears(flag, word ast.Expr) bool {
	path, isPath := flag.(*ast.Path)
	if !isPath {
		return false
	}
	constant, _ := expr.Constant(word, nil)
	if program.Suspect.In(path.Name) {
		return value.TruthWord(constant.Str()) == value.False
	}
	return program.Cleared.In(path.Name) && value.TruthWord(constant.Str()) == value.True
}

// hypothesisPerElement reports W122.
func hypothesisPerElement(p *pass) {
	allowed := p.targetsOf(func(rule *ast.Rule) bool {
		return rule.Kind == ast.Allow && firstRead(rule.Guard, func(name string) bool { return p.HypothesisNamed[name] != nil }) != nil
	})
	if len(allowed) == 0 {
		return
	}
	reported := once[*ast.Call]{}
	for loop := range program.StatementsOf[*ast.Foreach](p.Agent) {
		for stmt := range ast.Statements(loop.Body) {
			call, ok := stmt.(*ast.Call)
			if !ok || allowed[call.Tool.Text] == nil || p.ToolNamed[call.Tool.Text] == nil {
				continue
			}
			if p.unattestedElement(call, p.ToolNamed[call.Tool.Text], loop.Var.Text+".") && reported.first(call) {
				p.report("W122", call.Tool, "one verdict on the whole agent allows `%s` for every `%s`", call.Tool.Text, loop.Var.Text).
					note(allowed[call.Tool.Text], "this rule rests on a hypothesis, which is the same for each element").
					help("pass evidence about the element to an input that ATTESTS it")
			}
		}
	}
}

func (p *pass) unattestedElement(call *ast.Call, tool *ast.Tool, element string) bool {
	attested, readsElement := p.summaryOf(tool).attested, false
	for arg, input := range program.Arguments(call, tool) {
		if firstRead(arg.Value, func(name string) bool { return strings.HasPrefix(name, element) }) == nil {
			continue
		}
		if input != nil && attested[input.Name.Text] {
			return false
		}
		readsElement = true
	}
	return readsElement
}
