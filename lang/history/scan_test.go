package history_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// call is spelled as a tool, then its inputs and its outputs in JSON, parted by bars.
type call struct {
	text         string
	state        history.State
	ago          time.Duration
	resentAfter  time.Duration
	began, ended int64
	run          string
	approved     bool
	secret       string
}

const done = history.Succeeded

func parse(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := value.ParseExact([]byte(text))
	if err != nil {
		t.Fatal(text, err)
	}
	return v
}

func scan(t *testing.T, tally, label string, calls []call, by history.Asker) history.Figure {
	t.Helper()
	e, faults := syntax.ParseExpr(source.OfText("rule", tally))
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	q := history.Question{Tally: e.(*ast.Tally)}
	if label != "" {
		q.Labels = []value.Value{parse(t, label)}
		q.SinceLabels = q.Labels
	}
	var earlier []history.Call
	for _, c := range calls {
		parts := append(strings.Split(c.text, "|"), "{}", "{}")
		earlier = append(earlier, history.Call{
			Tool: parts[0], Inputs: parse(t, parts[1]), Outputs: parse(t, parts[2]), Secrets: strings.Fields(c.secret),
			Run: c.run, Time: noon.Add(-c.ago), Began: c.began, Ended: c.ended, State: c.state, Approved: c.approved,
			Resent: noon.Add(c.resentAfter - c.ago),
		})
	}
	return history.Scan(earlier, q, by)
}

func spell(r history.Range) string { return fmt.Sprintf("%s..%s", r.Low, r.High) }

