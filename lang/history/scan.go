package history

import (
	"math"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// Scan answers a question from all earlier calls.
func Scan(calls []Call, q Question, by Asker) Figure {
	sure, possible := counted(calls, q, by)
	settled := slices.DeleteFunc(slices.Clone(calls), func(c Call) bool { return c.State == Pending })
	sureOfSettled, possibleOfSettled := counted(settled, q, by)
	return Figure{
		Range:   rangeOf(q.Tally, sure, possible),
		Settled: rangeOf(q.Tally, sureOfSettled, possibleOfSettled),
		Secret:  q.Secret || countsSecret(possible, q.Tally) || marksSecret(calls, q, by),
	}
}

// counted returns the calls that surely count, and those that may, which include the former.
func counted(calls []Call, q Question, by Asker) (sure, possible []*Call) {
	inSpan, labels := spanOf(calls, q, by), by.Want(q.Labels)
	for i := range calls {
		call := &calls[i]
		counts := min(call.Matches(q.Tally.Pattern, labels), inSpan(call))
		if counts == value.True {
			sure = append(sure, call)
		}
		if counts != value.False {
			possible = append(possible, call)
		}
	}
	return sure, possible
}

func rangeOf(tally *ast.Tally, sure, possible []*Call) Range {
	low, high := fieldsOf(sure, tally.Field.Text), fieldsOf(possible, tally.Field.Text)
	switch tally.Kind {
	case ast.Total:
		return Range{Low: leastTotal(low).Low(), High: mostTotal(high).High()}
	case ast.Distinct:
		return Range{Low: leastDistinct(low), High: mostDistinct(high)}
	case ast.Calls:
	}
	if slices.ContainsFunc(possible, func(c *Call) bool { return c.Gap != NoGap }) {
		return Range{Low: value.Int(int64(len(sure)))}
	}
	return Range{Low: value.Int(int64(len(sure))), High: value.Int(int64(len(possible)))}
}

// Matches is True if the call surely fits a pattern, and Unknown if it may.
func (c *Call) Matches(pattern *ast.Pattern, labels []Wanted) value.Truth {
	if c.Gap == NoGap && !pattern.Covers(c.Tool) {
		return value.False
	}
	fits := c.IsAmong(pattern.Of)
	for i, label := range pattern.Labels {
		fits = min(fits, c.Field(label.Label.Text).Has(labels[i]))
	}
	return fits
}

// IsAmong says whether the call is one of those carried out, refused or approved.
func (c *Call) IsAmong(selection ast.Selection) value.Truth {
	switch {
	case c.Gap == AnyRefusals && selection != ast.RefusedCalls:
		return value.False
	case c.Gap != NoGap:
		return value.Unknown
	case selection == ast.ApprovedCalls && !c.Approved:
		return value.False
	case c.State == Pending:
		return value.Unknown
	case selection == ast.ApprovedCalls:
		return value.True
	case selection == ast.RefusedCalls:
		return value.TruthOf(c.State == Refused)
	case c.State == Unanswered:
		return value.Unknown
	}
	return value.TruthOf(c.State == Succeeded)
}

func spanOf(calls []Call, q Question, by Asker) func(*Call) value.Truth {
	switch {
	case q.Tally.InRun:
		return func(c *Call) value.Truth { return value.TruthOf(c.Run == by.Run) }
	case q.Tally.Window != nil:
		return within(by.Window(q.Tally.Duration()))
	case q.Tally.Since != nil:
		return since(calls, q.Tally.Since, by.Want(q.SinceLabels))
	}
	return func(*Call) value.Truth { return value.True }
}

func within(surely, maybe time.Time) func(*Call) value.Truth {
	return func(c *Call) value.Truth {
		switch {
		case c.SteadyTime().After(surely):
			return value.True
		case c.LastSent().After(maybe):
			return value.Unknown
		}
		return value.False
	}
}

// since is sure of a call that began after every possible marker had ended, and rules out one that ended before a sure marker began.
func since(calls []Call, marker *ast.Pattern, labels []Wanted) func(*Call) value.Truth {
	var lastEnd, lastSureStart int64
	for i := range calls {
		fits := calls[i].Matches(marker, labels)
		if fits != value.False {
			lastEnd = max(lastEnd, calls[i].end())
		}
		if fits == value.True {
			lastSureStart = max(lastSureStart, calls[i].Began)
		}
	}
	return func(c *Call) value.Truth {
		switch {
		case c.Began > lastEnd:
			return value.True
		case c.end() < lastSureStart || c.Began == lastSureStart:
			return value.False
		}
		return value.Unknown
	}
}

func (c *Call) end() int64 {
	if c.State == Pending {
		return math.MaxInt64
	}
	return c.Ended
}

func fieldsOf(calls []*Call, name string) (fields []Field) {
	for _, call := range calls {
		fields = append(fields, call.Field(name))
	}
	return fields
}

func leastTotal(fields []Field) (total Sum) {
	for _, field := range fields {
		total = total.Plus(field.Least)
	}
	return total
}

func mostTotal(fields []Field) (total Sum) {
	for _, field := range fields {
		total = total.Plus(field.Most)
	}
	return total
}

func leastDistinct(fields []Field) value.Value {
	loose := func(k Key) string { return k.Loose }
	inForm := func(form TimeForm) int64 {
		var times []Field
		for _, field := range fields {
			times = append(times, field.Times(form))
		}
		return countDistinct(times, loose)
	}
	return value.Int(SurelyDistinct(countDistinct(fields, loose), inForm(WithZone), inForm(WithoutZone), inForm(MixedZones)))
}

func mostDistinct(fields []Field) value.Value {
	if slices.ContainsFunc(fields, func(f Field) bool { return f.Awaited }) {
		return value.Value{}
	}
	return value.Int(countDistinct(fields, func(k Key) string { return k.Exact }))
}

func countDistinct(fields []Field, spelling func(Key) string) int64 {
	seen := map[string]bool{}
	for _, field := range fields {
		for _, key := range field.Keys {
			seen[spelling(key)] = true
		}
	}
	return int64(len(seen))
}

func countsSecret(calls []*Call, tally *ast.Tally) bool {
	return slices.ContainsFunc(calls, func(c *Call) bool { return c.hides(tally.Field.Text) || c.hidesLabel(tally.Pattern) })
}

// marksSecret reports whether the start of the span rests on a secret.
func marksSecret(calls []Call, q Question, by Asker) bool {
	marker, labels := q.Tally.Since, by.Want(q.SinceLabels)
	return marker != nil && slices.ContainsFunc(calls, func(c Call) bool {
		return c.hidesLabel(marker) && c.Matches(marker, labels) != value.False
	})
}

func (c *Call) hidesLabel(pattern *ast.Pattern) bool {
	return slices.ContainsFunc(pattern.Labels, func(label ast.Arg) bool { return c.hides(label.Label.Text) })
}
