package journal

import (
	"encoding/json"

	"github.com/agentl-dev/agentl/host/audit"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/lang/expr"
)

// Log gathers one run's records until its next transaction, so that a run pays for a sync only where it must.
// What a crash loses from it are answers that nothing has acted on, which are simply asked for again.
type Log struct {
	Redactor
	// Run must be set by the first Flush.
	Run     string
	pending []func(*store.Tx) error
}

// NewLog starts the log of a run whose program has the given secrets.
func NewLog(secrets expr.Secrets) *Log {
	return &Log{Redactor: Redactor{paths: secrets}}
}

// Add puts a record into the next transaction.
func (l *Log) Add(body Body) {
	text, unspellable := json.Marshal(body) // here, because a transaction holds the other runs up
	l.Later(func(tx *store.Tx) error {
		if unspellable != nil {
			return unspellable
		}
		_, err := audit.Append(tx, body.Kind(), l.Run, text)
		return err
	})
}

// Later puts a write into the next transaction, in order with the records.
func (l *Log) Later(write func(*store.Tx) error) { l.pending = append(l.pending, write) }

// Empty reports whether nothing waits to be written.
func (l *Log) Empty() bool { return len(l.pending) == 0 }

// Flush writes what has gathered. If the transaction fails, it stays for the next one.
func (l *Log) Flush(tx *store.Tx) error {
	for _, write := range l.pending {
		if err := write(tx); err != nil {
			return err
		}
	}
	for _, withheld := range l.unkept {
		withheld.Keep(tx)
	}
	tx.AfterCommit(func() { l.pending, l.unkept = l.pending[:0], nil })
	return nil
}

// Write appends a record at once. Whatever it holds must have been sealed before this transaction's Flush.
func Write(tx *store.Tx, run string, body Body) error {
	_, err := audit.AppendJSON(tx, body.Kind(), run, body)
	return err
}