func TestWhatAFigureCounts(t *testing.T) {
	states := []call{
		{text: "a", state: done}, {text: "a", state: done, approved: true}, {text: "b", state: done},
		{text: "a", state: history.Refused}, {text: "a", state: history.Pending}, {text: "a", state: history.Unanswered},
	}
	succeeded := func(texts ...string) (calls []call) {
		for _, text := range texts {
			calls = append(calls, call{text: text, state: done})
		}
		return calls
	}
	names := succeeded(`a|{"to":"éva"}`, `a|{"to":" ÉVA"}`, `a|{"to":"e\u0301va"}`, `a|{"to":["bob","éva","éva"]}`, `a`)
	times := succeeded(`a|{"at":"2027-03-01T11:00+01:00"}`, `a|{"at":"2027-03-01T10:00:00.000Z"}`, `a|{"at":"2027-03-01T11:00Z"}`,
		`a|{"at":"2027-03-01 10:00"}`, `a|{"at":"2027-03-01T10:00:00"}`, `a|{"at":" 2027-03-01t10:00z"}`, `a|{"at":"2027-03-01"}`)
	slots := succeeded(`a|{"r":{"from":"2027-03-01T10:00Z","to":["2027-03-01T11:00Z"]}}`,
		`a|{"r":{"to":["2027-03-01T11:00"],"from":"2027-03-01T10:00"}}`, `a|{"r":{"from":"2027-03-01T10:00","to":["2027-03-01T11:00Z"]}}`,
		`a|{"r":{"from":"2027-03-01T10:00Z","to":["2027-03-01T11:00"]}}`, `a|{"r":{"from":"2027-03-01T10:00Z","to":["2027-03-01T12:00Z"]}}`)
	for _, c := range []struct {
		name, tally, label string
		calls              []call
		want, settled      string
	}{
		{"successes, and doubt may", `CALLS(a)`, "", states, "2..4", "2..3"},
		{"every tool", `CALLS(*)`, "", states, "3..5", "3..4"},
		{"a set", `CALLS({ b, c })`, "", states, "1..1", ""},
		{"refused", `CALLS(REFUSED a)`, "", states, "1..2", "1..1"},
		{"approved", `CALLS(APPROVED a)`, "", states, "1..1", ""},
		{"look-alikes may, and a list counts once", `CALLS(a(to: x))`, `"éva"`, names, "2..4", ""},
		{"distinct look-alikes", `DISTINCT(a.to)`, "", names, "2..4", ""},
		{"an output", `CALLS(a(id: x))`, `7`, succeeded(`a|{}|{"id":7}`, `a|{"id":8}|{"id":7}`), "1..1", ""},
		{"an output to come", `CALLS(a(id: x))`, `7`, []call{{text: `a`}, {text: `a|{"id":8}`}}, "0..1", "0..0"},
		{"one number of any kind", `CALLS(a(n: x))`, `40`, succeeded(`a|{"n":40.0}`, `a|{"n":{"$money":"40.00"}}`), "2..2", ""},
		{"a truth word in a text", `CALLS(a(ok: x))`, `true`, succeeded(`a|{"ok":"yes"}`, `a|{"ok":"YES"}`, `a|{"ok":"no"}`), "1..2", ""},
		{"an amount in a text", `CALLS(a(n: x))`, `{"$money":"40.00"}`, succeeded(`a|{"n":"$40.00"}`, `a|{"n":"$41"}`), "0..1", ""},
		{"sent again within the window", `CALLS(a WITHIN 1h)`, "", []call{
			{text: "a", state: done, ago: 3 * time.Hour, resentAfter: 150 * time.Minute},
			{text: "a", state: done, ago: 3 * time.Hour, resentAfter: time.Minute},
		}, "0..1", ""},
		{"long numerals", `CALLS(a(id: x))`, `"9400111899223100000001"`, succeeded(`a|{"id":"9400111899223100000002"}`), "0..0", ""},
		{"idle zeros", `CALLS(a(n: x))`, `"1234567890123456.5"`, succeeded(`a|{"n":"01234567890123456.50"}`), "0..1", ""},
		{"a large number of any kind", `CALLS(a(n: x))`, `1000000000000000`, succeeded(`a|{"n":1e15}`), "1..1", ""},
		{"an amount without its sign", `CALLS(a(n: x))`, `1200`, succeeded(`a|{"n":"1,200.00"}`, `a|{"n":"1200 USD"}`), "0..2", ""},
		{"amounts in texts add up", `TOTAL(a.n)`, "", succeeded(`a|{"n":"1,200.00"}`, `a|{"n":"$80"}`), "$1280.00..$1280.00", ""},
		{"one instant", `CALLS(a(at: x))`, `"2027-03-01T10:00:00Z"`, times, "2..5", ""},
		{"one reading of the wall clock", `CALLS(a(at: x))`, `"2027-03-01T10:00"`, times, "2..5", ""},
		{"distinct instants", `DISTINCT(a.at)`, "", times[:3], "2..2", ""},
		{"one instant with a zone and without", `DISTINCT(a.at)`, "", []call{times[1], times[4]}, "1..2", ""},
		{"times of both forms may be the same", `DISTINCT(a.at)`, "", times[:5], "2..3", ""},
		{"one record", `CALLS(a(r: x))`, `{"a":1,"b":["x"]}`,
			succeeded(`a|{"r":{"b":["x"],"a":1.0}}`, `a|{"r":{"b":["X"],"a":1}}`, `a|{"r":{"b":1,"a":["x"]}}`), "1..2", ""},
		{"times in a record", `CALLS(a(r: x))`, `{"from":"2027-03-01T10:00Z","to":["2027-03-01T11:00Z"]}`, slots, "1..4", ""},
		{"times of both forms in a record", `CALLS(a(r: x))`, `{"from":"2027-03-01T10:00","to":["2027-03-01T11:00Z"]}`, slots, "1..4", ""},
		{"times in other fields", `CALLS(a(r: x))`, `{"from":"2027-03-01T11:00Z","to":["2027-03-01T10:00Z"]}`, slots, "0..0", ""},
		{"distinct records of times", `DISTINCT(a.r)`, "", slots, "2..5", ""},
		{"one record in two mixed forms", `DISTINCT(a.r)`, "", slots[2:4], "1..2", ""},
		{"a null field may be one that is left out", `CALLS(a(r: x))`, `{"a":1}`,
			succeeded(`a|{"r":{"a":1,"b":null}}`, `a|{"r":{"a":1}}`, `a|{"r":{"a":1,"b":0}}`), "1..2", ""},
		{"a zone that is spelled out", `DISTINCT(a.at)`, "",
			succeeded(`a|{"at":"2027-03-01 10:00:00 UTC"}`, `a|{"at":"2027-03-01T10:00Z"}`), "1..2", ""},
		{"only a fifth time differs", `CALLS(a(r: x))`, `{"d":["2027-03-01","2027-03-02","2027-03-03","2027-03-04","2027-03-05"]}`,
			succeeded(`a|{"r":{"d":["2027-03-01","2027-03-02","2027-03-03","2027-03-04","2027-03-06"]}}`), "0..1", ""},
		{"no negative room", `TOTAL(a.n)`, "", succeeded(`a|{"n":5}`, `a|{"n":-3}`, `a|{"n":[2,-2]}`, `a`), "7..7", ""},
		{"exact decimals", `TOTAL(a.n)`, "", succeeded(`a|{"n":0.1}`, `a|{"n":0.2}`), "0.3..0.3", ""},
		{"finer than a millionth", `TOTAL(a.n)`, "", succeeded(`a|{"n":0.1234564}`), "0.123456..0.123457", ""},
		{"through a list", `TOTAL(a.lines.n)`, "", succeeded(`a|{"lines":[{"n":1},{},{"n":2}]}`), "3..3", ""},
		{"no number", `TOTAL(a.n)`, "", succeeded(`a|{"n":1}`, `a|{"n":"2026-01-01"}`), "1..undefined", ""},
		{"too large", `TOTAL(a.n)`, "", succeeded(`a|{"n":1}`, `a|{"n":1e30}`), fmt.Sprint(math.MaxInt64, "..undefined"), ""},
		{"a total to come", `TOTAL(a.n)`, "", []call{{text: `a`}}, "0..undefined", "0..0"},
		{"a window", `CALLS(a WITHIN 1h)`, "", []call{
			{text: "a", state: done, ago: time.Hour}, {text: "a", state: done, ago: time.Hour - 1},
			{text: "a", state: done, ago: -time.Hour},
		}, "2..2", ""},
		{"a run", `CALLS(a WITHIN RUN)`, "", []call{{text: "a", state: done, run: "this"}, {text: "a", state: done}}, "1..1", ""},
		{"since nothing", `CALLS(a SINCE b)`, "", []call{{text: "a", state: done, began: 1, ended: 2}}, "1..1", ""},
		{"since, where an overlap may and the marker does not", `CALLS(* SINCE b)`, "", []call{
			{text: "a", state: done, began: 1, ended: 2}, {text: "a", state: done, began: 3, ended: 5},
			{text: "b", state: done, began: 4, ended: 7}, {text: "a", state: done, began: 6, ended: 8},
			{text: "a", state: done, began: 9, ended: 10},
		}, "1..3", ""},
		{"since what is in flight", `CALLS(a SINCE b)`, "", []call{
			{text: "b", began: 1}, {text: "a", state: done, began: 2, ended: 3},
		}, "0..1", "1..1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			figure := scan(t, c.tally, c.label, c.calls, history.Asker{Run: "this", Now: noon})
			if c.settled == "" {
				c.settled = c.want
			}
			if spell(figure.Range) != c.want || spell(figure.Settled) != c.settled {
				t.Errorf("it is %s, settled %s; want %s, settled %s", spell(figure.Range), spell(figure.Settled), c.want, c.settled)
			}
		})
	}
}

