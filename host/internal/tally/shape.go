package tally

import (
	"math"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/value"
)

// shape is a tally without the values of its labels and the length of its window. It sorts calls into series: for each set of
// values, one for the figure's low end, by their exact keys, and one for its high end, by their loose keys.
type shape struct {
	Measure measure
	Span    span
	Of      ast.Selection
	Tools   []string
	Labels  []string `json:",omitempty"`
	Field   string   `json:",omitempty"`
}

// measure is what a shape makes of its calls.
type measure string

const (
	calls    measure = "calls"
	total    measure = "total"
	distinct measure = "distinct"
	// lastCall is that of the pattern after SINCE.
	lastCall measure = "last"
)

// span says by what a series is ordered.
type span string

const (
	life   span = "life" // by nothing, so that it is one slot
	oneRun span = "run"  // likewise, but each run has its own
	window span = "window"
	since  span = "since"
)

// end is one end of a figure.
type end string

const (
	low  end = "low"
	high end = "high"
)

// The points before and after all others.
const (
	always int64 = math.MinInt64
	never  int64 = math.MaxInt64
)

func shapeOf(tally *ast.Tally) shape {
	s := shapeOfPattern(tally.Pattern)
	s.Field = tally.Field.Text
	switch tally.Kind {
	case ast.Calls:
		s.Measure = calls
	case ast.Total:
		s.Measure = total
	case ast.Distinct:
		s.Measure = distinct
	}
	switch {
	case tally.InRun:
		s.Span = oneRun
	case tally.Window != nil:
		s.Span = window
	case tally.Since == nil:
		s.Span = life
	}
	return s
}

// shapeOfPattern returns the shape that finds the last call of a pattern.
func shapeOfPattern(pattern *ast.Pattern) shape {
	s := shape{Measure: lastCall, Span: since, Of: pattern.Of}
	for _, tool := range pattern.Tools {
		s.Tools = append(s.Tools, tool.Text)
	}
	for _, label := range pattern.Labels {
		s.Labels = append(s.Labels, label.Label.Text)
	}
	return s
}

func (s *shape) name() seriesName {
	parts := []string{string(s.Measure), string(s.Span), s.Of.String(), s.Field, strings.Join(s.Tools, " ")}
	return seriesName{}.with(strings.Join(append(parts, s.Labels...), "\x00"))
}

func (s *shape) equals(t *shape) bool {
	sameWords := s.Measure == t.Measure && s.Span == t.Span && s.Of == t.Of && s.Field == t.Field
	return sameWords && slices.Equal(s.Tools, t.Tools) && slices.Equal(s.Labels, t.Labels)
}

func (s *shape) admits(c *Call) value.Truth {
	if c.Gap == history.NoGap && !slices.Contains(s.Tools, c.Tool) && !slices.Contains(s.Tools, ast.EveryTool) {
		return value.False
	}
	return c.IsAmong(s.Of)
}

// label is the spelling by which a call is found at this end. Only the same spelling surely matches.
func (e end) label(key history.Key) string {
	if e == low {
		return key.Exact
	}
	return key.Loose
}

// member is the spelling by which values are told apart at this end. Only different loose ones surely differ.
func (e end) member(key history.Key) string {
	if e == low {
		return key.Loose
	}
	return key.Exact
}

