package sim

// The scenario of a guard is a row of calls. Each is a run of its own, from a fresh state. What lasts from one to the next is
// what the store keeps for a live guard: the history, the treasury, the owner's rejections and the breaker.

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/guard/calls"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
	"github.com/agentl-dev/agentl/runtime/event"
)

// step is a CALL whose arguments and WITH have been evaluated.
type step struct {
	*ast.PosedCall
	args   value.Value
	digest string // the same for the same call
	// scene is the scenario's, with the entries of WITH laid over it.
	scene *scene
}

func (s step) isSameCall(other step) bool { return s.digest == other.digest }

// caller is what a world keeps across the calls to a guard.
type caller struct {
	// elapsed is the zero time plus the AFTERs so far, which may be more than a Duration holds.
	elapsed    time.Time
	held       []step
	rejections []rejection
	breakers   calls.Breakers
	last       ending
}

// rejection is the owner's no to one call.
type rejection struct {
	ending
	step step
	at   time.Time
}

// ending is what became of a call.
type ending struct {
	kind ast.Ending
	Attempt
}

func (p poser) poseStep(call *ast.PosedCall) step {
	own := p
	if len(call.With) > 0 {
		own.scene = &scene{Scenario: p.Scenario, entries: maps.Clone(p.entries), order: slices.Clone(p.order), figures: p.figures}
		own.poseFacts(call.With)
	}
	fields := make([]value.Field, len(call.Args))
	for i, arg := range call.Args {
		fields[i] = value.Field{Name: arg.Label.Text, Value: own.evaluate(arg.Label.Text, arg.Value)}
	}
	if own.scene != p.scene {
		p.faults = append(p.faults, own.faults...)
	}
	args := value.Record(fields...)
	digest := calls.Digest(call.Tool.Text, p.agent.ToolNamed[call.Tool.Text], args, "")
	return step{PosedCall: call, args: args, digest: digest, scene: own.scene}
}

// playCalls makes the calls of a scenario, and holds each to its EXPECT. The report gathers those of the runs.
func (s *Suite) playCalls(sc *scene, options engine.Options) (*world, engine.Report) {
	w := newWorld(s, sc)
	options.Zone, options.Recall, options.Watcher = s.zone, w.recall, w
	if trace := options.Trace; trace != nil {
		options.Trace = func(e event.Event) { trace(w.numbered(e)) }
	}
	var all engine.Report
	for _, step := range sc.steps {
		w.scene = step.scene
		complained := false
		for turn := 1; turn <= int(step.Times.Value); turn++ {
			w.call(step, options, &all)
			if !complained && !w.last.meets(step.PosedCall) {
				complained = true
				w.fail(w.reason(step, "%s", w.last.complaint(step.PosedCall, turn)))
			}
		}
	}
	w.scene = sc
	return w, all
}

// call makes one call, and adds its errors and the claims that it broke to a report.
func (w *world) call(step step, options engine.Options, all *engine.Report) {
	w.tick++
	w.elapsed = w.elapsed.Add(step.Wait())
	if w.answerAgain(step, options.Trace) {
		return
	}
	// A call that is held, or was rejected, is not new when it is sent again.
	if !slices.ContainsFunc(w.held, step.isSameCall) {
		w.breakers, _ = w.breakers.Tick(w.breakerLimits())
	}
	w.held = slices.DeleteFunc(w.held, step.isSameCall)

	options.Known = new(secret.Set)
	w.compiled.Secrets().Teach(options.Known, "", step.args)
	options.Call = &engine.Incoming{Tool: step.Tool.Text, Args: step.args, Tripped: w.breakers.IsOpen(step.Tool.Text, w.breakerLimits())}
	report, _ := w.compiled.Run(w, options) // this World never halts a run
	if w.last.kind == ast.EndsHeld {
		w.held = append(w.held, step)
	}
	if w.last.kind == ast.EndsBlocked && w.last.By == policy.StageApproval {
		w.rejections = append(w.rejections, rejection{ending: w.last, step: step, at: w.now()})
	}

	// An expression that cannot be evaluated is an error and a breach of the contract, which the scenario may be out to show.
	if policy.Stage(step.By.Text) != policy.StageContract {
		all.Errors = append(all.Errors, report.Errors...)
	}
	for _, broken := range report.Broken {
		broken.Tick, broken.Span = w.tick, step.Span
		all.Broken = append(all.Broken, broken)
	}
}

// numbered gives an event the number of its call for a tick, since each run counts from 1.
func (w *world) numbered(e event.Event) event.Event {
	e.Tick = w.tick
	if e.Kind == event.Tick {
		e.Value = value.Int(int64(w.tick))
	}
	return e
}

