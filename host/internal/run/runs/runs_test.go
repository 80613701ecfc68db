package runs_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

// savedRun starts a run and saves it, so that its lease has been seen in the present epoch.
func savedRun(t *testing.T, s *store.Store) (run runs.Run) {
	claim := runs.Claim{Open: func(*store.Tx, string, bool) error { return nil }}
	storetest.Update(t, s, "a", func(tx *store.Tx) (err error) {
		run, err = runs.Pass{}.Insert(tx, claim)
		return err
	})
	storetest.Update(t, s, "a", run.Save)
	return run
}

func TestSaveStoresEachChange(t *testing.T) {
	s := storetest.New(t).Open(t)
	run := savedRun(t, s)
	chance := rand.New(rand.NewPCG(1, 2))
	changes := []func(){
		func() { run.Effects = chance.Int64N(3) },
		func() { run.InFlight = !run.InFlight },
		func() { run.Status = []journal.Status{journal.Running, journal.Waiting, journal.Done}[chance.IntN(3)] },
		func() { run.WaitsFor = []runs.Wait{runs.ForNothing, runs.ForHuman}[chance.IntN(2)] },
	}
	for step := range 100 {
		for range chance.IntN(3) {
			changes[chance.IntN(len(changes))]()
		}
		storetest.Update(t, s, "a", run.Save)
		stored := storetest.Read(t, s, "a", func(tx *store.Tx) (string, error) {
			return store.One[string](tx, `SELECT status || ' ' || waits_for || ' ' || effects FROM runs WHERE in_flight = $1`, run.InFlight)
		})
		if want := fmt.Sprintf("%s %s %d", run.Status, run.WaitsFor, run.Effects); stored != want {
			t.Fatalf("at step %d the row holds %q, and not %q", step, stored, want)
		}
	}
}

func TestSaveNoticesATakeover(t *testing.T) {
	place := storetest.Folder(t)
	ours := place.Open(t)
	for name, taker := range map[string]*store.Store{"this process": ours, "another process": place.Open(t)} {
		run := savedRun(t, ours)
		taken := run
		storetest.Update(t, taker, "a", func(tx *store.Tx) error {
			taken.Take(tx, "taker", 0)
			return taken.Save(tx)
		})
		if err := ours.Update(t.Context(), "a", run.Save); !errors.Is(err, runs.ErrLeaseLost) {
			t.Errorf("after a takeover by %s, Save returned %v", name, err)
		}
	}
}

func TestATakeoverThatIsUndoneGivesNoLease(t *testing.T) {
	s := storetest.Folder(t).Open(t)
	run := savedRun(t, s)
	taken, undone := run, errors.New("undone")
	err := s.Update(t.Context(), "a", func(tx *store.Tx) error {
		taken.Take(tx, "taker", 0)
		return undone
	})
	if !errors.Is(err, undone) {
		t.Fatal(err)
	}
	if err := s.Update(t.Context(), "a", taken.Save); !errors.Is(err, runs.ErrLeaseLost) {
		t.Errorf("the taker's Save returned %v", err)
	}
	storetest.Update(t, s, "a", run.Save)
}
