package engine

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

type handler struct {
	*ast.Handler
	when *expr.Cond
	body block

	condition *formula // of its WHEN
	skippable *skippable
}

// Message is a MESSAGE on its way.
type Message struct {
	Name, From string
	Payload    value.Value // a record
	// sticky is what the payload's values carried when they were sent.
	sticky value.Sources
	// grounds are the decisions that led to its sending.
	grounds *ground
}

func (a *agent) handlers(written []*ast.Handler) map[string][]*handler {
	byName := map[string][]*handler{}
	for _, h := range written {
		when := a.exprs.Ordinary(h.When)
		compiled := &handler{Handler: h, when: when, body: a.block(h.Body), condition: a.conditionOf(when, h.When)}
		compiled.skippable = a.skippable(h, h.When)
		byName[h.Name.Text] = append(byName[h.Name.Text], compiled)
	}
	return byName
}

func (r *run) takeEvents() flow {
	if r.parent != nil || len(r.agent.events) == 0 {
		return proceed
	}
	events, err := r.world.Events(r.name)
	if r.halts(err) {
		return stop
	}
	for _, e := range events {
		switch kind := e.Payload.Kind(); {
		case e.Fault != "":
			r.errorf(source.Span{}, "the event `%s` failed: %s", e.Source, e.Fault)
		case kind > value.KindNull && kind != value.KindRecord:
			r.errorf(source.Span{}, "the payload of the event `%s` is %s, not a record", e.Source, kindOf(e.Payload))
		default:
			origin := value.Record(value.Field{Name: "source", Value: value.String(e.Source)})
			envelope := binding{space: expr.Locals, slot: r.agent.slots.event, Labelled: runtimeValue(origin)}
			payload := value.Labelled{Value: value.Record(e.Payload.Fields()...), Sources: value.FromEvent}
			if r.dispatch(e.Source, r.agent.events[e.Source], payload, envelope) == stop {
				return stop
			}
		}
	}
	return proceed
}

func (r *run) receive() flow {
	inbox := r.inbox
	r.inbox = nil
	for _, m := range inbox {
		name := binding{expr.Locals, r.agent.slots.messageName, runtimeValue(value.String(m.Name))}
		from := binding{expr.Locals, r.agent.slots.messageFrom, runtimeValue(value.String(m.From))}
		payload := value.Labelled{Value: m.Payload, Sources: value.FromMessage | m.sticky}
		grounds := r.grounds
		r.grounds = grounds.and(m.grounds)
		f := r.dispatch(m.Name, r.agent.messages[m.Name], payload, name, from)
		r.grounds = grounds
		if f == stop {
			return stop
		}
	}
	return proceed
}

func runtimeValue(v value.Value) value.Labelled {
	return value.Labelled{Value: v, Sources: value.FromRuntime}
}

// binding is a value for one path in one space. An undefined value stands for none.
type binding struct {
	space expr.Space
	slot  program.Slot
	value.Labelled
}

// exchange makes the bindings, and returns those that would undo them.
func (r *run) exchange(bindings []binding) []binding {
	undo := make([]binding, len(bindings))
	for i, b := range bindings {
		old, _ := r.env.State.Get(b.space, b.slot)
		undo[len(undo)-1-i] = binding{space: b.space, slot: b.slot, Labelled: old}
		if b.Value.Defined() {
			r.env.State.Set(b.space, b.slot, b.Value, b.Sources)
		} else {
			r.env.State.Unset(b.space, b.slot)
		}
	}
	return undo
}

// dispatch offers a payload to each handler in turn.
func (r *run) dispatch(name string, handlers []*handler, payload value.Labelled, envelope ...binding) flow {
	if len(handlers) == 0 {
		if r.tracing() {
			r.trace(event.Event{Kind: event.Dropped, Name: name, Detail: "it has no handler"})
		}
		return proceed
	}
	bindings := slices.Concat(envelope, []binding{{expr.Locals, r.agent.slots.payload, payload}}, r.outsideKeys(payload))
	for _, h := range handlers {
		undo := r.exchange(bindings)
		if !r.holdsOrWaits(h.skippable, h.when) {
			if r.tracing() {
				r.trace(event.Event{
					Kind: event.Dropped, Span: h.Span, Name: name, Detail: "the handler's WHEN is false: " + r.witnesses(h.when),
				})
			}
			r.exchange(undo)
			continue
		}
		r.payload = append(r.payload, bindings...)
		r.busy = true
		if r.watcher != nil && payload.Sources.Has(value.FromEvent) {
			r.watcher.Handled(name)
		}
		if r.tracing() {
			r.trace(event.Event{Kind: event.Handled, Span: h.Span, Name: name, Value: r.shown("payload", payload)})
		}
		grounds := r.grounds
		r.grounds = r.decided(h.condition, true)
		f := r.enter(h.body, payload.Sources|h.when.Sources(r.env), policy.OriginEvent)
		r.grounds = grounds
		if f == stop {
			return stop
		}
	}
	return proceed
}

