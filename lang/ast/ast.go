// Package ast is the one tree that the checker, the verifier and the runtime read.
//
// Lowering has already gathered repeated sections, filled in what an omitted clause means and
// turned each JUDGE into a Reason. Nothing changes a tree once its project is loaded.
package ast

import (
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Node is anything that stands somewhere in a file.
type Node interface{ Where() source.Span }

// Name is a name or a string, unquoted. An omitted one has an empty span, and its default text if any.
type Name struct {
	source.Span
	Text string
}

// Quantity is a number of a clause. An omitted one holds the clause's default.
type Quantity struct {
	source.Span
	Value   float64
	Written bool
}

// Amount is the Money of a clause.
type Amount struct {
	source.Span
	Value   value.Money
	Written bool
}

// File is a program, which holds agents, or a constitution.
type File struct {
	Source       *source.File
	Agents       []*Agent
	Constitution *Constitution
	Comments     []source.Span
}

// Agent is one AGENT, or a GUARD.
type Agent struct {
	source.Span
	IsGuard              bool // its calls come from outside
	Name                 Name
	Version, Description string
	Constitution         Name // the file that CONSTITUTION names

	Goals      []*Goal
	Beliefs    []*Belief
	Sensors    []*Sensor
	Memory     Memory
	Tools      []*Tool
	Strategies []*Strategy
	Policy     Policy

	Plans        []*Plan
	Events       []*Handler
	OnMessages   []*Handler
	Decide       Decide
	OnVerifyFail []Stmt
	Loop         *Loop

	// OnCalls holds each ON CALL as it is written.
	OnCalls []*Handler
	// Entries holds what a guard runs for a call, one for each tool and under its name: the statements of
	// that tool's ON CALL, if it has one, and last the Call that Forwards.
	Entries []*Handler

	Hypotheses []*Hypothesis
	Planner    *Planner
	Utility    []*UtilityTerm

	Given     []*Fact        // applies to every scenario
	Earlier   []*EarlierCall // as does this
	Scenarios []*Scenario
	Claims    []*Claim
}

// Goal is a GOAL. MAINTAIN and ACHIEVE act alike.
type Goal struct {
	source.Span
	Name    Name
	Achieve bool
	Cond    Expr
	Targets []Expr
	Weight  float64
}

// Belief is an entry of BELIEF.
type Belief struct {
	source.Span
	Path       *Path
	Value      Expr
	Confidence Quantity
	Source     string
}

// Sensor is an entry of OBSERVE.
type Sensor struct {
	source.Span
	Path     *Path
	When     Expr
	Escalate bool // ON UNKNOWN ESCALATE
	Degrade  Expr // ON UNKNOWN DEGRADE
}

// Compartment is a part of memory, by its upper-case name.
type Compartment string

// The compartments.
const (
	ShortTerm Compartment = "SHORT_TERM"
	LongTerm  Compartment = "LONG_TERM"
	Knowledge Compartment = "KNOWLEDGE"
	Shared    Compartment = "SHARED"
)

// Store names a list of records in memory.
type Store struct {
	source.Span
	Compartment Compartment
	Key         string
}

// Memory is the MEMORY section.
type Memory struct {
	Keys   []Store
	Writes []*Write
}

// Write is a WRITE rule.
type Write struct {
	source.Span
	When  Expr
	Store []*Path
	Into  Store
}

// Plan is a PLAN. One written without steps has a single step named main.
type Plan struct {
	source.Span
	Name  Name
	When  Expr
	Steps []*Step
}

// Step is a STEP of a plan.
type Step struct {
	source.Span
	Name Name
	Body []Stmt
}

// Handler is an EVENT, an ON MESSAGE or an ON CALL.
type Handler struct {
	source.Span
	Name Name
	When Expr
	Body []Stmt
}

// Decide is the DECIDE section.
type Decide struct {
	Rules  []*If
	Reason *Reason
}
