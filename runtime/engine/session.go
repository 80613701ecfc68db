package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

// The limits of a run. Past one, the run ends with an error that names it.
const (
	// MaxStatements is the most statements in one tick, those of delegates included.
	MaxStatements = 1_000_000
	// MaxPhaseDepth is how deeply phases, run as statements, may nest.
	MaxPhaseDepth = 200
	// MaxInbox is the most messages that may wait for one agent.
	MaxInbox = 10_000
)

const (
	defaultTicks      = 10
	defaultRounds     = 6
	defaultChildTicks = 6
	errorsKept        = 100
)

// Options are the settings of one run. The zero Options are the usual ones.
type Options struct {
	// Ticks ends the run of one agent sooner than its own MAX would. For several agents it is the number of rounds.
	Ticks int
	// Trace is given each event as it happens. Without it, no event is built.
	Trace func(event.Event)
	// TraceIdle adds an event for each plan that its WHEN does not start.
	TraceIdle bool
	// Effects is given each entry of an EFFECT that has come about, as the root agent declares it.
	Effects func(Effect)
	// Memory is what earlier runs added to LONG_TERM and KNOWLEDGE, oldest first. The run does not change it.
	Memory []Remembered
	// Known holds the text of the secrets that the World has met so far. A value that holds one is a secret too.
	Known *secret.Set
	// Zone is where a time that names no zone is read. Nil is UTC.
	Zone *time.Location
	// Breaker replaces DefaultBreaker.
	Breaker *Breaker
	// Watcher looks on at the run of a single agent.
	Watcher Watcher
	// Call is the one call that a run of a guard judges. A guard does nothing without it, and an agent ignores it.
	Call *Incoming
	// Inbox holds messages that wait for the first agent from the start.
	Inbox []Message
	// Policy replaces that of the first agent, with one derived from Program.Policy.
	Policy *policy.Policy
	// Recall answers the tallies in claims. Without it they are unknown.
	Recall func([]history.Question) history.Answers
}

// Breaker stops the calls of a tool for Ticks ticks once it has failed Failures times in a row. Zero Failures turns it off.
type Breaker struct{ Failures, Ticks int }

// DefaultBreaker is the usual Breaker.
var DefaultBreaker = Breaker{Failures: 3, Ticks: 5}

// IsOpen reports whether a tool is stopped that has failed so often in a row, the last time so many ticks ago.
func (b Breaker) IsOpen(failures, ticksSince int) bool {
	return b.Failures > 0 && failures >= b.Failures && ticksSince < b.Ticks
}

// Watcher sees an agent's state as it runs, and may write to it. A scenario is one.
type Watcher interface {
	// Begin is called before the first tick, once the beliefs are set. The Env stays valid for the whole run.
	Begin(env *expr.Env)
	// Called is called when the engine has finished with a call or a delegation.
	Called()
	// Sample is called after each statement, phase and tick.
	Sample(tick int, after source.Span)
	// Handled is called when a handler of that event has passed its WHEN.
	Handled(source string)
	// Enough is asked after each tick, and ends the run when true.
	Enough() bool
	// End is called last, however the run ended.
	End()
}

// Report is what a run came to.
type Report struct {
	// GoalSatisfied says that the goals of every agent hold in the last state.
	GoalSatisfied bool
	Ticks         int
	// Errors holds the first hundred errors of the trace, and ErrorCount counts them all.
	Errors     []Error
	ErrorCount int
	// Judgments holds the last answer for each oracle field, in the order first asked.
	Judgments []Judgment
	// Memory holds what this run added to LONG_TERM and KNOWLEDGE.
	Memory []Remembered
	// Undelivered counts the messages that still wait.
	Undelivered int
	// Broken holds the first breach of each claim, under Config.Claims.
	Broken []BrokenClaim
}

// Error is an error of the trace. It does not stop a run, and holds no secret.
type Error struct {
	Tick   int
	Source *source.File
	Span   source.Span
	Text   string
}

func (e Error) Error() string {
	if place := event.Place(e.Source, e.Span); place != "" {
		return place + ": " + e.Text
	}
	return e.Text
}

// session is what the agents and delegates of one run have in common.
type session struct {
	world   World
	options Options
	breaker Breaker
	report  Report
	// halted is the World's error, once there is one.
	halted     error
	statements int
	judgmentAt []int32       // by field, into report.Judgments, from 1
	answers    []value.Value // that humans have given

	moment moment
	deeds  []deed
	// mayLapse is set from the first pause on.
	mayLapse bool
}

// Run runs the program to its end. An error is the World's own, which halted the run; the report then tells how far it got.
func (p *Program) Run(world World, options Options) (Report, error) {
	s := p.newSession(world, options)
	team := &team{members: make([]*run, len(p.agents))}
	for i, a := range p.agents {
		team.members[i] = a.start(s, team)
	}
	first := team.members[0]
	first.policy, first.watcher = cmp.Or(options.Policy, first.policy), options.Watcher
	first.inbox = slices.Clip(options.Inbox)
	for _, r := range team.members {
		r.recall(options.Memory)
		r.begin()
	}
	switch {
	case first.agent.tree.IsGuard:
		first.serve(options.Call)
	case len(team.members) == 1:
		first.loop(lowest(first.agent.maxTicks(defaultTicks), options.Ticks))
	default:
		team.rounds(cmp.Or(options.Ticks, defaultRounds))
	}
	if first.watcher != nil {
		first.watcher.End()
	}
	s.report.GoalSatisfied = true
	for _, r := range team.members {
		s.report.GoalSatisfied = s.report.GoalSatisfied && r.goalsHold()
		s.report.Memory = append(s.report.Memory, r.additions()...)
		s.report.Undelivered += len(r.inbox)
		r.release()
	}
	return s.report, s.halted
}

func (p *Program) newSession(world World, options Options) *session {
	s := &session{world: world, options: options, breaker: DefaultBreaker, judgmentAt: make([]int32, len(p.judgments))}
	if options.Breaker != nil {
		s.breaker = *options.Breaker
	}
	return s
}

// lowest returns the smaller of two limits, of which 0 is none.
func lowest(a, b int) int {
	if a <= 0 || b <= 0 {
		return max(a, b)
	}
	return min(a, b)
}

func (a *agent) maxTicks(otherwise int) int {
	if a.tree.Loop != nil && a.tree.Loop.Max > 0 {
		return a.tree.Loop.Max
	}
	return otherwise
}

// team is the agents that can reach each other by messages and shared memory. A delegate is a team of its own.
type team struct {
	members []*run
	shared  map[string]*sharedList
	// shares says that this round has added to SHARED, which an agent that has had its turn is yet to see.
	shares bool
}

// rounds ticks each agent in turn, until the goals hold and no message waits, or all are at rest.
func (t *team) rounds(limit int) {
	for range limit {
		t.shares = false
		for _, r := range t.members {
			if r.tick() == stop {
				return
			}
		}
		if !slices.ContainsFunc(t.members, func(r *run) bool { return len(r.inbox) > 0 || len(r.agent.goals) > 0 && !r.satisfied }) {
			return
		}
		if !t.shares && !slices.ContainsFunc(t.members, func(r *run) bool { return !r.atRest() }) {
			return
		}
	}
	for _, r := range t.members {
		if len(r.inbox) > 0 && r.tracing() {
			r.trace(event.Event{
				Kind: event.Dropped, Detail: fmt.Sprintf("%d undelivered after the last of %d rounds", len(r.inbox), limit),
			})
		}
	}
}
