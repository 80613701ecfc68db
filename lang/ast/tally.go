package ast

import (
	"iter"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/lang/source"
)

// Tally is CALLS, TOTAL or DISTINCT: a figure over the agent's earlier calls.
// Its span is Window, InRun or Since. With none of them it is the agent's life.
type Tally struct {
	source.Span
	Kind    TallyKind
	Pattern *Pattern
	Field   Name     // the input or output that TOTAL adds up, or that DISTINCT tells apart
	Window  *Literal // the duration after WITHIN
	InRun   bool
	Since   *Pattern
}

func (*Tally) expr() {}

// TallyKind says what a Tally makes of the calls that it finds.
type TallyKind uint8

// The kinds of tally.
const (
	Calls TallyKind = iota
	Total
	Distinct
)

func (k TallyKind) String() string { return [...]string{"CALLS", "TOTAL", "DISTINCT"}[k] }

// Pattern picks earlier calls, as `REFUSED refund(order: order)` does.
type Pattern struct {
	source.Span
	Of     Selection
	Tools  []Name
	Labels []Arg
}

// Selection says which calls of its tools a Pattern looks at.
type Selection uint8

// The selections.
const (
	CarriedOut Selection = iota
	RefusedCalls
	ApprovedCalls
)

// String returns the word that stands before the pattern.
func (s Selection) String() string { return [...]string{"", "REFUSED", "APPROVED"}[s] }

// Covers reports whether the pattern names a tool.
func (p *Pattern) Covers(tool string) bool {
	return slices.ContainsFunc(p.Tools, func(name Name) bool { return name.Text == tool || name.Text == EveryTool })
}

// Patterns returns the tally's pattern, and then that after SINCE if there is one.
func (t *Tally) Patterns() []*Pattern {
	if t.Since == nil {
		return []*Pattern{t.Pattern}
	}
	return []*Pattern{t.Pattern, t.Since}
}

// Fields lists the inputs and outputs that the tally reads of the calls which one of its patterns picks.
func (t *Tally) Fields(of *Pattern) (fields []string) {
	for _, label := range of.Labels {
		fields = append(fields, label.Label.Text)
	}
	if of == t.Pattern && t.Kind != Calls {
		fields = append(fields, t.Field.Text)
	}
	return fields
}

// Duration is the length of the window, or 0 if the tally has none.
func (t *Tally) Duration() time.Duration {
	if t.Window == nil {
		return 0
	}
	return time.Duration(t.Window.Value.Float() * float64(time.Second))
}

// Tallies yields every tally in e, in written order.
func Tallies(e Expr) iter.Seq[*Tally] {
	return func(yield func(*Tally) bool) {
		walkExpr(e, func(part Expr) bool {
			tally, ok := part.(*Tally)
			return !ok || yield(tally)
		})
	}
}

// HasTally reports whether e looks at earlier calls.
func HasTally(e Expr) bool {
	for range Tallies(e) {
		return true
	}
	return false
}

func (p *printer) tally(t *Tally) {
	p.WriteString(t.Kind.String() + "(")
	p.pattern(t.Pattern, t.Field)
	switch {
	case t.Window != nil:
		p.WriteString(" WITHIN ")
		p.expr(t.Window, 0)
	case t.InRun:
		p.WriteString(" WITHIN RUN")
	case t.Since != nil:
		p.WriteString(" SINCE ")
		p.pattern(t.Since, Name{})
	}
	p.WriteByte(')')
}

func (p *printer) pattern(pattern *Pattern, field Name) {
	if pattern.Of != CarriedOut {
		p.WriteString(pattern.Of.String() + " ")
	}
	p.tools(pattern.Tools)
	if len(pattern.Labels) > 0 {
		p.WriteByte('(')
		for i, label := range pattern.Labels {
			p.element(i, label)
		}
		p.WriteByte(')')
	}
	if field.Text != "" {
		p.WriteString("." + FormatPath(field.Text))
	}
}

func (p *printer) tools(tools []Name) {
	if len(tools) == 1 {
		p.WriteString(FormatName(tools[0].Text))
		return
	}
	before := "{ "
	for _, tool := range tools {
		p.WriteString(before + FormatName(tool.Text))
		before = ", "
	}
	p.WriteString(" }")
}