func spellings(keys []history.Key, spell func(history.Key) string) []string {
	all := make([]string, len(keys))
	for i, key := range keys {
		all[i] = spell(key)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// seriesName is the start of the last text that went into it, and then a digest of them all. Rows are stored in the order of their
// names. So those that one order, customer or run changes lie on one page, whichever shapes and ends they belong to.
type seriesName [neighbourhood + len(digest{})]byte

const neighbourhood = 6

// with names something that belongs to the series. The text is a digest, unless it is the program's or the id of a run.
func (n seriesName) with(text string) (longer seriesName) {
	sum := digestOf(string(n[:]), text)
	copy(longer[:neighbourhood], text)
	copy(longer[neighbourhood:], sum[:])
	return longer
}

// ofTimes names the series that holds this one's times of one form. It lies on the same page.
func (n seriesName) ofTimes(form history.TimeForm) seriesName {
	return n.with(string(n[:neighbourhood]) + string(form))
}

// entry is what one call adds to one series.
type entry struct {
	series seriesName
	at     int64
	weight
	// members are its values, for DISTINCT.
	members      []string
	began, ended int64
}

// counter is a shape that the index keeps.
type counter struct {
	shape
	low, high seriesName
	// recent holds the entries that are not in the trees yet.
	recent []entry
}

func newCounter(s shape) counter {
	name := s.name()
	return counter{shape: s, low: name.with(string(low)), high: name.with(string(high))}
}

// stem is what the names of the series of one end grow from, by a label at a time.
func (c *counter) stem(e end, run string) seriesName {
	stem := c.high
	if e == low {
		stem = c.low
	}
	if c.Span == oneRun {
		return stem.with(run)
	}
	return stem
}

// note adds the entries of a call that has ended.
func (c *counter) note(secret Secret, call *Call) {
	admitted := c.admits(call)
	if admitted == value.False {
		return
	}
	field := c.measured(secret, call)
	c.noteAt(high, secret, call, field)
	if admitted == value.True {
		c.noteAt(low, secret, call, field)
	}
}

func (c *counter) noteAt(e end, secret Secret, call *Call, field history.Field) {
	// A list puts the call into the series of each of its elements.
	names := []seriesName{c.stem(e, call.Run)}
	for _, label := range c.Labels {
		var longer []seriesName
		for _, spelling := range spellings(call.field(secret, label).Keys, e.label) {
			for _, name := range names {
				longer = append(longer, name.with(spelling))
			}
		}
		names = longer
	}
	entry := c.entryOf(e, call, field)
	for _, entry.series = range names {
		c.recent = append(c.recent, entry)
	}
	if c.Measure == distinct && e == low {
		for _, form := range history.TimeForms {
			c.noteTimes(names, form, call, field)
		}
	}
}

// noteTimes counts the times of one form a second time, in a series of their own beside each of the low ones.
func (c *counter) noteTimes(beside []seriesName, form history.TimeForm, call *Call, field history.Field) {
	times := field.Times(form)
	if len(times.Keys) == 0 {
		return
	}
	entry := c.entryOf(low, call, times)
	for _, series := range beside {
		entry.series = series.ofTimes(form)
		c.recent = append(c.recent, entry)
	}
}

// measured returns the field of a call that the shape adds up or tells apart. It is also Secret if one of the labels is.
func (s *shape) measured(secret Secret, call *Call) (field history.Field) {
	if s.Field != "" {
		field = call.field(secret, s.Field)
	}
	for _, label := range s.Labels {
		field.Secret = field.Secret || call.field(secret, label).Secret
	}
	return field
}

func (s *shape) entryOf(e end, call *Call, field history.Field) entry {
	entry := entry{at: s.pointOf(e, call), weight: weight{Secret: field.Secret}, began: call.Began, ended: call.Ended}
	switch s.Measure {
	case calls:
		entry.Whole, entry.Unbounded = 1, call.Gap != history.NoGap
	case total:
		entry.Sum = field.Most
		if e == low {
			entry.Sum = field.Least
		}
	case distinct:
		entry.members, entry.Unbounded = spellings(field.Keys, e.member), field.Awaited
	case lastCall:
	}
	return entry
}

// pointOf places a call in a series. In a window it surely counts by its first attempt, and may by its last.
// Under SINCE it surely counts by when it began, and may by when it ended.
func (s *shape) pointOf(e end, call *Call) int64 {
	switch {
	case s.Span == window && e == low:
		return call.SteadyTime().UnixMicro()
	case s.Span == window:
		return call.LastSent().UnixMicro()
	case s.Span != since:
		return 0
	case e == low:
		return call.Began
	case call.State == history.Pending:
		return never
	}
	return call.Ended
}
