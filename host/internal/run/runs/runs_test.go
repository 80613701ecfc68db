package runs_test

import (
	"errors"
	"testing"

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
