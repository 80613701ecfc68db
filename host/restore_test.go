package host_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file adds restores to the histories of crash_test.go. The database is backed up at a random moment, processes
// go on and crash, and the backup is put back, once or twice. An owner who looks everything up on the other side then
// recovers the store and settles what is held or in doubt.

// backup holds a SQLite store's files by name. The log is needed with the database, and the shared memory is not.
type backup map[string][]byte

// backUp must not run beside a commit.
func (r *rig) backUp() backup {
	files := backup{}
	for _, name := range []string{"agentl.db", "agentl.db-wal"} {
		content, err := os.ReadFile(filepath.Join(r.place.Location, name))
		if !errors.Is(err, fs.ErrNotExist) {
			files[name] = must(content, err)
		}
	}
	return files
}

// restore puts back the database alone, and opens it anew.
func (r *rig) restore(files backup) {
	r.check(r.store.Close())
	for _, name := range must(filepath.Glob(filepath.Join(r.place.Location, "agentl.db*"))) {
		r.check(os.Remove(name))
	}
	for name, content := range files {
		r.check(os.WriteFile(filepath.Join(r.place.Location, name), content, 0o600))
	}
	r.store = r.place.Open(r.t, store.WithClock(func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) }))
	r.config.Store = r.store
}

func (r *rig) owner() *admin.State { return adminOf(r.t, r.store, r.key) }

const funds = 100 * value.Dollar

type restoredHistory struct {
	*history
	backup backup
	// untilBackup counts the moments that pass before the backup is taken.
	untilBackup int
	// forgets plants the fault that the simulation must catch: it names notes that are deleted before each recovery.
	forgets string
	// crashed says that a process has died since the backup.
	crashed bool
}

func newRestoredHistory(t *testing.T, seed uint64, forgets string) *restoredHistory {
	h := &restoredHistory{history: newHistory(t, seed, false), forgets: forgets}
	h.backup, h.untilBackup = h.backUp(), h.random.IntN(12)
	for name, effect := range h.config.Tools {
		h.config.Tools[name] = func(ctx context.Context, order host.Order) (value.Value, error) {
			h.moment()
			return effect(ctx, order)
		}
	}
	return h
}

// moment comes before each effect, and whenever no process runs.
func (h *restoredHistory) moment() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.untilBackup--
	if h.untilBackup == 0 {
		h.backup = h.backUp()
	}
}

// work is a few processes, most of which crash.
func (h *restoredHistory) work() error {
	for range 1 + h.random.IntN(3) {
		fatal, after := boundary(h.random.IntN(4)), h.random.IntN(4)
		if fatal <= afterCommit {
			after = h.random.IntN(24)
		}
		if _, err := h.live(fatal, after, 1+h.random.IntN(4)); err != nil && !h.dead {
			return err
		}
		h.crashed = h.crashed || h.dead
		h.moment()
		if h.random.IntN(3) > 0 {
			h.resolveDoubts()
		}
		if err := h.honest(); err != nil {
			return err
		}
	}
	return nil
}

func (h *restoredHistory) play() error {
	for range 1 + h.random.IntN(2) {
		if err := h.work(); err != nil {
			return err
		}
		h.restore(h.backup)
		if h.forgets != "" {
			h.check(os.RemoveAll(h.store.AgentFile("a", h.forgets)))
		}
		must(h.owner().Recover(h.t.Context(), "a", false))
		if err := h.honest(); err != nil {
			return err
		}
		h.untilBackup = h.random.IntN(6) // with 0 or a late one, the same backup serves again
	}
	h.untilBackup = 0
	h.resolveDoubts()
	if _, err := h.live(beforeCommit, -1, 2); err != nil {
		return err
	}
	h.settleHeld()
	if err := h.honest(); err != nil {
		return err
	}
	return h.nothingLost()
}

// settleHeld is an owner who skips each held record whose last effect has happened, and runs the others.
func (h *restoredHistory) settleHeld() {
	var again []string
	for _, account := range must(h.owner().Runs(h.t.Context(), "a", admin.RunFilter{Unfinished: true})) {
		run := storetest.Read(h.t, h.store, "a", func(tx *store.Tx) (runs.Run, error) { return runs.Find(tx, account.Run) })
		switch {
		case run.WaitsFor != runs.ForOwner:
		case h.effects["tell "+account.Key] > 0:
			h.check(h.owner().Cancel(h.t.Context(), run.ID))
		default:
			again = append(again, account.Key)
		}
	}
	h.run(host.Batch{Records: slices.Values(h.bills), Options: host.Options{Again: again}})
}

func (h *restoredHistory) books() treasury.Totals {
	return storetest.Read(h.t, h.store, "a", treasury.CurrentTotals)
}

