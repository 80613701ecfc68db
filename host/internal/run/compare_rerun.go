package run

// A replay demands that the program ask for exactly what is recorded, in that order. Another version may ask for more, for less
// or in another order, so a rerun looks each answer up among the records that stand before the run's next call.

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// rerun is a compared version's program, on the records of one run. It is the outside of a playback that has no script.
// Each call gets the result that is recorded, whatever the version would have decided, so the run keeps to its recorded course.
type rerun struct {
	*playback
	compared *comparedVersion
	recorded *recordedRun

	// ahead begins with the next record that is about a call. The answers before that are in at hand.
	ahead  []journal.Entry
	atHand answers
	// latest holds the last reading that the program was given, or could have been, of each path.
	latest map[string]*journal.Sensed
	// gaps are what the program has asked for in vain.
	gaps []gap

	yield func(int64, *engine.Action) bool
	next  func() (int64, *engine.Action, bool)
	stop  func()
	// departure says how the program has left the recorded course, once it has.
	departure string
}

// answers are the records between two calls, each kind in its order.
type answers struct {
	readings  map[string][]*journal.Sensed
	times     []time.Time
	figures   []*policy.Figures
	events    []*journal.Received
	exchanges []*journal.Consulted
	replies   []*journal.Replied
}

var errLeftCourse = errors.New("the program has left the recorded course")

func startRerun(compared *comparedVersion, id string, recorded *recordedRun, memory []engine.Remembered) *rerun {
	r := &rerun{compared: compared, recorded: recorded, ahead: recorded.entries, latest: map[string]*journal.Sensed{}}
	r.playback = openPlayback(compared.version, id, recorded.started, nil)
	r.outside = r
	r.gaps = compared.missingColumns(r.playback)
	r.gather()
	r.next, r.stop = iter.Pull2(func(yield func(int64, *engine.Action) bool) {
		r.yield = yield
		_, _ = r.run(engine.Options{Memory: memory}) // only its calls matter
	})
	return r
}

// callAt runs the program as far as a recorded decision, and returns its call. That is nil if the program does not make it.
func (r *rerun) callAt(record int64) *engine.Action {
	for {
		number, call, more := r.next()
		if !more || number == record {
			return call
		}
	}
}

// hasSecrets reports whether the run may hold a value that must not be shown. A nil rerun has shown none.
func (r *rerun) hasSecrets() bool {
	if r == nil {
		return false
	}
	return r.log.Known().Len() > 0 || !r.log.Paths().Empty() || !r.recorded.version.engine.Secrets().Empty()
}

// gather takes up the answers before the next record that is about a call.
func (r *rerun) gather() {
	for path, unread := range r.atHand.readings {
		if len(unread) > 0 {
			r.latest[path] = unread[len(unread)-1]
		}
	}
	at := answers{readings: map[string][]*journal.Sensed{}}
	defer func() { r.atHand = at }()
	for ; len(r.ahead) > 0; r.ahead = r.ahead[1:] {
		switch body := r.ahead[0].Body.(type) {
		case *journal.Decided, *journal.Rechecked, *journal.Concluded:
			return
		case *journal.Sensed:
			if body.AtPause {
				r.script.noteAtPause(body)
			} else {
				at.readings[body.Path] = append(at.readings[body.Path], body)
			}
		case *journal.Clocked:
			at.times = append(at.times, body.Now)
		case *journal.Figured:
			at.figures = append(at.figures, body.Figures.Value())
		case *journal.Received:
			at.events = append(at.events, body)
		case *journal.Consulted:
			at.exchanges = append(at.exchanges, body)
		case *journal.Replied:
			at.replies = append(at.replies, body)
		}
	}
}

// takeFirst removes the first item of a list that fits, with those before it. A nil fits takes any.
func takeFirst[T any](list *[]T, fits func(T) bool) (item T, found bool) {
	for i, item := range *list {
		if fits == nil || fits(item) {
			*list = (*list)[i+1:]
			return item, true
		}
	}
	return item, false
}

// step ends the program after the run's last call.
func (r *rerun) step() error {
	if len(r.ahead) == 0 {
		return errEndOfRecords
	}
	return nil
}

func (*rerun) tick(string) error                                 { return nil }
func (*rerun) senseAhead(string) error                           { return nil }
func (*rerun) notify(string) error                               { return nil }
func (*rerun) review(*engine.Action, *journal.Decided) error     { return nil }
func (*rerun) resolved(*engine.Action, *journal.Concluded) error { return nil }