func TestAClockSetBackRevivesNoPrerequisite(t *testing.T) {
	quote := []call{{text: "quote", state: done, ago: time.Minute}}
	figure := scan(t, `CALLS(quote WITHIN 10m)`, "", quote, history.Asker{Now: noon, Clock: history.Clock{}.Advance(noon.Add(time.Hour))})
	if got := spell(figure.Range); got != "0..1" {
		t.Errorf("it is %s", got)
	}
}

func TestAPrerequisiteExpiresWhileTheClockIsBehind(t *testing.T) {
	// Each case lists what the clock showed, in minutes after noon. The last is now.
	for _, c := range []struct {
		shown    []int
		quotedAt int // an index of shown
		want     string
	}{
		{[]int{0, -60, -55}, 1, "1..1"},
		{[]int{0, -60, -50}, 1, "0..1"},
		{[]int{0, -60, -30}, 0, "0..1"},
		{[]int{0, -60, 5}, 0, "0..1"},
		{[]int{0, -60, 5}, 1, "0..1"},
		{[]int{0, -60, -3, 5}, 2, "1..1"},
		{[]int{0, -60, -54, -60, -54}, 1, "0..1"},
		{[]int{0, -60, 10}, 1, "0..0"},
		{[]int{0, -60, 20, 29}, 2, "1..1"},
		{[]int{0, -60, 20, 30}, 2, "0..0"},
	} {
		quote := history.Call{Tool: "quote", State: done}
		var by history.Asker
		for i, minutes := range c.shown {
			by.Now = noon.Add(time.Duration(minutes) * time.Minute)
			if i < len(c.shown)-1 {
				by.Clock = by.Clock.Advance(by.Now)
			}
			if i == c.quotedAt {
				by.Clock.Date(&quote)
			}
		}
		e, _ := syntax.ParseExpr(source.OfText("rule", `CALLS(quote WITHIN 10m)`))
		figure := history.Scan([]history.Call{quote}, history.Question{Tally: e.(*ast.Tally)}, by)
		if got := spell(figure.Range); got != c.want {
			t.Errorf("after %v, the quote at %d counts %s, and not %s", c.shown, c.shown[c.quotedAt], got, c.want)
		}
	}
}

func TestAFigureOverASecretIsASecret(t *testing.T) {
	calls := []call{{text: `a|{"to":"ann","n":1}`, state: done, secret: "to", began: 1, ended: 2}}
	for tally, want := range map[string]bool{
		`DISTINCT(a.to)`: true, `TOTAL(a(to: x).n)`: true, `CALLS(b SINCE a(to: x))`: true, `TOTAL(a.n)`: false, `CALLS(a)`: false,
	} {
		if got := scan(t, tally, `"ann"`, calls, history.Asker{Now: noon}).Secret; got != want {
			t.Errorf("that %s is a secret is %t", tally, got)
		}
	}
}
