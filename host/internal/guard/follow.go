package guard

import (
	"context"
	"errors"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/guard/calls"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// This file is the sending of a call that has a run already. It learns all from the store, since that run may be in another process.

// A wait looks at the store soon at first, since most are over at once, and then at a steady pace.
const (
	firstPause   = time.Millisecond
	longestPause = 50 * time.Millisecond
)

// pause waits before the next look, and returns how long the one after it is to be. It is 0 if the sending is to wait no more.
func (s *sending) pause(ctx context.Context, length time.Duration) (next time.Duration) {
	select {
	case <-time.After(length):
		return min(2*length, longestPause)
	case <-ctx.Done():
	case <-s.closing.Done():
	}
	return 0
}

func (s *sending) holdIsOver() bool { return !time.Now().Before(s.incoming.Until) }

// join meets the call's standing entry, and takes a ticket unless that answers by itself.
func (s *sending) join(ctx context.Context) (Answer, error) {
	began := time.Now()
	for pause := firstPause; pause > 0; pause = s.pause(ctx, pause) {
		var entry calls.Entry
		var found, onItsWay bool
		err := s.update(ctx, func(tx *store.Tx) (err error) {
			if err := s.agent.Check(tx); err != nil {
				return err
			}
			if entry, found, err = standing(tx, s.key.Digest); !found || entry.State == calls.Rejected {
				return err
			}
			// While a result is on its way to a client, it is not known whether this is the same call or a new one.
			if entry.State == calls.Undelivered && time.Since(began) < s.deliveryWait {
				if onItsWay, err = tx.Present(entry.Holder); onItsWay || err != nil {
					return err
				}
			}
			s.key, s.ticket = entry.Key, entry.TakeTicket(tx, s.session.Holder())
			s.held, err = inbox.Awaits(tx, entry.Run)
			return err
		})
		switch {
		case err != nil:
			return Answer{}, err
		case !found:
			return Answer{}, errIsNew
		case entry.State == calls.Rejected:
			return refusal(entry.Reply), nil
		case entry.State == calls.Unanswered:
			return Answer{}, errFollow
		case !onItsWay:
			return s.answerWith(entry.Reply, true), nil
		}
	}
	return refusal(wordUnderWay(s.tool)), nil
}

// standing is calls.Standing without an answer whose time is up.
func standing(tx *store.Tx, digest string) (calls.Entry, bool, error) {
	entry, found, err := calls.Standing(tx, digest)
	if found && entry.State != calls.Unanswered && !tx.Now().Before(entry.Expires) {
		entry.Drop(tx)
		return calls.Entry{}, false, nil
	}
	return entry, found, err
}

// progress is how a call stands at one moment.
type progress struct {
	calls.Entry
	found bool
	// The rest is set while the entry has no answer.
	run      runs.Run
	underWay bool           // a living process has the run
	request  *inbox.Request // nil unless the run has an open one
}

func progressOf(tx *store.Tx, key calls.Key) (p progress, err error) {
	if p.Entry, p.found, err = calls.Find(tx, key); !p.found || p.State != calls.Unanswered {
		return p, err
	}
	if p.run, err = runs.Find(tx, key.Run); err != nil {
		return p, err
	}
	if p.underWay, err = p.run.Held(tx); err != nil || p.underWay {
		return p, err
	}
	p.request, err = inbox.OpenApproval(tx, key.Run)
	return p, err
}

// isParked reports whether the call has no answer, and nobody is working on one.
func (p *progress) isParked() bool { return p.found && p.State == calls.Unanswered && !p.underWay }

func (p *progress) requestIs(state inbox.State) bool {
	return p.request != nil && p.request.State == state
}

// follow waits until the call's run has an answer, or can be resumed. Only the wait for a human has a time limit: the wait for a
// call in flight is as long as that call, since a client that was sent away would take its next sending for a new call.
func (s *sending) follow(ctx context.Context) (Answer, error) {
	var now progress
	for pause := firstPause; pause > 0; pause = s.pause(ctx, pause) {
		err := s.view(ctx, func(tx *store.Tx) (err error) {
			now, err = progressOf(tx, s.key)
			return err
		})
		switch {
		case err != nil:
			return Answer{}, err
		case !now.found:
			return Answer{}, errIsNew
		case now.State != calls.Unanswered:
			return s.share(ctx, now.Entry)
		case now.underWay:
		case ctx.Err() != nil: // an approval is not to be used for a client that has gone
		case !now.requestIs(inbox.Pending):
			return s.resume(ctx)
		case s.holdIsOver():
			return s.answerWith(wordPending(s.tool, now.request), false), nil
		default:
			s.held = true
		}
	}
	if now.requestIs(inbox.Pending) {
		return s.answerWith(wordPending(s.tool, now.request), false), nil
	}
	return s.answerWith(wordUnderWay(s.tool), false), nil
}

// share gives a sending the answer that another one's run has stored.
func (s *sending) share(ctx context.Context, entry calls.Entry) (Answer, error) {
	// A reply that went out before it was stored may have been delivered before this sending came, which is then a new call.
	if !entry.ReadAt.IsZero() && entry.ReadAt.Before(s.arrived) {
		err := s.update(ctx, func(tx *store.Tx) error {
			s.key.Delivered(tx, s.ticket)
			return nil
		})
		if err != nil {
			return Answer{}, err
		}
		return Answer{}, errIsNew
	}
	if entry.State == calls.Undelivered {
		return s.answerWith(entry.Reply, true), nil
	}
	return refusal(entry.Reply), nil
}

// resume takes up the call's parked run, unless someone else has come first or the run is not to go on.
func (s *sending) resume(ctx context.Context) (Answer, error) {
	var now progress
	var isOver bool
	err := s.update(ctx, func(tx *store.Tx) (err error) {
		if err := s.agent.Admit(tx); err != nil {
			return err
		}
		if now, err = progressOf(tx, s.key); err != nil {
			return err
		}
		if !now.isParked() || now.requestIs(inbox.Pending) {
			return errFollow
		}
		if isOver, err = now.endIfOver(tx); isOver || err != nil {
			return err
		}
		s.session.Take(tx, &now.run)
		s.ticket = now.TakeTicket(tx, s.session.Holder())
		return nil
	})
	switch {
	case errors.Is(err, kill.ErrPaused):
		return s.answerWith(wordPaused(s.tool), false), nil
	case err != nil:
		return Answer{}, err
	case isOver && s.held:
		return refusal(wordCancelled(s.tool)), nil
	case isOver:
		return Answer{}, errIsNew
	case now.requestIs(inbox.Rejected):
		s.rejected = now.request.Answered()
	}
	s.incoming.Rejected = !s.rejected.IsZero()
	end, err := s.session.ResumeCall(ctx, now.run, &s.incoming)
	if err != nil {
		return Answer{}, err
	}
	answer, err := s.conclude(ctx, end)
	// A run that only caught up with its records, as after a crash, has not judged this sending.
	_, state := replyTo(end)
	if err == nil && state == notCarriedOut && end.Receipt.Decided == nil && s.rejected.IsZero() {
		return Answer{}, errIsNew
	}
	return answer, err
}
