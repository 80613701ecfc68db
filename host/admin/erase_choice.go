package admin

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/fleet"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/deliveries"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/diag"
)

// choose returns the ids of the runs that are still to be erased, the oldest first, or says why none may be.
func (e Erasure) choose(tx *store.Tx) (chosen []string, err error) {
	if slices.Contains(e.Keys, "") { // it would choose every run that has none
		return nil, fmt.Errorf("a key cannot be empty; --run names a record of `%s` that has none", tx.Agent())
	}
	named, err := e.namedRuns(tx)
	if err != nil {
		return nil, err
	}
	met := map[string]bool{}
	for _, key := range e.Keys {
		met[key] = false
	}
	aliases, err := runs.AliasesOf(tx, e.Keys)
	if err != nil {
		return nil, err
	}
	err = journal.EachStart(tx, func(run string, began time.Time, started *journal.Started) error {
		key := started.WholeKey()
		_, wanted := met[key]
		if wanted {
			met[key] = true
		}
		underOtherKey, err := aliases.Include(tx, started)
		if wanted || underOtherKey || aliases.Runs[run] || named[run] || began.Before(e.Before) {
			chosen = append(chosen, run)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(met)) {
		if !met[key] {
			if err := checkKnown(tx, key); err != nil {
				return nil, err
			}
		}
	}
	if err := e.checkFinished(tx, chosen); err != nil {
		return nil, err
	}
	if e.GuardedMemory {
		return chosen, nil
	}
	return chosen, checkMemory(tx, chosen)
}

// namedRuns returns the runs that are given by id.
func (e Erasure) namedRuns(tx *store.Tx) (map[string]bool, error) {
	named := map[string]bool{}
	for _, id := range e.Runs {
		run, err := runs.Find(tx, id)
		if err != nil {
			return nil, err
		}
		if run.Agent != tx.Agent() {
			return nil, fmt.Errorf("run %s is one of `%s`, not of `%s`", run.ID, run.Agent, tx.Agent())
		}
		named[run.ID] = true
	}
	return named, nil
}

// checkKnown refuses a key that the agent has never had, lest a misspelt one pass for erased.
func checkKnown(tx *store.Tx, key string) error {
	known, err := runs.StandingFor(tx, key)
	if err != nil || len(known) > 0 {
		return err
	}
	tasks, err := fleet.TasksOfKey(tx, key)
	if err != nil || tasks > 0 {
		return err
	}
	queued, err := deliveries.HasKey(tx, key)
	if err != nil || queued {
		return err
	}
	return fmt.Errorf("`%s` has no record with the key %q, so nothing was erased; `agentl runs %[1]s --search TEXT` finds runs",
		tx.Agent(), key)
}

func (e Erasure) checkFinished(tx *store.Tx, chosen []string) error {
	for _, id := range chosen {
		run, err := runs.Find(tx, id)
		switch {
		case err != nil:
			return err
		case run.InFlight:
			return fmt.Errorf("run %s is unfinished, so nothing was erased: its action has no result; see `agentl resolve`", id)
		case run.Status.Unfinished():
			return fmt.Errorf("run %s is unfinished, so nothing was erased; let it finish, or end it with `agentl cancel %[1]s`", id)
		}
	}
	if e.Before.IsZero() {
		return nil
	}
	due, err := deliveries.DueBefore(tx, e.Before)
	if err != nil {
		return err
	}
	if due > 0 {
		return fmt.Errorf("`agentl serve` has yet to run %s from before that time, so nothing was erased", diag.Plural(due, "webhook"))
	}
	queued, err := fleet.UnfinishedBefore(tx, e.Before)
	if err == nil && queued > 0 {
		return fmt.Errorf("the fleet has %s from before that time, so nothing was erased", diag.Plural(queued, "unfinished record"))
	}
	return err
}