// later moves a time on by what has elapsed.
func (c *caller) later(start time.Time) time.Time {
	if c.elapsed.IsZero() {
		return start
	}
	seconds := c.elapsed.Unix() - time.Time{}.Unix()
	return time.Unix(start.Unix()+seconds, int64(start.Nanosecond()+c.elapsed.Nanosecond())).In(start.Location())
}

func (w *world) breakerLimits() engine.Breaker {
	if host := w.setting.Host; host != nil {
		return engine.Breaker(host.Breaker)
	}
	return engine.DefaultBreaker
}

// hold answers a call that waits for a human. It is in no history, since it may still come to either end.
func (w *world) hold(attempt Attempt, decision *gate.Decision, figures *policy.Figures) engine.Result {
	attempt.Rule, attempt.By, attempt.Why = decision.Rule, decision.By, decision.Why
	w.note(attempt)
	w.last = ending{kind: ast.EndsHeld, Attempt: attempt}
	return engine.Result{Outcome: engine.Refused, By: decision.By, Why: "it is held for a human: " + decision.Why, Figures: figures}
}

// answerAgain gives a call the rejection that the same call met before, if that still stands. No run is made then.
func (w *world) answerAgain(step step, trace func(event.Event)) bool {
	stands := func(r rejection) bool { return step.isSameCall(r.step) && w.now().Sub(r.at) < calls.RejectionLifetime }
	i := slices.IndexFunc(w.rejections, stands)
	if i < 0 {
		return false
	}
	w.last = w.rejections[i].ending
	saidNo := "the owner said no"
	if w.last.Asked.NamesGroup() {
		saidNo = gate.ApproverSaidNo
	}
	w.last.Why = fmt.Sprintf("%s to the same call, at call %d", saidNo, w.last.Tick)
	if trace != nil {
		guard := w.agent.Name.Text
		trace(event.Event{Kind: event.Tick, Agent: guard})
		trace(event.Event{
			Kind: event.Blocked, Agent: guard, Source: w.agent.Source, Span: step.Span, Name: w.last.text(), Detail: w.last.Why,
		})
	}
	return true
}

// noteEnding keeps what became of a guard's call that was not held, and counts it for the breaker.
func (w *world) noteEnding(attempt Attempt, outcome engine.Outcome) {
	if !w.agent.IsGuard {
		return
	}
	w.last = ending{kind: ast.EndsBlocked, Attempt: attempt}
	if outcome == engine.Failed {
		w.last.kind = ast.EndsFailed
		w.breakers, _ = w.breakers.Count(attempt.Name, false)
		return
	}
	if outcome == engine.Done {
		w.last.kind = ast.EndsDone
	}
	if attempt.Reached {
		w.breakers, _ = w.breakers.Count(attempt.Name, true) // a tool that refuses is working
	}
}

func (e *ending) meets(call *ast.PosedCall) bool {
	by := policy.Stage(call.By.Text)
	if e.kind == ast.EndsHeld && call.Expect == ast.EndsHeld {
		return e.asks(call.Asks) && (by == "" || slices.Contains(e.AskedBy, by))
	}
	return e.kind == call.Expect && (e.kind != ast.EndsBlocked || e.blockedBy(by))
}

// complaint says what became of a call instead of what was expected. turn counts its repetitions from 1.
func (e *ending) complaint(call *ast.PosedCall, turn int) string {
	subject := "`" + e.text() + "`"
	if call.Times.Value > 1 {
		subject = fmt.Sprintf("call %d of %d of %s", turn, int(call.Times.Value), subject)
	}
	wanted := "be " + strings.ToLower(call.Expect.String())
	if call.Expect == ast.EndsFailed {
		wanted = "fail"
	}
	if call.By.Text != "" {
		wanted += " by " + call.By.Text
	}
	if call.Asks != nil {
		wanted += " for " + policy.QuorumOf(call.Asks).String()
	}
	awaited := "a human"
	if call.Asks != nil || e.Asked.NamesGroup() {
		awaited = e.Asked.String()
	}

	var instead string
	switch e.kind {
	case ast.EndsBlocked:
		instead = fmt.Sprintf("was blocked by %s: %s", e.By, e.Why)
	case ast.EndsHeld:
		instead = fmt.Sprintf("was held for %s by %s: %s", awaited, e.By, e.Why)
	case ast.EndsDone:
		instead = "went through"
	case ast.EndsFailed:
		instead = "went through and failed"
	}
	return fmt.Sprintf("expected %s to %s, but it %s", subject, wanted, instead)
}
