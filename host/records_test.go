package host_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/lang/value"
)

const (
	rowSender   = `AGENT a { OBSERVE { row.id }  TOOL act { INPUT { id: String } }  LOOP MAX 1 { OBSERVE act(row.id) } }`
	keylessRows = "[input]\nfile = \"rows.csv\"\nas = \"row\"\n"
)

// fileModel is the rule for records without keys, spelled out with whole files in memory. Held records are skipped at once.
type fileModel struct {
	files []map[string]bool
	acted map[string]bool
}

// run returns the ids that a file sends, and how many of its records are held.
func (m *fileModel) run(ids []string) (sent []string, held int) {
	file, seen := map[string]bool{}, map[string]int{}
	for _, id := range ids {
		seen[id]++
		file[fmt.Sprint(id, " ", seen[id])] = true
	}
	known := map[string]bool{}
	for _, earlier := range m.files {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(earlier)), func(record string) bool { return !file[record] }) {
			maps.Copy(known, earlier)
		}
	}
	for record := range file {
		switch {
		case known[record]:
		case m.acted[record]:
			held++
		default:
			m.acted[record] = true
			sent = append(sent, fmt.Sprintf(`act{"id":%q}`, strings.Fields(record)[0]))
		}
	}
	if len(known) < len(file) { // a file that only joins earlier ones is no further file
		m.files = append(m.files, file)
	}
	slices.Sort(sent)
	return sent, held
}

func TestFilesWithoutKeysFollowTheModel(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t, rowSender, keylessRows)
		r.record("act")
		model := fileModel{acted: map[string]bool{}}
		history := [][]string{nil}
		for range 12 {
			// Take an earlier file, and cut, grow and sort it.
			ids := slices.Clone(history[random.IntN(len(history))])
			if len(ids) > 0 && random.IntN(3) == 0 {
				ids = ids[1:]
			}
			for range random.IntN(3) {
				ids = append(ids, fmt.Sprint("r", random.IntN(7)))
			}
			random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
			history = append(history, ids)

			r.write("rows.csv", "id\n"+strings.Join(ids, "\n"))
			r.calls = nil
			held := 0
			for _, result := range r.run(host.Batch{}) {
				if result.Has(host.OutcomeHeld) {
					held++
					r.check(adminOf(t, r.store, r.key).Cancel(t.Context(), result.Run))
				}
			}
			slices.Sort(r.calls)
			wantSent, wantHeld := model.run(ids)
			if !slices.Equal(r.calls, wantSent) || held != wantHeld {
				t.Fatalf("seed %d, files %v: sent %v and held %d, want %v and %d", seed, history, r.calls, held, wantSent, wantHeld)
			}
		}
	}
}

func TestTwoCopiesThatAreRunAtOnceAreOneFile(t *testing.T) {
	r := newRig(t, rowSender, keylessRows)
	r.write("rows.csv", "id\na\nb\nc\n")
	r.write("copy.csv", "id\na\nb\nc\n")
	r.record("act")
	act := r.config.Tools["act"]
	r.config.Tools["act"] = func(ctx context.Context, order host.Order) (value.Value, error) {
		if order.Args.Field("id").Str() == "a" { // the copy overtakes the first file, and ends before it
			r.run(host.Batch{Input: filepath.Join(filepath.Dir(r.path), "copy.csv"), Jobs: 1})
		}
		return act(ctx, order)
	}
	for _, result := range r.run(host.Batch{Jobs: 1}) {
		if result.Has(host.OutcomeHeld) {
			t.Errorf("line %d is held", result.Line)
		}
	}
	r.wantCalls(`act{"id":"b"}`, `act{"id":"c"}`, `act{"id":"a"}`)
}

// Format 1 of the store kept every record without a key in a job, as `repeat` still does.
func TestTheRecordsOfAJobAreKnownAfterIt(t *testing.T) {
	r := newRig(t, strings.Replace(rowSender, "LOOP", `POLICY { REQUIRE APPROVAL FOR act WHEN id == "big" } LOOP`, 1),
		keylessRows+"repeat = true\n")
	r.record("act")
	r.write("rows.csv", "id,note\na,1\na,2\nbig,3\n")
	r.run(host.Batch{Jobs: 1})
	r.answer(true)

	r.write("a.host.toml", keylessRows)
	r.write("rows.csv", "id\nbig\nb\na\na\n")
	r.run(host.Batch{Jobs: 1})
	r.run(host.Batch{})
	r.wantCalls(`act{"id":"a"}`, `act{"id":"a"}`, `act{"id":"big"}`, `act{"id":"b"}`)
}

func TestRecordsFromMemoryAreRunOnce(t *testing.T) {
	r := newRig(t, rowSender, keylessRows)
	r.record("act")
	batchOf := func(ids ...string) host.Batch {
		var records []host.Record
		for _, id := range ids {
			records = append(records, host.Record{Value: value.Record(value.Field{Name: "id", Value: value.String(id)})})
		}
		return host.Batch{Records: slices.Values(records), Jobs: 1}
	}
	r.run(batchOf("a", "b"))
	r.run(batchOf("b", "a", "a"))
	if results := r.run(batchOf("b")); !results[0].Has(host.OutcomeHeld) {
		t.Errorf("a part of an earlier batch is %+v", results[0])
	}
	r.wantCalls(`act{"id":"a"}`, `act{"id":"b"}`, `act{"id":"a"}`)
}

// Whichever of its columns a file is known by from one run to the next, and whatever part of it is given, each row is sent once.
func TestNoChangeOfKeyRunsARecordTwice(t *testing.T) {
	keys := []string{"", `key = "id"`, `key = "n"`, `key = "m"`, `key = ["n", "m"]`, `key = ["m", "n"]`}
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 1))
		r := newRig(t, rowSender, keylessRows)
		r.record("act")
		given := map[string]bool{}
		for round := range 10 {
			rows := "id,n,m\n"
			for _, n := range random.Perm(2 + round) {
				if random.IntN(4) > 0 {
					rows += fmt.Sprintf("r%d,%d,%d\n", n, n, 11-n) // each number is one row's n and another's m
					given[fmt.Sprintf(`act{"id":"r%d"}`, n)] = true
				}
			}
			r.write("rows.csv", rows)
			r.write("a.host.toml", keylessRows+keys[random.IntN(len(keys))])
			r.run(host.Batch{})
		}
		slices.Sort(r.calls)
		if want := slices.Sorted(maps.Keys(given)); !slices.Equal(r.calls, want) {
			t.Errorf("seed %d: sent %v, want %v", seed, r.calls, want)
		}
	}
}
