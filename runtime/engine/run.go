package engine

import (
	"fmt"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

// flow is how a piece of a program ended.
type flow uint8

const (
	proceed flow = iota
	// abandon follows a failed VERIFY, up to the entry point.
	abandon
	// stop ends the run. Nothing in a program can catch it.
	stop
)

// run is one agent at work.
type run struct {
	*session
	agent   *agent
	team    *team
	policy  *policy.Policy
	watcher Watcher
	env     expr.Env
	name    string // as the trace shows it
	ticks   int
	now     time.Time // what the clock shows

	// These are set in a delegate.
	parent    *run
	mandate   *delegation
	depthLeft int
	// delegating is set while a delegate of this run is at work.
	delegating bool

	frame
	failure    failure
	phaseDepth int
	queue      []*queued
	waiting    []*queued // by plan
	loops      []iteration
	action     Action       // the one under way
	chain      policy.Chain // its policies
	satisfied  bool
	// busy says that this tick has started something, and heldBack that this selection has kept a plan from starting again.
	busy, heldBack bool
	// undecided holds the conditions for want of which no call with an effect is made.
	undecided []undecided

	// firstError is, in a guard, the text of the first error that the program has made no provision for.
	firstError string

	sensors   []sensorState
	tools     []toolState
	lists     []memoryList
	drift     map[driftKey]*tally
	inbox     []Message
	payload   []binding           // what this tick's events and messages have bound
	delegated map[string][]string // the keys that each delegation last bound
	claims    []claimState
	latches   []latchState
	derived   map[string]*evaluation // how the value at a path was worked out, where a pause could change that
}

// frame is what belongs to the entry point that is running.
type frame struct {
	control value.Sources
	origin  policy.Origin
	grounds *ground
	done    []succeeded // what a ROLLBACK would undo
}

// start takes an idle run, or makes one, and readies it.
func (a *agent) start(s *session, t *team) *run {
	r, _ := a.idle.Get().(*run)
	if r == nil {
		r = &run{
			env:     expr.Env{State: a.exprs.NewState()},
			waiting: make([]*queued, len(a.plans)), sensors: make([]sensorState, len(a.sensors)),
			tools: make([]toolState, len(a.tools)), lists: make([]memoryList, len(a.memory.lists)),
			claims: make([]claimState, len(a.claims)), latches: make([]latchState, len(a.watched)),
		}
		r.env.State.IsFixed = r.isFixed
	}
	r.session, r.agent, r.team, r.policy, r.name, r.origin = s, a, t, a.policy, a.tree.Name.Text, policy.OriginPlan
	r.env.State.Calculator = value.Calculator{Zone: s.options.Zone, Narrow: a.tree.Language < program.Language2}
	if a.tree.Language >= program.Language2 {
		r.env.State.Known = s.options.Known
	}
	return r
}

// release wipes r, and keeps its buffers for another run.
func (r *run) release() {
	a := r.agent
	r.env.State.Reset()
	clear(r.waiting)
	clear(r.sensors)
	clear(r.tools)
	clear(r.lists)
	clear(r.claims)
	clear(r.latches)
	*r = run{
		env: expr.Env{State: r.env.State}, waiting: r.waiting, sensors: r.sensors, tools: r.tools, lists: r.lists, claims: r.claims,
		chain: r.chain[:0], latches: r.latches,
	}
	a.idle.Put(r)
}

// begin sets up the state before the first tick.
func (r *run) begin() {
	for _, fact := range r.agent.initial {
		r.env.State.Set(fact.space, fact.slot, fact.value, value.FromRuntime)
	}
	for i, belief := range r.agent.beliefs {
		if v, ok := r.eval(belief.value); ok {
			written := r.agent.tree.Beliefs[i]
			v.Sources |= value.FromDeclared
			r.env.State.Believe(belief.slot, expr.Belief{Labelled: v, Confidence: written.Confidence.Value, Source: written.Source})
		}
	}
	r.openMemory()
	if r.watcher != nil {
		r.watcher.Begin(&r.env)
	}
	r.monitorState(source.Span{})
}

// loop ticks until the agent is at rest, its UNTIL holds, or the limit is reached.
func (r *run) loop(limit int) flow {
	for range limit {
		if r.tick() == stop {
			return stop
		}
		if r.atRest() || r.agent.until != nil && r.holds(r.agent.until) || r.watcher != nil && r.watcher.Enough() {
			break
		}
	}
	return proceed
}

// beginTick counts a tick, and reads the clock and the treasury for it.
func (r *run) beginTick() flow {
	if r.halts(r.world.Step()) {
		return stop
	}
	r.ticks++
	r.busy = false
	if r.parent == nil {
		r.report.Ticks, r.statements = r.ticks, 0
	}
	if r.halts(r.world.Tick(r.agent.tree.Name.Text, r.ticks)) {
		return stop
	}
	if r.tracing() {
		r.trace(event.Event{Kind: event.Tick, Value: value.Int(int64(r.ticks))})
	}
	r.dropPayload()
	if r.readClock() == stop {
		return stop
	}
	return r.readFigures()
}

func (r *run) tick() flow {
	if r.beginTick() == stop {
		return stop
	}
	if len(r.agent.body) > 0 {
		return r.enterEach(r.agent.body)
	}
	for kind := range ast.Synthesize {
		if r.phase(kind) == stop {
			return stop
		}
		r.sample(source.Span{})
	}
	return proceed
}

func (r *run) phase(kind ast.PhaseKind) flow {
	switch kind {
	case ast.Receive:
		return r.receive()
	case ast.Observe:
		return r.observe(r.agent.sensors)
	case ast.UpdateBeliefs:
		r.updateBeliefs()
	case ast.UpdateHypotheses:
		r.updateHypotheses()
	case ast.EvaluateGoals, ast.VerifyGoals:
		r.scoreGoals()
	case ast.SelectPlan:
		return r.selectPlans()
	case ast.Execute:
		return r.executePlans()
	case ast.UpdateMemory:
		return r.updateMemory()
	case ast.Synthesize:
		return r.synthesize()
	}
	return proceed
}

type clockSlots struct{ now, date, hour, weekday program.Slot }

func (r *run) readClock() flow {
	if !r.agent.asksTime {
		return proceed
	}
	now, err := r.world.Now()
	if r.halts(err) {
		return stop
	}
	r.setClock(now)
	return proceed
}

// advanceClock is readClock after a pause. The clock never goes back then, not even if the run resumes on a machine that is behind,
// so a due date that had come stays so.
func (r *run) advanceClock() flow {
	before := r.now
	if r.readClock() == stop {
		return stop
	}
	wentBack := r.now.Before(before) || r.now.Format(time.DateOnly) < before.Format(time.DateOnly)
	if wentBack && r.agent.tree.Language >= program.Language2 {
		r.setClock(before)
	}
	return proceed
}

func (r *run) setClock(now time.Time) {
	if clock := r.agent.clock; clock != nil && !now.IsZero() {
		r.now = now
		r.fact(clock.now, value.Moment(now))
		r.fact(clock.date, value.String(now.Format("2006-01-02")))
		r.fact(clock.hour, value.Int(int64(now.Hour())))
		r.fact(clock.weekday, value.Symbol(strings.ToLower(now.Weekday().String())))
	}
}

func (r *run) readFigures() flow {
	if !r.agent.asksFigures {
		return proceed
	}
	figures, err := r.world.Figures()
	if r.halts(err) {
		return stop
	}
	r.env.Figures = &figures
	return proceed
}

// halts notes the World's error, if it is one.
func (s *session) halts(err error) bool {
	if err != nil {
		s.halted = err
	}
	return err != nil
}

func (r *run) sample(after source.Span) {
	if r.watcher != nil {
		r.watcher.Sample(r.ticks, after)
	}
	if len(r.claims) > 0 {
		r.monitorState(after)
	}
}

// publish writes a path, unless nothing could ever read it.
func (r *run) publish(space expr.Space, slot program.Slot, v value.Value, sources value.Sources) {
	if r.agent.read[slot] {
		r.env.State.Set(space, slot, v, sources)
	}
}

// publishNamed is publish for a path that is known only at run time.
func (r *run) publishNamed(space expr.Space, path string, v value.Value, sources value.Sources) (program.Slot, bool) {
	slot, ok := r.agent.exprs.Lookup(path)
	if ok {
		r.publish(space, slot, v, sources)
	}
	return slot, ok
}

func (r *run) fact(slot program.Slot, v value.Value) {
	r.publish(expr.World, slot, v, value.FromRuntime)
}

func (r *run) flag(space expr.Space, slot program.Slot, b bool) {
	r.publish(space, slot, value.Bool(b), value.FromRuntime)
}

// under adds a decision to the control set, and returns the set as it was.
func (r *run) under(decision value.Sources) value.Sources {
	before := r.control
	r.control |= decision &^ value.FromSecret
	return before
}

// eval evaluates a value, and reports an unevaluable one as an error.
func (r *run) eval(e *expr.Expr) (value.Labelled, bool) {
	v, fault := e.Eval(r.env)
	r.reportFault(fault)
	return v, fault == nil
}

// holds tests a condition, and reports an unevaluable one as an error.
func (r *run) holds(c *expr.Cond) bool {
	holds, fault := c.Holds(r.env)
	r.reportFault(fault)
	return holds
}

func (r *run) reportFault(fault *expr.Fault) {
	if fault != nil {
		r.errorf(fault.Span, "%s", fault.Describe(r.agent.tree.Source))
	}
}

func (r *run) errorf(span source.Span, format string, args ...any) {
	if r.agent.tree.IsGuard && r.firstError == "" {
		r.firstError = fmt.Sprintf(format, args...)
	}
	r.foreseenErrorf(span, format, args...)
}

// foreseenErrorf reports an error for which the program says what to do instead, as a DEFAULT does.
func (r *run) foreseenErrorf(span source.Span, format string, args ...any) {
	r.report.ErrorCount++
	if len(r.report.Errors) < errorsKept || r.tracing() {
		r.record(span, fmt.Sprintf(format, args...), errorsKept)
	}
}

// fatalf ends the run with an error, which is kept however many came before it.
func (r *run) fatalf(span source.Span, format string, args ...any) flow {
	r.report.ErrorCount++
	r.record(span, fmt.Sprintf(format, args...)+"; the run ends here", errorsKept+1)
	return stop
}

func (r *run) record(span source.Span, text string, room int) {
	if len(r.report.Errors) < room {
		r.report.Errors = append(r.report.Errors, Error{r.report.Ticks, r.agent.tree.Source, span, text})
	}
	if r.tracing() {
		r.trace(event.Event{Kind: event.Error, Span: span, Detail: text})
	}
}

func (s *session) tracing() bool { return s.options.Trace != nil }

func (r *run) trace(e event.Event) {
	e.Tick, e.Agent = r.report.Ticks, r.name
	if e.Source == nil {
		e.Source = r.agent.tree.Source
	}
	r.options.Trace(e)
}

func (a *agent) excerpt(node ast.Node) string { return expr.Excerpt(a.tree.Source, node.Where()) }

// witnesses words the values that a condition reads.
func (r *run) witnesses(c *expr.Cond) string { return policy.JoinWitnesses(c.Witnesses(r.env)) }
