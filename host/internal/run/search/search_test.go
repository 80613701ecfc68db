package search

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// fact is what a run was made of. The tests judge the index by these, and share no logic with it.
type fact struct {
	id, key, payee, tool, rule, why, day string
	outcome                              journal.Ending
}

func (f *fact) passes(filter Filter) bool {
	is := func(wanted, has string) bool { return wanted == "" || wanted == has }
	holds := func(text string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(filter.Search)) }
	return is(filter.Key, f.key) && is(filter.Tool, f.tool) && is(filter.Rule, f.rule) && is(filter.Day, f.day) &&
		is(string(filter.Outcome), string(f.outcome)) && (!filter.Unfinished || f.outcome == journal.EndedWaiting) &&
		(holds(f.id) || holds(f.key) || holds(f.payee) || holds(f.why))
}

type history struct {
	t      *testing.T
	store  *store.Store
	random *rand.Rand
	facts  map[string]*fact
}

func newHistory(t *testing.T) *history { return historyIn(t, storetest.Open(t)) }

func historyIn(t *testing.T, s *store.Store) *history {
	h := &history{t: t, store: s, random: rand.New(rand.NewPCG(1, 2)), facts: map[string]*fact{}}
	_, err := registry.Enroll(t.Context(), h.store, "a", "")
	h.check(err)
	return h
}

func (h *history) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *history) update(fn func(*store.Tx) error) {
	h.t.Helper()
	h.check(h.store.UpdateInBulk(h.t.Context(), []string{"a"}, fn))
}

func (h *history) exec(sql string) {
	h.update(func(tx *store.Tx) error {
		_, err := tx.Exec(sql)
		return err
	})
}

func pick[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

var payees = []string{"100%_Ltd", "100x-Ltd", `O'Hara"s`, "ÉCOLE", `back\slash`, "Silo"}

// add writes runs in no order of time. Most begin on one day, which so has more than are counted.
func (h *history) add(count int) {
	h.update(func(tx *store.Tx) error {
		for range count {
			began := time.Date(2027, 3, pick(h, 1, 2, 3, 4, 5, 5, 5, 5, 5, 5, 5, 5, 5, 7), 0, 0, 0, h.random.IntN(864e8)*1000, time.Local)
			f := &fact{
				id: strconv.FormatInt(began.UnixMicro(), 32) + "abc", day: began.Format(time.DateOnly),
				key: fmt.Sprint("Key#", h.random.IntN(900)), payee: pick(h, payees...), tool: pick(h, "pay", "pay", "mail"),
				outcome: pick(h, "", "", journal.EndedRefused, journal.EndedUnmet, journal.EndedWaiting),
			}
			if h.random.IntN(400) == 0 {
				f.tool = "fax"
			}
			h.facts[f.id] = f
			h.write(tx, f)
		}
		return nil
	})
}

func (h *history) write(tx *store.Tx, f *fact) {
	decided := journal.Decided{Action: 1, Tool: f.tool, Verdict: gate.Permitted}
	decided.Args = []journal.Arg{{Name: "payee", Sealed: journal.Plain(value.String(f.payee))}}
	stopped := journal.Stopped{Status: journal.Done, GoalSatisfied: f.outcome != journal.EndedUnmet}
	f.rule = "ALLOW " + f.tool
	if f.outcome == journal.EndedRefused {
		f.rule, decided.Verdict, decided.By = "NEVER "+f.tool, gate.Refused, policy.StagePolicy
	}
	decided.Why = "`" + f.rule + "`: note = \"`NEVER a rule`\""
	if f.outcome == journal.EndedWaiting {
		f.rule, decided.Verdict, decided.By, decided.Why = "caps", gate.Held, policy.StageCaps, "no room"
		stopped.Status = journal.Waiting
	}
	f.why = decided.Why
	tx.Insert(`runs (agent, id, slot, content, pass, taken_in, job, status, waits_for, effects, in_flight, holder, lease)`,
		"a", f.id, "", "", 1, 1, 0, stopped.Status, "", 0, false, "", 1)
	for _, body := range []journal.Body{journal.Started{Key: f.key}, decided, stopped} {
		h.check(journal.Write(tx, f.id, body))
	}
}

// newest returns the facts that pass.
func (h *history) newest(filter Filter) (passing []*fact) {
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(h.facts))) {
		if h.facts[id].passes(filter) {
			passing = append(passing, h.facts[id])
		}
	}
	return passing
}

