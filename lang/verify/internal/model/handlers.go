package model

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

var (
	fromPayload = symbolic.Tainted(symbolic.Untrusted, symbolic.FromPayload)
	fromTool    = symbolic.Tainted(symbolic.Untrusted, symbolic.FromTool)
	fromModel   = symbolic.Tainted(symbolic.Untrusted, symbolic.LLMDerived, symbolic.FromModel)
)

// scenarioStimuli is how many events, and how many messages, a counterexample may need.
const scenarioStimuli = 2

// deliver takes any number of events or messages.
func (x *executor) deliver(handlers []*ast.Handler, messages bool) {
	f := x.frame
	if len(handlers) == 0 || f.parent != nil {
		return
	}
	if x.Purpose != Scenario {
		// One that no handler accepts changes nothing, so only the accepted ones count.
		arrives := x.Choice()
		x.branch(arrives, func() {
			x.repeat(handlers[0], "", unlimited, func() formula {
				x.Constrain(arrives, x.Implies(x.here(), x.dispatchAny(handlers, messages)))
				return always
			})
		})
		return
	}
	if !slices.Contains(f.delivered, handlers[0]) {
		f.delivered = append(f.delivered, handlers[0])
		x.unroll(scenarioStimuli, scenarioStimuli, func(int) formula {
			x.narrow(x.Choice())
			x.dispatchAny(handlers, messages)
			return always
		})
	}
}

// dispatchAny delivers one stimulus of any name, and returns the condition under which a handler accepts it.
func (x *executor) dispatchAny(handlers []*ast.Handler, messages bool) formula {
	var names []string
	byName := map[string][]*ast.Handler{}
	for _, h := range handlers {
		if byName[h.Name.Text] == nil {
			names = append(names, h.Name.Text)
		}
		byName[h.Name.Text] = append(byName[h.Name.Text], h)
	}
	return x.dispatchOneOf(names, byName, messages)
}

func (x *executor) dispatchOneOf(names []string, handlers map[string][]*ast.Handler, messages bool) (accepted formula) {
	if len(names) == 1 {
		return x.dispatch(names[0], handlers[names[0]], messages)
	}
	later := x.Choice()
	x.branch(later.Not(), func() { accepted = x.dispatchOneOf(names[:len(names)/2], handlers, messages) })
	x.branch(later, func() { accepted = x.Or(accepted, x.dispatchOneOf(names[len(names)/2:], handlers, messages)) })
	// With many handlers, every query inside one would otherwise drag in all the others.
	if len(names) > shortLoop && !x.Exact && !x.small {
		return x.shortcut(never)
	}
	return accepted
}

func (x *executor) dispatch(name string, handlers []*ast.Handler, messages bool) (accepted formula) {
	record, label := symbolic.KindsOf(value.KindRecord), "the event `%s`"
	payload, sender := bound(x.Unknown(record), fromPayload), x.OfType(value.TypeString)
	if messages {
		payload, label = bound(x.Wild(record), fromPayload), "the message `%s`"
		payload.taint[symbolic.LLMDerived] = x.freely()
	}
	if x.Purpose == Scenario {
		x.stimuli = append(x.stimuli, stimulus{x.here(), messages, name, sender, payload.Value})
	}
	for _, h := range handlers {
		x.step()
		// The WHEN is tested with the payload bound. Supposing that it holds, the binding stays; otherwise nothing has happened.
		holds := always
		if h.When != nil {
			holds = x.Choice()
		}
		x.branch(holds, func() {
			x.raise(x.frame.busy, always)
			x.bindPayload(payload, name, sender, messages)
			truth := x.test(h.When)
			if h.When != nil {
				x.Constrain(holds, x.Implies(x.here(), truth.True))
			}
			decision := x.Join(payload.taint, truth.Taint)
			x.enter(Entry{h, fmt.Sprintf(label, name)}, h.Body, &decision, x.origin(expr.OriginEvent))
		})
		accepted = x.Or(accepted, x.And(x.here(), holds))
	}
	return accepted
}

func (x *executor) bindPayload(payload binding, name string, sender symbolic.Value, messages bool) {
	f := x.frame
	if messages {
		x.set(locals, "message.name", x.Constant(value.String(name)), taint{})
		x.set(locals, "message.from", sender, taint{})
	} else {
		x.set(locals, "event", x.Record([]string{"source"}, []symbolic.Value{x.Constant(value.String(name))}), taint{})
	}
	x.put(x.cell(locals, "payload"), always, payload)
	before := x.read(f.keys, now)
	if x.Purpose == Scenario {
		x.put(f.olderKeys, before.bound, before)
	} else {
		x.put(f.olderKeys, before.bound, bound(x.Wild(symbolic.KindsOf(value.KindRecord)), x.anyStranger()))
	}
	x.put(f.keys, always, payload)
	for _, p := range f.returned {
		if x.exposed(f, p) && (p.parent == nil || x.Purpose == Proof) {
			key := x.At(payload.Value, keyOf(p))
			x.put(f.cellAt(outside, p), key.Defined, bound(key.Certain(), payload.taint))
		}
	}
}

// anyStranger is the provenance of a key that some payload or function of the host has brought.
func (x *executor) anyStranger() taint {
	t := fromPayload
	if len(x.frame.OnMessages) > 0 {
		t[symbolic.LLMDerived] = x.Choice()
	}
	return t
}

// dropPayload ends what the last tick's events and messages have bound.
func (x *executor) dropPayload() {
	f := x.frame
	if len(f.Events)+len(f.OnMessages) == 0 || f.parent != nil {
		return
	}
	for _, path := range [...]string{"payload", "event", "message.name", "message.from"} {
		dropped := always
		if f.Paths.Written(path) != 0 {
			dropped = x.Choice()
		}
		x.unset(locals, path, dropped)
	}
	x.put(f.keys, always, binding{})
	if f.callsOut {
		x.put(f.olderKeys, x.Choice(), bound(x.Wild(symbolic.KindsOf(value.KindRecord)), x.anyStranger()))
	} else {
		x.put(f.olderKeys, always, binding{})
	}
	for _, p := range f.returned {
		c := f.cellAt(outside, p)
		x.put(c, x.read(c, now).taint[symbolic.FromPayload], binding{})
	}
}
