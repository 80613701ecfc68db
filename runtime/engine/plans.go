package engine

import (
	"fmt"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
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
}

const synthesized = -1

// queued is a plan that waits, with the decisions that led to it.
type queued struct {
	*plan
	control value.Sources
	origin  policy.Origin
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
	for _, p := range r.agent.plans {
		if p.when != nil && r.holds(p.when) {
			r.enqueue(p, p.when.Sources(r.env), r.origin)
		} else if p.when != nil && r.options.TraceIdle {
			r.trace(event.Event{Kind: event.Idle, Span: p.span, Name: p.name, Detail: "its WHEN is false: " + r.witnesses(p.when)})
		}
	}
	if r.enterEach(r.agent.rules) == stop || r.synthesize() == stop {
		return stop
	}
	if len(r.queue) == 0 && r.agent.chooser != nil {
		return r.askForPlan()
	}
	return proceed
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
		if q.origin == policy.OriginPlan || origin == policy.OriginLLM {
			q.origin = origin
		}
		return
	}
	q := &queued{p, control, origin}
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
		r.frame = frame{control: outer.control | q.control, origin: q.origin}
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
	for replays, limit := 0, 0; ; replays++ {
		if f := r.exec(p.body); f != abandon {
			return f
		}
		if r.failure.onFail == nil {
			r.failure = failure{onFail: r.agent.onFail}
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
	if r.exec(r.failure.onFail.body) == stop {
		return stop
	}
	return proceed
}

// enter runs an entry point that is no plan.
func (r *run) enter(body block, cause value.Sources, origin policy.Origin) flow {
	outer := r.frame
	r.frame = frame{control: outer.control | cause&^value.FromSecret, origin: origin}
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
}

func (a *agent) verify(s *ast.Verify) func(*run) flow {
	return (&verification{s.Span, a.excerpt(s.Cond), a.exprs.Strict(s.Cond), a.sensorsIn(s.Cond), a.recovery(s.OnFail)}).run
}

func (c *verification) run(r *run) flow {
	if r.perceiveAgain(c.sensors) == stop {
		return stop
	}
	holds := r.holds(c.cond)
	if r.tracing() {
		r.trace(event.Event{Kind: event.Verified, Span: c.span, Name: c.text, Value: value.Bool(holds), Detail: r.witnesses(c.cond)})
	}
	if holds {
		return proceed
	}
	r.failure = failure{c.onFail, r.control}
	return abandon
}
