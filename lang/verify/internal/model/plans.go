package model

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// item is a plan that may be in the queue.
type item struct {
	plan  *ast.Plan // nil for one that the planner made
	when  formula
	scope *scope
	ways  []Way
	cause
	ancestors []*ast.Plan // the plans that led to it in this EXECUTE
	searched  int         // the time of the planner's search
	// loose marks an item of a group whose order is not known. It may be waiting though its condition is false.
	loose bool
}

// waiting is a place in the queue: one item, or a group that a loop has queued in any order.
type waiting struct{ items []*item }

func (x *executor) line(node ast.Node) string {
	return fmt.Sprintf("line %d", x.frame.Source.LineOf(node.Where().Start))
}

func (x *executor) origin(origin expr.Origin) symbolic.Value { return x.symbol(string(origin)) }

func (x *executor) anyCause() cause {
	return cause{
		control: x.decidedBy(taint{}, x.anyTaint()),
		origin:  x.OneOf(x.origin(expr.OriginPlan), x.origin(expr.OriginLLM), x.origin(expr.OriginEvent)),
	}
}

// enqueue queues a plan where cond holds, unless it is waiting already.
func (x *executor) enqueue(plan *ast.Plan, cond formula, by Entry, why cause) {
	f, asked := x.frame, x.And(x.here(), cond)
	for _, l := range x.open {
		if l.frame == f && !l.ticks {
			x.learnThat(&l.queues)
		}
	}
	if f.muted > 0 || asked == never && !x.ghostly() {
		return
	}
	added := &item{plan: plan, when: asked, scope: x.scope(), ways: []Way{{by, asked}}, cause: why, ancestors: f.ancestors}
	for _, earlier := range f.waiting[plan] {
		if earlier.loose {
			added.when = x.And(added.when, x.Choice())
			continue
		}
		again := x.And(asked, earlier.when)
		added.when, earlier.cause = x.And(added.when, earlier.when.Not()), x.reinforced(earlier.cause, why, again)
	}
	if last := len(f.queue) - 1; plan != nil && last >= f.floor && f.queue[last].items[0].plan == plan && !f.queue[last].items[0].loose {
		x.merge(f.queue[last].items[0], added)
		return
	}
	f.queue, f.waiting[plan] = append(f.queue, &waiting{[]*item{added}}), append(f.waiting[plan], added)
}

// reinforced is the cause of a waiting plan that is queued again where cond holds.
func (x *executor) reinforced(old, added cause, cond formula) cause {
	replaces := x.Or(x.Equals(old.origin, x.origin(expr.OriginPlan)), x.Equals(added.origin, x.origin(expr.OriginLLM)))
	return cause{
		control: x.ChooseTaint(cond, x.Join(old.control, added.control), old.control),
		origin:  x.Choose(x.And(cond, replaces), added.origin, old.origin),
	}
}

// merge joins two items of one plan, which exclude each other, so that its body is executed once.
func (x *executor) merge(into, added *item) {
	into.control, into.origin = x.ChooseTaint(added.when, added.control, into.control), x.Choose(added.when, added.origin, into.origin)
	into.when, into.ways = x.Or(into.when, added.when), append(into.ways, added.ways...)
	for _, ancestor := range added.ancestors {
		if countOf(into.ancestors, ancestor) < countOf(added.ancestors, ancestor) { // the sum would double at every merge
			into.ancestors = append(slices.Clip(into.ancestors), ancestor)
		}
	}
	for !into.scope.open {
		into.scope = into.scope.parent
	}
}

// gather makes one group of all that a loop has queued, from the given height on.
func (x *executor) gather(height int) {
	f, group := x.frame, &waiting{}
	for _, w := range f.queue[height:] {
		for _, it := range w.items {
			if i := slices.IndexFunc(group.items, func(known *item) bool { return known.plan == it.plan }); i >= 0 {
				x.merge(group.items[i], it)
				f.forget(it)
			} else {
				group.items = append(group.items, it)
			}
		}
	}
	if group.items == nil {
		return
	}
	for _, it := range group.items {
		it.loose = len(group.items) > 1
		// Another iteration may have queued the plan again.
		it.cause = x.reinforced(it.cause, cause{x.decidedBy(taint{}, x.anyTaint()), it.origin}, always)
		if len(it.origin.Cases) > 1 {
			it.origin = x.Algebra.Blurred(it.origin)
		}
	}
	f.queue = append(f.queue[:height], group)
}

func (f *frame) forget(it *item) {
	f.waiting[it.plan] = slices.DeleteFunc(f.waiting[it.plan], func(other *item) bool { return other == it })
}

