package store_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

var errRefused = errors.New("refused")

func withTable(t testing.TB, s *store.Store) *store.Store {
	storetest.Update(t, s, "", func(tx *store.Tx) error {
		_, err := tx.Exec(`CREATE TABLE IF NOT EXISTS things (agent TEXT NOT NULL, n BIGINT NOT NULL, PRIMARY KEY (agent, n))`)
		return err
	})
	return s
}

const insertThing = `INSERT INTO things VALUES ($1, $2)`

func things(tx *store.Tx) ([]int, error) {
	return store.All[int](tx, `SELECT n FROM things WHERE agent = $1 ORDER BY n`, tx.Agent())
}

var count = store.Hot[int]{Load: func(tx *store.Tx) (int, error) {
	return store.One[int](tx, `SELECT COUNT(*) FROM things WHERE agent = $1`, tx.Agent())
}}

func addNext(tx *store.Tx) error {
	n, err := count.Get(tx)
	tx.Queue(insertThing, tx.Agent(), n)
	count.Set(tx, n+1)
	return err
}

func TestWritersOfSeveralProcessesTakeTurns(t *testing.T) {
	place := storetest.New(t)
	var writers sync.WaitGroup
	for range 3 {
		s := withTable(t, place.Open(t))
		for i := range 8 {
			writers.Go(func() {
				for range 20 {
					pair := []string{"a", "B"}
					if i%2 == 0 {
						slices.Reverse(pair)
					}
					err := errors.Join(s.Update(t.Context(), pair[0], addNext), s.UpdateAll(t.Context(), pair, func(tx *store.Tx) error {
						return errors.Join(addNext(tx), addNext(tx.For(pair[1])))
					}))
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
	}
	writers.Wait()
	for _, agent := range []string{"a", "B"} {
		if got := storetest.Read(t, place.Open(t), agent, things); len(got) != 720 || got[719] != 719 {
			t.Errorf("%s has %d rows, want 0 to 719", agent, len(got))
		}
	}
}

// Callers mix queued writes, direct writes, reads and failures in shared commits. Only the failed ones' writes are lost.
func TestAFailureUndoesOnlyItsOwnWrites(t *testing.T) {
	s := withTable(t, storetest.Open(t))
	round := 0
	rapid.Check(t, func(rt *rapid.T) {
		round++
		agent := fmt.Sprint("agent", round)
		step := rapid.SampledFrom([]string{"queue", "insert", "insert", "exec", "read", "forget", "fail", "conflict"})
		scripts := rapid.SliceOfN(rapid.SliceOfN(step, 0, 5), 1, 12).Draw(rt, "scripts")
		var kept, followed atomic.Int64
		var callers sync.WaitGroup
		for _, script := range scripts {
			callers.Go(func() {
				written := 0
				err := s.Update(t.Context(), agent, func(tx *store.Tx) error { return perform(tx, script, &written, &followed) })
				fails := slices.Contains(script, "fail") || slices.Contains(script, "conflict")
				if err == nil {
					kept.Add(int64(written))
				}
				if expected := errors.Is(err, errRefused) || errors.Is(err, store.ErrConflict); expected != fails || !fails && err != nil {
					t.Errorf("%v ended with %v", script, err)
				}
			})
		}
		callers.Wait()
		got := storetest.Read(t, s, agent, things)
		if len(got) != int(kept.Load()) || kept.Load() != followed.Load() || len(got) > 0 && got[len(got)-1] != len(got)-1 {
			rt.Fatalf("%d writes succeeded and %d were followed up, but the rows are %v", kept.Load(), followed.Load(), got)
		}
	})
}

func perform(tx *store.Tx, script []string, written *int, followed *atomic.Int64) error {
	for _, step := range script {
		n, err := count.Get(tx)
		if err != nil {
			return err
		}
		switch step {
		case "queue", "insert", "exec":
			if step == "queue" {
				tx.Queue(`INSERT INTO things SELECT CAST($1 AS TEXT), COUNT(*) FROM things WHERE agent = $1`, tx.Agent())
			} else if step == "insert" {
				tx.Insert(`things (agent, n)`, tx.Agent(), n)
			} else if _, err := tx.Exec(insertThing, tx.Agent(), n); err != nil {
				return err
			}
			count.Set(tx, n+1)
			tx.AfterCommit(func() { followed.Add(1) })
			*written++
		case "read":
			if rows, err := things(tx); err != nil || len(rows) != n {
				return fmt.Errorf("read %v (%w), want %d rows", rows, err, n)
			}
		case "forget":
			count.Forget(tx)
		case "fail":
			return errRefused
		case "conflict":
			_, _ = tx.Exec(`INSERT INTO things VALUES ($1, -1), ($1, -1)`, tx.Agent()) // ignoring it does not help
		}
	}
	return nil
}

// The store goes by the call that carries a statement, whatever its text looks like.
func TestTheTextOfAStatementDecidesNothing(t *testing.T) {
	s := withTable(t, storetest.Open(t))
	storetest.Update(t, s, "a", exec(`CREATE VIEW counted AS SELECT COUNT(*) AS total FROM things`))
	storetest.Update(t, s, "a", func(tx *store.Tx) error {
		tx.Insert(`things (agent, n)`, "a", 0)
		tx.Queue(`INSERT INTO THINGS SELECT 'a', total FROM counted`) // it must see the row, whose table it spells otherwise
		tx.Insert(`things (agent, n)`, "a", 2)
		return nil
	})
	if got := storetest.Read(t, s, "a", things); !slices.Equal(got, []int{0, 1, 2}) {
		t.Errorf("rows %v", got)
	}
}

func TestAHotValueIsSavedOnceAndLoadedOnlyAfterAnotherWriter(t *testing.T) {
	place := storetest.New(t)
	ours, theirs := withTable(t, place.Open(t)), place.Open(t)
	loads, saves := 0, 0
	total := &store.Hot[int]{
		Load: func(tx *store.Tx) (int, error) {
			loads++
			return store.One[int](tx, `SELECT MAX(n) FROM things`)
		},
		Save: func(tx *store.Tx, n int) error {
			saves++
			tx.Queue(insertThing, tx.Agent(), n)
			return nil
		},
	}
	addTwo := func(tx *store.Tx) error {
		n, err := total.Get(tx)
		total.Set(tx, n+1)
		total.Set(tx, n+2)
		return err
	}
	for _, s := range []*store.Store{ours, ours, ours, theirs, ours} {
		storetest.Update(t, s, "a", addTwo)
	}
	if got := storetest.Read(t, ours, "a", things); loads != 3 || saves != 5 || !slices.Equal(got, []int{2, 4, 6, 8, 10}) {
		t.Errorf("%d loads, %d saves, rows %v", loads, saves, got)
	}
}

func TestADroppedCommitLeavesNothing(t *testing.T) {
	drop := false
	s := withTable(t, storetest.Open(t, store.WithCommitHook(func(commit func() error) error {
		if drop {
			return nil
		}
		return commit()
	})))
	for _, drop = range []bool{false, true, false} {
		storetest.Update(t, s, "a", addNext)
	}
	if got := storetest.Read(t, s, "a", things); !slices.Equal(got, []int{0, 1}) {
		t.Errorf("rows %v", got)
	}
}

func TestAWaitingCallerCanWithdraw(t *testing.T) {
	s := storetest.Open(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	storetest.Update(t, s, "a", func(*store.Tx) error {
		result := make(chan error)
		go func() { result <- s.Update(ctx, "a", func(*store.Tx) error { panic("it ran") }) }()
		time.AfterFunc(5*time.Millisecond, func() { cancel(errRefused) })
		if err := <-result; !errors.Is(err, errRefused) {
			t.Errorf("got %v, want the context's cause", err)
		}
		return nil
	})
}

func TestAPanicKeepsNothingAndFreesTheStore(t *testing.T) {
	s := withTable(t, storetest.Open(t))
	func() {
		defer func() { _ = recover() }()
		_ = s.Update(t.Context(), "a", func(tx *store.Tx) error {
			_ = addNext(tx)
			_, _ = things(tx)
			panic("a bug")
		})
	}()
	storetest.Update(t, s, "a", addNext)
	if got := storetest.Read(t, s, "a", things); !slices.Equal(got, []int{0}) {
		t.Errorf("rows %v", got)
	}
}

func TestAViewSeesOneMoment(t *testing.T) {
	s := withTable(t, storetest.Open(t))
	got := storetest.Read(t, s, "a", func(tx *store.Tx) ([]int, error) {
		_, _ = things(tx)
		storetest.Update(t, s, "a", addNext)
		return things(tx)
	})
	if len(got) != 0 {
		t.Errorf("the view saw a later write: %v", got)
	}
}

func TestFailedBulkUpdateIsUndoneAndHarmsNobody(t *testing.T) {
	s := withTable(t, storetest.Open(t))
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() { storetest.Update(t, s, "a", addNext) })
		writers.Go(func() {
			err := s.UpdateInBulk(t.Context(), []string{"a"}, func(tx *store.Tx) error {
				_, err := tx.Exec(`DELETE FROM things`)
				return errors.Join(err, addNext(tx), errRefused)
			})
			if !errors.Is(err, errRefused) {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if got := storetest.Read(t, s, "a", things); len(got) != 20 || got[19] != 19 {
		t.Error(got)
	}
}
