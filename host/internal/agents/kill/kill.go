package kill

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Options say how to kill. Any function may be nil.
type Options struct {
	Reason      string
	Descendants bool
	// Wait is how long running processes have to confirm. Zero is five seconds.
	Wait time.Duration
	// Void voids the agent's pending approvals, in the transaction that records the kill, and counts them.
	Void func(*store.Tx) (int, error)
	// Queued counts the webhooks that have no run, in that same transaction, after which no more are taken.
	Queued func(*store.Tx) (int64, error)
	// InFlight describes the agent's actions that were recorded and have no result.
	InFlight func(*store.Tx) ([]OpenCall, error)
	// Hook runs the agent's [kill] command, if it has one.
	Hook func(context.Context, registry.Agent) error
}

// OpenCall is an action that was recorded and has no result.
type OpenCall struct {
	// Key is its idempotency key, by which a process that was making the call names it too.
	Key         string
	Description string
}

// Report says what became of one agent. It is stopped, whatever else went wrong.
type Report struct {
	Agent string         `json:"agent"`
	State registry.State `json:"state"`
	// Already says that the agent had ended before.
	Already     bool     `json:"already"`
	Voided      int      `json:"voided_approvals"`
	Confirmed   []string `json:"confirmed"`   // processes
	Unconfirmed []string `json:"unconfirmed"` // processes
	Unrecalled  []string `json:"unrecalled"`
	Living      []string `json:"living_descendants"`
	// Stranded counts the webhooks that were acknowledged and will never run.
	Stranded int64 `json:"stranded_deliveries,omitempty"`
	// Unrecorded is why the chain does not show the kill. Killing again records it.
	Unrecorded string `json:"unrecorded,omitempty"`
	HookFailed string `json:"hook_failed,omitempty"`
	// HookMended says that the [kill] command had failed at the kill before, and has not now.
	HookMended bool `json:"hook_mended,omitempty"`
}

func newReport(agent string) Report {
	return Report{
		Agent: agent, State: registry.Killed, Confirmed: []string{}, Unconfirmed: []string{}, Unrecalled: []string{}, Living: []string{},
	}
}

// Kill stops the agents for good. It sets every flag before it does anything that could be slow or fail.
// Its error names the agents that may not have been stopped.
func Kill(ctx context.Context, s *store.Store, agents []registry.Agent, o Options) ([]Report, error) {
	var reports []Report
	var failures []error
	seen := map[string]bool{}
	// A parent may give birth until its kill is recorded, so its children are looked for again afterwards.
	for {
		if o.Descendants {
			family, err := descendants(ctx, s, agents)
			agents, failures = append(agents, family...), append(failures, err)
		}
		round := slices.DeleteFunc(slices.Clone(agents), func(a registry.Agent) bool {
			again := seen[a.ID]
			seen[a.ID] = true
			return again
		})
		if len(round) == 0 {
			break
		}
		done, err := killAll(ctx, s, round, o)
		agents, reports, failures = round, append(reports, done...), append(failures, err)
	}
	for i := range reports {
		failures = append(failures, s.View(ctx, "", reports[i].listLiving))
	}
	return reports, errors.Join(failures...)
}

