package engine

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
)

// Withheld stands in a request's context for a value under NEVER SEND.
const Withheld = expr.Withheld

// Request is what a REASON or a JUDGE asks of the oracle.
type Request struct {
	Agent   string
	Task    string
	Fields  []Field
	Context []Datum
	// ChoosesPlan marks the request that asks for a plan's name. Its one field, `plan`, lists the plans.
	ChoosesPlan bool
}

// Field is one thing asked for.
type Field struct {
	Name     string
	Type     value.Type
	Domain   value.Domain
	Default  value.Value
	Question *ast.Question // nil for a field of a plain REASON
}

// Settle converts a raw answer to the field's type and moves it into its range. It fails on an answer
// that is unreadable or outside a list domain.
func (f *Field) Settle(raw value.Value) (value.Value, bool) {
	v, readable := f.Type.Read(raw)
	if !readable {
		return value.Value{}, false
	}
	return f.Domain.Clamp(v), f.Domain.IsRange || f.Domain.Admits(v)
}

// Datum is one entry of a request's context. NEVER SEND has already been applied.
//
// The first is `tick`. Then come the USING paths, or else `goals`, each belief under its own path,
// `beliefs` with their confidences and sources, `tools` and `plans`.
type Datum struct {
	Path      string
	Value     value.Value
	Untrusted bool
	// WhyWithheld says why Value lacks something that NEVER SEND does not name. It is for the owner, and is not sent.
	WhyWithheld string
}

// Reply is the oracle's answer. A field that it leaves out is missing.
type Reply struct {
	Answers []Answer
	// Silence says why fields were left out. It goes into the trace and is no error.
	Silence string
	// Fault is an error, and leaves every field missing.
	Fault string
}

// Answer is the raw answer for one field. The engine converts and bounds it, and decides whether to abstain.
type Answer struct {
	Field         string
	Value         value.Value
	P, Confidence *float64 // nil when the oracle gives none
}
