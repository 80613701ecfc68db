package model

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// history returns the earlier calls for one decision. Other runs and workers may have made any since the last.
// Only a scenario knows them all.
func (x *executor) history() symbolic.History {
	if x.Purpose == Scenario {
		return knownHistory{x, slices.Clip(x.past), 0}
	}
	return x.NewLedger().Reading(cmp.Or(x.Employer, x.Agent).Tools)
}

// mayBeDeferred reports whether a DEFER covers an action, which may then wait while its sensors and the clock move on.
func (x *executor) mayBeDeferred(a *action) bool {
	defers := func(rule *ast.Rule) bool { return rule.Kind == ast.Defer && rule.Covers(a.Name) }
	for level := x.frame; level != nil; level = level.parent {
		if slices.ContainsFunc(level.Policy.For(a.Name), defers) {
			return true
		}
	}
	return slices.ContainsFunc(x.Constitution.Rules, func(rule constitution.Rule) bool { return defers(rule.Rule) })
}

// pastCall is a call in a scenario's history, or a row of like ones.
type pastCall struct {
	tool                         string
	fields                       []Arg // inputs, then outputs
	succeeded, refused, approved formula
	inRun                        bool
	age                          time.Duration

	// present says that a row has any calls. Where it has none, its times and totals are 0.
	present formula
	times   *solver.Term
	// total returns what all the calls add to a TOTAL of a field.
	total func(field string) *solver.Term
	// varied says, of some inputs, that each call has a value which no other has.
	varied map[string]formula
}

func (x *executor) fieldOf(c *pastCall, path string) symbolic.Value {
	return (&CallScope{Algebra: x.Algebra, Call: Call{Args: c.fields}}).input(path)
}

// record adds a call of a scenario's own run to its history.
func (x *executor) record(a *action, r ruling) {
	if x.Purpose != Scenario || len(x.tallies) == 0 {
		return
	}
	c := &pastCall{
		tool: a.Name, fields: slices.Clone(a.Args), inRun: true, times: x.Int(1), succeeded: a.site.Succeeds,
		refused: x.And(x.here(), x.Any(r.breach, r.denied, r.unapproved, r.refused)), approved: x.And(a.site.Passes, a.site.Approved),
	}
	c.total = once(func(field string) *solver.Term { return x.Share(x.fieldOf(c, field)) })
	a.past, x.past, x.stale = c, append(x.past, c), true
}

func once(compute func(field string) *solver.Term) func(string) *solver.Term {
	known := map[string]*solver.Term{}
	return func(field string) *solver.Term {
		if known[field] == nil {
			known[field] = compute(field)
		}
		return known[field]
	}
}

// knownHistory is some calls, oldest first, as they looked a while ago.
type knownHistory struct {
	x     *executor
	calls []*pastCall
	ago   time.Duration
}

func (h knownHistory) Answer(q symbolic.Question) symbolic.Range {
	x, size, superseded := h.x, h.x.Int(0), never
	var later []symbolic.Value // the values that a DISTINCT has counted
	for _, c := range slices.Backward(h.calls) {
		if q.Since != nil {
			superseded = x.Or(superseded, h.fits(c, q.Since, q.SinceLabels))
		}
		counts := x.And(superseded.Not(), h.fits(c, q.Pattern, q.Labels))
		if counts == never || q.InRun && !c.inRun || q.Window != nil && c.age-h.ago >= q.Duration() {
			continue
		}
		x.step()
		if counts == c.present && q.Kind != ast.Distinct {
			counts = always // which spares the solver a case
		}
		switch q.Kind {
		case ast.Calls:
			size = x.Add(size, x.CountWhere(counts, c.times))
		case ast.Total:
			size = x.Add(size, x.AmountWhere(counts, c.total(q.Field.Text)))
		case ast.Distinct:
			field, varied := x.fieldOf(c, q.Field.Text), c.varied[q.Field.Text]
			isNew := x.And(counts, varied.Not())
			for _, other := range later {
				isNew = x.And(isNew, x.Equals(field, other).Not())
			}
			later = append(later, x.Only(counts, field))
			size = x.Add(size, x.Add(x.CountWhere(isNew, x.Elements(field)), x.CountWhere(x.And(counts, varied), c.times)))
		}
	}
	figure := x.FigureOf(q.Tally, x.Agent.Tools, size)
	return symbolic.Range{Low: figure, High: figure}
}

func (h knownHistory) fits(c *pastCall, pattern *ast.Pattern, labels []symbolic.Value) formula {
	if !pattern.Covers(c.tool) {
		return never
	}
	x := h.x
	fits := [...]formula{ast.CarriedOut: c.succeeded, ast.RefusedCalls: c.refused, ast.ApprovedCalls: c.approved}[pattern.Of]
	for i, label := range pattern.Labels {
		varied := x.Or(c.varied[label.Label.Text], x.isVaried(labels[i]))
		fits = x.All(fits, varied.Not(), x.FitsLabel(x.fieldOf(c, label.Label.Text), labels[i]))
	}
	return fits
}
