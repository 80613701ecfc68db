package action

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/tally"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file is the part of an admission that looks at earlier calls: it answers the rules' tallies, and for a call that
// they stop, it finds out what is worth waiting for.

func (ad *admission) loadHistory(tx *store.Tx) (err error) {
	ad.questions = gate.Questions(ad.Call, ad.Rules, ad.facts.Treasury)
	if !ad.filledIndex {
		isBehind, err := tally.IsFarBehind(tx, ad.questions)
		if err != nil {
			return err
		}
		if isBehind {
			return errIndexBehind
		}
	}
	ad.facts.History, err = tally.Answer(tx, ad.questions, ad.asker(tx))
	return err
}

var errIndexBehind = errors.New("the tallies have many earlier calls to read")

// restBetweenParts is longer than any process sleeps between its tries for the lock.
const restBetweenParts = 10 * time.Millisecond

// fillIndex reads the earlier calls in short transactions, between which a pause, a kill or another action gets its turn.
func (e *Executor) fillIndex(ctx context.Context, run *Recorder, ad *admission) error {
	if err := run.SaveResult(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	// The parts of several runs would share one commit, and so hold the lock for as long as all of them take.
	e.filling.Lock()
	defer e.filling.Unlock()
	for {
		more := false
		err := e.Store.Update(context.WithoutCancel(ctx), run.Row.Agent, func(tx *store.Tx) (err error) {
			if err := e.Watcher.Admit(tx); err != nil {
				return err
			}
			more, err = tally.Fill(tx, ad.questions)
			return err
		})
		if err != nil || !more {
			ad.filledIndex = err == nil
			return err
		}
		if !Sleep(ctx, restBetweenParts) {
			return context.Cause(ctx)
		}
	}
}

func (ad *admission) asker(tx *store.Tx) history.Asker {
	return history.Asker{Run: ad.row.ID, Now: tx.Now(), Zone: ad.Zone}
}

// catchUpIndex follows an admission that was undone. What the index learned in that is gone, and each try would read it again.
func (ad *admission) catchUpIndex(tx *store.Tx) error {
	_, err := tally.Look(tx, ad.questions, ad.asker(tx))
	return err
}

// decideOn is what the gate would say to other figures.
func (ad *admission) decideOn(answers history.Answers) gate.Decision {
	facts := ad.facts
	facts.History = answers
	facts.CanWait = facts.CanWait || ad.Incoming != nil // so that a deferral shows as one
	return gate.Decide(ad.Call, ad.Rules, facts)
}

func isDeferred(d gate.Decision) bool { return d.Verdict == gate.Held && journal.StageOfRules(d.By) }

// awaitCallsInFlight fails with errCrowded if the call is deferred until others have ended, and living processes are making some.
// To park it now would leave a batch short of its limit, by the chance of which calls were in flight.
func (ad *admission) awaitCallsInFlight(tx *store.Tx) error {
	ad.receipt.AwaitsResumption = false
	// A call that is sent again is in flight itself, and two of them would wait for each other.
	if ad.facts.Resend || !ad.restsOnPendingCalls() {
		return nil
	}
	inFlight, err := runs.InFlight(tx)
	if err != nil {
		return err
	}
	for _, other := range inFlight {
		if other.ID == ad.row.ID {
			continue
		}
		underWay, err := other.Held(tx)
		if err != nil {
			return err
		}
		if underWay && ad.isPatient() {
			return errCrowded
		}
		isYetToResume := other.Status.Unfinished() && other.TakenIn != ad.row.TakenIn
		ad.receipt.AwaitsResumption = ad.receipt.AwaitsResumption || isYetToResume
	}
	return nil
}

// restsOnPendingCalls reports whether a deferral would end if the pending calls all failed, or all succeeded.
func (ad *admission) restsOnPendingCalls() bool {
	if !ad.decision.Obstacle && !isDeferred(ad.decision) || !isDeferred(ad.decideOn(ad.facts.History)) {
		return false
	}
	succeeded, isPending := maps.Clone(ad.facts.History), false
	for question, figure := range succeeded {
		if !sameRange(figure.Range, figure.Settled) {
			figure.Low, isPending = figure.High, true
			figure.Settled = figure.Range
			succeeded[question] = figure
		}
	}
	return isPending && (!isDeferred(ad.decideOn(ad.facts.History.Settled())) || !isDeferred(ad.decideOn(succeeded)))
}

func sameRange(a, b history.Range) bool {
	return value.Identical(a.Low, b.Low) && value.Identical(a.High, b.High)
}

func (ad *admission) isPatient() bool {
	if ad.Incoming != nil {
		return time.Now().Before(ad.Incoming.Until)
	}
	if ad.waitsSince.IsZero() {
		ad.waitsSince = time.Now()
	}
	return time.Since(ad.waitsSince) < holdPatience
}

// findRoom returns the first whole second at which the rules would let the call pass, if no other were made until then.
// It is zero if the passing of their windows is not enough, or if the time would tell of a secret.
func (ad *admission) findRoom(tx *store.Tx) (time.Time, error) {
	hasWindow := slices.ContainsFunc(ad.questions, func(q history.Question) bool { return q.Tally.Window != nil })
	hasSecret := slices.ContainsFunc(ad.questions, func(q history.Question) bool { return ad.facts.History[q.Tally].Secret })
	ruleReadsSecret := strings.Contains(ad.decision.Why, secret.Withheld)
	if !journal.StageOfRules(ad.decision.By) || !hasWindow || hasSecret || ruleReadsSecret {
		return time.Time{}, nil
	}
	outlook, err := tally.Look(tx, ad.questions, ad.asker(tx))
	if err != nil {
		return time.Time{}, err
	}
	room, found, err := outlook.First(func(later history.Answers) bool { return !journal.StageOfRules(ad.decideOn(later).By) })
	if !found {
		return time.Time{}, err
	}
	return room.Add(time.Second - time.Nanosecond).Truncate(time.Second), nil
}

// adviseOnLostCalls ends the reason for a deferral that only the owner can clear. It is empty for any other decision.
func (ad *admission) adviseOnLostCalls(tx *store.Tx) (string, error) {
	if !ad.restsOnPendingCalls() {
		return "", nil
	}
	outlook, err := tally.Look(tx, ad.questions, ad.asker(tx))
	if err != nil || !outlook.AwaitsLost {
		return "", err
	}
	return "; calls that were lost in a restore may count, so say what became of them with " +
		"`agentl audit recover " + tx.Agent() + " --lost-calls done` or `not-done`", nil
}

var errRepeated = errors.New("the action is deferred as it was when its run was parked")

// repeats reports whether a deferral tells nothing that the one on record does not.
func repeats(now, recorded *journal.Decided, at time.Time) bool {
	if recorded == nil || !now.Defers() || now.By != recorded.By {
		return false
	}
	if recorded.RoomAt.IsZero() != now.RoomAt.IsZero() || !recorded.RoomAt.IsZero() && !at.Before(recorded.RoomAt) {
		return false
	}
	return quotedRule(now.Why) == quotedRule(recorded.Why)
}

func quotedRule(why string) string {
	_, rest, _ := strings.Cut(why, "`")
	rule, _, _ := strings.Cut(rest, "`")
	return rule
}
