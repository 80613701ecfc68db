package audit_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentl-dev/agentl/host/hosttest"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// These benchmarks give the `audit` rows of docs/performance.md.

const actionBody = `{"tool":"answer","args":{"ticket":"T-10442","text":"Your parcel left the depot this morning."},` +
	`"judgments":{"topic":{"value":"delivery","p":0.97}},"rule":"ALLOW answer WHEN judge.topic.p >= 0.9"}`

// auditedAction is what the store does before every action: it checks the kill switch, and syncs a record.
func auditedAction(s *store.Store, agent string, number int64) error {
	run := fmt.Sprintf("r%012d", number/4)
	return s.Update(context.Background(), agent, func(tx *store.Tx) error {
		if err := kill.Check(tx); err != nil {
			return err
		}
		_, err := audit.Append(tx, "action", run, []byte(actionBody))
		return err
	})
}

// actFor has one writer for each entry of agents act until the time is up, and returns the time for one action.
func actFor(s *store.Store, agents []string, span time.Duration, actions *atomic.Int64) (time.Duration, error) {
	var writers errgroup.Group
	start, before := time.Now(), actions.Load()
	for _, agent := range agents {
		writers.Go(func() (err error) {
			for err == nil && time.Since(start) < span {
				err = auditedAction(s, agent, actions.Add(1))
			}
			return err
		})
	}
	err := writers.Wait()
	return time.Since(start) / time.Duration(actions.Load()-before), err
}

// withChain runs fn on the store in a folder, where the agent "bench" lives.
func withChain(folder string, fn func(*store.Store) error) error {
	state, err := store.Open(context.Background(), folder)
	if err != nil {
		return err
	}
	_, err = registry.Enroll(context.Background(), state, "bench", "")
	if err == nil {
		err = fn(state)
	}
	return errors.Join(err, state.Close())
}

// BenchmarkAuditedAction times an action with one writer and with 64, and then the opening of the long chain that they leave.
// That chain stays in $AGENTL_BENCH_DIR/state, if the variable is set, for measuring its export.
func BenchmarkAuditedAction(b *testing.B) {
	dir := os.Getenv("AGENTL_BENCH_DIR")
	if dir == "" {
		dir = b.TempDir()
	}
	log, err := os.Create(filepath.Join(dir, "bare.log"))
	if err != nil {
		b.Fatal(err)
	}
	defer log.Close()
	bareAppend := func() error {
		_, err := log.WriteString(actionBody)
		return errors.Join(err, log.Sync())
	}
	long, short := filepath.Join(dir, "state"), filepath.Join(dir, "short")
	err = withChain(long, func(state *store.Store) error {
		var actions atomic.Int64
		act := func() error { return auditedAction(state, "bench", actions.Add(1)) }
		hosttest.Compare(b, hosttest.Job{Name: "one-writer", Call: act}, hosttest.Job{Name: "bare-append", Call: bareAppend})
		shared, err := actFor(state, slices.Repeat([]string{"bench"}, 64), 3*time.Second, &actions)
		hosttest.ReportTime(b, "64-writers", shared)
		return err
	})
	if err != nil {
		b.Fatal(err)
	}

	openAndAct := func(folder string) func() error {
		return func() error {
			return withChain(folder, func(state *store.Store) error { return auditedAction(state, "bench", 0) })
		}
	}
	if err := openAndAct(short)(); err != nil {
		b.Fatal(err)
	}
	hosttest.Compare(b, hosttest.Job{Name: "open-long", Call: openAndAct(long)}, hosttest.Job{Name: "open-new", Call: openAndAct(short)})
}
