package history

import (
	"math"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// Scan answers a question from all earlier calls.
func Scan(calls []Call, q Question, by Asker) Figure {
	settled := slices.DeleteFunc(slices.Clone(calls), func(c Call) bool { return c.State == Pending })
	return Figure{Range: scan(calls, q, by), Settled: scan(settled, q, by), Secret: q.Secret}
}

func scan(calls []Call, q Question, by Asker) Range {
	var sure, possible []*Call
	inSpan := spanOf(calls, q, by)
	for i := range calls {
		call := &calls[i]
		counts := min(call.Matches(q.Tally.Pattern, q.Labels), inSpan(call))
		if counts == value.True {
			sure = append(sure, call)
		}
		if counts != value.False {
			possible = append(possible, call)
		}
	}
	field := q.Tally.Field.Text
	switch q.Tally.Kind {
	case ast.Total:
		return Range{Low: total(sure, field, false), High: total(possible, field, true)}
	case ast.Distinct:
		return Range{Low: fewestDistinct(sure, field), High: mostDistinct(possible, field)}
	case ast.Calls:
	}
	return Range{Low: value.Int(int64(len(sure))), High: value.Int(int64(len(possible)))}
}

// Matches is True if the call surely fits a pattern, and Unknown if it may.
func (c *Call) Matches(pattern *ast.Pattern, labels []value.Value) value.Truth {
	if !pattern.Covers(c.Tool) {
		return value.False
	}
	fits := c.isAmong(pattern.Of)
	for i, label := range pattern.Labels {
		fits = min(fits, c.has(label.Label.Text, KeyOf(labels[i])))
	}
	return fits
}

func (c *Call) isAmong(selection ast.Selection) value.Truth {
	switch {
	case selection == ast.ApprovedCalls && !c.Approved:
		return value.False
	case c.State == Pending:
		return value.Unknown
	case selection == ast.ApprovedCalls:
		return value.True
	case selection == ast.RefusedCalls:
		return value.TruthOf(c.State == Refused)
	}
	return value.TruthOf(c.State == Succeeded)
}

func (c *Call) has(field string, wanted Key) value.Truth {
	if c.awaits(field) {
		return value.Unknown
	}
	found := value.False
	for _, v := range c.Values(field) {
		key := KeyOf(v)
		if key.Exact == wanted.Exact {
			return value.True
		}
		if key.Loose == wanted.Loose {
			found = value.Unknown
		}
	}
	return found
}

func spanOf(calls []Call, q Question, by Asker) func(*Call) value.Truth {
	switch {
	case q.Tally.InRun:
		return func(c *Call) value.Truth { return value.TruthOf(c.Run == by.Run) }
	case q.Tally.Window != nil:
		// A call that is dated after now counts too, so a clock set back makes no room.
		start := by.Now.Add(-q.Tally.Duration())
		return func(c *Call) value.Truth { return value.TruthOf(c.Time.After(start)) }
	case q.Tally.Since != nil:
		return since(calls, q.Tally.Since, q.SinceLabels)
	}
	return func(*Call) value.Truth { return value.True }
}

// since is sure of a call that began after every possible marker had ended, and rules out one that ended before a sure marker began.
func since(calls []Call, marker *ast.Pattern, labels []value.Value) func(*Call) value.Truth {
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

// total leaves out what is negative, which must make no room. What is no number, or is yet to come, takes away the upper bound.
func total(calls []*Call, field string, isUpperBound bool) value.Value {
	sum := value.Int(0)
	for _, call := range calls {
		if isUpperBound && call.awaits(field) {
			return value.Value{}
		}
		for _, v := range call.Values(field) {
			next, err := value.Calculator{}.Add(sum, v)
			order, ordered := value.Compare(next, sum)
			isNumber := err == nil && ordered
			if !isNumber && isUpperBound {
				return value.Value{}
			}
			if isNumber && order > 0 {
				sum = next
			}
		}
	}
	return sum
}

func fewestDistinct(calls []*Call, field string) value.Value {
	return countDistinct(calls, field, func(k Key) string { return k.Loose })
}

func mostDistinct(calls []*Call, field string) value.Value {
	if slices.ContainsFunc(calls, func(c *Call) bool { return c.awaits(field) }) {
		return value.Value{}
	}
	return countDistinct(calls, field, func(k Key) string { return k.Exact })
}

func countDistinct(calls []*Call, field string, spelling func(Key) string) value.Value {
	seen := map[string]bool{}
	for _, call := range calls {
		for _, v := range call.Values(field) {
			seen[spelling(KeyOf(v))] = true
		}
	}
	return value.Int(int64(len(seen)))
}
