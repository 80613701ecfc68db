package engine

import (
	"fmt"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

type plan struct {
	name  string
	span  source.Span
	index int // synthesized for one that the planner made
	when  *expr.Cond
	body  block
	latch *program.Latch

	condition *formula   // of its WHEN
	skippable *skippable // nil for one that the planner made
}

const synthesized = -1

// queued is a plan that waits, with the decisions that led to it.
type queued struct {
	*plan
	control value.Sources
	origin  policy.Origin
	grounds *ground
}

// recovery is an ON FAIL or the ON VERIFY.FAIL.
type recovery struct {
	body    block
	retries int
}

// failure is the VERIFY that failed last.
type failure struct {
	onFail  *recovery
	control value.Sources
	grounds *ground
}

func (a *agent) recovery(body []ast.Stmt) *recovery {
	if len(body) == 0 {
		return nil
	}
	compiled := &recovery{body: a.block(body)}
	for _, s := range body {
		if retry, ok := s.(*ast.Retry); ok {
			compiled.retries = retry.Times
			break
		}
	}
	return compiled
}

func (r *run) selectPlans() flow {
	if r.takeEvents() == stop {
		return stop
	}
	r.heldBack = false
	r.noteChanges()
	for _, p := range r.agent.plans {
		switch {
		case p.when == nil:
		case !r.holdsOrWaits(p.skippable, p.when):
			r.traceIdle(p, "its WHEN is false: ")
		case !r.ready(p.latch):
			r.traceIdle(p, "it has run, and nothing that its WHEN reads has changed since: ")
		default:
			grounds := r.grounds
			r.grounds = r.decided(p.condition, true)
			r.enqueue(p, p.when.Sources(r.env), r.origin)
			r.grounds = grounds
		}
	}
	if r.enterEach(r.agent.rules) == stop {
		return stop
	}
	if r.heldBack || len(r.queue) > 0 {
		return proceed
	}
	// The search itself counts as a start, so that the next tick can read `planner.exhausted`.
	if search := r.agent.latches.Planner; r.agent.synthesis != nil && r.ready(search) {
		r.noteStart(search)
		if r.synthesize() == stop {
			return stop
		}
	}
	if len(r.queue) == 0 && r.agent.chooser != nil {
		return r.askForPlan()
	}
	return proceed
}

func (r *run) traceIdle(p *plan, why string) {
	if r.options.TraceIdle {
		r.trace(event.Event{Kind: event.Idle, Span: p.span, Name: p.name, Detail: why + r.witnesses(p.when)})
	}
}

func (a *agent) queueStatement(s *ast.Queue) func(*run) flow {
	p := a.planNamed[s.Plan.Text]
	return func(r *run) flow {
		r.enqueue(p, value.FromRuntime, r.origin)
		return proceed
	}
}

func (r *run) enqueue(p *plan, cause value.Sources, origin policy.Origin) {
	control := r.control | cause&^value.FromSecret
	if p.index != synthesized && r.waiting[p.index] != nil {
		q := r.waiting[p.index]
		q.control |= control
		q.grounds = either(q.grounds, r.grounds)
		if q.origin == policy.OriginPlan || origin == policy.OriginLLM {
			q.origin = origin
		}
		return
	}
	q := &queued{plan: p, control: control, origin: origin, grounds: r.grounds}
	r.queue = append(r.queue, q)
	if p.index != synthesized {
		r.waiting[p.index] = q
	}
	if r.tracing() {
		r.trace(event.Event{Kind: event.Queued, Span: p.span, Name: p.name})
	}
}

func (r *run) executePlans() flow {
	for len(r.queue) > 0 {
		q := r.queue[0]
		r.queue = r.queue[1:]
		if q.index != synthesized {
			r.waiting[q.index] = nil
		}
		outer := r.frame
		r.frame = frame{control: outer.control | q.control, origin: q.origin, grounds: outer.grounds.and(q.grounds)}
		f := r.runPlan(q.plan)
		r.frame = outer
		if f == stop {
			return stop
		}
	}
	return proceed
}

func (r *run) runPlan(p *plan) flow {
	if r.tracing() {
		r.trace(event.Event{Kind: event.Plan, Span: p.span, Name: p.name})
	}
	r.flag(expr.Locals, r.agent.slots.stillFailed, false)
	r.noteStart(p.latch)
	grounds := r.grounds
	for replays, limit := 0, 0; ; replays++ {
		r.grounds = grounds
		if f := r.exec(p.body); f != abandon {
			return f
		}
		if r.failure.onFail == nil {
			r.failure = failure{onFail: r.agent.onFail, grounds: r.failure.grounds}
		}
		if r.failure.onFail != nil {
			limit = max(limit, r.failure.onFail.retries)
		}
		if replays >= limit {
			r.flag(expr.Locals, r.agent.slots.stillFailed, true)
			return r.recover()
		}
		if r.tracing() {
			r.trace(event.Event{Kind: event.Retried, Span: p.span, Name: p.name, Detail: fmt.Sprintf("%d of %d", replays+1, limit)})
		}
	}
}

// recover runs the handler of the VERIFY that failed. A failure inside it only ends it.
func (r *run) recover() flow {
	if r.failure.onFail == nil {
		return proceed
	}
	r.under(r.failure.control)
	r.grounds = r.failure.grounds
	if r.exec(r.failure.onFail.body) == stop {
		return stop
	}
	return proceed
}

// enter runs an entry point that is no plan.
func (r *run) enter(body block, cause value.Sources, origin policy.Origin) flow {
	outer := r.frame
	r.frame = frame{control: outer.control | cause&^value.FromSecret, origin: origin, grounds: outer.grounds}
	f := r.exec(body)
	if f == abandon {
		f = r.recover()
	}
	r.frame = outer
	return f
}

// enterEach runs each statement as an entry point of its own.
func (r *run) enterEach(body block) flow {
	for i := range body {
		if r.enter(body[i:i+1], 0, r.origin) == stop {
			return stop
		}
	}
	return proceed
}

// verification is a VERIFY.
type verification struct {
	span    source.Span
	text    string
	cond    *expr.Cond
	sensors []*sensor
	onFail  *recovery

	condition *formula // nil for the goals that end a synthesized plan
}

func (a *agent) verify(s *ast.Verify) func(*run) flow {
	cond := a.exprs.Strict(s.Cond)
	c := &verification{
		span: s.Span, text: a.excerpt(s.Cond), cond: cond, sensors: a.sensorsIn(s.Cond), onFail: a.recovery(s.OnFail),
		condition: a.conditionOf(cond, s.Cond),
	}
	return c.run
}

func (c *verification) run(r *run) flow {
	if r.perceiveAgain(c.sensors) == stop {
		return stop
	}
	holds := r.holds(c.cond)
	if r.tracing() {
		r.trace(event.Event{Kind: event.Verified, Span: c.span, Name: c.text, Value: value.Bool(holds), Detail: r.witnesses(c.cond)})
	}
	if c.condition != nil {
		r.grounds = r.decided(c.condition, holds)
	}
	if holds {
		return proceed
	}
	r.failure = failure{onFail: c.onFail, control: r.control, grounds: r.grounds}
	return abandon
}