func (f *frame) waitingPlans() []*ast.Plan {
	var plans []*ast.Plan
	for _, w := range f.queue {
		for _, it := range w.items {
			if it.when != never {
				plans = append(plans, it.plan)
			}
		}
	}
	return plans
}

// idle says that the queue is empty.
func (x *executor) idle() formula {
	if len(x.frame.queue) > maxDepth/2 && !x.Exact && x.Purpose != Scenario {
		return x.shortcut(never)
	}
	idle := always
	for _, w := range x.frame.queue {
		for _, it := range w.items {
			idle = x.And(idle, it.when.Not())
			if it.loose {
				idle = x.And(idle, x.Choice())
			}
		}
	}
	return idle
}

func (x *executor) selectPlans() {
	f := x.frame
	x.deliver(f.Events, false)
	x.lower(f.heldBack, always)
	x.noteChanges()
	for _, plan := range f.Plans {
		if plan.When != nil {
			x.step()
			truth := x.test(plan.When)
			// Such a run ends at its next call with an effect. The model lets it go on, as it does past an IF.
			if truth.Unknown != never && f.SetsFlag(plan) {
				x.avoid(truth.Unknown)
			}
			starts := x.ready(f.latches.Plans[plan], truth.True)
			x.enqueue(plan, starts, Entry{plan.When, "its WHEN"}, cause{x.decidedBy(f.entry.control, truth.Taint), f.entry.origin})
		}
	}
	for _, rule := range f.Decide.Rules {
		x.enterEach([]ast.Stmt{rule}, "a rule of DECIDE")
	}
	x.branch(x.raised(f.heldBack).Not(), func() {
		x.search(f.latches.Planner)
		if f.Decide.Reason != nil {
			x.branch(x.idle(), x.askForPlan)
		}
	})
}

func (x *executor) askForPlan() {
	f := x.frame
	x.consult(f.Decide.Reason)
	digits := make([]formula, bits.Len(uint(len(f.Plans))))
	for i := range digits {
		digits[i] = x.Choice()
	}
	byModel := x.decidedBy(f.entry.control, symbolic.Tainted(symbolic.Untrusted, symbolic.LLMDerived))
	why := cause{control: byModel, origin: x.origin(expr.OriginLLM)}
	none := always
	for i, plan := range f.Plans {
		chosen := always
		for place, digit := range digits {
			chosen = x.And(chosen, x.Iff(digit, solver.Const((i+1)>>place&1 == 1)))
		}
		x.branch(chosen, func() { x.ask("llm.plan", x.symbol(plan.Name.Text)) })
		latch := f.latches.Plans[plan]
		if latch != nil {
			x.noteChange(latch)
		}
		x.enqueue(plan, x.ready(latch, chosen), Entry{f.Decide.Reason, "the model's choice"}, why)
		if x.Purpose == Scenario {
			none = x.And(none, chosen.Not())
		}
	}
	x.branch(none, func() { x.ask("llm.plan", symbolic.Value{}) })
	x.avoid(none)
}

// executePlans drains the queue. Where plans queue each other in a cycle, or too often, the rest are run in any order.
func (x *executor) executePlans() {
	f := x.frame
	if last := len(x.open) - 1; last >= 0 && x.open[last].frame == f && !x.open[last].ticks {
		panic(beyond("it runs EXECUTE inside a loop, a handler or a plan that is retried"))
	}
	var kept []*waiting
	for runs := 0; len(f.queue) > 0; runs++ {
		w := f.queue[0]
		f.queue = f.queue[1:]
		if rest := x.take(w); rest != nil {
			kept = append(kept, rest)
		}
		it := w.items[0]
		repeats := countOf(it.ancestors, it.plan)
		switch tooMany := runs > 4*len(f.Plans)+32; {
		case x.Purpose == Scenario && (repeats > 2 || tooMany):
			x.unrolled = x.And(x.unrolled, x.And(x.here(), it.when).Not())
		case x.Purpose == Scenario, !it.loose && repeats == 0 && !tooMany:
			x.branch(it.when, func() { x.runPlan(it) })
		default:
			kept = x.runInAnyOrder(w, kept, repeats > 0 || tooMany)
		}
	}
	for _, w := range kept {
		f.queue = append(f.queue, w)
		for _, it := range w.items {
			f.waiting[it.plan] = append(f.waiting[it.plan], it)
		}
	}
}

func countOf(plans []*ast.Plan, plan *ast.Plan) int {
	n := 0
	for _, p := range plans {
		if p == plan {
			n++
		}
	}
	return n
}

