// Package engine runs agents. It is a pure function of what its World answers: it has no clock,
// chance, file or network of its own, so a scenario, a live run and a replay differ only in the World.
//
// Compile turns each statement into a closure over numbered slots, once. A run then repeats ticks, and a tick runs its
// phases: it reads sensors, updates beliefs, queues plans and executes them. Each closure returns a flow, which says
// whether to go on, to abandon the plan or to stop the run. An error from the World stops the run past every handler.
//
// The engine carries out no action. call.go builds one and hands it to the World, whose gate decides on it.
package engine

import (
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// World is everything outside a program.
//
// An error from any method halts the run: the engine unwinds past every handler, RETRY and
// delegate, and returns that error. A kill, a parked run and a failed write travel this way.
// What a program may recover from is a Fault inside the answer.
type World interface {
	// Step is called before every tick and every statement, and now and then during a long search for a plan.
	Step() error
	// Tick is called as each tick of the named agent begins.
	Tick(agent string, number int) error
	// Now is asked at each tick of an agent that reads the clock. Its location is the agent's time zone.
	// The zero time leaves the clock undefined.
	Now() (time.Time, error)
	// Figures is asked at each tick, and after each payment, of an agent that reads the treasury.
	Figures() (policy.Figures, error)
	Sense(path string) (Reading, error)
	// Events takes the events that are waiting for the named agent.
	Events(agent string) ([]Event, error)
	Consult(*Request) (Reply, error)
	Ask(Question) (Reading, error)
	// Notify leaves the operator a notice, and never waits.
	Notify(text string) error
	// Act is the only way to a tool or a delegate. Every attempt goes through it, also one that broke its contract.
	Act(*Action) (Result, error)
}

// Reading is what a sensor or the operator answered. An undefined Value is silence.
type Reading struct {
	Value    value.Value
	External bool // the value is not trusted
	Fault    string
	// Sources is the provenance that a value has kept from the Effect which put it there.
	Sources value.Sources

	// Fixed says that only the run itself can change what this sensor reads, as with an input record.
	Fixed bool
	// AfterPause marks a sensor's first reading since a pause. What it shows to have changed may make calls lapse.
	AfterPause bool
	// AtPause is what the sensor said as that pause began, if the run had acted since the reading before.
	AtPause *value.Value
	// FirstRelease marks a reply that the first release recorded. It fitted no input to the reply, and gave a DEFAULT no provenance.
	FirstRelease bool
}

// Event is something that happened outside.
type Event struct {
	Source  string
	Payload value.Value
	Fault   string
}

// Question is an ASK.
type Question struct {
	Who, Text, Reason string
	Timeout           time.Duration // 0 waits without limit
	// Default is what stands in for a missing answer, as the program spells it. It may be empty.
	Default string
}

// Action is a call that the program makes. What the gate decides on is its Attempt, and the rest says where that came from.
// It is valid until Act returns.
type Action struct {
	policy.Attempt
	// Agent makes the call. Root is the agent of the file that answers for it: the same, unless Agent is a delegate.
	Agent, Root string
	// Delegated says that a delegate makes the call.
	Delegated bool
	// Declared is the tool as the agent that calls it declares it.
	Declared *ast.Tool
	Source   *source.File
	Span     source.Span // of the statement
	// Delegation is set when the action is a DELEGATE.
	Delegation *ast.Delegate
	// Judgments are the oracle's answers that stand at this moment.
	Judgments []Judgment
	// Fresh says that the sensors behind this call were just read again, after Recheck.
	Fresh bool

	caller *run
}

// RunsAgent reports whether the action is a DELEGATE that names an agent. The World then only gives leave, and the engine runs the child.
func (a *Action) RunsAgent() bool { return a.Delegation != nil && a.Delegation.Agent.Text != "" }

// SetTime is for a run under an older program. It gives the time to those current rules that read a clock which that program does not.
func (a *Action) SetTime(now time.Time) {
	if a.caller.agent.family.currentRoot == nil {
		return
	}
	for level := a.caller; level != nil; level = level.parent {
		if !level.agent.asksTime {
			level.setClock(now)
		}
	}
}

// Judgment is an oracle field as the program holds it.
type Judgment struct {
	Field     string
	Value     value.Value // Withheld under NEVER SEND
	P         *float64    // of the oracle's answer, also one that was abstained from
	Abstained bool
	// NoAnswer says why the oracle left the field without an answer that could be used. Value is then the program's default.
	NoAnswer string
}

// Outcome is how an action ended.
type Outcome uint8

// The outcomes. A parked or killed action is an error of Act.
const (
	Refused Outcome = iota
	Done
	Failed
	InDoubt
	// Recheck says that time has passed. The engine reads again the sensors behind the call's
	// guards, REQUIRES and arguments, and the clock, and submits it anew with Fresh set. If REQUIRES no longer
	// holds or an argument's source has changed, Breach says so; after the latter the run ends with an error.
	// If a condition that led to the call no longer holds, Lapsed says so.
	Recheck
)

// Result is the World's answer to an action.
type Result struct {
	Outcome  Outcome
	By       policy.Stage // of a refusal
	Why      string       // the rule or figure that decided, or the fault
	Approved bool         // a human approved this call
	// Quorums are those that its approval met. They may be left out where that was the owner alone.
	Quorums policy.Quorums
	// Figures are the treasury's figures that the gate decided on, which the call's effects and the claims then read too.
	Figures  *policy.Figures
	Outputs  value.Value
	External bool // the outputs carry EXTERNAL
	// AllSensors widens a Recheck to every sensor that has answered, since the current policy may read any of them.
	AllSensors bool
	// Conditions has a Recheck try the conditions that led to the call too, and pass over what the run changed itself.
	// Only the rechecks that the first release recorded are without it.
	Conditions bool
	// Survey marks the first Recheck after a pause, which looks at the sensors behind all of the program's conditions and arguments.
	Survey bool
	// Unheard marks a success whose reply nobody saw. The outputs that it lacks stay unbound, which is no breach of the contract.
	Unheard bool
	// Posed marks a fault that a scenario asked for, which is no error.
	Posed bool
}
