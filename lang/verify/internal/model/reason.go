package model

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// Answer is what an oracle may make of a field.
type Answer struct {
	Raw, Value symbolic.Value // as given, and as the program holds it
	Clamped    formula
}

// AnyAnswer returns a new answer for a field, one that is readable and within its domain or moved into it.
func AnyAnswer(a *symbolic.Algebra, field *ast.Produced) Answer {
	kinds := map[value.Type]value.Kind{value.TypeInt: value.KindInt, value.TypeNumber: value.KindReal, value.TypeMoney: value.KindMoney}
	var v symbolic.Value
	switch domain := field.Domain; {
	case domain.IsRange:
		return answerInRange(a, kinds[field.Type], domain)
	case !domain.Open():
		v = answerAmong(a, field)
	case field.Type == value.TypeNumber:
		v = a.Quantity(value.KindReal, value.Value{}, value.Value{})
	case field.Type == value.TypeList, field.Type == value.TypeAny:
		v = a.Unknown(symbolic.AnyKind &^ symbolic.KindsOf(value.KindNull))
	default:
		v = a.OfType(field.Type)
	}
	return Answer{Raw: v, Value: v}
}

func answerInRange(a *symbolic.Algebra, kind value.Kind, domain value.Domain) Answer {
	within := a.Quantity(kind, domain.Members[0], domain.Members[1])
	answer := Answer{Raw: within, Value: within}
	for i, step := range [...]int64{-1, 1} {
		beyond, err := value.Add(domain.Members[i], value.Int(step))
		if err != nil {
			beyond = domain.Members[i]
		}
		end := value.Real(domain.Members[i].Float())
		amount, _ := domain.Members[i].AsMoney()
		if kind == value.KindMoney || domain.Members[i].Kind() == value.KindMoney {
			end = value.Amount(amount)
		}
		moved := a.Choice()
		answer = Answer{
			Raw:     a.Choose(moved, a.Constant(beyond), answer.Raw),
			Value:   a.Choose(moved, a.Constant(end), answer.Value),
			Clamped: a.Or(moved, answer.Clamped),
		}
	}
	return answer
}

// answerAmong lists every value that an enumeration admits, in each form that the field's type leaves it.
func answerAmong(a *symbolic.Algebra, field *ast.Produced) symbolic.Value {
	var admitted []symbolic.Value
	seen := map[value.Value]bool{}
	for _, member := range field.Domain.Members {
		forms := []value.Value{member, value.String(member.Text()), value.Bool(true), value.Bool(false)}
		if member.IsText() {
			forms = append(forms, value.Symbol(member.Str()))
		}
		for _, typ := range [...]value.Type{value.TypeInt, value.TypeNumber, value.TypeMoney} {
			if amount, ok := member.AsMoney(); ok && member.Kind() == value.KindMoney {
				member = value.Real(amount.Dollars())
			}
			if form, ok := typ.Read(member); ok {
				forms = append(forms, form)
			}
		}
		for i, form := range forms {
			v, ok := field.Type.Read(form)
			if ok && !seen[v] && (i == 0 && v.IsText() || field.Domain.Admits(v)) {
				admitted, seen[v] = append(admitted, a.Constant(v)), true
			}
		}
	}
	if admitted == nil {
		return symbolic.Value{}
	}
	return a.OneOf(admitted...)
}

func (x *executor) defaultOf(field *ast.Produced) symbolic.Value {
	if field.Default == nil {
		return symbolic.Value{}
	}
	written := x.evaluate(field.Default)
	return x.Map(x.Only(written.Fault.Not(), written.Value), func(known value.Value) value.Value {
		v, ok := field.Type.Read(known)
		if !ok {
			v, ok = field.Type.Accept(known)
		}
		if !ok || field.Question == nil && field.Domain.IsRange && !field.Domain.Admits(v) {
			return value.Value{}
		}
		return v
	}, func(unknown symbolic.Value) symbolic.Value {
		if field.Type == value.TypeAny || field.Type == value.TypeList {
			return x.Only(x.Choice().Not(), unknown)
		}
		return x.Only(x.Choice().Not(), AnyAnswer(x.Algebra, &ast.Produced{Field: field.Field}).Value)
	})
}

func (x *executor) consult(s *ast.Reason) {
	sources := x.controlled(fromModel)
	defaults := make([]symbolic.Value, len(s.Fields))
	for i, field := range s.Fields {
		defaults[i] = x.defaultOf(field)
	}
	missing, allMissing := x.integer(0), never
	if len(s.Fields) > 0 {
		allMissing = always
	}
	for i, field := range s.Fields {
		x.step()
		name, answer := field.Name.Text, AnyAnswer(x.Algebra, field)
		answered := x.And(x.Choice(), answer.Value.Defined)
		x.ask(name, x.Only(answered, answer.Raw))
		held := bound(x.Choose(answered, answer.Certain(), defaults[i]), sources)
		var written []*cell
		for _, path := range program.AnswerPaths(name, field.Question != nil) {
			if c := x.cell(locals, path); !slices.Contains(written, c) {
				written = append(written, c)
				x.put(c, always, held)
			}
		}
		if field.Question != nil {
			x.publishDoubt(field, x.And(answered, answer.Clamped.Not()), sources)
		}
		allMissing = x.And(allMissing, answered.Not())
		if x.reads("reason.missing") {
			missing = x.Choose(answered, missing, x.Increment(missing))
		}
	}
	x.set(locals, "reason.missing", missing, sources)
	x.set(locals, "reason.degraded", x.Boolean(allMissing), sources)
}

// Certain returns the answer's value, for use where there is one.
func (a Answer) Certain() symbolic.Value { return a.Value.Certain() }

// publishDoubt writes the probability and the confidence of an answer, which are blank unless it was kept as given.
func (x *executor) publishDoubt(field *ast.Produced, kept formula, sources taint) {
	path, threshold := "judge."+field.Name.Text, field.Question.AbstainBelow
	p := x.probability(0)
	if threshold.Written {
		p = x.probability(threshold.Value)
	} else {
		p = x.Only(x.Choice().Not(), p)
	}
	if x.reads(path+".p") || x.reads(path+".confidence") {
		x.ask(path+".p", p)
	}
	x.set(locals, path+".p", x.Only(kept, p), sources)
	if x.reads(path + ".confidence") {
		own := x.Only(x.Choice(), x.probability(0))
		x.ask(path+".confidence", own)
		x.set(locals, path+".confidence", x.Only(kept, x.Choose(own.Defined, own, p)), sources)
	}
}