// take removes a place from the queue. It returns what stays there in the runs that do not reach this EXECUTE.
func (x *executor) take(w *waiting) *waiting {
	var rest waiting
	for _, it := range w.items {
		x.frame.forget(it)
		s := it.scope
		for s != nil && s != x.scope() {
			s = s.parent
		}
		if s == nil {
			left := *it
			left.when, left.ways = x.And(it.when, x.here().Not()), slices.Clone(it.ways)
			rest.items = append(rest.items, &left)
		}
	}
	if rest.items == nil {
		return nil
	}
	return &rest
}

// runInAnyOrder runs a group as a loop that may pick any of its plans. In a cycle it drains the whole queue,
// and may also pick any plan that those can queue.
func (x *executor) runInAnyOrder(w *waiting, kept []*waiting, cycle bool) []*waiting {
	f, items := x.frame, slices.Clone(w.items)
	if cycle {
		for _, later := range f.queue {
			if rest := x.take(later); rest != nil {
				kept = append(kept, rest)
			}
			items = append(items, later.items...)
		}
		f.queue, items = nil, x.withSuccessors(items)
		f.muted++
		defer func() { f.muted-- }()
	}
	muted := f.muted
	x.branch(x.Choice(), func() {
		x.repeat(items[0].ways[0].Node, fmt.Sprint("plans ", cycle), unlimited, func() formula {
			for _, it := range items {
				// The conditions come from the one iteration that stands for a loop which queued plans. The plan that
				// runs last may owe its place to another.
				x.branch(x.And(x.Or(it.when, solver.Const(f.muted > muted)), x.Choice()), func() { x.runPlan(it) })
			}
			return always
		})
	})
	return kept
}

func (x *executor) withSuccessors(items []*item) []*item {
	f, seen := x.frame, map[*ast.Queue]bool{}
	follow := func(body []ast.Stmt) {
		for stmt := range ast.Statements(body) {
			switch s := stmt.(type) {
			case *ast.Queue:
				plan := f.PlanNamed[s.Plan.Text]
				if !seen[s] {
					way := Way{Entry{s, "queued at " + x.line(s)}, always}
					i := slices.IndexFunc(items, func(it *item) bool { return it.plan == plan && it.when == always && it.loose })
					if i >= 0 {
						items[i].ways = append(items[i].ways, way)
					} else {
						items = append(items, &item{plan: plan, when: always, ways: []Way{way}, cause: x.anyCause(), loose: true})
					}
					seen[s] = true
				}
			case *ast.Phase:
				if s.Kind == ast.Receive || s.Kind == ast.SelectPlan || s.Kind == ast.Synthesize {
					panic(beyond("plans that queue each other also select plans"))
				}
			case *ast.Ask, *ast.Assign, *ast.Call, *ast.Delegate, *ast.Escalate, *ast.Foreach, *ast.If, *ast.Loop, *ast.Message,
				*ast.Reason, *ast.Retry, *ast.Rollback, *ast.Then, *ast.Verify:
				// None of these queues a plan itself.
			}
		}
	}
	follow(f.OnVerifyFail)
	for i := 0; i < len(items); i++ {
		if items[i].plan != nil {
			follow(items[i].plan.Body())
		}
	}
	for _, it := range items {
		it.cause = x.anyCause()
	}
	return items
}

func (x *executor) runPlan(it *item) {
	f := x.frame
	outer, ancestors := f.entry, f.ancestors
	f.entry = entry{cause: cause{x.Join(outer.control, it.control), it.origin}, decided: true, ways: it.ways}
	f.ancestors = append(slices.Clip(it.ancestors), it.plan)
	x.flag(locals, "still_failed", always, never)
	x.noteStart(f.latches.Plans[it.plan])
	var body []ast.Stmt
	var node ast.Node = f.Planner
	run := func() { x.runSynthesized(it) }
	if it.plan != nil {
		body, node = it.plan.Body(), it.plan
		run = func() { x.block(body) }
	}
	if f.byWhen[it.plan] {
		run = func() { x.inWindows(it.plan.When, true, body) }
	}
	x.retry(node, x.mostRetries(body, it.plan == nil), run)
	x.closeReadings()
	f.entry, f.ancestors = outer, ancestors
}

// runOrphans enters each plan that nothing can start, as if something did.
func (x *executor) runOrphans() {
	f, queued := x.frame, map[string]bool{}
	for s := range program.StatementsOf[*ast.Queue](f.Agent) {
		queued[s.Plan.Text] = true
	}
	f.queue, f.waiting = nil, map[*ast.Plan][]*item{}
	for _, plan := range f.Plans {
		if plan.When == nil && !queued[plan.Name.Text] && f.Decide.Reason == nil {
			x.enqueue(plan, x.Choice(), Entry{plan, "no entry"}, f.entry.cause)
		}
	}
	x.executePlans()
}