// outsideKeys binds the keys of a payload as outside names.
func (r *run) outsideKeys(payload value.Labelled) []binding {
	var bindings []binding
	for _, field := range payload.Value.Fields() {
		slot, known := r.agent.exprs.Lookup(field.Name)
		if !known {
			continue
		}
		reserved := r.agent.reserves(field.Name, field.Value) || r.agent.barsStrayKey(field.Name)
		if !reserved {
			bindings = append(bindings, binding{expr.Outside, slot, value.Labelled{Value: field.Value, Sources: payload.Sources}})
		}
		if r.tracing() && (reserved || r.hides(slot)) {
			r.trace(event.Event{
				Kind: event.Conflict, Name: field.Name, Detail: "the name is taken, so this key is read only as payload." + field.Name,
			})
		}
	}
	return bindings
}

// hides reports whether the agent's own state answers before an outside name would.
func (r *run) hides(slot program.Slot) bool {
	for space := range expr.Outside {
		if _, ok := r.env.State.Get(space, slot); ok {
			return true
		}
	}
	return false
}

// reserves reports whether a key that a stranger chose would pass for a constant, or is or holds a runtime fact.
func (a *agent) reserves(key string, v value.Value) bool {
	return a.constant(key) || expr.Reserved(a.tree, key) || slices.ContainsFunc(v.Fields(), func(f value.Field) bool {
		return expr.ReservesBelow(key) && a.reserves(key+"."+f.Name, f.Value)
	})
}

// barsStrayKey reports whether a key that nobody declared would pass for an output or a result that a rule reads.
func (a *agent) barsStrayKey(key string) bool { return a.exprs.Scope().Protections[key].NoStrayKey }

// dropPayload ends the bindings of the last tick's events and messages, unless something else has replaced them.
func (r *run) dropPayload() {
	for _, b := range r.payload {
		if now, _ := r.env.State.Get(b.space, b.slot); now.Sources == b.Sources {
			r.env.State.Unset(b.space, b.slot)
		}
	}
	r.payload = nil
}

func (a *agent) send(s *ast.Message) func(*run) flow {
	values := make([]*expr.Expr, len(s.Payload))
	for i, entry := range s.Payload {
		values[i] = a.exprs.Value(entry.Value)
	}
	return func(r *run) flow {
		m, fields := Message{Name: s.Name.Text, From: a.tree.Name.Text, grounds: r.grounds}, make([]value.Field, len(values))
		for i, e := range values {
			v, _ := r.eval(e)
			fields[i], m.sticky = value.Field{Name: s.Payload[i].Label.Text, Value: v.Value}, m.sticky|v.Sources&sticky
		}
		if m.Payload = value.Record(fields...); m.Payload.Oversized() {
			return r.fatalf(s.Span, "cannot send the payload: %v", expr.ErrOversized)
		}
		return r.post(s, m)
	}
}

func (r *run) post(s *ast.Message, m Message) flow {
	var recipients []string
	for _, peer := range r.team.members {
		addressed := s.Broadcast && peer != r || !s.Broadcast && strings.EqualFold(peer.name, s.To.Text)
		if !addressed || len(r.team.members) == 1 {
			continue
		}
		if len(peer.inbox) >= MaxInbox {
			return r.fatalf(s.Span, "more than the limit of %d messages wait for `%s`", MaxInbox, peer.name)
		}
		peer.inbox, recipients = append(peer.inbox, m), append(recipients, peer.name)
	}
	if r.tracing() {
		detail := "to " + strings.Join(recipients, ", ")
		if recipients == nil {
			detail = "undelivered, as the agent runs alone"
		}
		r.trace(event.Event{
			Kind: event.Sent, Span: s.Span, Name: m.Name,
			Value: r.shown("payload", value.Labelled{Value: m.Payload, Sources: m.sticky}), Detail: detail,
		})
	}
	return proceed
}