func (h *history) page(filter Filter) (Page, []string) {
	h.t.Helper()
	h.check(CatchUp(h.t.Context(), h.store, "a", nil))
	q, err := filter.Query()
	h.check(err)
	var ids []string
	page, err := ReadPage(h.t.Context(), h.store, "a", q, func(told *Told) { ids = append(ids, told.Run) })
	h.check(err)
	return page, ids
}

// agree holds the console's page, its counts and the command line's list against the facts.
func (h *history) agree(filter Filter) {
	h.t.Helper()
	filter.Limit = 5
	passing := h.newest(filter)
	var want []string
	for _, f := range passing {
		if filter.Before == "" || f.id < filter.Before {
			want = append(want, f.id)
		}
	}
	page, got := h.page(filter)
	if !slices.Equal(got, want[:min(5, len(want))]) || (page.Older != "") != (len(want) > 5) {
		h.t.Fatalf("%+v: the page has %v and then %q, want %v of %d", filter, got, page.Older, want[:min(5, len(want))], len(want))
	}
	h.countsAgree(filter, page.Counts, passing)

	filter.Limit = 0
	q, _ := filter.Query()
	if got, err := IDs(h.t.Context(), h.store, "a", q, nil); err != nil || !slices.Equal(got, want) {
		h.t.Fatalf("%+v: %d ids, want %d: %v", filter, len(got), len(want), err)
	}
}

func (h *history) countsAgree(filter Filter, counts *Counts, passing []*fact) {
	h.t.Helper()
	want, got := map[string]int{"all": len(passing)}, map[string]Count{"all": counts.All}
	var days []string
	for _, f := range passing {
		if days = slices.Compact(append(days, f.day)); len(days) <= daysCounted {
			want[f.day]++
		}
		want[f.tool]++
		want[f.rule]++
		want[string(f.outcome)]++
	}
	delete(want, "")
	for _, each := range []map[string]Count{counts.Outcomes, counts.Tools, counts.Rules} {
		maps.Copy(got, each)
	}
	for _, day := range counts.Days {
		got[day.Day] = day.Count
	}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got))) {
		count := got[name]
		isFairBound := count.OrMore && count.Runs <= want[name] && len(passing) > mostCounted && filter.Search != ""
		isUnreachedDay := count == Count{} && counts.All.OrMore && slices.Contains(days, name)
		if count != (Count{Runs: want[name]}) && !isFairBound && !isUnreachedDay {
			h.t.Fatalf("%+v: %s is counted as %+v, and is %d", filter, name, count, want[name])
		}
	}
}

