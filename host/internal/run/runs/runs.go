// Package runs keeps how each run stands, who holds it, and what runs share: their sources, events and memory.
//
// A Pass reads an input, and Assign gives each record a new run, an earlier one to resume, or a reason to be skipped.
// A run stands in the slot of its record, which is the record's key, or else what a File finds for it (files.go).
// The process that works on a run holds its lease, a number that rises whenever the run changes hands. Each of the run's
// transactions saves it under that number, so a process that was taken for dead can write nothing more.
// What a run did is not here, but in its records in the audit chain.
package runs

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Wait is what a parked run waits for. A run that waits for nothing, as after Ctrl-C, can go on at once.
type Wait string

// The things to wait for.
const (
	ForNothing Wait = ""
	// ForHuman is an approval, or the reply to a question.
	ForHuman Wait = "human"
	// ForRoom is an obstacle that may pass: a full day's cap, a short balance, a stale list or an outage.
	ForRoom Wait = "room"
	// ForResolve is an action in doubt.
	ForResolve Wait = "resolve"
	// ForOwner is a held record: the owner must say whether it is to be run.
	ForOwner Wait = "owner"
)

// Run is how one run stands. Whoever holds its lease changes the fields and calls Save.
type Run struct {
	Agent, ID     string
	Slot, Content string
	Pass, TakenIn int64
	Job           int64
	Status        journal.Status
	WaitsFor      Wait
	Effects       int64 // actions that took effect, or may have
	InFlight      bool  // the last action has no result
	Holder        string
	Lease         int64

	leaseSeen *epoch   // in which the lease was last found to be this one
	saved     standing // what its row holds, for as long as that epoch lasts
	unwritten bool     // its first Save makes its row
}

// standing is the part of a run's row that Save writes.
type standing struct {
	status   journal.Status
	waitsFor Wait
	effects  int64
	inFlight bool
}

func (r *Run) standing() standing {
	return standing{status: r.Status, waitsFor: r.WaitsFor, effects: r.Effects, inFlight: r.InFlight}
}

const selectRuns = `SELECT agent, id, slot, content, pass, taken_in, job, status, waits_for, effects, in_flight, holder, lease FROM runs `

// ErrLeaseLost stops a process whose run has been taken over or cancelled.
var ErrLeaseLost = errors.New("the run has passed to another process")

// epoch is a time in which none of an agent's leases changes hands. It ends with any Take and, as it is a store.Hot, with any write
// for the agent by another process. Epochs are told apart by their addresses, which values of no size would share.
type epoch struct{ _ byte }

var epochs = store.Hot[*epoch]{Load: func(*store.Tx) (*epoch, error) { return new(epoch), nil }}

// Save writes how the run stands, and fails unless its lease is still the caller's. Every transaction of a run begins with it.
// The Run remembers what it has written, so whoever would go on after a failed transaction must save a copy.
func (r *Run) Save(tx *store.Tx) error {
	if r.unwritten {
		r.insert(tx)
		return nil
	}
	now, err := epochs.Get(tx.For(r.Agent))
	if err != nil {
		return err
	}
	if r.leaseSeen == now {
		r.queueChanges(tx) // the count is known, which saves a savepoint and a round trip
		return nil
	}
	count, err := tx.Exec(saveAll, r.Agent, r.ID, r.Lease, r.Effects, r.WaitsFor, r.InFlight, r.Status)
	if err != nil {
		return err
	}
	if count == 0 {
		return ErrLeaseLost
	}
	r.leaseSeen, r.saved = now, r.standing()
	return nil
}

// SQLite rewrites an index whenever a statement sets one of its columns, even to the same value, and each costs the commit a page.
const (
	underLease   = ` WHERE agent = $1 AND id = $2 AND lease = $3`
	saveAll      = `UPDATE runs SET effects = $4, waits_for = $5, in_flight = $6, status = $7` + underLease
	saveInFlight = `UPDATE runs SET effects = $4, waits_for = $5, in_flight = $6` + underLease
	saveEffects  = `UPDATE runs SET effects = $4, waits_for = $5` + underLease
)

// queueChanges sets no indexed column that is as it was.
func (r *Run) queueChanges(tx *store.Tx) {
	switch {
	case r.Status != r.saved.status:
		tx.Queue(saveAll, r.Agent, r.ID, r.Lease, r.Effects, r.WaitsFor, r.InFlight, r.Status)
	case r.InFlight != r.saved.inFlight:
		tx.Queue(saveInFlight, r.Agent, r.ID, r.Lease, r.Effects, r.WaitsFor, r.InFlight)
	case r.standing() != r.saved:
		tx.Queue(saveEffects, r.Agent, r.ID, r.Lease, r.Effects, r.WaitsFor)
	}
	r.saved = r.standing()
}

