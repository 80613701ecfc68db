package guard

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/guard/calls"
	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/source"
)

// sending is one arrival of a call. The same call may have several at once, which share one run.
type sending struct {
	*Guard
	tool     string
	incoming run.Incoming
	arrived  time.Time // by the store's clock
	again    bool      // it may only follow an earlier sending

	// key names the call's entry, and has a run once the sending has a ticket.
	key    calls.Key
	ticket int64
	// rejected is when the owner refused the call, if the run has been resumed to record that.
	rejected time.Time
	// held says that the sending has waited for the owner's answer.
	held bool
	// joinedInPause says that the sending has looked for an earlier one since it found the guard paused.
	joinedInPause bool
}

var (
	// errSentBefore says that the call has a standing entry.
	errSentBefore = errors.New("the call has been sent before")
	// errIsNew says that nothing of an earlier sending answers the call.
	errIsNew = errors.New("the call is a new one")
	// errFollow says that the call's run has parked for the owner, or has passed to someone else.
	errFollow = errors.New("the call's run is not this sending's")
)

// longestName bounds the name of an unknown tool, as MCP does that of any.
const longestName = 128

func (g *Guard) newSending(call Call) *sending {
	declared := g.program().ToolNamed[call.Tool]
	s := &sending{Guard: g, tool: call.Tool, arrived: g.store.Now(), again: call.Again}
	if declared == nil {
		s.tool = source.Shorten(call.Tool, longestName)
	}
	args, fault := readArguments(call.Arguments)
	if fault == "" {
		fault = g.lookalikeIn(args)
	}
	s.key.Digest = calls.Digest(s.tool, declared, args, fault)
	s.incoming = run.Incoming{
		Record: journal.CallRecord(s.tool, args, fault),
		Relay:  &bind.Relay{Arguments: call.Arguments, Listener: call.Listener, Client: call.Client},
		Claim:  s.claim,
	}
	s.incoming.Until, s.incoming.Tripped = time.Now().Add(g.hold), s.tripped
	return s
}

// answer starts the call's run, or follows the one that it has. Each can turn out to be the other's turn.
func (s *sending) answer(ctx context.Context) (answer Answer, err error) {
	err = errIsNew
	if s.again {
		err = errSentBefore
	}
	for {
		switch {
		case errors.Is(err, errIsNew) && s.again:
			return Answer{}, ErrOver
		case errors.Is(err, errIsNew):
			answer, err = s.start(ctx)
		case errors.Is(err, errSentBefore):
			answer, err = s.join(ctx)
		case errors.Is(err, runs.ErrLeaseLost): // the owner has cancelled the run under this sending
			s.held, err = true, errFollow
		case errors.Is(err, errFollow):
			answer, err = s.follow(ctx)
		default:
			return answer, err
		}
	}
}

// whilePaused starts no run, so no judge is asked. A call that left before the pause still gets its result.
func (s *sending) whilePaused(ctx context.Context) (Answer, error) {
	if s.joinedInPause {
		return refusal(wordPaused(s.tool)), nil
	}
	s.joinedInPause = true
	return s.join(ctx)
}

func (s *sending) start(ctx context.Context) (Answer, error) {
	paused, err := s.agent.StillPaused(ctx)
	if err != nil {
		return Answer{}, err
	}
	if paused {
		return s.whilePaused(ctx)
	}
	s.rejected, s.incoming.Rejected, s.held = time.Time{}, false, false
	end, err := s.session.StartCall(ctx, &s.incoming)
	if err != nil {
		return Answer{}, err
	}
	return s.conclude(ctx, end)
}

// claim makes the call's entry, in the first transaction of its run.
func (s *sending) claim(tx *store.Tx, id string) error {
	_, sentBefore, err := calls.Standing(tx, s.key.Digest)
	if err != nil {
		return err
	}
	if sentBefore {
		return errSentBefore
	}
	s.key.Run, s.ticket = id, calls.FirstTicket
	calls.Add(tx, s.key, s.session.Holder())
	return s.tickBreakers(tx)
}

// conclude stores how the run has ended, with the answer that any other sending of the call is to get.
func (s *sending) conclude(ctx context.Context, end *run.CallEnd) (Answer, error) {
	reply, state := replyTo(end)
	if state == notCarriedOut && !s.rejected.IsZero() {
		state = rejected
	}
	delivery := &delivery{sending: s, key: calls.Key{Digest: s.key.Digest, Run: end.Run}, isResult: state == carriedOut}
	var readAt time.Time
	if end.Harmless {
		readAt = s.store.Now()
	}
	keep := func(tx *store.Tx) error {
		switch state {
		case carriedOut:
			delivery.keepResult(tx, reply, readAt)
		case notCarriedOut:
			if end.Status == journal.Cancelled { // its client went away, and any other sending is to be judged by itself
				delivery.key.Drop(tx)
			}
			delivery.key.End(tx, reply, readAt)
		case rejected:
			delivery.key.KeepRejection(tx, reply, s.rejected)
		case awaitsOwner, unsettled:
		}
		if !end.Sent {
			return nil
		}
		return s.countEnding(tx, gotAnswer(end.Receipt.Result))
	}

	if end.Harmless {
		s.unwritten.Add(1)
		end.CommitSoon(keep, s.written)
	} else if err := end.Commit(ctx, keep); err != nil {
		return Answer{}, err
	}
	switch state {
	case awaitsOwner:
		s.held = true
		return Answer{}, errFollow
	case notCarriedOut, rejected:
		return refusal(reply), nil
	case carriedOut, unsettled:
	}
	return Answer{Reply: reply, Delivered: delivery.report}, nil
}

// gotAnswer reports whether a tool is working. One that says "no such file" is.
func gotAnswer(result *gate.Result) bool {
	return result != nil && (result.Ending == gate.Done || result.Ending == gate.Declined || result.ToolError)
}

// refusal is an answer whose delivery changes nothing.
func refusal(reply []byte) Answer { return Answer{Reply: reply, Delivered: func(bool) {}} }

// delivery follows one answer to its client.
type delivery struct {
	*sending
	key      calls.Key
	isResult bool
	once     sync.Once
	// arrivedSafely is read by a write that may come before or after the report.
	arrivedSafely atomic.Bool
}

func (s *sending) answerWith(reply []byte, isResult bool) Answer {
	return Answer{Reply: reply, Delivered: (&delivery{sending: s, key: s.key, isResult: isResult}).report}
}

// keepResult spares the store a result that is with its client already, unless another sending waits for it.
func (d *delivery) keepResult(tx *store.Tx, reply []byte, readAt time.Time) {
	if d.arrivedSafely.Load() {
		d.key.Delivered(tx, calls.FirstTicket)
	}
	d.key.KeepResult(tx, reply, readAt)
}

func (d *delivery) report(ok bool) {
	d.once.Do(func() {
		delivered := ok && d.isResult
		d.arrivedSafely.Store(delivered && d.ticket == calls.FirstTicket)
		d.writeSoon(func(tx *store.Tx) {
			if delivered {
				d.key.Delivered(tx, d.ticket)
			} else {
				d.key.Leave(tx, d.ticket)
			}
		})
	})
}
