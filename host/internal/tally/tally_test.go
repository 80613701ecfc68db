package tally

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

const agent = "desk"

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func record(name string, v value.Value) value.Value {
	return value.Record(value.Field{Name: name, Value: v})
}

func newLog(run string) *journal.Log {
	log := journal.NewLog(expr.Secrets{})
	log.Run = run
	return log
}

func format(q history.Question) string { return ast.Format(q.Tally) }

// question parses a tally, and takes the value of each label from next.
func question(text string, next func() value.Value) history.Question {
	e, faults := syntax.ParseExpr(source.OfText("rule", text))
	if len(faults) > 0 {
		panic(fmt.Sprint(text, faults))
	}
	q := history.Question{Tally: e.(*ast.Tally)}
	for range q.Tally.Pattern.Labels {
		q.Labels = append(q.Labels, next())
	}
	if q.Tally.Since != nil {
		for range q.Tally.Since.Labels {
			q.SinceLabels = append(q.SinceLabels, next())
		}
	}
	return q
}

// succeed records a run that makes one call.
func succeed(tx *store.Tx, run, tool string, inputs ...value.Field) {
	decided := &journal.Decided{Action: 1, Tool: tool, Verdict: gate.Permitted}
	for _, input := range inputs {
		decided.Args = append(decided.Args, journal.Arg{Name: input.Name, Sealed: journal.Plain(input.Value)})
	}
	for _, body := range []journal.Body{&journal.Started{}, decided, &journal.Concluded{Action: 1, Outcome: journal.CallDone}} {
		check(journal.Write(tx, run, body))
	}
}

func expect(t *testing.T, tx *store.Tx, tally, want string) {
	t.Helper()
	q := question(tally, func() value.Value { return value.String("Ann Archer") })
	figure := must(Answer(tx, []history.Question{q}, history.Asker{Now: tx.Now()}))[q.Tally]
	if got := fmt.Sprintf("%s..%s", figure.Low, figure.High); got != want {
		t.Errorf("%s is %s, and not %s", tally, got, want)
	}
}

var refund = []value.Field{
	{Name: "who", Value: value.String("Ann Archer")},
	{Name: "phone", Value: value.Int(5550123456)},
	{Name: "bytes", Value: value.Int(70_000)},
	{Name: "amount", Value: value.Amount(40 * value.Dollar)},
}

func TestAnErasedCallStillCountsAndNamesNobody(t *testing.T) {
	storetest.Update(t, storetest.Open(t), agent, func(tx *store.Tx) error {
		expect(t, tx, `TOTAL(refund.bytes)`, "0..0")
		succeed(tx, "r1", "refund", refund...)
		erase(tx, "r1")
		expect(t, tx, `TOTAL(refund.bytes)`, "70000..70000")
		expect(t, tx, `TOTAL(refund(who: x).amount WITHIN 1h)`, "$40.00..$40.00")
		expect(t, tx, `TOTAL(refund.phone)`, "0..undefined")
		row := must(store.One[[]byte](tx, `SELECT digested FROM tally_carried`))
		if bytes.Contains(row, []byte("Archer")) || bytes.Contains(row, []byte("5550123456")) {
			t.Errorf("the carried call is %s", row)
		}
		return nil
	})
}

func TestAdoptedCallsCountOnceAndComeBeforeLaterOnes(t *testing.T) {
	var secret Secret
	var calls []Call
	storetest.Update(t, storetest.Open(t), "elder", func(tx *store.Tx) error {
		for _, run := range []string{"r1", "r2", "r3"} {
			succeed(tx, run, "refund", refund...)
		}
		secret = must(SecretOf(tx))
		return Each(tx, func(call Call) error {
			calls = append(calls, call)
			return nil
		})
	})
	storetest.Update(t, storetest.Open(t), agent, func(tx *store.Tx) error {
		expect(t, tx, `CALLS(refund(who: x))`, "0..0")
		check(Adopt(tx, secret, calls))
		check(Adopt(tx, secret, calls))
		expect(t, tx, `CALLS(refund(who: x))`, "3..3")
		succeed(tx, "r4", "review")
		succeed(tx, "r5", "refund", refund...)
		expect(t, tx, `CALLS(refund(who: x))`, "4..4")
		expect(t, tx, `CALLS(refund SINCE review)`, "1..1")
		return nil
	})
}

func TestCallsThatAreTooLargeToKeepInMemoryStillCount(t *testing.T) {
	large := value.Field{Name: "note", Value: value.String(strings.Repeat("x", 100_000))}
	storetest.Update(t, storetest.Open(t), agent, func(tx *store.Tx) error {
		succeed(tx, "first", "refund")
		expect(t, tx, `CALLS(refund)`, "1..1")
		for run := range 5 {
			succeed(tx, fmt.Sprint("large-", run), "refund", large)
		}
		expect(t, tx, `CALLS(refund)`, "6..6")
		succeed(tx, "last", "refund")
		expect(t, tx, `CALLS(refund)`, "7..7")
		return nil
	})
}

func TestFirstFindsWhenRoomReturns(t *testing.T) {
	now := noon
	s := storetest.Open(t, store.WithClock(func() time.Time { return now }))
	for _, run := range []string{"r1", "r2", "r3"} {
		storetest.Update(t, s, agent, func(tx *store.Tx) error {
			succeed(tx, run, "mail")
			return nil
		})
		now = now.Add(10 * time.Minute)
	}
	q := question(`CALLS(mail WITHIN 1h)`, nil)
	storetest.Update(t, s, agent, func(tx *store.Tx) error {
		outlook := must(Look(tx, []history.Question{q}, history.Asker{Now: now}))
		at, found, err := outlook.First(func(a history.Answers) bool { return a[q.Tally].High.Int() < 2 })
		if !found || !at.Equal(noon.Add(70*time.Minute)) {
			t.Errorf("there is room at %v (%t, %v)", at, found, err)
		}
		if _, found, _ = outlook.First(func(history.Answers) bool { return false }); found {
			t.Error("waiting clears what nothing can")
		}
		return nil
	})
}

func TestADeepTreeSumsAnyStretchFromFewRows(t *testing.T) {
	const points = 20_000
	random := rand.New(rand.NewPCG(1, 21))
	var weights [points]int64
	storetest.Update(t, storetest.Open(t), agent, func(tx *store.Tx) error {
		for range 4 {
			b := newNodes().change(tx)
			for range points / 4 {
				at, whole := random.Int64N(points), random.Int64N(9)-1
				weights[at] += whole
				check(b.add(seriesName{}, at, weight{Sum: history.Sum{Whole: whole}}))
			}
			b.done().save(tx)
		}
		for range 100 {
			first := random.Int64N(points)
			last := first + random.Int64N(points-first)
			var want int64
			for _, whole := range weights[first : last+1] {
				want += whole
			}
			read := newNodes()
			if got := must(read.sum(tx, nodeName{}, first, last)); got.Whole != want || len(read.stored) > 7 {
				t.Errorf("%d to %d comes to %d from %d rows, and should come to %d", first, last, got.Whole, len(read.stored), want)
			}
		}
		return nil
	})
}
