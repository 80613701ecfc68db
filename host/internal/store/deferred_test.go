package store_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

func TestARiderComesBeforeLaterWritesAndFailsAlone(t *testing.T) {
	s := storetest.Open(t)
	var order []string
	writes := func(name string, outcome error) func(*store.Tx) error {
		return func(*store.Tx) error {
			order = append(order, name)
			return outcome
		}
	}
	errOwn, told := errors.New("its own"), make(chan error, 3)
	tell := func(err error) { told <- err }
	s.UpdateSoon("a", writes("first", errOwn), tell)
	s.UpdateSoon("a", writes("second", nil), tell)
	storetest.Update(t, s, "a", writes("third", nil))
	if first, second := <-told, <-told; !errors.Is(first, errOwn) || second != nil {
		t.Fatalf("the riders were told %v and %v", first, second)
	}

	s.UpdateSoon("a", writes("alone", nil), tell)
	if err := <-told; err != nil || !slices.Equal(order, []string{"first", "second", "third", "alone"}) {
		t.Fatalf("the writes ran as %v: %v", order, err)
	}

	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	s.UpdateSoon("a", writes("late", nil), tell)
	if err := <-told; !errors.Is(err, store.ErrClosed) {
		t.Fatalf("a rider of a closed store was told %v", err)
	}
}

func TestOnlyAnUnsyncedWriteSkipsItsSync(t *testing.T) {
	const normal, full = 1, 2
	s := storetest.Folder(t).Open(t)
	var settings []int
	note := func(tx *store.Tx) error {
		tx.Queue(`UPDATE store_format SET id = id || 'x'`)
		setting, err := store.One[int](tx, `PRAGMA synchronous`)
		settings = append(settings, setting)
		return err
	}
	err := errors.Join(s.UpdateUnsynced(t.Context(), "a", note), s.Sync(), s.Update(t.Context(), "a", note))
	if err != nil || !slices.Equal(settings, []int{normal, full}) {
		t.Fatalf("the commits ran under %v: %v", settings, err)
	}
}
