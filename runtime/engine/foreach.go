package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

const defaultElements = 200

// iteration is a FOREACH that is under way.
type iteration struct {
	*ast.Foreach
	source  *expr.Expr
	element value.Value
}

func elements(v value.Value) []value.Value {
	if v.Kind() != value.KindRecord {
		return v.Items()
	}
	values := make([]value.Value, len(v.Fields()))
	for i, field := range v.Fields() {
		values[i] = field.Value
	}
	return values
}

func hasElement(list, element value.Value) bool {
	return slices.ContainsFunc(elements(list), func(v value.Value) bool { return value.Identical(v, element) })
}

func (a *agent) foreach(s *ast.Foreach) func(*run) flow {
	source, body := a.exprs.Value(s.Source), a.block(s.Body)
	formula := a.valueOf(source, s.Source)
	index := s.Var.Text + ".index"
	_, indexIsGuarded := a.exprs.Scope().Protections[index]
	return func(r *run) flow {
		list, ok := r.eval(source)
		if !ok {
			return proceed
		}
		items := r.takeElements(s, list.Value)
		before, f := r.under(list.Sources), proceed
		p := projection{run: r, sources: list.Sources | r.control}
		grounds, captured := r.grounds, r.captureIfShifting(formula, list.Value)
		for i := 0; i < len(items) && f == proceed; i++ {
			p.bind(index, value.Int(int64(i)))
			p.project(s.Var.Text, items[i])
			if indexIsGuarded { // the element may have had a field of that name
				p.bind(index, value.Int(int64(i)))
			}
			r.loops = append(r.loops, iteration{s, source, items[i]})
			r.grounds = grounds.withElement(captured, items[i])
			f = r.iterate(s.Span, body)
			r.loops = r.loops[:len(r.loops)-1]
			p.unbind()
		}
		r.control, r.grounds = before, grounds
		return f
	}
}

func (r *run) takeElements(s *ast.Foreach, list value.Value) []value.Value {
	items := elements(list)
	switch kind := list.Kind(); {
	case kind != value.KindList && kind != value.KindRecord:
		r.errorf(s.Source.Where(), "FOREACH needs a list or a record, and `%s` is %s", r.agent.excerpt(s.Source), kindOf(list))
		return nil
	case s.Max == 0 && len(items) > defaultElements:
		r.errorf(s.Source.Where(), "`%s` has %d elements, and a FOREACH without MAX takes at most %d", r.agent.excerpt(s.Source),
			len(items), defaultElements)
		return nil
	case s.Max > 0 && len(items) > s.Max && r.agent.tree.IsGuard: // the caller could hide an element behind the others
		r.errorf(s.Source.Where(), "`%s` has %d elements, and this FOREACH looks at only %d", r.agent.excerpt(s.Source), len(items), s.Max)
		return nil
	}
	taken := min(len(items), cmp.Or(s.Max, defaultElements))
	if r.tracing() {
		r.trace(event.Event{
			Kind: event.Foreach, Span: s.Span, Name: s.Var.Text, Detail: fmt.Sprintf("%d taken, %d left out", taken, len(items)-taken),
		})
	}
	return items[:taken]
}

// projection holds the locals of one iteration.
type projection struct {
	run     *run
	sources value.Sources
	bound   []program.Slot
}

func (p *projection) project(name string, element value.Value) {
	if element.Kind() != value.KindRecord {
		p.bind(name, element)
		return
	}
	if p.run.agent.tree.Language >= program.Language2 {
		p.bind(name, element)
	}
	for _, field := range element.Fields() {
		switch field.Value.Kind() {
		case value.KindList:
			p.bind(name+"."+field.Name+".count", value.Int(int64(field.Value.Len())))
		case value.KindRecord:
			for _, inner := range field.Value.Fields() {
				if inner.Value.Kind() < value.KindList {
					p.bind(name+"."+field.Name+"."+inner.Name, inner.Value)
				}
			}
		default:
			p.bind(name+"."+field.Name, field.Value)
		}
	}
}

func (p *projection) bind(path string, v value.Value) {
	if v.Kind() == value.KindString {
		v = value.Symbol(v.Str())
	}
	if slot, ok := p.run.publishNamed(expr.Locals, path, v, p.sources); ok {
		p.bound = append(p.bound, slot)
	}
}

func (p *projection) unbind() {
	for _, slot := range p.bound {
		p.run.env.State.Unset(expr.Locals, slot)
	}
	p.bound = p.bound[:0]
}
