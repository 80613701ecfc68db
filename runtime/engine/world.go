// Package engine runs agents. It is a pure function of what its World answers: it has no clock,
// chance, file or network of its own, so a scenario, a live run and a replay differ only in the World.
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
}

// Action is a call on its way to the gate.
type Action struct {
	policy.Call
	// Agent makes the call. Root is the agent of the file that answers for it: the same, unless Agent is a delegate.
	Agent, Root string
	// Delegated says that a delegate makes the call.
	Delegated bool
	// Declared is the tool as the agent that calls it declares it.
	Declared *ast.Tool
	Source   *source.File
	Span     source.Span // of the statement
	// Delegation is set when the action is a DELEGATE. If it names an agent, the World only
	// gives leave and the engine runs the child.
	Delegation *ast.Delegate
	// Breach says how the arguments broke the tool's contract. The World must refuse such an action.
	Breach string
	// Tripped says that the tool's breaker is open. The World must refuse the action after its approval.
	Tripped bool
	// Judge applies the agent's policy, and every ancestor's, to this call in the present state.
	// It is pure, and valid until Act returns. Figures may be nil for an agent that has no treasury.
	Judge func(*policy.Figures) policy.Decision
	// Explain is Judge with the values that decided, secrets withheld.
	Explain func(*policy.Figures) policy.Explanation
	// TellTime is set in a run under an older source. It gives the time to those of today's rules that read a clock which that source does not.
	TellTime func(time.Time)
	// Judgments are the oracle's answers that stand at this moment. They are valid until Act returns.
	Judgments []Judgment
	// Fresh says that the sensors behind this call were just read again, after Rejudge.
	Fresh bool
}

// Judgment is an oracle field as the program holds it.
type Judgment struct {
	Field     string
	Value     value.Value // Withheld under NEVER SEND
	P         *float64    // of the oracle's answer, also one that was abstained from
	Abstained bool
}

// Outcome is how an action ended.
type Outcome uint8

// The outcomes. A parked or killed action is an error of Act.
const (
	Refused Outcome = iota
	Done
	Failed
	InDoubt
	// Rejudge says that time has passed. The engine reads again the sensors behind the call's
	// guards, REQUIRES and arguments, and the clock, and submits it anew with Fresh set. If REQUIRES no longer
	// holds or an argument's source has changed, Breach says so; after the latter the run ends with an error.
	Rejudge
)

// Stage names the part of the gate that refused or holds an action.
type Stage string

// The stages, in the order in which an action meets them.
const (
	StageContract     Stage = "contract"
	StageConstitution Stage = "constitution"
	StagePolicy       Stage = "policy"
	StageDuplicate    Stage = "duplicate"
	StageSanctions    Stage = "sanctions"
	StageCaps         Stage = "caps"
	StageBalance      Stage = "balance"
	StageBudget       Stage = "budget"
	StageEscalation   Stage = "escalation"
	StageAnomaly      Stage = "anomaly"
	StageApproval     Stage = "approval"
	StageTool         Stage = "tool"
)

// Result is the World's answer to an action.
type Result struct {
	Outcome  Outcome
	By       Stage  // of a refusal
	Why      string // the rule or figure that decided, or the fault
	Approved bool   // a human approved this call
	Outputs  value.Value
	External bool // the outputs carry EXTERNAL
	// AllSensors widens a Rejudge to every sensor that has answered, since today's policy may read any of them.
	AllSensors bool
	// Unheard marks a success whose outputs nobody saw. They stay unbound, and the contract is not held against the tool.
	Unheard bool
	// Posed marks a fault that a scenario asked for, which is no error.
	Posed bool
}