func (h *history) anyFilter(ids []string) Filter {
	f, other := h.facts[pick(h, ids...)], h.facts[pick(h, ids...)]
	sometimes := func(text string) string { return pick(h, "", "", "", text) }
	return Filter{
		Before: sometimes(other.id), Key: sometimes(sometimes(f.key)), Unfinished: h.random.IntN(8) == 0,
		Outcome: journal.Ending(sometimes(string(other.outcome))), Tool: sometimes(pick(h, f.tool, "fax")),
		Rule: sometimes(f.rule), Day: sometimes(f.day),
		Search: sometimes(pick(h, "%", "_", "0%_l", "'", `"`, `\`, "école", "KEY#", "zzzz", f.key[2:], strings.ToUpper(f.id[4:]))),
	}
}

func TestTheIndexAgreesWithTheRuns(t *testing.T) {
	h := newHistory(t)
	for _, more := range []int{40, 1900, 300} {
		h.add(more)
		ids := slices.Sorted(maps.Keys(h.facts))
		for _, filter := range []Filter{{}, {Day: "2027-03-05"}, {Search: "key#"}, {Tool: "fax"},
			{Outcome: journal.EndedUnmet}, {Unfinished: true}} {
			h.agree(filter)
		}
		for range 12 {
			h.agree(h.anyFilter(ids))
		}
		// Some parked runs go on, and so change their class in blocks that were written long ago.
		h.update(func(tx *store.Tx) error {
			for _, f := range h.newest(Filter{Unfinished: true, Search: "silo"}) {
				f.outcome = journal.EndedUnmet
				tx.Queue(`UPDATE runs SET status = 'done' WHERE id = $1`, f.id)
				h.check(journal.Write(tx, f.id, journal.Stopped{Status: journal.Done}))
			}
			return nil
		})
	}
	if page, _ := h.page(Filter{Limit: 1, Search: "key#"}); page.Counts.All != (Count{Runs: 1000, OrMore: true}) {
		t.Errorf("a search for every run counts %+v", page.Counts.All)
	}
}

func TestADamagedIndexIsMadeAnew(t *testing.T) {
	h := newHistory(t)
	h.add(300)
	for _, damage := range []string{
		`UPDATE search_blocks SET texts = runs`, `UPDATE search_classes SET traits = (SELECT hash FROM search_progress)`,
		`DELETE FROM search_progress`,
	} {
		h.agree(Filter{Search: "silo"})
		h.exec(damage)
	}
	h.agree(Filter{Search: "silo"})
}

func TestAnIndexThatIsAheadOfAnotherChainIsMadeAnew(t *testing.T) {
	h, other := newHistory(t), newHistory(t)
	h.add(20)
	h.agree(Filter{})
	// The other chain is longer, as one is that has lost its end and then gone on.
	other.random = rand.New(rand.NewPCG(3, 4))
	other.add(30)
	stale := storetest.Read(t, h.store, "a", func(tx *store.Tx) (step, error) { return planStep(tx, true) })
	other.update(func(tx *store.Tx) error {
		stale.change.write(tx)
		stale.to.write(tx)
		return nil
	})
	other.agree(Filter{Search: "key"})
}

func TestAStepFromBeforeAnErasureIsNotWritten(t *testing.T) {
	h := newHistory(t)
	h.add(5)
	early := storetest.Read(t, h.store, "a", func(tx *store.Tx) (step, error) { return planStep(tx, false) })
	h.update(func(tx *store.Tx) error { return Erase(tx, nil) })
	isWhole, err := early.write(t.Context(), h.store, "a")
	blocks := storetest.Read(t, h.store, "a", func(tx *store.Tx) (int, error) {
		return store.One[int](tx, `SELECT count(*) FROM search_blocks`)
	})
	if isWhole || err != nil || blocks != 0 {
		t.Errorf("the step wrote %d blocks: %v, %v", blocks, isWhole, err)
	}
}

func TestAnErasureTakesTheTextOutOfTheIndexAtOnce(t *testing.T) {
	h := newHistory(t)
	h.add(30)
	h.agree(Filter{})
	var erased []string
	for _, f := range h.newest(Filter{Search: "silo"}) {
		erased = append(erased, f.id)
	}
	h.update(func(tx *store.Tx) error {
		_, err := journal.Erase(tx, erased)
		h.check(err)
		return Erase(tx, erased)
	})
	b := storetest.Read(t, h.store, "a", func(tx *store.Tx) (block, error) { return readWhole(tx, "") })
	if len(erased) == 0 || len(b.entries) != 30 || strings.Contains(fmt.Sprint(b.entries), "silo") {
		t.Errorf("after erasing %v the block is %v", erased, b.entries)
	}
}

func TestAPageDoesNotWaitForALongHistory(t *testing.T) {
	h := newHistory(t)
	h.add(recordsInStep/3 + 1)
	q, _ := Filter{Limit: 5, Search: "zzzz"}.Query()
	page, err := ReadPage(t.Context(), h.store, "a", q, func(*Told) {})
	if err != nil || page.Counts != nil || page.Older != h.newest(Filter{})[runsInScan-1].id {
		t.Fatalf("the first page is %+v: %v", page, err)
	}
	store.Attached(h.store, newIndexers).running.Wait()
	if page, err = ReadPage(t.Context(), h.store, "a", q, func(*Told) {}); err != nil || page.Counts == nil || page.Older != "" {
		t.Fatalf("the page is then %+v: %v", page, err)
	}
}

func TestADayBeginsWhereMidnightIsSkipped(t *testing.T) {
	santiago, err := time.LoadLocation("America/Santiago")
	if err != nil {
		t.Skip(err)
	}
	start := dayStart(time.Date(2022, 9, 11, 0, 0, 0, 0, time.UTC), santiago)
	if start.Day() != 11 || start.Add(-time.Microsecond).Day() != 10 {
		t.Errorf("the day begins at %s", start)
	}
}

func FuzzABloomFilterHoldsEveryPartOfItsText(f *testing.F) {
	f.Add("inv-0042\nécole", uint8(3), uint8(7))
	f.Fuzz(func(t *testing.T, text string, from, length uint8) {
		text = strings.ReplaceAll(text, "\x00", "") // as folding does
		grams := make(bloom, 1024)
		grams.add(text)
		part := text[min(int(from), len(text)):min(int(from)+int(length), len(text))]
		if !grams.shrunk().mayHold(part) {
			t.Errorf("%q is missed in %q", part, text)
		}
		for fields := newReader([]byte(text)); fields.hasMore(); { // and no column makes a reader panic
			fields.string()
		}
	})
}
