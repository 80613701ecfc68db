package tally

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

var tallies = []string{
	`CALLS(a)`,
	`CALLS(* WITHIN 10m)`,
	`CALLS(a(who: x) WITHIN 1h)`,
	`CALLS({ a, b }(who: x, tag: x))`,
	`CALLS(REFUSED * WITHIN 3h)`,
	`CALLS(APPROVED a(who: x))`,
	`CALLS(b(said: x) WITHIN RUN)`,
	`CALLS(* SINCE a)`,
	`CALLS(a(said: x) SINCE b(who: x))`,
	`CALLS(a SINCE REFUSED *(tag: x))`,
	`TOTAL(*.amount WITHIN 20m)`,
	`TOTAL(*.amount WITHIN 30d)`,
	`TOTAL(a(who: x).amount)`,
	`TOTAL(b.size WITHIN 30m)`,
	`TOTAL(*.lines.price WITHIN 2h)`,
	`TOTAL(*.amount SINCE *(who: x))`,
	`TOTAL(*.size WITHIN RUN)`,
	`DISTINCT(*.who)`,
	`DISTINCT(*.serial WITHIN 2h)`,
	`DISTINCT(a(tag: x).who WITHIN 15m)`,
	`DISTINCT(*.said WITHIN RUN)`,
	`DISTINCT(*.who SINCE a)`,
	`DISTINCT(*.tag SINCE *(said: x))`,
}

// TestTheIndexAgreesWithAScanOfTheChain runs on PostgreSQL under the tag integration.
func TestTheIndexAgreesWithAScanOfTheChain(t *testing.T) {
	usual := recordsUntil
	t.Cleanup(func() { recordsUntil = usual })
	paces := []pace{
		usual,
		{merge: 1, save: 12, saveAfterLoad: 40, yield: 7},
		{merge: 6, save: 20, saveAfterLoad: 3, yield: 40},
		{merge: 3, save: 90, saveAfterLoad: 90, yield: 3},
	}
	for seed := range paces {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			recordsUntil = paces[seed]
			w := &world{t: t, Rand: rand.New(rand.NewPCG(uint64(seed), 21)), now: noon}
			place := storetest.New(t)
			clock := store.WithClock(func() time.Time { return w.now })
			w.processes = []*store.Store{place.Open(t, clock), place.Open(t, clock)}
			w.rules = slices.Clone(tallies)
			w.Shuffle(len(w.rules), func(i, j int) { w.rules[i], w.rules[j] = w.rules[j], w.rules[i] })
			for step := range 300 {
				w.step(step)
			}
		})
	}
}

// world writes a chain at random, and remembers what it wrote, since an erasure takes that out of the store.
type world struct {
	*rand.Rand
	t         *testing.T
	now       time.Time
	processes []*store.Store
	rules     []string
	past
}

// past is what a failed transaction takes back.
type past struct {
	records []written
	runs    []playedRun
}

type written struct {
	audit.Head
	run     string
	body    journal.Body
	inputs  value.Value
	outputs value.Value
	secrets []string
}

type playedRun struct {
	id            string
	action        int
	inFlight, dry bool
}

var errRolledBack = errors.New("rolled back")

func (w *world) step(step int) {
	if w.IntN(6) == 0 {
		slices.Reverse(w.processes)
	}
	w.now = w.now.Add(time.Duration(w.IntN(4)) * time.Minute)
	if w.IntN(40) == 0 {
		w.now = w.now.Add(time.Duration(w.IntN(90)-60) * time.Minute)
	}
	rules := w.rules[:min(1+step/6, len(w.rules))] // most of them come late
	before := past{slices.Clone(w.records), slices.Clone(w.runs)}
	err := w.processes[0].Update(w.t.Context(), agent, func(tx *store.Tx) error {
		for range w.IntN(8) {
			w.act(tx)
			w.now = w.now.Add(time.Second)
		}
		w.compare(tx, rules, step)
		if w.IntN(8) == 0 {
			return errRolledBack
		}
		return nil
	})
	if errors.Is(err, errRolledBack) {
		w.past = before
	} else if err != nil {
		w.t.Fatal(err)
	}
	if step%25 == 0 {
		storetest.Read(w.t, w.processes[1], agent, func(tx *store.Tx) (bool, error) {
			w.compare(tx, w.rules, step)
			return true, nil
		})
	}
}

