//go:build integration

package fleet

import (
	"errors"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

func act(tx *store.Tx) error {
	if err := kill.Check(tx); err != nil {
		return err
	}
	_, err := audit.Append(tx, "action", "run\x00", []byte(`{}`))
	return err
}

// smallFamily returns a folder that holds a living root with a long chain, its dead child, and a stranger.
func smallFamily(t *testing.T) *store.Store {
	s := storetest.Folder(t).Open(t)
	for _, birth := range [][2]string{{"root", ""}, {"child", "root"}, {"stranger", ""}} {
		storetest.Update(t, s, birth[0], func(tx *store.Tx) error {
			_, err := registry.Birth(tx, "", birth[1])
			return err
		})
	}
	storetest.Update(t, s, "child", func(tx *store.Tx) error { return kill.Die(tx, "no money") })
	storetest.Update(t, s, "root", func(tx *store.Tx) (err error) {
		for i := 0; i < 5000 && err == nil; i++ {
			err = act(tx)
		}
		return err
	})
	return s
}

func TestAMovedLineageActsOnlyInItsNewStore(t *testing.T) {
	from, to := smallFamily(t), storetest.Open(t)
	before, err := audit.Sign(t.Context(), from, "root")
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		moved, err := Move(t.Context(), from, to, "child")
		if err != nil || len(moved) != 2 || moved[0] != (Moved{"root", registry.Alive, 5003}) ||
			moved[1] != (Moved{"child", registry.Dead, 3}) {
			t.Fatalf("%v, %v", moved, err)
		}
	}
	storetest.Update(t, to, "root", act)
	storetest.Update(t, from, "stranger", act)
	if err := from.Update(t.Context(), "root", act); !kill.Final(err) {
		t.Errorf("the old copy: %v", err)
	}
	old, _ := before.Open()
	if v, err := audit.Verify(t.Context(), to, "root", "", old); err != nil || v.Fault != nil {
		t.Errorf("against the old store's checkpoint: %+v, %v", v.Fault, err)
	}
	if _, err := Move(t.Context(), from, storetest.Open(t), "root"); err == nil || !strings.Contains(err.Error(), "already moved") {
		t.Errorf("a second destination: %v", err)
	}
}

func TestAnInterruptedMoveIsFinishedByTheNext(t *testing.T) {
	from, place := smallFamily(t), storetest.New(t)
	commits := 0
	failing := place.Open(t, store.WithCommitHook(func(commit func() error) error {
		if commits++; commits == 2 {
			return store.ErrUnreachable
		}
		return commit()
	}))
	if _, err := Move(t.Context(), from, failing, "root"); !errors.Is(err, store.ErrUnreachable) {
		t.Fatalf("got %v", err)
	}
	if err := from.Update(t.Context(), "root", act); !kill.Final(err) {
		t.Errorf("the old copy: %v", err)
	}
	if _, err := Move(t.Context(), from, failing, "root"); err != nil {
		t.Fatal(err)
	}
	storetest.Update(t, failing, "root", act)
}

func TestARefusedMoveLeavesTheAgentAlive(t *testing.T) {
	from, taken := smallFamily(t), storetest.Open(t)
	if _, err := registry.Enroll(t.Context(), taken, "CHILD", ""); err != nil {
		t.Fatal(err)
	}
	if _, err := Move(t.Context(), from, taken, "root"); err == nil || !strings.Contains(err.Error(), "another agent named `CHILD`") {
		t.Errorf("a name that is taken: %v", err)
	}
	running, err := kill.Watch(t.Context(), from, "root", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer running.Close()
	if _, err := Move(t.Context(), from, storetest.Open(t), "root"); err == nil || !strings.Contains(err.Error(), "is being run") {
		t.Errorf("a running agent: %v", err)
	}
	storetest.Update(t, from, "root", act)
}
