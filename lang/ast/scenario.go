package ast

import (
	"time"

	"github.com/agentl-dev/agentl/lang/source"
)

// Scenario is a SCENARIO.
type Scenario struct {
	source.Span
	Name       Name
	Given      []*Fact
	Earlier    []*EarlierCall
	Stimuli    []*Stimulus
	Calls      []*PosedCall // those that come to a guard, in order
	Within     Quantity     // ticks, truncated
	Expect     []Expr
	Assertions []*Assertion
}

// PosedApprovers and a group's name make the path at which a scenario poses how many of its members approve.
const PosedApprovers = "operator.approvers."

// EarlierCall is a GIVEN CALL: a call that an earlier run made.
type EarlierCall struct {
	source.Span
	State  CallState
	Tool   Name
	Values []Arg    // inputs and outputs, each with its label
	Times  Quantity // 1 if it is not written
	Age    Quantity // in seconds
}

// Ago is how long before the scenario the call was made.
func (c *EarlierCall) Ago() time.Duration { return time.Duration(c.Age.Value * float64(time.Second)) }

// PosedCall is a CALL in the scenario of a guard: a call that comes from outside, and what must become of it.
type PosedCall struct {
	source.Span
	Tool   Name
	Args   []Arg    // each with its label
	Times  Quantity // 1 if it is not written
	After  Quantity // the seconds that pass before it, and before each repetition
	With   []*Fact  // the entries of GIVEN that differ for this call
	Expect Ending
	By     Name    // the stage that must block or hold it
	Asks   *Quorum // whom it must be held for
}

// Wait is how long after the call before it this one comes.
func (c *PosedCall) Wait() time.Duration { return time.Duration(c.After.Value * float64(time.Second)) }

// Ending is what becomes of a call to a guard.
type Ending uint8

// The endings.
const (
	EndsBlocked Ending = iota
	EndsHeld           // for a human, who has not answered
	EndsDone
	EndsFailed // it was let through, and the tool failed
)

// String returns the word that stands after EXPECT.
func (e Ending) String() string { return [...]string{"BLOCKED", "HELD", "DONE", "FAILED"}[e] }

// CallState is what became of an EarlierCall.
type CallState uint8

// The states of an earlier call.
const (
	WasCarriedOut CallState = iota
	WasRefused
	WasApproved // and carried out
	IsPending   // in flight or in doubt
)

// String returns the word that stands before CALL.
func (s CallState) String() string { return [...]string{"", "REFUSED", "APPROVED", "PENDING"}[s] }

// InputOrOutput returns the input that a label names, or else the output. A nil Tool has neither.
func (t *Tool) InputOrOutput(label string) (field *Field, isOutput bool) {
	if t == nil {
		return nil, false
	}
	for _, input := range t.Inputs {
		if input.Name.Text == label {
			return &input.Field, false
		}
	}
	for _, output := range t.Outputs {
		if output.Name.Text == label {
			return output, true
		}
	}
	return nil, false
}

// Stimulus is a GIVEN EVENT or a GIVEN MESSAGE.
type Stimulus struct {
	source.Span
	Message    bool
	Name, From Name
	Payload    []*Fact
}

// AssertionKind is what an assertion expects of the trace.
type AssertionKind uint8

// The kinds of assertion.
const (
	ExpectCall AssertionKind = iota
	ExpectNeverCall
	ExpectBlocked
	ExpectAsked
	ExpectEvent
	ExpectNoError
	ExpectClaim // every claim of the PROVE block that Target names held
)

func (k AssertionKind) String() string {
	return [...]string{"CALL", "NEVER CALL", "BLOCKED", "ASKED", "EVENT", "NO ERROR", "CLAIM"}[k]
}

// Assertion is an EXPECT about the whole run.
type Assertion struct {
	source.Span
	Kind   AssertionKind
	Target Name
	By     Name    // the stage of EXPECT BLOCKED t BY stage
	Asks   *Quorum // of EXPECT ASKED t BY 2 OF group
}

// ClaimKind is the form of a claim.
type ClaimKind uint8

// The forms of claim.
const (
	NeverCall ClaimKind = iota
	AtMost
	Always
)

func (k ClaimKind) String() string { return [...]string{"NEVER CALL", "AT MOST", "ALWAYS"}[k] }

// Claim is one claim of a PROVE block, and bears the block's name.
type Claim struct {
	source.Span
	Name  Name
	Kind  ClaimKind
	Tools []Name
	Count int  // of AT MOST
	Cond  Expr // the guard of NEVER CALL or AT MOST, or the condition of ALWAYS
}