func (w *world) act(tx *store.Tx) {
	if len(w.runs) < 4 {
		run := playedRun{id: fmt.Sprint("run-", len(w.records)), dry: w.IntN(10) == 0}
		w.runs = append(w.runs, run)
		w.write(tx, written{run: run.id, body: &journal.Started{DryRun: run.dry}})
	}
	at := w.IntN(len(w.runs))
	run := &w.runs[at]
	switch {
	case w.IntN(25) == 0 && (!run.inFlight || w.IntN(8) == 0):
		if w.IntN(2) == 0 {
			erase(tx, run.id)
		}
		w.runs = slices.Delete(w.runs, at, at+1)
	case run.inFlight && w.IntN(10) == 0:
		w.write(tx, written{run: run.id, body: &journal.Decided{Action: run.action, Tool: "a", Verdict: gate.Permitted, Retry: true}})
	case run.inFlight:
		w.conclude(tx, run)
	default:
		w.decide(tx, run)
	}
}

func (w *world) decide(tx *store.Tx, run *playedRun) {
	record := written{run: run.id, inputs: w.fields("who", "tag", "amount", "lines", "serial")}
	decided := &journal.Decided{Action: run.action, Tool: pick(w, "a", "b", "c"), Verdict: gate.Permitted, Request: pick(w, "", "", "r")}
	log := newLog(run.id)
	for _, input := range record.inputs.Fields() {
		arg := journal.Arg{Name: input.Name, Sealed: journal.Plain(input.Value)}
		if w.IntN(150) == 0 {
			arg.Sealed, record.secrets = log.SealSecret(input.Value), append(record.secrets, input.Name)
		}
		decided.Args = append(decided.Args, arg)
	}
	check(log.Flush(tx))
	switch w.IntN(12) {
	case 0:
		decided.Verdict = gate.Held
	case 1:
		decided.Verdict, decided.By = gate.Refused, pick(w, policy.StageLapsed, policy.StagePolicy, policy.StageApproval)
		run.action++
	case 2:
		decided.Delegation = true
		run.action++
	default:
		run.inFlight = true
	}
	record.body = decided
	w.write(tx, record)
	if !run.dry && w.IntN(4) > 0 {
		check(NoteDecision(tx, run.id, decided))
	}
}

func (w *world) conclude(tx *store.Tx, run *playedRun) {
	record := written{run: run.id}
	result := &journal.Concluded{Action: run.action, Outcome: journal.CallDone}
	if w.IntN(3) == 0 {
		result.Outcome = pick(w, journal.CallRefused, journal.CallFailed, journal.CallInDoubt, journal.CallUndone)
	}
	result.Unanswered = result.Outcome == journal.CallFailed && w.IntN(2) == 0
	if result.Outcome == journal.CallDone {
		record.outputs = w.fields("said", "size", "tag")
		result.Outputs = journal.Plain(record.outputs)
	}
	if result.Outcome == journal.CallDone && w.IntN(80) == 0 {
		withheld := audit.Withhold(value.AppendExact(nil, record.outputs))
		withheld.Keep(tx)
		result.Outputs, result.Resolved = journal.Sealed{Withheld: withheld.Digest}, true
	}
	run.inFlight = result.Outcome == journal.CallInDoubt
	if !run.inFlight && result.Outcome != journal.CallUndone {
		run.action++
	}
	record.body = result
	w.write(tx, record)
}

func (w *world) write(tx *store.Tx, record written) {
	check(journal.Write(tx, record.run, record.body))
	record.Head = must(audit.Last(tx))
	w.records = append(w.records, record)
}

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *world) name() value.Value {
	return value.String(pick(w, "ann", "Ann", "a nn", "bob", "\u00e9va", "e\u0301va", "7", "cy"))
}

func (w *world) moment() value.Value {
	return value.String(fmt.Sprintf("2030-03-04T1%d:00%s", w.IntN(10), pick(w, "", "Z", "+01:00")))
}

func (w *world) money() value.Value { return value.Amount(value.Money(w.IntN(5000)-1000) * value.Cent) }

func (w *world) fields(names ...string) value.Value {
	var fields []value.Field
	for _, name := range names {
		v := pick(w, w.name(), w.name(), w.name(), value.Int(7), value.List(w.name(), w.name()))
		switch name {
		case "amount":
			v = w.money()
		case "size":
			v = pick(w, value.Int(int64(w.IntN(9)-2)), value.Real(w.Float64()), value.Real(0.1), value.List(value.Int(2), value.Int(-1)))
		case "serial":
			v = pick(w, value.String(fmt.Sprint("s", w.IntN(200))), w.moment(), record("times", value.List(w.moment(), w.moment())))
		case "lines":
			v = value.List(record("price", w.money()), record("price", w.money()))
		}
		if name == "size" && w.IntN(60) == 0 {
			v = value.String("many")
		}
		if w.IntN(8) > 0 {
			fields = append(fields, value.Field{Name: name, Value: v})
		}
	}
	return value.Record(fields...)
}

