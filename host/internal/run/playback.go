package run

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// outside answers what a run's records do not. For a run that goes on it is the real world, and for a replay it is the end.
type outside interface {
	step() error
	tick(agent string) error
	now() (time.Time, error)
	figures() (policy.Figures, error)
	sense(path string) (engine.Reading, error)
	senseAhead(sensor string) error
	events(agent string) ([]engine.Event, error)
	consult(*engine.Request) (engine.Reply, error)
	ask(engine.Question) (engine.Reading, error)
	notify(text string) error
	// act is given the last decision on this action, if the records end with it held, or permitted with no result.
	act(call *engine.Action, open *journal.Decided) (engine.Result, error)
	// review is shown each recorded decision with the action that the program now makes.
	review(*engine.Action, *journal.Decided) error
	// resolved is shown each action that the owner has said was done.
	resolved(*engine.Action, *journal.Concluded) error
}

// playback is the World of every run that is not a scenario. It answers from the run's records while they last, and then from outside.
// So a new run, a resumed run and a replay are one piece of code.
type playback struct {
	outside
	script  script
	version *version
	started *journal.Started
	log     *journal.Log
	facts   map[string]value.Value    // what bindings have set
	effects map[string]value.Labelled // what effects have left in the facts and the input record
	sensed  map[string]sensorUse
	actions int
	outputs value.Value // of the latest action
	// payments holds the decisions that have reserved money, in a run that may learn a secret.
	payments []*journal.Decided
	// readings holds the latest of each path, and searchedFor how many secrets were known when all were last searched.
	readings    map[string]value.Value
	searchedFor int
	// wentWithout tells of the latest fault that an ON UNKNOWN has met, and wentWithoutPath is its sensor.
	wentWithout, wentWithoutPath string
}

func newPlayback(v *version, started *journal.Started, log *journal.Log) *playback {
	return &playback{version: v, started: started, log: log}
}

func (p *playback) run(options engine.Options) (engine.Report, error) {
	breaker := engine.Breaker(p.version.project.Host.Breaker)
	options.Ticks, options.Breaker, options.Effects = p.started.Ticks, &breaker, p.keepEffect
	options.Known, options.Zone = p.log.Known(), p.version.project.Host.Timezone
	if p.version.isGuard() {
		options.Call = new(engine.Incoming)
		options.Call.Tool, options.Call.Args, options.Call.Breach = journal.ReadCall(p.started.Input.Value())
	}
	p.script.peek() // which teaches the secrets that the run took over from an earlier one
	if err := p.learnSecretsAhead(); err != nil {
		return engine.Report{}, err
	}
	report, err := p.version.engine.Run(p, options)
	if next := p.script.peek(); err == nil && next != nil {
		err = p.script.diverged("the program has ended before that record, of kind `%s`", next.Kind())
	}
	return report, err
}

// stopped is the record of a run that has come to this report.
func (p *playback) stopped(report *engine.Report) *journal.Stopped {
	stopped := &journal.Stopped{Status: journal.Done, GoalSatisfied: report.GoalSatisfied, Judgments: p.log.ShowJudgments(report.Judgments)}
	for _, fault := range report.Errors {
		stopped.Status, stopped.Errors = journal.Failed, append(stopped.Errors, p.log.Text(fault.Error()))
	}
	if more := report.ErrorCount - len(report.Errors); more > 0 {
		stopped.Errors = append(stopped.Errors, fmt.Sprintf("and %d more", more))
	}
	return stopped
}

// shownKey is the record's key as it may be shown now, when more secrets may be known than at the start.
func (p *playback) shownKey() string {
	if !p.version.learnsSecrets {
		return p.started.Key
	}
	return journal.ShownKey(p.started.Key, p.log.Known())
}

// onRecord says that the run is on an input record, which no passing obstacle may cost.
func (p *playback) onRecord() bool { return p.started.Input.Value().Defined() }

// canWait says that a call may be parked at an obstacle. A guard refuses it instead, since its client is waiting.
func (p *playback) canWait() bool { return p.onRecord() && !p.version.isGuard() }

func (p *playback) Step() error { return p.step() }

func (p *playback) Tick(agent string, _ int) error { return p.tick(agent) }

func (p *playback) Now() (time.Time, error) {
	clocked, err := recorded[*journal.Clocked](&p.script, "the time", nil)
	var now time.Time
	switch {
	case clocked != nil:
		now = clocked.Now
	case err == nil:
		now, err = p.now()
	}
	return now.In(p.version.project.Host.Timezone), err
}

