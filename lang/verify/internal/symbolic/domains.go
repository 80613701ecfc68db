package symbolic

// `domain` on formulas. Of a text it is a function like any other. A list has the domain of its first element, if the others agree.

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

func (ev evaluator) domain(operand ast.Expr) Result {
	x := ev.textOperand(operand)
	result := ev.apply("domain of one or many", x.Value, ev.Constant(value.Null()), func(x, _ *Atom) outcome {
		one, isList := ev.applyText(domain, only(x)), ev.traitsOf(x).list
		if isList == False {
			return one
		}
		shared := ev.sharedDomain(x.origin())
		return outcome{ev.Choose(isList, shared.Value, one.Value), ev.If(isList, shared.fault, one.fault)}
	})
	return Result{Value: result.Value, Fault: ev.Or(x.Fault, result.fault), silent: x.silent}
}

func (a *Algebra) sharedDomain(list *Atom) outcome {
	items, known := a.itemsOf(list)
	count, isShort := len(items), True
	if !known {
		count, isShort = placedElements, a.AtMost(a.lengthOf(list), a.Int(placedElements))
	}
	head, hasHead := a.Element(only(list), 0)
	first := a.applyText(domain, head)
	agrees, isSingle := a.And(hasHead, first.fault.Not()), True
	for i := 1; i < count; i++ {
		element, present := a.Element(only(list), i)
		next := a.applyText(domain, element)
		agrees = a.And(agrees, a.Implies(present, a.And(next.fault.Not(), a.Equals(first.Value, next.Value))))
		isSingle = a.And(isSingle, present.Not())
	}
	if a.Hopeful { // a witness fills the rest of a list with what is no address
		return outcome{first.Value, a.And(agrees, isShort).Not()}
	}
	// The elements that were not looked at may differ, and so may two texts that are equal, such as `yes` and `true`.
	surelyAgrees := a.Or(isSingle, a.guess("has one domain", list, nil))
	return outcome{first.Value, a.And(agrees, surelyAgrees).Not()}
}
