package engine

// A human types an answer without saying what type it has: 48213 may be a count or an order number, and 007 may be seven.
// So an answer that reaches an input of another type takes the form of that type, if the two forms are equal under `==`.

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

func (s *session) isAnswer(v value.Labelled) bool {
	return v.Sources.Has(value.FromHuman) && slices.ContainsFunc(s.answers, func(answer value.Value) bool {
		return value.Identical(answer, v.Value)
	})
}

// fitAnswers converts the arguments that are a human's answers, where the contract would refuse them as they are.
func (s *session) fitAnswers(t *ast.Tool, args []policy.Arg) {
	for i := range args {
		arg := &args[i]
		if !s.isAnswer(arg.Labelled) {
			continue
		}
		if at := slices.IndexFunc(t.Inputs, func(input *ast.Input) bool { return input.Name.Text == arg.Name }); at >= 0 {
			arg.Value = fit(t.Inputs[at].Type, arg.Value)
		}
	}
}

func fit(typ value.Type, answer value.Value) value.Value {
	number, _ := answer.Number()
	for _, form := range [...]value.Value{answer, number, value.Symbol(answer.Text())} {
		converted, accepted := typ.Accept(form)
		if accepted && answer.Kind() < value.KindList && value.Equal(converted, answer) {
			return form
		}
	}
	return answer
}
