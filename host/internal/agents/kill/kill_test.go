package kill

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

func bear(t *testing.T, s *store.Store, id, parent string) (agents []registry.Agent) {
	storetest.Update(t, s, id, func(tx *store.Tx) error {
		agent, err := registry.Birth(tx, "", parent)
		agents = append(agents, agent)
		return err
	})
	return agents
}

func watch(t *testing.T, s *store.Store, agent string, teardown func() []string) *Watcher {
	w, err := Watch(t.Context(), s, agent, teardown)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	return w
}

func mustKill(t *testing.T, s *store.Store, agents []registry.Agent, o Options) []Report {
	if o.Wait == 0 {
		o.Wait = time.Minute
	}
	reports, err := Kill(t.Context(), s, agents, o)
	if err != nil {
		t.Fatal(err)
	}
	return reports
}

func kinds(t *testing.T, s *store.Store, agent string) (list []string) {
	for _, r := range storetest.Read(t, s, agent, func(tx *store.Tx) ([]audit.Record, error) { return audit.After(tx, 0, 1<<30) }) {
		list = append(list, r.Kind)
	}
	return slices.Compact(list)
}

func TestNoActionFollowsAKill(t *testing.T) {
	place := storetest.New(t)
	runner, killer := place.Open(t), place.Open(t)
	agents := bear(t, runner, "Payer", "")
	w := watch(t, runner, "Payer", func() []string { return []string{"a request to the shop", "refund (key k1) had started"} })
	act := func(tx *store.Tx) error {
		if err := Check(tx); err != nil {
			return err
		}
		_, err := audit.Append(tx, "action", "r", []byte("{}"))
		return err
	}
	storetest.Update(t, runner, "Payer", act)
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() {
			var err error
			for err == nil {
				err = runner.Update(t.Context(), "Payer", act)
			}
			if !Final(err) {
				t.Error(err)
			}
		})
	}
	hooked := false
	r := mustKill(t, killer, agents, Options{
		Void:     func(*store.Tx) (int, error) { return 2, nil },
		InFlight: func(*store.Tx) ([]OpenCall, error) { return []OpenCall{{Key: "k1", Description: "a refund"}}, nil },
		Hook:     func(context.Context, registry.Agent) error { hooked = true; return nil },
	})[0]
	runs.Wait()
	if r.Already || r.Voided != 2 || !hooked || len(r.Confirmed) != 1 || len(r.Unconfirmed) != 0 || r.Unrecorded != "" ||
		!slices.Equal(r.Unrecalled, []string{"a request to the shop", "a refund"}) {
		t.Errorf("%+v", r)
	}
	if got := kinds(t, killer, "Payer"); !slices.Equal(got, []string{"birth", "action", "killed", "teardown"}) {
		t.Errorf("the chain holds %v", got)
	}
	if !Final(w.Err()) || !Final(context.Cause(w.Context())) {
		t.Errorf("the watcher says %v", w.Err())
	}
	if again := mustKill(t, killer, agents, Options{})[0]; !again.Already {
		t.Errorf("a second kill: %+v", again)
	}
	if err := killer.SetFlag(t.Context(), "Payer", "alive"); err != nil {
		t.Fatal(err)
	}
	if _, err := Watch(t.Context(), runner, "Payer", nil); !Final(err) {
		t.Errorf("rewriting the flag revived the agent: %v", err)
	}
}

func TestAKillSaysWhoHasNotConfirmed(t *testing.T) {
	s := storetest.Open(t)
	agents := bear(t, s, "a", "")
	thaw := make(chan struct{})
	defer close(thaw)
	watch(t, s, "a", func() []string { <-thaw; return nil })
	if err := watch(t, s, "a", nil).Close(); err != nil {
		t.Fatal(err)
	}
	if r := mustKill(t, s, agents, Options{Wait: 30 * time.Millisecond})[0]; len(r.Unconfirmed) != 1 || len(r.Confirmed) != 0 {
		t.Errorf("%+v", r)
	}
}

func TestAFlagThatCannotBeReadStopsTheAgentWhileItLasts(t *testing.T) {
	s := storetest.Open(t)
	bear(t, s, "a", "")
	for name, spoil := range map[string]func() error{
		"garbled": func() error { return s.SetFlag(t.Context(), "a", "aliv") },
		"missing": func() error {
			if s.Pool() == nil {
				return os.Remove(s.AgentFile("a", "flag"))
			}
			_, err := s.Pool().Exec(t.Context(), `DELETE FROM store_flags`)
			return err
		},
	} {
		w := watch(t, s, "a", nil)
		if err := errors.Join(w.Poll(), spoil()); err != nil {
			t.Fatal(err)
		}
		<-w.Context().Done()
		for _, err := range []error{w.Err(), s.Update(t.Context(), "a", Check)} {
			if _, stopped := errors.AsType[*Error](err); !stopped || Final(err) {
				t.Errorf("%s: %v", name, err)
			}
		}
		if err := s.SetFlag(t.Context(), "a", "alive"); err != nil {
			t.Fatal(err)
		}
		storetest.Update(t, s, "a", Check)
	}
}

func TestDescendantsAreListedOrKilled(t *testing.T) {
	s := storetest.Open(t)
	root := bear(t, s, "root", "")
	bear(t, s, "child", "root")
	bear(t, s, "grandchild", "child")
	bear(t, s, "late", "root")
	bear(t, s, "stranger", "")
	storetest.Update(t, s, "late", func(tx *store.Tx) error { return Die(tx, "no money") })
	if r := mustKill(t, s, root, Options{}); len(r) != 1 || !slices.Equal(r[0].Living, []string{"child", "grandchild"}) {
		t.Errorf("%+v", r)
	}
	if r := mustKill(t, s, root, Options{Descendants: true}); len(r) != 4 || len(r[0].Living) != 0 {
		t.Errorf("%+v", r)
	}
	for id, want := range map[string]registry.State{"grandchild": registry.Killed, "late": registry.Dead, "stranger": registry.Alive} {
		if got := storetest.Read(t, s, id, State); got != want {
			t.Errorf("%s is %s, want %s", id, got, want)
		}
	}
}

func TestAKillThatCannotBeRecordedStillStops(t *testing.T) {
	place := storetest.New(t)
	s := place.Open(t)
	agents := bear(t, s, "a", "")
	full := place.Open(t, store.WithCommitHook(func(func() error) error { return store.ErrFull }))
	if r := mustKill(t, full, agents, Options{})[0]; !strings.Contains(r.Unrecorded, "disk is full") {
		t.Errorf("%+v", r)
	}
	if err := s.Update(t.Context(), "a", Check); !Final(err) {
		t.Errorf("got %v", err)
	}
	if r := mustKill(t, s, agents, Options{})[0]; r.Already || !slices.Contains(kinds(t, s, "a"), "killed") {
		t.Errorf("killing again did not record it: %+v", r)
	}
}

func TestOnlyALargeDriftIsAClockJump(t *testing.T) {
	for wall, jumped := range map[time.Duration]bool{
		time.Hour: false, time.Hour + time.Minute: false, 25 * time.Hour: true, -time.Second: true,
	} {
		if err := clockJump(wall, time.Hour); errors.Is(err, ErrClockJump) != jumped {
			t.Errorf("%v on the wall in an hour: %v", wall, err)
		}
	}
}
