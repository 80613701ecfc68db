package symbolic

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// Present returns the condition under which v is defined and not null.
func (a *Algebra) Present(v Value) Formula {
	return a.And(v.Defined, a.Is(v, KindsOf(value.KindNull)).Not())
}

// AcceptField is Accept for an input or output, which is undefined where it is optional and absent.
func (a *Algebra) AcceptField(field *ast.Field, v Value) (converted Value, accepted Formula) {
	converted, accepted = a.Accept(field.Type, v)
	if !field.Optional {
		return converted, accepted
	}
	present := a.Present(v)
	return a.Only(present, converted), a.Implies(present, accepted)
}

// OfField is OfType for an input or output, which may be absent if it is optional.
func (a *Algebra) OfField(field *ast.Field) Value {
	v := a.OfType(field.Type)
	if !field.Optional {
		return v
	}
	return a.Only(a.And(a.Choice().Not(), a.Present(v)), v)
}

func (ev evaluator) present(path string) Result {
	found := ev.mention(path)
	ev.mode = max(ev.mode, Strict)
	return Result{Value: ev.Boolean(ev.Or(found.Contradicted, ev.Present(ev.see(found).Value)))}
}
