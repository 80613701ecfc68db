package sim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/runtime/engine"
	"github.com/agentl-dev/agentl/runtime/event"
)

// assess adds the reasons that are known only once the run is over.
func (w *world) assess(report engine.Report, options Options) {
	w.outcome.Broken = report.Broken
	for _, assertion := range w.scene.Assertions {
		if complaint := w.check(assertion, options); complaint != "" {
			w.fail(w.reason(assertion, "%s", complaint))
		}
	}
	slices.SortStableFunc(w.outcome.Reasons, func(a, b Reason) int { return cmp.Compare(a.Span.Start, b.Span.Start) })
	for _, err := range report.Errors {
		w.fail(Reason{err.Source, err.Span, "the trace has an error: " + err.Text})
	}
	if len(w.pending) > 0 {
		w.fail(w.reason(w.scene.Name, "the event `%s` was still pending at the end: no SELECT_PLAN ran", w.pending[0].Source))
	}
	if report.Undelivered > 0 {
		w.fail(w.reason(w.scene.Name, "the message `%s` was still pending at the end: no RECEIVE ran", w.scene.messages[0].Name))
	}
}

// check says how an assertion failed, or returns "".
func (w *world) check(a *ast.Assertion, options Options) string {
	name, by := a.Target.Text, policy.Stage(a.By.Text)
	find := func(matches func(*Attempt) bool) *Attempt {
		for i := range w.outcome.Attempts {
			if attempt := &w.outcome.Attempts[i]; attempt.Name == name && matches(attempt) {
				return attempt
			}
		}
		return nil
	}
	reached := func(t *Attempt) bool { return t.Reached }
	blocked := func(t *Attempt) bool { return t.blockedBy(by) }
	var wanted string
	switch {
	case a.Kind == ast.ExpectNeverCall && find(reached) != nil:
		return fmt.Sprintf("expected no call of `%s`, but %s reached the host", name, find(reached))
	case a.Kind == ast.ExpectEvent && !slices.Contains(w.handled, name):
		return fmt.Sprintf("expected a handler of `%s` to run, but no such event passed its WHEN", name)
	case a.Kind == ast.ExpectClaim:
		return w.brokenClaim(name)
	case a.Kind == ast.ExpectCall && find(reached) == nil:
		wanted = "to be called"
	case a.Kind == ast.ExpectBlocked && find(blocked) == nil:
		wanted = "to be blocked"
		if by != "" {
			wanted += " by " + string(by)
		}
	case a.Kind == ast.ExpectAsked && find(func(t *Attempt) bool { return t.AskedBy != nil }) == nil:
		wanted = "to need a human's approval"
	case a.Kind == ast.ExpectAsked && find(func(t *Attempt) bool { return t.asks(a.Asks) }) == nil:
		other := find(func(t *Attempt) bool { return t.asks(nil) })
		return fmt.Sprintf("expected `%s` to need the approval of %s, but %s needed that of %s",
			name, policy.QuorumOf(a.Asks), other, other.Asked)
	default:
		return ""
	}
	return fmt.Sprintf("expected `%s` %s, but %s", name, wanted, w.instead(name, find(func(*Attempt) bool { return true }), options))
}

func (w *world) brokenClaim(name string) string {
	for _, broken := range w.outcome.Broken {
		if broken.Claim.Name.Text != name {
			continue
		}
		moment := "tick"
		if w.agent.IsGuard {
			moment = "call"
		}
		text := fmt.Sprintf("the claim `%s` broke at %s %d", name, moment, broken.Tick)
		if place := event.Place(broken.Source, broken.Span); place != "" {
			text += " (" + place + ")"
		}
		if len(broken.Values) > 0 {
			text += ": " + policy.JoinWitnesses(broken.Values)
		}
		return text
	}
	return ""
}

// instead tells what became of a tool's first attempt, or why there was none.
func (w *world) instead(tool string, first *Attempt, options Options) string {
	switch {
	case first == nil && options.Brief:
		return "it was never attempted"
	case first == nil:
		return "it was never attempted" + w.obstacle(tool, options)
	case first.By != "":
		return fmt.Sprintf("%s was blocked by %s: %s", first, first.By, first.Why)
	}
	return fmt.Sprintf("%s went through", first)
}

// obstacle plays the scenario again with a trace, and finds the last thing that stood between the run and a call of the tool.
func (w *world) obstacle(tool string, options Options) string {
	var sites []site
	for body, s := range w.agent.Statements() {
		if call, ok := s.(*ast.Call); ok && call.Tool.Text == tool {
			sites = append(sites, site{body, call.Span})
		}
	}
	branches := map[source.Span]*ast.If{}
	for branch := range program.StatementsOf[*ast.If](w.agent) {
		branches[branch.Span] = branch
	}
	var last event.Event
	w.play(w.scene, engine.Options{Policy: options.Policy, TraceIdle: true, Trace: func(e event.Event) {
		concerns := (e.Kind == event.Skipped || e.Kind == event.Searched) && e.Name == tool
		stops := e.Source == w.agent.Source && slices.ContainsFunc(sites, func(s site) bool { return s.stoppedBy(e, branches[e.Span]) })
		// A plan that ran in one tick is often idle in the next, and what stopped it as it ran says more.
		if (concerns || stops) && (e.Kind != event.Idle || last.Kind == event.Idle || last.Kind == "") {
			last = e
		}
	}})
	if last.Kind == "" {
		return ""
	}
	what := map[event.Kind]string{event.Idle: "plan ", event.Branch: "IF ", event.Verified: "VERIFY ", event.Dropped: "handler "}[last.Kind]
	return fmt.Sprintf("; at tick %d, %s%s (%s)", last.Tick, what, last.Text(), last.Place())
}

// site is a place where a tool is called.
type site struct {
	body *program.Body
	span source.Span
}

func within(inner, outer source.Span) bool {
	return outer.Start <= inner.Start && inner.End <= outer.End
}

func (s site) stoppedBy(e event.Event, branch *ast.If) bool {
	switch e.Kind {
	case event.Idle, event.Dropped:
		return within(s.span, e.Span)
	case event.Verified:
		inOnFail := within(s.span, e.Span)
		return within(e.Span, s.body.Span) && e.Span.Start < s.span.Start && e.Value.Bool() == inOnFail
	case event.Branch:
		missed := branch.Then
		if e.Value.Bool() {
			missed = branch.Else
		}
		return slices.ContainsFunc(missed, func(stmt ast.Stmt) bool { return within(s.span, stmt.Where()) })
	}
	return false
}
