package ast

import (
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Tool is a TOOL.
type Tool struct {
	source.Span
	Name        Name
	Description string
	Inputs      []*Input
	Outputs     []*Field
	SideEffects []*Path
	Risk        Name // the highest level written, in upper case, or the first word that is no level
	Level       value.Level
	Requires    Expr
	Effect      []*Fact // empty when the tool has outcomes
	Outcomes    []*Outcome
	Cost        Quantity
	Duration    Quantity // seconds
	Undo        Name

	Pays               *Pays
	Earns              Name // the output that holds the receipt
	Category, Strategy Name
}

// HasEffect reports whether a call of the tool may change something, so that it matters whether one with no answer was carried out.
// A tool that returns nothing is called for nothing else.
func (t *Tool) HasEffect() bool { return t.DeclaresEffect() || len(t.Outputs) == 0 }

// DeclaresEffect reports whether one of the tool's clauses says that it changes something.
func (t *Tool) DeclaresEffect() bool {
	movesMoney := t.Pays != nil || t.Earns.Text != ""
	changesState := len(t.SideEffects) > 0 || len(t.Effect) > 0 || len(t.Outcomes) > 0
	return movesMoney || changesState || t.Undo.Text != ""
}

// Field is a name with an optional type.
type Field struct {
	source.Span
	Name     Name
	TypeName Name
	Type     value.Type
	Optional bool // an input or output whose type has a `?` after it
}

// Absent reports whether the field is optional, and v leaves it out.
func (f *Field) Absent(v value.Value) bool { return f.Optional && !v.Present() }

// TypeText spells the field's type, with the `?` of an optional one.
func (f *Field) TypeText() string {
	if f.Optional {
		return f.Type.String() + "?"
	}
	return f.Type.String()
}

// Input is a parameter of a tool.
type Input struct {
	Field
	Bind    *Path
	Attests Name
}

// Source returns the path from which the planner takes the input.
func (i *Input) Source() *Path {
	if i.Bind != nil {
		return i.Bind
	}
	return &Path{Span: i.Name.Span, Name: i.Name.Text}
}

// Arguments is the path under which a rule, or the ON CALL of a guard, finds the arguments of the call.
const Arguments = "action.args"

// ArgumentPath returns the full path of the argument for an input.
func ArgumentPath(input string) string { return Arguments + "." + input }

// Pays names the inputs that hold a payment's amount, payee and reference.
type Pays struct {
	source.Span
	Amount, Payee, Reference Name
}

// Fact gives a path a value, in an EFFECT, an OUTCOME or a GIVEN.
type Fact struct {
	source.Span
	Path      *Path
	Value     Expr   // nil for SILENT
	Then      []Expr // the rest of a GIVEN sequence; nil stands for SILENT
	Internal  bool
	Untrusted bool
}

// Outcome is one way in which a call may turn out.
type Outcome struct {
	source.Span
	Name   Name
	Weight Quantity
	Facts  []*Fact
}

// Strategy is a line of business with a budget for the agent's life.
type Strategy struct {
	source.Span
	Name   Name
	Budget Amount
}
