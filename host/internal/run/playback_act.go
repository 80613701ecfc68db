package run

import (
	"errors"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// This file follows one call through a run's records. A call may have many: it can be held, rechecked, permitted,
// left in doubt, sent again and resolved, on different days. Where they end, the outside takes over.

func (p *playback) Act(call *engine.Action) (engine.Result, error) {
	if !call.Fresh {
		p.actions++
	}
	if p.version.isGuard() {
		dropStrangeNames(call)
	}
	result, open, err := p.recordedResult(call)
	if errors.Is(err, errUnrecorded) {
		result, err = p.act(call, open)
	}
	if err == nil && result.Outcome != engine.Refused && result.Outcome != engine.Recheck && !call.RunsAgent() {
		p.noteActed(call)
	}
	p.outputs = result.Outputs
	binding := p.version.project.Host.Tools[call.Name]
	if err == nil && result.Outcome == engine.Done && binding != nil {
		p.set(binding.Sets)
	}
	return result, err
}

var errUnrecorded = errors.New("the records end before the action does")

// recordedResult follows an action through its records. If they end first, it returns the decision that they leave open.
func (p *playback) recordedResult(call *engine.Action) (_ engine.Result, open *journal.Decided, _ error) {
	for {
		switch body := p.script.next().(type) {
		case nil:
			return engine.Result{}, open, errUnrecorded
		case *journal.Rechecked:
			return recheckOf(body), nil, nil
		case *journal.Decided:
			if err := p.match(call, body); err != nil {
				return engine.Result{}, nil, err
			}
			if result, ends := endsAtGate(body); ends {
				return result, nil, nil
			}
			if !body.Retry {
				open = body
			}
		case *journal.Concluded:
			switch {
			case open == nil || open.Verdict != gate.Permitted:
				return engine.Result{}, nil, p.script.diverged("it is the result of an action that was not permitted")
			case body.Outcome == journal.CallUndone:
				open = nil
			case body.Outcome != journal.CallInDoubt:
				var err error
				if body.Resolved {
					err = p.resolved(call, body)
				}
				return p.resultOf(open, body), nil, err
			}
		default:
			err := p.script.diverged("the program calls `%s`, and that record is of kind `%s`", call.Name, body.Kind())
			return engine.Result{}, nil, err
		}
	}
}

func recheckOf(r *journal.Rechecked) engine.Result {
	return engine.Result{Outcome: engine.Recheck, AllSensors: r.All, Conditions: r.Conditions, Survey: r.Survey}
}

func (p *playback) match(call *engine.Action, decided *journal.Decided) error {
	switch {
	case decided.Tool != call.Name || decided.Action != p.actions:
		return p.script.diverged("action %d of the program calls `%s`, and that record has action %d call `%s`",
			p.actions, call.Name, decided.Action, decided.Tool)
	case !hasArgs(call, decided):
		return p.script.diverged("the program calls `%s` with other arguments", call.Name)
	}
	p.log.OpenCall(call.Args, decided)
	p.setTime(call, decided.Now)
	if len(decided.Tallies) > 0 {
		decided.History = decided.Tallies.Find(call.Policies.Questions(decided.Figures()))
	}
	return p.review(call, decided)
}

func hasArgs(call *engine.Action, decided *journal.Decided) bool {
	return slices.EqualFunc(call.Args, decided.Args, func(now policy.Arg, then journal.Arg) bool {
		return now.Name == then.Name && value.Identical(now.Value, then.Value())
	})
}

func (p *playback) setTime(call *engine.Action, now time.Time) {
	call.SetTime(now.In(p.version.project.Host.Timezone))
}

// endsAtGate returns the result of an action that reaches no binding.
func endsAtGate(d *journal.Decided) (engine.Result, bool) {
	switch {
	case d.Verdict == gate.Refused:
		return engine.Result{Outcome: engine.Refused, By: d.By, Why: d.Why, Figures: d.Figures()}, true
	case d.Verdict == gate.Permitted && d.Delegation:
		return engine.Result{Outcome: engine.Done, Why: d.Why, Approved: d.Request != "", Quorums: d.Quorums, Figures: d.Figures()}, true
	}
	return engine.Result{}, false
}

func (p *playback) resultOf(d *journal.Decided, c *journal.Concluded) engine.Result {
	if p.version.learnsSecrets && d.PaymentKey() != "" {
		p.payments = append(p.payments, d)
	}
	result := engine.Result{Outcome: engine.Failed, Why: c.Detail, Approved: d.Request != "", Quorums: d.Quorums, Figures: d.Figures()}
	switch {
	case c.Unanswered:
		result.Outcome = engine.InDoubt
	case c.Outcome == journal.CallDone:
		result.Outcome, result.Why, result.Outputs = engine.Done, d.Why, p.log.Open(bind.OutputsPath(d.Tool), c.Outputs)
		result.Unheard = c.Resolved && (c.Partial || !result.Outputs.Defined())
		result.Unheard = result.Unheard || p.version.isGuard() // nothing in a guard goes on with the outputs
	case c.Outcome == journal.CallRefused:
		result.Outcome, result.By = engine.Refused, policy.StageTool
	}
	return result
}
