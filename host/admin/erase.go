package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/fleet"
	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/lineage"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/guard/calls"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/deliveries"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/run/search"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/tally"
)

// This file erases the outside text of runs. Each package removes what its own tables hold, and the owner signs for it all,
// in one transaction. The runs are chosen beforehand, without a lock (erase_choice.go), since a finished run does not change.

// Erasure chooses the runs to erase. A run is chosen if any one of the first three fields fits it.
type Erasure struct {
	// Keys chooses every run that a record with one of these keys has had.
	Keys []string
	// Runs chooses runs by their ids, which is how a record without a key is named.
	Runs []string
	// Before, unless it is zero, chooses the runs that began before it.
	Before time.Time
	// GuardedMemory allows the removal of memory that a rule reads. Without it, Erase then fails with a *GuardedMemoryError.
	GuardedMemory bool
}

// Erased is what Erase removed.
type Erased struct {
	Agent   string   `json:"agent"`
	Runs    []string `json:"runs"`
	Records int64    `json:"records"`          // of the chain
	Memory  int      `json:"memory,omitempty"` // records of the memory that lasts
	Tasks   int64    `json:"tasks,omitempty"`  // of a fleet's queue
	// Deliveries counts the webhooks that were queued.
	Deliveries int64 `json:"deliveries,omitempty"`
}

// runsAtOnce bounds one transaction, which holds up the agent's other writers.
const runsAtOnce = 5000

// Erase removes the outside text of finished runs from the store. The chain still verifies, and their records are not run again.
// If it fails part of the way, what it returns has been erased, and the same call does the rest.
func (s *State) Erase(ctx context.Context, name string, erasure Erasure) (Erased, error) {
	if len(erasure.Keys)+len(erasure.Runs) == 0 && erasure.Before.IsZero() {
		return Erased{}, errors.New("say what to erase, with --key, --run or --before")
	}
	agent, err := s.Find(ctx, name)
	if err != nil {
		return Erased{}, err
	}
	done := Erased{Agent: agent.ID, Runs: []string{}}
	chosen, err := store.Read(ctx, s.store, agent.ID, erasure.choose)
	if err != nil {
		return done, err
	}
	heirs, err := store.Read(ctx, s.store, agent.ID, heirsOf)
	if err != nil {
		return done, err
	}
	key, err := s.keyFor(ctx, agent.ID)
	if err != nil {
		return done, err
	}
	// There is a transaction even for no run, since a fleet may hold a record that has had none.
	for more := true; more; more = len(chosen) > 0 {
		some := chosen[:min(runsAtOnce, len(chosen))]
		chosen = chosen[len(some):]
		var part Erased
		err := s.store.UpdateInBulk(ctx, append([]string{agent.ID}, heirs...), func(tx *store.Tx) (err error) {
			if part, err = erasure.remove(tx, key, some, heirs); err != nil {
				return err
			}
			return noteErasure(tx, part.Runs)
		})
		if err != nil {
			return done, err
		}
		done.add(part)
	}
	if err := s.passCallsOn(ctx, agent.ID); err != nil {
		return done, err
	}
	if err := s.store.Scrub(ctx); err != nil {
		return done, fmt.Errorf("the text is erased, but the database's files may still hold it; give the same command again: %w", err)
	}
	return done, nil
}

func (e *Erased) add(part Erased) {
	e.Runs = append(e.Runs, part.Runs...)
	e.Records += part.Records
	e.Memory += part.Memory
	e.Tasks += part.Tasks
	e.Deliveries += part.Deliveries
}

// remove erases runs in one transaction, and says what went.
func (e Erasure) remove(tx *store.Tx, key *host.OwnerKey, ids, heirs []string) (part Erased, err error) {
	// Whatever else may add to the chain comes first, since erased records name the very next one.
	if err := owner.Pin(tx, key.Public()); err != nil {
		return part, err
	}
	left, err := tracesOf(tx, ids)
	if err != nil {
		return part, err
	}
	part.Runs = left.runs
	if part.Memory, err = left.remove(tx, heirs); err != nil {
		return part, err
	}
	if part.Tasks, err = fleet.Erase(tx, part.Runs, e.Keys, e.Before); err != nil {
		return part, err
	}
	if part.Deliveries, err = deliveries.Erase(tx, part.Runs, e.Keys, e.Before); err != nil {
		return part, err
	}
	if err := tally.Carry(tx, part.Runs); err != nil {
		return part, err
	}
	inChain, err := journal.Erase(tx, part.Runs)
	if err != nil || inChain.Records+part.Tasks+part.Deliveries == 0 {
		return part, err
	}
	part.Records = inChain.Records
	if err := search.Erase(tx, part.Runs); err != nil {
		return part, err
	}
	// The act names no key, which may be the very text that must go.
	return part, owner.Record(tx, key, audit.ErasureKind, struct {
		Runs   []string  `json:"runs,omitempty"`
		Before time.Time `json:"before,omitzero"`
		Memory int       `json:"memory,omitempty"`
		Tasks  int64     `json:"tasks,omitempty"` // records of either queue
		audit.Erasure
	}{Runs: part.Runs, Before: e.Before.UTC(), Memory: part.Memory, Tasks: part.Tasks + part.Deliveries, Erasure: inChain})
}

// traces are what the records of runs say that those left in other tables.
type traces struct {
	runs     []string // those that are still to be erased
	payments map[string]bool
	receipts map[string]bool // every output that may be one, folded
	memory   []runs.Addition
}

func tracesOf(tx *store.Tx, ids []string) (traces, error) {
	t := traces{payments: map[string]bool{}, receipts: map[string]bool{}}
	for _, id := range ids {
		entries, err := journal.Read(tx, id)
		if err != nil {
			return traces{}, err
		}
		if !slices.ContainsFunc(entries, journal.Entry.Erased) { // another process may have come first
			t.runs = append(t.runs, id)
			t.note(entries)
		}
	}
	return t, nil
}

func (t *traces) note(entries []journal.Entry) {
	recalled := 0
	for _, entry := range entries {
		switch body := entry.Body.(type) {
		case *journal.Started:
			recalled = body.Memory
		case *journal.Decided:
			if key := body.PaymentKey(); key != "" {
				t.payments[key] = true
			}
		case *journal.Concluded:
			for _, output := range body.Outputs.Value().Fields() {
				if receipt := gate.Fold(output.Value.Text()); len(receipt) <= gate.MaxNameSize {
					t.receipts[receipt] = true
				}
			}
		case *journal.Stopped:
			for _, added := range body.Remembered {
				t.memory = append(t.memory, runs.Addition{List: added.Key, Records: added.Records.Value(), After: recalled})
			}
		}
	}
}

// remove erases what runs left outside the chain, and counts their records in memory.
func (t *traces) remove(tx *store.Tx, heirs []string) (forgotten int, err error) {
	if err := runs.Erase(tx, t.runs, heirs); err != nil {
		return 0, err
	}
	if err := calls.Erase(tx, t.runs); err != nil {
		return 0, err
	}
	if len(t.runs) > 0 {
		runs.ForgetCursor(tx)
	}
	for _, id := range t.runs {
		inbox.Erase(tx, id)
		lineage.EraseProposals(tx, id)
	}
	if err := treasury.Erase(tx, t.payments, t.receipts); err != nil {
		return 0, err
	}
	return forget(tx, t.memory)
}