// now falls back on the time of the next call, for a version that reads the clock where the recorded one did not.
func (r *rerun) now() (time.Time, error) {
	if now, found := takeFirst(&r.atHand.times, nil); found {
		return now, nil
	}
	if len(r.ahead) == 0 {
		return time.Time{}, errEndOfRecords
	}
	return r.ahead[0].Time, nil
}

func (r *rerun) figures() (policy.Figures, error) {
	if figures, found := takeFirst(&r.atHand.figures, nil); found {
		return *figures, nil
	}
	r.lack(gap{kind: treasuryGap})
	return policy.Figures{}, nil
}

// sense falls back on the run's last reading of the path.
func (r *rerun) sense(path string) (engine.Reading, error) {
	unread := r.atHand.readings[path]
	sensed, isNew := takeFirst(&unread, nil)
	r.atHand.readings[path] = unread
	if isNew {
		r.latest[path] = sensed
	}
	sensed = r.latest[path]
	if sensed == nil {
		r.lack(gap{kind: sensorGap, name: path})
		return engine.Reading{}, nil
	}
	r.log.Open("", sensed.Secrets)
	reading := engine.Reading{
		Value: r.log.Open(path, sensed.Reading), External: sensed.External, Fault: sensed.Fault, AfterPause: isNew && sensed.AfterPause,
	}
	if trusts := r.version.project.Trusts(path); trusts != r.recorded.version.project.Trusts(path) {
		reading.External = !trusts
	}
	return reading, nil
}

func (r *rerun) events(string) ([]engine.Event, error) {
	received, found := takeFirst(&r.atHand.events, nil)
	if !found {
		return nil, nil
	}
	return r.eventsOf(received), nil
}

// consult gives only answers to the very same question about the very same context.
func (r *rerun) consult(request *engine.Request) (engine.Reply, error) {
	consulted, found := takeFirst(&r.atHand.exchanges, func(c *journal.Consulted) bool { return answersTo(c, request) })
	var reply engine.Reply
	if found {
		reply = r.replyOf(consulted)
	}
	for _, field := range request.Fields {
		isAnswered := slices.ContainsFunc(reply.Answers, func(a engine.Answer) bool { return a.Field == field.Name })
		wentUnanswered := reply.Silence != "" || reply.Fault != ""
		if !isAnswered && !wentUnanswered || !request.ChoosesPlan && !r.compared.wasAsked(field) {
			r.lack(gap{kind: judgmentGap, name: field.Name})
		}
	}
	return reply, nil
}

func (r *rerun) ask(question engine.Question) (engine.Reading, error) {
	replied, found := takeFirst(&r.atHand.replies, func(reply *journal.Replied) bool { return reply.Question == question.Text })
	if !found {
		r.lack(gap{kind: replyGap})
		return engine.Reading{}, nil
	}
	return engine.Reading{Value: r.log.Open(replyPath(question), replied.Reply), FirstRelease: !replied.Fits}, nil
}

// act follows a call through its records, and waits at each decision until the comparison has come to it.
func (r *rerun) act(call *engine.Action, _ *journal.Decided) (engine.Result, error) {
	var open *journal.Decided
	for len(r.ahead) > 0 {
		entry := r.ahead[0]
		r.ahead = r.ahead[1:]
		r.gather()
		switch body := entry.Body.(type) {
		case *journal.Rechecked:
			return recheckOf(body), nil
		case *journal.Decided:
			if err := r.offer(call, body, entry.Number); err != nil {
				return engine.Result{}, err
			}
			if result, ends := endsAtGate(body); ends {
				return result, nil
			}
			if !body.Retry {
				open = body
			}
		case *journal.Concluded:
			if open != nil && body.Outcome != journal.CallUndone && body.Outcome != journal.CallInDoubt {
				return r.resultOf(open, body), nil
			}
		}
	}
	return engine.Result{}, errEndOfRecords
}

// offer hands a call to the comparison, if it is the recorded one. A guard's is, since its client chose it.
func (r *rerun) offer(call *engine.Action, decided *journal.Decided, record int64) error {
	switch {
	case r.version.isGuard():
	case call.Name != decided.Tool:
		r.departure = fmt.Sprintf("its program calls `%s` where the run called `%s`", call.Name, decided.Tool)
		return errLeftCourse
	case !hasArgs(call, decided):
		r.departure = fmt.Sprintf("its program calls `%s` with other arguments than the run did", call.Name)
		return errLeftCourse
	}
	r.log.OpenCall(call.Args, decided)
	for _, arg := range decided.Args {
		if arg.Withheld != "" {
			r.log.Open(arg.Name, arg.Sealed)
		}
	}
	if isPutToRules(decided) && !r.yield(record, call) {
		return errLeftCourse
	}
	return nil
}
