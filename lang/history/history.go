// Package history says what CALLS, TOTAL and DISTINCT mean.
//
// A rule's tally, with the values of its labels for the call at hand, is a [Question]. Its answer is a [Figure], which is a
// range, since some calls only may count. [Scan] is the definition: it answers a question from a plain list of calls.
// Scenarios use it as it is. A live run answers from an index in the store, which a test holds against it.
package history

import (
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// Call is an earlier call of the agent or of one of its delegates.
type Call struct {
	Tool string `json:",omitempty"`
	Run  string
	// Time is when the gate decided on it.
	Time time.Time `json:",omitzero"`
	// Repeated is that of the [Clock] at that time.
	Repeated time.Duration `json:",omitempty"`
	// Resent is when it was last sent again in doubt, if it was. Any of its attempts may be the one that took effect.
	Resent time.Time `json:",omitzero"`
	// Began and Ended order the decisions and the results of all calls. Ended is 0 while the call is Pending.
	Began, Ended int64 `json:",omitempty"`
	State        State
	// Approved says that a human let it through.
	Approved bool `json:",omitempty"`
	// Lost marks a Pending call whose records are lost, so that only the owner can say what became of it.
	Lost bool `json:",omitempty"`
	// Gap makes a Lost call stand for any number of calls, of any tools.
	Gap Gap `json:",omitempty"`
	// Inputs and Outputs are records.
	Inputs, Outputs value.Value `json:"-"`
	// Secrets names the inputs and outputs that hold a secret.
	Secrets []string `json:"-"`
}

// LastSent is the time of the call's latest attempt.
func (c *Call) LastSent() time.Time {
	// A scenario with no clock stands at the zero time, so its earlier calls lie before that.
	if !c.Resent.IsZero() && c.Resent.After(c.Time) {
		return c.Resent
	}
	return c.Time
}

// Gap says what may have happened in lost records.
type Gap uint8

// The gaps.
const (
	NoGap Gap = iota
	AnyRefusals
	AnyCalls
)

// State says what became of a call. One that never left is in no history.
type State uint8

// The states.
const (
	// Pending is in flight or in doubt.
	Pending State = iota
	Succeeded
	// Refused was stopped by the gate or the owner, or declined by the other side.
	Refused
	// Unanswered has failed without an answer, and its run went on. It may count, and nobody will ever say whether it does.
	Unanswered
)

// Question is a tally as it stands for one call.
type Question struct {
	Tally *ast.Tally
	// Written is the tally as ast.Format spells it. A compiled rule sets it, for the decision's record.
	Written string
	// Labels and SinceLabels hold the values of the two patterns' labels, in written order. All are defined.
	Labels, SinceLabels []value.Value
	// Secret says that one of those values is a secret.
	Secret bool
}

// Asker is the run that asks, and the time at which it does.
type Asker struct {
	Run string
	Now time.Time
	// Zone is the agent's. Nil is UTC.
	Zone *time.Location
	// Clock is as the agent's records left it.
	Clock Clock
}

// Range holds the least and the most that a figure can be. An undefined end has no bound.
type Range struct{ Low, High value.Value }

// Figure answers a question.
type Figure struct {
	Range
	// Settled is the range without the Pending calls. It tells doubt that will pass from doubt that will not.
	Settled Range
	// Secret says that the figure is over a secret, and so is one itself.
	Secret bool
}

// Answers holds a figure for each tally that could be asked about. A comparison with any other is unknown.
type Answers map[*ast.Tally]Figure

// Settled returns the answers as they would be without the Pending calls.
func (a Answers) Settled() Answers {
	settled := make(Answers, len(a))
	for tally, figure := range a {
		figure.Range = figure.Settled
		settled[tally] = figure
	}
	return settled
}
