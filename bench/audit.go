package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentl-dev/agentl/host/audit"
	"github.com/agentl-dev/agentl/host/kill"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/store"
)

func init() { suites["audit"] = auditSuite }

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

func auditSuite(s *session) error {
	agentl, err := s.agentl()
	if err != nil {
		return err
	}
	for _, step := range []func(*session, string) error{benchCommits, benchExport, benchOpening} {
		if err := step(s, agentl); err != nil {
			return err
		}
	}
	return nil
}

// withChain runs fn on the store in a folder, where the agent "bench" lives.
func (s *session) withChain(folder string, fn func(*store.Store) error) error {
	state, err := store.Open(context.Background(), filepath.Join(s.dir, folder))
	if err != nil {
		return err
	}
	if _, err = registry.Enroll(context.Background(), state, "bench", ""); err == nil {
		err = fn(state)
	}
	return errors.Join(err, state.Close())
}

// benchCommits leaves a long chain behind for the other measures.
func benchCommits(s *session, _ string) error {
	log, err := os.Create(filepath.Join(s.dir, "bare.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	return s.withChain("state", func(state *store.Store) error {
		var actions atomic.Int64
		times, err := sideBySide(
			func() error { return auditedAction(state, "bench", actions.Add(1)) },
			func() error {
				_, err := log.WriteString(actionBody)
				return errors.Join(err, log.Sync())
			})
		if err != nil {
			return err
		}
		s.within("an audited action, one writer", times[0], "a bare synced append", times[1], 1.5)
		crowd := make([]string, 64)
		for i := range crowd {
			crowd[i] = "bench"
		}
		shared, err := actFor(state, crowd, 3*time.Second, &actions)
		if err == nil {
			s.faster("an audited action, 64 writers", shared, "a bare synced append", times[1], 8)
		}
		return err
	})
}

func benchExport(s *session, agentl string) error {
	file, err := os.Create(filepath.Join(s.dir, "export.jsonl"))
	if err != nil {
		return err
	}
	export := s.command(agentl, "audit", "export", "bench")
	export.Stdout = file
	if err := errors.Join(export.Run(), file.Close()); err != nil {
		return err
	}
	info, err := os.Stat(file.Name())
	if err != nil {
		return err
	}
	times, err := sideBySide(
		func() error { return execute(s.command(agentl, "audit", "verify", file.Name())) },
		func() error { return s.command("jq", "-c", ".", file.Name()).Run() })
	if err == nil {
		s.faster(fmt.Sprintf("`audit verify` on an export of %d MB", info.Size()/1e6), times[0], "`jq -c .`", times[1], 2)
	}
	return err
}

func benchOpening(s *session, _ string) error {
	openAndAct := func(folder string) func() error {
		return func() error {
			return s.withChain(folder, func(state *store.Store) error { return auditedAction(state, "bench", 0) })
		}
	}
	if err := openAndAct("short")(); err != nil {
		return err
	}
	times, err := sideBySide(openAndAct("state"), openAndAct("short"))
	if err == nil {
		s.within("opening that long chain and acting once", times[0], "a new chain", times[1], 1.5)
	}
	return err
}