// honest checks what must hold at every moment: nothing has happened twice, and the books show no money or room that is gone.
func (h *restoredHistory) honest() error {
	for effect, times := range h.effects {
		if times > 1 {
			return fmt.Errorf("%s happened %d times", effect, times)
		}
	}
	books := h.books()
	if books.NetWorth() > funds || books.Available > funds-h.paid || books.Spent+books.Reserved < h.paid || h.paid > dayCap {
		return fmt.Errorf("the books overstate: %s was paid, and they hold %+v", h.paid, books.Accounts)
	}
	return nil
}

// nothingLost checks that each bill is paid and told, or stands before the owner with the reason why not.
func (h *restoredHistory) nothingLost() error {
	books := h.books()
	for _, bill := range h.bills {
		paid, told := h.effects["pay "+bill.Key] > 0, h.effects["tell "+bill.Key] > 0
		if paid && told {
			continue
		}
		accounts := must(h.owner().Runs(h.t.Context(), "a", admin.RunFilter{Key: bill.Key}))
		if paid || len(accounts) == 0 || len(accounts[0].Calls) == 0 {
			return fmt.Errorf("%s is lost: paid %t, told %t, with the runs %+v", bill.Key, paid, told, accounts)
		}
		stage := accounts[0].Calls[0].By
		noRoom := stage == policy.StageCaps && accounts[0].Status.Unfinished() && books.Spent+bill.Value.Field("total").Money() > dayCap
		// A payment that a crash cut off in the gap may have been made, for all that the store can know.
		cutOff := stage == policy.StageDuplicate && h.crashed
		if !noRoom && !cutOff {
			return fmt.Errorf("%s is not paid, with %s spent: %+v", bill.Key, books.Spent, accounts[0])
		}
	}
	if books.Reserved != 0 {
		return fmt.Errorf("%s is still reserved", books.Reserved)
	}
	if verdict := must(audit.Verify(h.t.Context(), h.store, "a", "")); verdict.Fault != nil {
		return fmt.Errorf("the chain is broken: %+v", *verdict.Fault)
	}
	_, err := h.owner().Ledger(h.t.Context(), "a", false, func(*admin.LedgerLine) error { return nil })
	return err
}

func TestRestoresAtAnyMoment(t *testing.T) {
	for seed := range uint64(histories) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			if err := newRestoredHistory(t, seed, "").play(); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestTheSimulationCatchesARecoveryWithoutItsNotes(t *testing.T) {
	const enough = 300
	for notes, want := range map[string]string{"actions": "happened 2 times", "payments": "the books overstate"} {
		t.Run(notes, func(t *testing.T) {
			for seed := range uint64(enough) {
				if err := newRestoredHistory(t, seed, notes).play(); err != nil && strings.Contains(err.Error(), want) {
					return
				}
			}
			t.Fatalf("no history of %d found that %s", enough, want)
		})
	}
}

func TestWhatTheGapDidWithAPledgeIsNotDoneAgain(t *testing.T) {
	const program = `AGENT a { CONSTITUTION "a.constitution"  LOOP MAX 1 { OBSERVE } }`
	r := newRigAt(t, storetest.Folder(t), program, "")
	r.write("a.constitution", `CONSTITUTION tight { CAPS { DAY $10 } }`)
	r.endow(funds)
	must(r.owner().Fund(t.Context(), "a", admin.Deposit{Amount: 60 * value.Dollar, Income: true}))
	must(r.owner().Spawn(t.Context(), "a", admin.SpawnOptions{ID: "child"})) // $10 of $30 is paid at once
	saved := r.backUp()
	nextDay := func() {
		r.ahead.Add(int64(25 * time.Hour))
		r.run(host.Batch{})
	}
	recoverAll := func() admin.Recovery {
		r.restore(saved)
		must(r.owner().Recover(t.Context(), "child", false))
		return must(r.owner().Recover(t.Context(), "a", false))
	}
	want := func(agent string, balance, pledged value.Money) {
		t.Helper()
		if books := storetest.Read(t, r.store, agent, treasury.CurrentTotals); books.Available != balance || books.Pledged != pledged {
			t.Fatalf("`%s` has %+v, want a balance of %s and %s pledged", agent, books.Accounts, balance, pledged)
		}
	}

	nextDay()
	if endowed := recoverAll().Endowed["child"]; endowed != 10*value.Dollar {
		t.Fatalf("the recovery says that the gap paid %s", endowed)
	}
	want("a", 130*value.Dollar, 10*value.Dollar)
	want("child", 20*value.Dollar, 0)

	// The rest goes back to the parent, once.
	must(r.owner().Kill(t.Context(), "child", admin.KillOptions{}))
	nextDay()
	recoverAll()
	nextDay()
	want("a", 140*value.Dollar, 0)
	want("child", 20*value.Dollar, 0)
}

// recordedDeposit funds an agent with the record that its ledger is held against.
func recordedDeposit(amount value.Money) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		if _, err := audit.AppendJSON(tx, "deposit", "", map[string]string{"amount": amount.Decimal(), "from": "owner"}); err != nil {
			return err
		}
		return treasury.Fund(tx, amount, "owner", "")
	}
}
