// Package deliveries is the queue of the webhooks that have been acknowledged.
//
// A delivery leaves the queue in the transaction that gives its record a run. So whenever a process dies, each delivery is
// either still queued or has a run that can be resumed, and two processes cannot both take one.
package deliveries

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// Delivery is a request whose signature has been checked.
type Delivery struct {
	ID   string // what its sender knows it by
	Body []byte
	// Traceparent is the trace that its run joins, or empty.
	Traceparent string
}

// Queued is a delivery that has no run yet.
type Queued struct {
	Name string
	// KeyHash is the same for all deliveries of one key.
	KeyHash string
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}

// Add queues a delivery, unless one with its id has come before. Key is that of its record.
func Add(tx *store.Tx, delivery Delivery, key string) {
	tx.Queue(`INSERT INTO deliveries (agent, name, received, key_hash, body, run) VALUES ($1, $2, $3, $4, $5, '') ON CONFLICT DO NOTHING`,
		tx.Agent(), hash(delivery.ID), tx.Now(), hash(key), delivery.pack())
}

// pack puts the id and the trace before the body, so that all go when the delivery leaves the queue.
func (d Delivery) pack() []byte {
	return slices.Concat(withLength(d.ID), withLength(d.Traceparent), d.Body)
}

func withLength(text string) []byte {
	return append(binary.AppendUvarint(nil, uint64(len(text))), text...)
}

func unpack(packed []byte) (d Delivery, err error) {
	for _, text := range []*string{&d.ID, &d.Traceparent} {
		length, size := binary.Uvarint(packed)
		if size <= 0 || length > uint64(len(packed)-size) {
			return Delivery{}, errors.New("a queued delivery is damaged")
		}
		packed = packed[size:]
		*text, packed = string(packed[:length]), packed[length:]
	}
	d.Body = packed
	return d, nil
}

const queued = ` FROM deliveries WHERE agent = $1 AND run = ''`

// oneQueued is worded so that no planner can take the queue's index for it, and go through the whole backlog.
const oneQueued = ` WHERE agent = $1 AND name = $2 AND length(run) = 0`

// Oldest returns the head of the queue.
func Oldest(tx *store.Tx, limit int) ([]Queued, error) {
	return store.All[Queued](tx, `SELECT name, key_hash`+queued+` ORDER BY received, name LIMIT $2`, tx.Agent(), limit)
}

// Count returns the length of the queue.
func Count(tx *store.Tx) (int64, error) {
	return store.One[int64](tx, `SELECT count(*)`+queued, tx.Agent())
}

// ErrGone says that a delivery has left the queue: another process has taken it, or it was erased.
var ErrGone = errors.New("the delivery has left the queue")

// Load reads a queued delivery.
func Load(tx *store.Tx, name string) (Delivery, error) {
	packed, found, err := store.Find[[]byte](tx, `SELECT body FROM deliveries`+oneQueued, tx.Agent(), name)
	if err != nil {
		return Delivery{}, err
	}
	if !found {
		return Delivery{}, ErrGone
	}
	return unpack(packed)
}

// Take takes a delivery off the queue, because a run now stands for its record.
func Take(tx *store.Tx, name, run string) error {
	return changedOne(tx.Exec(`UPDATE deliveries SET run = $3, key_hash = '', body = $4`+oneQueued, tx.Agent(), name, run, []byte{}))
}

// Drop is Take for a record that has been erased, of which not even a hash may stay.
func Drop(tx *store.Tx, name string) error {
	return changedOne(tx.Exec(`DELETE FROM deliveries`+oneQueued, tx.Agent(), name))
}

func changedOne(rows int64, err error) error {
	if err == nil && rows == 0 {
		return ErrGone
	}
	return err
}

// HasKey reports whether a delivery with this key is queued.
func HasKey(tx *store.Tx, key string) (bool, error) {
	return store.One[bool](tx, `SELECT EXISTS (SELECT 1`+queued+` AND key_hash = $2)`, tx.Agent(), hash(key))
}

// DueBefore counts the deliveries that came before a time and are still to be run. An agent that has ended runs none.
func DueBefore(tx *store.Tx, before time.Time) (int, error) {
	return store.One[int](tx, `SELECT count(*)`+queued+` AND received < $2
		AND EXISTS (SELECT 1 FROM agents WHERE agents.agent = $1 AND agents.state = 'alive')`, tx.Agent(), before)
}

// Erase forgets the deliveries that runs took. It also removes, and counts, the queued ones that have one of the keys
// or came before a time.
func Erase(tx *store.Tx, runs, keys []string, before time.Time) (removed int64, err error) {
	if len(runs) > 0 {
		list, args := store.List(runs, tx.Agent())
		tx.Queue(`DELETE FROM deliveries WHERE agent = $1 AND run IN `+list, args...)
	}
	for _, key := range keys {
		rows, err := tx.Exec(`DELETE`+queued+` AND key_hash = $2`, tx.Agent(), hash(key))
		if err != nil {
			return 0, err
		}
		removed += rows
	}
	// One may have come since the erasure was checked, if its time lies ahead. That one is still owed its run.
	rows, err := tx.Exec(`DELETE`+queued+` AND received < $2
		AND EXISTS (SELECT 1 FROM agents WHERE agents.agent = $1 AND agents.state <> 'alive')`, tx.Agent(), before)
	return removed + rows, err
}