// CheckLease is Save's check alone.
func (r *Run) CheckLease(tx *store.Tx) error {
	lease, found, err := store.Find[int64](tx, `SELECT lease FROM runs WHERE agent = $1 AND id = $2`, r.Agent, r.ID)
	if err == nil && lease != r.Lease && (found || !r.unwritten) {
		return ErrLeaseLost
	}
	return err
}

// Held reports whether a living process is working on the run.
func (r *Run) Held(tx *store.Tx) (bool, error) {
	if r.Status != journal.Running {
		return false, nil
	}
	return tx.Present(r.Holder)
}

// Take passes the lease to holder, after which no earlier holder can write.
func (r *Run) Take(tx *store.Tx, holder string, pass int64) {
	epochs.Forget(tx.For(r.Agent))
	r.leaseSeen = nil // the old epoch comes back if this transaction is undone
	r.Status, r.Holder, r.TakenIn, r.Lease = journal.Running, holder, pass, r.Lease+1
	tx.Queue(`UPDATE runs SET status = $3, holder = $4, taken_in = $5, lease = $6, try_at = 0 WHERE agent = $1 AND id = $2`,
		r.Agent, r.ID, r.Status, r.Holder, r.TakenIn, r.Lease)
}

// Abandon lets go of a run whose holder has failed to record how it stands, which is then resumed as after a crash.
func (r *Run) Abandon(tx *store.Tx) {
	tx.Queue(`UPDATE runs SET holder = '' WHERE agent = $1 AND id = $2 AND lease = $3`, r.Agent, r.ID, r.Lease)
}

// End ends an unfinished run from outside. Its requests are withdrawn, and if it did nothing its events go back.
func (r *Run) End(tx *store.Tx, status journal.Status, why string) error {
	r.Take(tx, "", 0)
	r.Status, r.WaitsFor = status, ForNothing
	inbox.VoidRun(tx, r.ID)
	if r.Effects == 0 {
		ReturnEvents(tx, r.ID)
	}
	if err := r.markSecretPayments(tx); err != nil {
		return err
	}
	if err := r.Save(tx); err != nil {
		return err
	}
	return journal.Write(tx, r.ID, journal.Stopped{Status: status, Why: why})
}

// Find returns the run with this id, whichever agent's it is.
func Find(tx *store.Tx, id string) (Run, error) {
	run, found, err := store.Find[Run](tx, selectRuns+`WHERE agent IN (SELECT agent FROM agents) AND id = $1`, strings.ToLower(id))
	if err == nil && !found {
		err = fmt.Errorf("there is no run `%s`; `agentl runs AGENT` lists them", id)
	}
	return run, err
}

// OfKey returns the run that stands for a key, if there is one. If several keyings have had that key, it is the latest run.
func OfKey(tx *store.Tx, key string) (latest Run, found bool, err error) {
	prefixes, err := store.All[string](tx, `SELECT prefix FROM run_keyings WHERE agent = $1 AND prefix <> ''`, tx.Agent())
	if err != nil {
		return Run{}, false, err
	}
	for _, prefix := range append(prefixes, "") {
		slot, _, err := slotOfKey(tx, prefix+key)
		if err != nil {
			return Run{}, false, err
		}
		run, _, err := inSlot(tx, slot)
		if err != nil {
			return Run{}, false, err
		}
		if run.ID > latest.ID {
			latest = run
		}
	}
	return latest, latest.ID != "", nil
}

// OfRecord returns the run that stands for a record of a queue, if there is one.
func OfRecord(tx *store.Tx, key string, place input.Place) (Run, bool, error) {
	return inSlot(tx, cmp.Or(place.Slot, keySlot(key)))
}

func inSlot(tx *store.Tx, slot string) (Run, bool, error) {
	return findByName[Run](tx, selectRuns+`WHERE agent = $1 AND slot = $2`, slot)
}

// InFlight returns the runs whose last action has no result.
func InFlight(tx *store.Tx) ([]Run, error) {
	return store.All[Run](tx, selectRuns+`WHERE agent = $1 AND in_flight ORDER BY id`, tx.Agent())
}

// Ready reports whether an unfinished run has nothing left to wait for. One that waits for room is not ready, though it is worth a try.
func (r *Run) Ready(tx *store.Tx) (bool, error) {
	switch {
	case r.Status == journal.Running:
		held, err := r.Held(tx)
		return !held, err
	case r.Status != journal.Waiting:
		return false, nil
	case r.WaitsFor == ForHuman:
		awaited, err := inbox.Awaits(tx, r.ID)
		return !awaited, err
	}
	return r.WaitsFor == ForNothing, nil
}

const idLength = 14

var ids struct {
	sync.Mutex
	last    int64
	process string
}

// newID sorts by time, which keeps indexes compact. Its tail tells processes apart.
func newID() string {
	ids.Lock()
	defer ids.Unlock()
	ids.last = max(ids.last+1, time.Now().UnixMicro())
	moment := strconv.FormatInt(ids.last, momentBase)
	if ids.process == "" {
		ids.process = strings.ToLower(rand.Text())
	}
	return (moment + ids.process)[:idLength]
}