// calls is the plain reading of the chain, as a run sees it.
func (w *world) calls(asker string) (calls []history.Call, clock history.Clock) {
	dry, open := map[string]bool{}, map[string]history.Call{}
	for _, r := range w.records {
		if started, ok := r.body.(*journal.Started); ok {
			dry[r.run] = started.DryRun
			continue
		}
		clock = clock.Advance(r.Time)
		if dry[r.run] {
			continue
		}
		if d, ok := r.body.(*journal.Decided); ok && !d.Retry && d.Verdict != gate.Held && d.By != policy.StageLapsed {
			call := history.Call{Tool: d.Tool, Run: r.run, Began: r.Number, Inputs: r.inputs, Secrets: r.secrets}
			clock.Date(&call)
			call.Approved = d.Verdict == gate.Permitted && d.Request != ""
			switch {
			case d.Verdict == gate.Refused:
				call.State, call.Ended = history.Refused, r.Number
			case d.Delegation:
				call.State, call.Ended = history.Succeeded, r.Number
			default:
				open[r.run] = call
				continue
			}
			calls = append(calls, call)
		}
		if d, ok := r.body.(*journal.Decided); ok && d.Retry && r.Time.After(open[r.run].Resent) {
			call := open[r.run]
			call.Resent = r.Time
			open[r.run] = call
		}
		if result, ok := r.body.(*journal.Concluded); ok && result.Outcome != journal.CallInDoubt {
			calls = appendEnded(calls, open[r.run], r, result)
			delete(open, r.run)
		}
	}
	delete(open, asker)
	for _, call := range open {
		calls = append(calls, call)
	}
	return calls, clock
}

func appendEnded(calls []history.Call, call history.Call, r written, result *journal.Concluded) []history.Call {
	call.Ended, call.Outputs = r.Number, r.outputs
	for _, output := range r.outputs.Fields() {
		if result.Resolved && !call.Inputs.Field(output.Name).Defined() {
			call.Secrets = append(slices.Clip(call.Secrets), output.Name)
		}
	}
	switch {
	case result.Outcome == journal.CallDone:
		call.State = history.Succeeded
	case result.Outcome == journal.CallRefused:
		call.State = history.Refused
	case result.Unanswered:
		call.State = history.Unanswered
	default:
		return calls
	}
	return append(calls, call)
}

func (w *world) compare(tx *store.Tx, rules []string, step int) {
	by := history.Asker{Now: tx.Now().Add(pick(w, 0, 0, 7*time.Minute))}
	if len(w.runs) > 0 {
		by.Run = pick(w, w.runs...).id
	}
	var questions []history.Question
	for _, rule := range rules {
		if w.IntN(3) == 0 {
			questions = append(questions, question(rule, w.name))
		}
	}
	// A filling may be left at any point, and taken up for other questions or not at all.
	if tx.Writable() && must(IsFarBehind(tx, questions)) {
		for parts := w.IntN(12); parts > 0 && must(Fill(tx, questions)); {
			parts--
		}
		if w.IntN(2) == 0 {
			return
		}
	}
	answers := must(Answer(tx, questions, by))
	calls, clock := w.calls(by.Run)
	by.Clock = clock
	for _, q := range questions {
		got, want := spell(answers[q.Tally]), spell(history.Scan(calls, q, by))
		if got != want {
			w.t.Errorf("step %d: %s with %v and %v is %s, and by a scan %s", step, format(q), q.Labels, q.SinceLabels, got, want)
		}
	}
}

func spell(f history.Figure) string {
	return fmt.Sprintf("%s..%s, settled %s..%s, secret %t", f.Low, f.High, f.Settled.Low, f.Settled.High, f.Secret)
}

// erase takes the calls of a run out of the chain, as the owner's command does.
func erase(tx *store.Tx, run string) {
	check(Carry(tx, []string{run}))
	erasure := must(journal.Erase(tx, []string{run}))
	must(audit.Append(tx, audit.ErasureKind, "", must(json.Marshal(erasure))))
}
