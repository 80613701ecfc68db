package ast

import "github.com/agentl-dev/agentl/lang/source"

// Scenario is a SCENARIO.
type Scenario struct {
	source.Span
	Name       Name
	Given      []*Fact
	Stimuli    []*Stimulus
	Within     Quantity // ticks, truncated
	Expect     []Expr
	Assertions []*Assertion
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
	By     Name // the stage of EXPECT BLOCKED t BY stage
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
