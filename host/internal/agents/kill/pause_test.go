package kill

import (
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

func mustPause(t *testing.T, s *store.Store) {
	t.Helper()
	storetest.Update(t, s, "a", func(tx *store.Tx) error {
		_, err := RecordPause(tx, tx.Now(), "")
		return err
	})
}

func newKey(t *testing.T) *owner.Key {
	t.Helper()
	key, err := owner.Open(filepath.Join(t.TempDir(), "key"))
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestNoActionFollowsAPause(t *testing.T) {
	place := storetest.New(t)
	running, pausing := place.Open(t), place.Open(t)
	bear(t, running, "a", "")
	w := watch(t, running, "a", nil)
	var acting, begun sync.WaitGroup
	for range 4 {
		begun.Add(1)
		acting.Go(func() {
			act := func() error {
				return running.Update(t.Context(), "a", func(tx *store.Tx) error {
					if err := w.Admit(tx); err != nil {
						return err
					}
					_, err := audit.Append(tx, "decision", "run", []byte(`{}`))
					return err
				})
			}
			err := act()
			begun.Done()
			for err == nil {
				err = act()
			}
			if !errors.Is(err, ErrPaused) {
				t.Error(err)
			}
		})
	}
	begun.Wait()
	mustPause(t, pausing)
	acting.Wait()
	last := storetest.Read(t, pausing, "a", func(tx *store.Tx) ([]audit.Record, error) { return audit.Recent(tx, 0, 1) })
	if last[0].Kind != pauseKind {
		t.Errorf("the chain ends with a record of kind %s", last[0].Kind)
	}

	storetest.Update(t, pausing, "a", func(tx *store.Tx) error {
		_, err := Resume(tx, newKey(t))
		return err
	})
	if !w.AwaitResume(t.Context()) {
		t.Fatal(w.Err())
	}
	storetest.Update(t, running, "a", w.Admit)
}

func TestOnlyTheOwnersSignatureEndsAPause(t *testing.T) {
	key, stranger := newKey(t), newKey(t)
	edit := func(statements ...string) func(*store.Tx) error {
		return func(tx *store.Tx) error {
			for _, statement := range statements {
				tx.Queue(statement)
			}
			return nil
		}
	}
	const clearMark, dropRecords = `UPDATE audit_standing SET last_pause = 0`, `DELETE FROM audit_records WHERE run = 'pauses'`
	for name, tamper := range map[string]func(*store.Tx) error{
		"the mark is cleared":       edit(clearMark),
		"the mark says resumed":     edit(`UPDATE audit_standing SET last_resume = last_pause + 1`),
		"the records are dropped":   edit(dropRecords),
		"mark and records are gone": edit(clearMark, dropRecords),
		"the last resumption is replayed": func(tx *store.Tx) error {
			records, err := audit.OfRunAndKind(tx, PauseTopic, audit.ResumptionKind)
			if err == nil {
				_, err = audit.Append(tx, audit.ResumptionKind, PauseTopic, records[0].Body)
			}
			return err
		},
		"the owner's row names another key": func(tx *store.Tx) error {
			tx.Queue(`UPDATE owner_keys SET public_key = $1`, stranger.Public())
			if _, err := Resume(tx, stranger); err == nil {
				return errors.New("a stranger has resumed it")
			}
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			place := storetest.New(t)
			s := place.Open(t)
			bear(t, s, "a", "")
			mustPause(t, s)
			storetest.Update(t, s, "a", func(tx *store.Tx) error {
				_, err := Resume(tx, key)
				return err
			})
			mustPause(t, s)
			storetest.Update(t, s, "a", func(tx *store.Tx) error { // so that the checkpoint is at a later record than the pause
				_, err := audit.Append(tx, "stop", "run", []byte(`{}`))
				return errors.Join(err, audit.SetTotals(tx, audit.Totals{Violations: 1}))
			})
			storetest.Update(t, s, "a", tamper)

			later := place.Open(t)
			if err := later.Update(t.Context(), "a", watch(t, later, "a", nil).Admit); !errors.Is(err, ErrPaused) {
				t.Errorf("got %v", err)
			}
			verdict, err := audit.Verify(t.Context(), later, "a", "")
			owner.CheckControl(&verdict)
			altersChain := strings.Contains(name, "records") || strings.Contains(name, "replayed")
			if err != nil || (verdict.Fault != nil) != altersChain {
				t.Errorf("the chain's fault is %v, %v", verdict.Fault, err)
			}
		})
	}
}