func descendants(ctx context.Context, s *store.Store, agents []registry.Agent) (all []registry.Agent, err error) {
	err = s.View(ctx, "", func(tx *store.Tx) error {
		for _, agent := range agents {
			family, err := registry.Descendants(tx, agent.ID)
			all = append(all, family...)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return all, err
}

func (r *Report) listLiving(tx *store.Tx) error {
	family, err := registry.Descendants(tx, r.Agent)
	for _, member := range family {
		if Check(tx.For(member.ID)) == nil {
			r.Living = append(r.Living, member.ID)
		}
	}
	return err
}

func killAll(ctx context.Context, s *store.Store, agents []registry.Agent, o Options) ([]Report, error) {
	failures := make([]error, len(agents))
	for i, agent := range agents {
		state := agent.State
		if state == registry.Alive {
			state = registry.Killed
		}
		failures[i] = s.SetFlag(ctx, agent.ID, string(state))
	}
	reports := make([]Report, len(agents))
	var killing sync.WaitGroup
	for i, agent := range agents {
		killing.Go(func() {
			reports[i] = finish(ctx, s, agent, o)
			if failures[i] != nil && reports[i].Unrecorded != "" {
				failures[i] = notStopped(agent.ID, failures[i])
			} else {
				failures[i] = nil // either of the two stops it
			}
		})
	}
	killing.Wait()
	return reports, errors.Join(failures...)
}

// lockTimeout outlasts the lock of a frozen worker on PostgreSQL. A frozen process keeps a folder's lock for good.
const lockTimeout = 8 * time.Second

// finish does for one agent all that follows its flag.
func finish(ctx context.Context, s *store.Store, agent registry.Agent, o Options) Report {
	r := newReport(agent.ID)
	recordErr := updateWithin(ctx, lockTimeout, s, agent.ID, func(tx *store.Tx) error { return r.record(tx, o) })
	if r.State == registry.Moved {
		return r
	}
	err := errors.Join(recordErr, r.awaitWatchers(ctx, s, o.Wait))
	if o.InFlight != nil {
		open, openErr := store.Read(ctx, s, agent.ID, o.InFlight)
		r.addOpen(open)
		err = errors.Join(err, openErr)
	}
	if o.Hook != nil {
		if err := o.Hook(ctx, agent); err != nil {
			r.HookFailed = err.Error()
		}
	}
	if recordErr == nil {
		err = errors.Join(err, updateWithin(ctx, lockTimeout, s, agent.ID, r.recordAftermath))
	}
	if err != nil {
		r.Unrecorded = err.Error()
	}
	return r
}

// addOpen lists each call once. The store's description is the better one, since it has the arguments and the run.
func (r *Report) addOpen(calls []OpenCall) {
	for _, call := range calls {
		r.Unrecalled = slices.DeleteFunc(r.Unrecalled, func(line string) bool { return strings.Contains(line, "(key "+call.Key+")") })
	}
	for _, call := range calls {
		r.Unrecalled = append(r.Unrecalled, call.Description)
	}
}

func (r *Report) record(tx *store.Tx, o Options) error {
	lived, err := registry.End(tx, registry.Killed, o.Reason)
	if err != nil {
		return err
	}
	agent, err := registry.Get(tx)
	r.State, r.Already = agent.State, !lived
	if err == nil && o.Void != nil && r.State != registry.Moved {
		r.Voided, err = o.Void(tx)
	}
	if err == nil && o.Queued != nil && r.State != registry.Moved {
		r.Stranded, err = o.Queued(tx)
	}
	return err
}

// recordAftermath adds nothing to the chain if there was nothing to tear down, and no failure to put right.
func (r *Report) recordAftermath(tx *store.Tx) error {
	tx.Queue(`DELETE FROM kill_watchers WHERE agent = $1 AND confirmed`, r.Agent)
	failedBefore, _ := HookFailure(tx) // a damaged record must not keep this one from being written
	r.HookMended = failedBefore != "" && r.HookFailed == ""
	if len(r.Confirmed)+len(r.Unconfirmed)+len(r.Unrecalled) == 0 && r.HookFailed == "" && !r.HookMended {
		return nil
	}
	return journal.Write(tx, "", aftermath{
		Confirmed: r.Confirmed, Unconfirmed: r.Unconfirmed, Unrecalled: r.Unrecalled, HookFailed: r.HookFailed,
	})
}

// aftermath is the record of what a kill tore down. It quotes the arguments of runs, and so is erased with them.
type aftermath struct {
	Confirmed   []string `json:"confirmed"`
	Unconfirmed []string `json:"unconfirmed"`
	Unrecalled  []string `json:"unrecalled"`
	HookFailed  string   `json:"hook_failed,omitempty"`
}

func (aftermath) Kind() string { return journal.TeardownKind }

// HookFailure returns why the [kill] command failed at the latest kill of an agent that has ended. It is empty if it did not.
func HookFailure(tx *store.Tx) (string, error) {
	// The record of the agent's end is sought too, so that the search stops there.
	records, err := audit.LatestOfNoRun(tx, journal.TeardownKind, string(registry.Killed), string(registry.Dead))
	if err != nil || len(records) == 0 || records[0].ErasedWhole() {
		return "", err
	}
	var last aftermath
	err = json.Unmarshal(records[0].Body, &last)
	return last.HookFailed, err
}

func (r *Report) awaitWatchers(ctx context.Context, s *store.Store, wait time.Duration) error {
	if wait == 0 {
		wait = 5 * time.Second
	}
	for deadline := time.Now().Add(wait); ; time.Sleep(5 * time.Millisecond) {
		waiting, err := store.Read(ctx, s, r.Agent, r.tally)
		if err != nil || !waiting || time.Now().After(deadline) {
			return err
		}
	}
}

// tally reads what the watchers have said, and reports whether one that is still there has said nothing.
func (r *Report) tally(tx *store.Tx) (waiting bool, err error) {
	watchers, err := registered(tx)
	r.Confirmed, r.Unconfirmed, r.Unrecalled = []string{}, []string{}, []string{}
	for _, w := range watchers {
		switch {
		case w.Confirmed:
			var unrecalled []string
			err = errors.Join(err, json.Unmarshal(w.Unrecalled, &unrecalled))
			r.Confirmed, r.Unrecalled = append(r.Confirmed, w.Process), append(r.Unrecalled, unrecalled...)
		case w.present:
			r.Unconfirmed, waiting = append(r.Unconfirmed, w.Process), true
		case tx.Store().Pool() != nil: // a folder knows that it is gone; a server cannot
			r.Unconfirmed = append(r.Unconfirmed, w.Process+", which is dead, frozen or cut off")
		}
	}
	r.Confirmed, r.Unconfirmed = slices.Compact(r.Confirmed), slices.Compact(r.Unconfirmed)
	return waiting, err
}

// Seal leaves the transaction's agent unable to act from this store, because it is moving to another.
// It fails while a process is running the agent. One that has ended keeps its state.
func Seal(tx *store.Tx, reason string) error {
	watchers, err := registered(tx)
	if err != nil {
		return err
	}
	for _, w := range watchers {
		if w.present && !w.Confirmed {
			return fmt.Errorf("`%s` is being run by %s; stop that first", tx.Agent(), w.Process)
		}
		tx.Queue(withdraw, tx.Agent(), w.ID)
	}
	switch err := Check(tx); {
	case err == nil:
		return end(tx, registry.Moved, reason)
	case Final(err):
		return end(tx, registry.Killed, "") // its flag may be ahead of its record
	default:
		return err
	}
}

func notStopped(agent string, cause error) error {
	return fmt.Errorf("`%s` may not be stopped: neither its flag nor its record could be written: %w", agent, cause)
}
