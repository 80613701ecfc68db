package ast

import (
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Stmt is a statement. The linter holds every type switch over it to naming all of them.
//
//sumtype:decl
type Stmt interface {
	Node
	stmt()
}

// Call calls a tool.
type Call struct {
	source.Span
	Tool Name
	Args []Arg
	// Forwards marks the call that ends an entry of a guard, which no file spells. It gives each input the path
	// `action.args.INPUT`. It stands where the tool's name is declared, and each argument where its input's is.
	Forwards bool
}

// Assign is `SET p = e` or `p = e`.
type Assign struct {
	source.Span
	Target *Path
	Value  Expr
}

// Queue is a plan's name used as a statement, which queues that plan.
type Queue struct {
	source.Span
	Plan Name
}

// Then is `THEN branch`, which runs its body.
type Then struct {
	source.Span
	Body []Stmt
}

// If is a conditional statement or a rule of DECIDE.
type If struct {
	source.Span
	Cond       Expr
	Then, Else []Stmt
}

// Loop is a LOOP statement or the agent's LOOP section.
type Loop struct {
	source.Span
	Until Expr
	Max   int // 0 when absent
	Body  []Stmt
}

// Foreach runs its body for each element of a list or record.
type Foreach struct {
	source.Span
	Var    Name
	Source Expr
	Max    int // 0 when absent
	Body   []Stmt
}

// Verify reads its sensors again and abandons the entry point unless its condition holds.
type Verify struct {
	source.Span
	Label  string
	Cond   Expr
	OnFail []Stmt
}

// Ask puts a question to the operator.
type Ask struct {
	source.Span
	Who              Name
	Question, Reason string
	Timeout          float64 // seconds; 0 waits without limit
	Default          Expr
}

// Delegate hands a task to another agent, or to a function of the host when Agent is empty.
type Delegate struct {
	source.Span
	Name                 Name
	Task                 string
	Agent                Name
	Input, Expect, Grant []*Path
	MaxTicks, MaxDepth   int
}

// Message sends a payload to other agents of the file.
type Message struct {
	source.Span
	Name, To  Name
	Broadcast bool
	Payload   []Arg
}

// Retry allows a plan to start again after a failed VERIFY.
type Retry struct {
	source.Span
	Times int
}

// Rollback undoes the calls that succeeded in this run of the plan.
type Rollback struct{ source.Span }

// Escalate notifies the operator.
type Escalate struct{ source.Span }

// PhaseKind names a phase of the tick.
type PhaseKind uint8

// The phases. A tick without a LOOP runs those before Synthesize, in this order.
const (
	Receive PhaseKind = iota
	Observe
	UpdateBeliefs
	UpdateHypotheses
	EvaluateGoals
	SelectPlan // also spelled DECIDE
	Execute    // also spelled ACT
	VerifyGoals
	UpdateMemory
	Synthesize
)

func (k PhaseKind) String() string {
	return [...]string{
		"RECEIVE", "OBSERVE", "UPDATE_BELIEFS", "UPDATE_HYPOTHESES", "EVALUATE_GOALS",
		"SELECT_PLAN", "EXECUTE", "VERIFY", "UPDATE_MEMORY", "SYNTHESIZE",
	}[k]
}

// Phase runs a phase on the spot.
type Phase struct {
	source.Span
	Kind PhaseKind
}

// Reason asks the oracle for fields. A JUDGE is a Reason whose fields carry questions.
type Reason struct {
	source.Span
	Judge  bool // written as JUDGE
	Task   string
	Using  []*Path
	Fields []*Produced
	// Listed is set by the checker, and keeps USING as it is written. In Using, the checker puts `ticket.id` and `ticket.body`
	// in the place of a `ticket` that has no value of its own.
	Listed []*Path
}

// Produced is a field that the oracle fills.
type Produced struct {
	Field
	Domain   value.Domain
	Default  Expr
	Question *Question // nil unless the field comes from a JUDGE
}

// QuestionKind is the form of a closed question.
type QuestionKind string

// The forms of question.
const (
	Noul   QuestionKind = "noul"
	Choice QuestionKind = "choice"
	Score  QuestionKind = "score"
)

// Question is the closed question behind a JUDGE field.
type Question struct {
	source.Span
	Kind         QuestionKind
	Text         Name
	Options      []Option // the options of a choice, or the levels of a score, which have no names
	AbstainBelow Quantity
}

// Option is an answer that a question offers.
type Option struct{ Name, Description Name }

func (*Call) stmt()     {}
func (*Assign) stmt()   {}
func (*Queue) stmt()    {}
func (*Then) stmt()     {}
func (*If) stmt()       {}
func (*Loop) stmt()     {}
func (*Foreach) stmt()  {}
func (*Verify) stmt()   {}
func (*Ask) stmt()      {}
func (*Delegate) stmt() {}
func (*Message) stmt()  {}
func (*Retry) stmt()    {}
func (*Rollback) stmt() {}
func (*Escalate) stmt() {}
func (*Phase) stmt()    {}
func (*Reason) stmt()   {}