func (p *playback) Figures() (policy.Figures, error) {
	figured, err := recorded[*journal.Figured](&p.script, "the treasury's figures", nil)
	switch {
	case err != nil:
		return policy.Figures{}, err
	case figured == nil:
		return p.figures()
	}
	return *figured.Figures.Value(), nil
}

func (p *playback) Sense(path string) (engine.Reading, error) {
	if reading, isKept := p.kept(path); isKept {
		reading.Fixed = true
		p.findEchoes(path, reading.Value)
		return reading, nil
	}
	reading, err := p.recordedOrNew(path)
	if err == nil {
		reading.Sources |= p.lookupSources(path)
		p.noteSensed(path, &reading)
		p.findEchoes(path, reading.Value)
	}
	return reading, err
}

// findEchoes searches a reading for secrets, and the earlier ones too if a secret is new, so that what the program
// computes from them is secret whatever the order of its sensors.
func (p *playback) findEchoes(path string, reading value.Value) {
	if !p.version.learnsSecrets {
		return
	}
	if p.readings == nil {
		p.readings = map[string]value.Value{}
	}
	p.readings[path] = reading
	known := p.log.Known()
	if known.Len() == p.searchedFor {
		known.Redact(reading)
		return
	}
	p.searchedFor = known.Len()
	for _, earlier := range p.readings {
		known.Redact(earlier)
	}
}

func (p *playback) recordedOrNew(path string) (engine.Reading, error) {
	sensed, err := recorded(&p.script, "the sensor `"+path+"`", func(s *journal.Sensed) bool { return s.Path == path })
	switch {
	case err != nil:
		return engine.Reading{}, err
	case sensed == nil:
		return p.sense(path)
	}
	p.noteExcused(sensed)
	p.log.Open("", sensed.Secrets)
	v := p.log.Open(path, sensed.Reading)
	return engine.Reading{Value: v, External: sensed.External, Fault: sensed.Fault, AfterPause: sensed.AfterPause}, nil
}

func (p *playback) Events(agent string) ([]engine.Event, error) {
	received, err := recorded[*journal.Received](&p.script, "events", nil)
	switch {
	case err != nil:
		return nil, err
	case received == nil:
		return p.events(agent)
	}
	return p.eventsOf(received), nil
}

func (p *playback) eventsOf(received *journal.Received) []engine.Event {
	events := make([]engine.Event, len(received.Events))
	for i, event := range received.Events {
		events[i] = engine.Event{Source: event.Source, Payload: p.log.Open(payloadPath, event.Payload)}
	}
	return events
}

func (p *playback) Consult(request *engine.Request) (engine.Reply, error) {
	consulted, err := recorded(&p.script, "the oracle's answer to this request", func(c *journal.Consulted) bool {
		return answersTo(c, request)
	})
	switch {
	case err != nil:
		return engine.Reply{}, err
	case consulted == nil:
		return p.consult(request)
	}
	return p.replyOf(consulted), nil
}

func answersTo(consulted *journal.Consulted, request *engine.Request) bool {
	return consulted.Task == request.Task && sameContext(consulted.Context.Value, contextOf(request))
}

func (p *playback) replyOf(consulted *journal.Consulted) engine.Reply {
	reply := engine.Reply{Silence: consulted.Silence, Fault: consulted.Fault}
	for _, answer := range consulted.Answers {
		reply.Answers = append(reply.Answers, engine.Answer{
			Field: answer.Field, Value: p.log.Open(answer.Field, answer.Answer), P: answer.P, Confidence: answer.Confidence,
		})
	}
	return reply
}

// sameContext passes over entries that hold a secret, since a later version may withhold more.
func sameContext(recorded, now value.Value) bool {
	return slices.EqualFunc(recorded.Fields(), now.Fields(), func(a, b value.Field) bool {
		return a.Name == b.Name && (value.Identical(a.Value, b.Value) || strings.Contains(a.Value.Text()+b.Value.Text(), expr.Withheld))
	})
}

func (p *playback) Ask(question engine.Question) (engine.Reading, error) {
	replied, err := recorded(&p.script, "the reply to a question", func(r *journal.Replied) bool { return r.Question == question.Text })
	switch {
	case err != nil:
		return engine.Reading{}, err
	case replied == nil:
		return p.ask(question)
	}
	return engine.Reading{Value: p.log.Open(replyPath(question), replied.Reply), FirstRelease: !replied.Fits}, nil
}

func (p *playback) Notify(text string) error {
	noticed, err := recorded[*journal.Noticed](&p.script, "a notice", nil)
	if err == nil && noticed == nil {
		return p.notify(text)
	}
	return err
}

// These are the paths under which NEVER SEND knows a payload and a reply.
const payloadPath = "payload"

func replyPath(question engine.Question) string { return "answer." + question.Who }
