// Package calls keeps the calls to a guard that are not over, so that the same call finds its run again from any process.
//
// A call has an entry from the first transaction of its run until its answer has been delivered. Each sending of the call takes
// the next ticket, and only the delivery to the latest ticket ends the entry: a client that sends a call again has given up
// on the earlier sendings, whatever their connections say.
package calls

import (
	"time"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// State is how a call stands.
type State string

// The states.
const (
	// Unanswered is a call whose run is under way, waits for a human or is in doubt.
	Unanswered State = "unanswered"
	// Undelivered is a call whose result nobody is known to have got.
	Undelivered State = "undelivered"
	// Rejected is a call that the owner has refused. Its reply answers every sending until the entry expires.
	Rejected State = "rejected"
	// Over is a call whose reply is kept only for the earlier sendings that still wait. The same call is now a new one.
	Over State = "over"
)

// How long an entry lasts.
const (
	// ResultLifetime is for a result that could not be delivered.
	ResultLifetime = 10 * time.Minute
	// PendingLifetime is for a call that waits for a human, from its latest sending.
	PendingLifetime = 24 * time.Hour
	// RejectionLifetime runs from the owner's answer.
	RejectionLifetime = 24 * time.Hour
	// overLifetime gives those who wait for a reply the time to fetch it.
	overLifetime = time.Minute
)

// Key names an entry.
type Key struct {
	Digest string // of the tool and its arguments
	Run    string
}

// Entry is a call that is not over, or only just.
type Entry struct {
	Key
	State  State
	Ticket int64
	// Holder is the process that owes the latest ticket an answer. It is empty if none does.
	Holder string
	// ReadAt is set for a reply that went out before it was stored, and says when it came.
	ReadAt  time.Time
	Expires time.Time
	Reply   []byte
}

const (
	selectEntries = `SELECT digest, run, state, ticket, holder, read_at, expires, reply FROM guard_calls WHERE agent = $1 `
	byKey         = ` WHERE agent = $1 AND digest = $2 AND run = $3`
)

// Standing returns the entry that a sending of this call must heed, if there is one.
func Standing(tx *store.Tx, digest string) (Entry, bool, error) {
	return store.Find[Entry](tx, selectEntries+`AND digest = $2 AND state <> 'over'`, tx.Agent(), digest)
}

// Find returns the entry with this key, if it is still there.
func Find(tx *store.Tx, key Key) (Entry, bool, error) {
	return store.Find[Entry](tx, selectEntries+`AND digest = $2 AND run = $3`, tx.Agent(), key.Digest, key.Run)
}

// FirstTicket is that of the sending which starts a call's run.
const FirstTicket = 1

// Add makes the entry of a call that has no standing one.
func Add(tx *store.Tx, key Key, holder string) {
	tx.Insert(`guard_calls (agent, digest, run, state, ticket, holder, read_at, expires, reply)`,
		tx.Agent(), key.Digest, key.Run, Unanswered, FirstTicket, holder, time.Time{}, tx.Now().Add(PendingLifetime), []byte{})
}

// TakeTicket makes the caller the latest sender of the call.
func (e *Entry) TakeTicket(tx *store.Tx, holder string) int64 {
	e.Ticket, e.Holder = e.Ticket+1, holder
	if e.State == Unanswered {
		e.Expires = tx.Now().Add(PendingLifetime)
	}
	tx.Queue(`UPDATE guard_calls SET ticket = $4, holder = $5, expires = $6`+byKey,
		tx.Agent(), e.Digest, e.Run, e.Ticket, holder, e.Expires)
	return e.Ticket
}

// KeepResult stores a result until it has been delivered. See Entry.ReadAt.
func (k Key) KeepResult(tx *store.Tx, reply []byte, readAt time.Time) {
	k.keep(tx, Undelivered, reply, readAt, tx.Now().Add(ResultLifetime))
}

// KeepRejection makes the reply stand for a day after the owner's answer.
func (k Key) KeepRejection(tx *store.Tx, reply []byte, answered time.Time) {
	k.keep(tx, Rejected, reply, time.Time{}, answered.Add(RejectionLifetime))
}

// End is for a call that was not carried out. Its reply goes to those who already wait, and to no later sending.
func (k Key) End(tx *store.Tx, reply []byte, readAt time.Time) {
	tx.Queue(`DELETE FROM guard_calls`+byKey+` AND ticket = 1`, tx.Agent(), k.Digest, k.Run)
	k.keep(tx, Over, reply, readAt, tx.Now().Add(overLifetime))
}

func (k Key) keep(tx *store.Tx, state State, reply []byte, readAt, expires time.Time) {
	tx.Queue(`UPDATE guard_calls SET state = $4, reply = $5, read_at = $6, expires = $7`+byKey,
		tx.Agent(), k.Digest, k.Run, state, reply, readAt, expires)
}

// Delivered notes that a ticket has had the call's result.
func (k Key) Delivered(tx *store.Tx, ticket int64) {
	if ticket == FirstTicket {
		tx.Queue(`DELETE FROM guard_calls`+byKey+` AND ticket = 1`, tx.Agent(), k.Digest, k.Run)
		return
	}
	tx.Queue(`UPDATE guard_calls SET state = 'over', expires = $5`+byKey+` AND ticket = $4`,
		tx.Agent(), k.Digest, k.Run, ticket, tx.Now().Add(overLifetime))
}

// Leave notes that a ticket will not have the call's result.
func (k Key) Leave(tx *store.Tx, ticket int64) {
	tx.Queue(`UPDATE guard_calls SET holder = ''`+byKey+` AND ticket = $4`, tx.Agent(), k.Digest, k.Run, ticket)
}

// Drop removes the entry.
func (k Key) Drop(tx *store.Tx) {
	tx.Queue(`DELETE FROM guard_calls`+byKey, tx.Agent(), k.Digest, k.Run)
}

// DropExpired removes the replies whose time is up.
func DropExpired(tx *store.Tx) {
	tx.Queue(`DELETE FROM guard_calls WHERE agent = $1 AND state <> 'unanswered' AND expires <= $2`, tx.Agent(), tx.Now())
}

// DropAll removes every entry, once no guard can answer by them any more.
func DropAll(tx *store.Tx) { tx.Queue(`DELETE FROM guard_calls WHERE agent = $1`, tx.Agent()) }

// AnyExpired reports whether DropExpired would remove something.
func AnyExpired(tx *store.Tx) (bool, error) {
	return store.One[bool](tx, `SELECT EXISTS (SELECT 1 FROM guard_calls WHERE agent = $1 AND state <> 'unanswered' AND expires <= $2)`,
		tx.Agent(), tx.Now())
}

// AllUnanswered returns the entries that have no reply.
func AllUnanswered(tx *store.Tx) ([]Entry, error) {
	return store.All[Entry](tx, selectEntries+`AND state = 'unanswered'`, tx.Agent())
}

// Erase removes what is kept of the calls of these runs.
func Erase(tx *store.Tx, runs []string) error {
	keys, err := store.All[Key](tx, `SELECT digest, run FROM guard_calls WHERE agent = $1`, tx.Agent())
	if err != nil || len(keys) == 0 {
		return err
	}
	erased := make(map[string]bool, len(runs))
	for _, run := range runs {
		erased[run] = true
	}
	for _, key := range keys {
		if erased[key.Run] {
			key.Drop(tx)
		}
	}
	return nil
}
