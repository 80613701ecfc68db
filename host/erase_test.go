package host_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/oracles/oracletest"
)

func (r *rig) eraseAll(id string) {
	r.t.Helper()
	_, err := r.owner().Erase(r.t.Context(), id, admin.Erasure{Before: time.Now().Add(time.Hour)})
	r.check(err)
}

// succeed ends the rig's agent, and goes on under another id.
func (r *rig) succeed(heir string) {
	r.t.Helper()
	_, err := r.owner().Kill(r.t.Context(), r.config.ID, admin.KillOptions{})
	r.check(err)
	r.config.ID = heir
}

// recordNames returns every name by which the store knows a record, without the ids of files.
func (r *rig) recordNames() (names []string) {
	const query = `SELECT slot FROM runs UNION SELECT content FROM runs UNION SELECT identity FROM run_marks
		UNION SELECT content FROM run_marks UNION SELECT name FROM run_records UNION SELECT slot FROM run_records
		UNION SELECT key_slot FROM run_records`
	r.check(r.store.View(r.t.Context(), "", func(tx *store.Tx) (err error) {
		names, err = store.All[string](tx, query)
		return err
	}))
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// runWithErasures runs parts of a file under changing keys and ids, erases at random, and ends by erasing everything.
// It returns the calls that its rows ask for.
func (r *rig) runWithErasures(seed uint64) (wanted []string) {
	keys := []string{"", `key = "id"`, `key = "n"`, `key = "m"`, `key = ["n", "m"]`}
	random := rand.New(rand.NewPCG(seed, 2))
	given, ids := map[string]bool{}, []string{r.config.ID}
	for round := range 10 {
		rows := "id,n,m\n"
		for _, n := range random.Perm(2 + round) {
			if random.IntN(4) > 0 {
				rows += fmt.Sprintf("r%d,n%[1]d,m%[1]d\n", n)
				given[fmt.Sprintf(`act{"id":"r%d"}`, n)] = true
			}
		}
		r.write("rows.csv", rows)
		r.write("a.host.toml", keylessRows+keys[random.IntN(len(keys))])
		r.run(host.Batch{Options: host.Options{SkipHeld: true}})
		if random.IntN(3) == 0 {
			r.eraseAll(ids[random.IntN(len(ids))])
		}
		if round < 9 && random.IntN(4) == 0 {
			ids = append(ids, fmt.Sprint("heir", round))
			r.succeed(ids[len(ids)-1])
		}
	}
	for _, id := range ids {
		r.eraseAll(id)
	}
	return slices.Sorted(maps.Keys(given))
}

// Two stores that have had the same records share every name that is not keyed. So once all is erased, they must share none.
func TestErasedRecordsRunOnceAndLeaveOnlyKeyedNames(t *testing.T) {
	for seed := range uint64(8) {
		var names [2][]string
		for i := range names {
			r := newRig(t, rowSender, keylessRows)
			r.record("act")
			wanted := r.runWithErasures(seed)
			slices.Sort(r.calls)
			if !slices.Equal(r.calls, wanted) {
				t.Errorf("seed %d: sent %v, want %v", seed, r.calls, wanted)
			}
			names[i] = r.recordNames()
		}
		for _, name := range names[0] {
			if slices.Contains(names[1], name) || strings.HasPrefix(name, "row ") {
				t.Errorf("seed %d: the store still holds %q", seed, name)
			}
		}
	}
}

func TestARepeatedInputLeavesOnlyKeyedNamesAndRunsAgain(t *testing.T) {
	r := newRig(t, rowSender, keylessRows+"repeat = true\n")
	r.record("act")
	r.write("rows.csv", "id\nzelda\n")
	r.run(host.Batch{})
	r.eraseAll("a")
	isPlain := func(name string) bool { return !strings.HasPrefix(name, "erased ") }
	if names := r.recordNames(); len(names) == 0 || slices.ContainsFunc(names, isPlain) {
		t.Errorf("the store still holds %q", names)
	}
	r.run(host.Batch{})
	r.wantCalls(`act{"id":"zelda"}`, `act{"id":"zelda"}`)
}

// The backup has the text of a finished run and of a parked one, both of which were erased afterwards.
func TestARecoveryErasesAgainWhatABackupBroughtBack(t *testing.T) {
	const program = `AGENT a { OBSERVE { row.id }  TOOL act { INPUT { id: String } }
		POLICY { REQUIRE APPROVAL FOR act WHEN id == "parked" }  LOOP MAX 1 { OBSERVE act(row.id) } }`
	r := newRigAt(t, storetest.Folder(t), program, keylessRows+`key = "id"`)
	r.record("act")
	r.write("rows.csv", "id\nzelda\nparked\nquinn\n")
	r.run(host.Batch{})
	before := r.backUp()
	r.answer(true)
	r.run(host.Batch{})
	must(r.owner().Erase(t.Context(), "a", admin.Erasure{Keys: []string{"zelda", "parked"}}))

	r.restore(before)
	recovery := must(r.owner().Recover(t.Context(), "a", false))
	if recovery.ErasedAgain != 1 || len(recovery.StillToErase) != 1 {
		t.Errorf("the recovery is %+v", recovery)
	}
	files := r.backUp()
	stored := string(files["agentl.db"]) + string(files["agentl.db-wal"])
	if strings.Contains(stored, "zelda") || !strings.Contains(stored, "quinn") {
		t.Error("the store holds the wrong records")
	}
	r.run(host.Batch{})
	if len(r.calls) != 3 {
		t.Errorf("sent %v", r.calls)
	}
}

func TestAShadowsLateAnswerBringsNoErasedTextBack(t *testing.T) {
	const program = `AGENT a { OBSERVE { row.id }  LOOP MAX 1 { OBSERVE  JUDGE { USING row.id  fine: NOUL "Is it fine?" } } }`
	r := newRig(t, program, keylessRows+`key = "id"`)
	r.write("rows.csv", "id\nzelda\n")
	erased := make(chan struct{})
	judge := must(oracletest.Start("jev", oracletest.Options{}))
	defer judge.Close()
	shadow := must(oracletest.Start("openai", oracletest.Options{Answer: func(oracletest.Question) oracletest.Answer {
		<-erased
		return oracletest.Answer{}
	}}))
	defer shadow.Close()
	for _, server := range []*oracletest.Server{judge, shadow} {
		for name, setting := range server.Env() {
			t.Setenv(name, setting)
		}
	}
	r.config.Oracle, r.config.Shadow = "jev", "openai"

	agent := must(host.Open(t.Context(), r.path, r.config))
	must(agent.Run(t.Context(), host.Batch{OnResult: func(*host.Result) error {
		defer close(erased)
		_, err := r.owner().Erase(t.Context(), "a", admin.Erasure{Keys: []string{"zelda"}})
		return err
	}}))
	r.check(agent.Close())

	var export strings.Builder
	r.check(r.owner().Export(t.Context(), "a", &export))
	if strings.Contains(export.String(), "zelda") {
		t.Errorf("the chain holds the erased text:\n%s", &export)
	}
}

// The record acted in a run that a restore has lost. It was then held, skipped and erased.
func TestAnErasedRecordOfALostRunIsStillHeldInAnotherFile(t *testing.T) {
	r := newRigAt(t, storetest.Folder(t), rowSender, keylessRows)
	r.record("act")
	r.write("rows.csv", "id\nfirst\n")
	r.run(host.Batch{})
	before := r.backUp()
	r.write("rows.csv", "id\nzelda\nquinn\n")
	r.run(host.Batch{})
	r.restore(before)
	must(r.owner().Recover(t.Context(), "a", false))
	r.run(host.Batch{Options: host.Options{SkipHeld: true}})
	unkeyed := r.recordNames()

	r.eraseAll("a")
	for _, name := range r.recordNames() {
		if slices.Contains(unkeyed, name) {
			t.Errorf("the store still holds %q", name)
		}
	}
	r.write("rows.csv", "id\nzelda\n")
	if results := r.run(host.Batch{}); len(r.calls) != 3 || !results[0].Has(host.OutcomeHeld) {
		t.Errorf("sent %v, and the record is %+v", r.calls, results[0])
	}
}
