package journal

import (
	"encoding/json"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/secret"
)

// Log gathers one run's records until its next transaction, so that a run pays for a sync only where it must.
// What a crash loses from it are answers that nothing has acted on, which are simply asked for again.
type Log struct {
	Redactor
	// Run must be set by the first Flush.
	Run string
	// MarksAmounts has records say where their amounts are, so that one which turns out to be a secret can be withheld.
	MarksAmounts bool
	// OnLearning, if set, writes in each transaction that records new secrets.
	OnLearning func(*store.Tx) error

	pending []func(*store.Tx) error
	flushed int // how many of unkept this transaction has kept
	commits int
	// learning is nil in a log that is not a run's own.
	learning *learning
}

// NewLog starts the log of a run whose program has the given secrets.
func NewLog(secrets expr.Secrets) *Log {
	return &Log{Redactor: Redactor{paths: secrets, known: new(secret.Set)}}
}

// Fork returns an empty log of the same run and secrets, for another goroutine.
func (l *Log) Fork() *Log {
	fork := NewLog(l.paths)
	fork.Run, fork.MarksAmounts = l.Run, l.MarksAmounts
	fork.known.Include(l.known)
	return fork
}

// Add puts a record into the next transaction.
func (l *Log) Add(body Body) {
	text, unspellable := json.Marshal(body) // here, because a transaction holds the other runs up
	outside := removable(text, l.MarksAmounts)
	l.Later(func(tx *store.Tx) error {
		if unspellable != nil {
			return unspellable
		}
		_, err := audit.AppendWithText(tx, body.Kind(), l.Run, text, outside)
		return err
	})
}

// Later puts a write into the next transaction, in order with the records.
func (l *Log) Later(write func(*store.Tx) error) { l.pending = append(l.pending, write) }

// Drop forgets the records that have gathered. What was sealed for them is still kept.
func (l *Log) Drop() { l.pending = nil }

// Forget is Drop for what was sealed too.
func (l *Log) Forget() { l.pending, l.unkept = nil, nil }

// Commits counts the transactions that the log has gone to disk with.
func (l *Log) Commits() int { return l.commits }

// Long reports whether so much has gathered that it should be written although nothing depends on it.
func (l *Log) Long() bool {
	const longest = 1024
	return len(l.pending) >= longest
}

// Flush writes what has gathered. If the transaction fails, it stays for the next one.
func (l *Log) Flush(tx *store.Tx) error {
	if learned := l.takeLearned(); learned != nil {
		l.addLearned(learned)
	}
	for _, pending := range l.pending {
		if err := pending(tx); err != nil {
			return err
		}
	}
	keep(tx, l.unkept)
	l.flushed = len(l.unkept)
	tx.AfterCommit(func() { l.pending, l.unkept, l.commits = l.pending[:0], nil, l.commits+1 })
	return nil
}

// WriteNow appends a record that was made, and sealed, after this transaction's Flush.
func (l *Log) WriteNow(tx *store.Tx, body Body) error {
	learned := l.takeLearned()
	keep(tx, l.unkept[l.flushed:])
	l.flushed = len(l.unkept)
	if err := l.Write(tx, body); err != nil || learned == nil {
		return err
	}
	l.addLearned(learned) // for the next transaction, if this one fails
	if err := l.Write(tx, learned); err != nil {
		return err
	}
	return l.noteLearned(tx, learned)
}

// Write appends a record of the log's run, whose withheld values are kept already or will be by this Flush.
func (l *Log) Write(tx *store.Tx, body Body) error { return write(tx, l.Run, body, l.MarksAmounts) }

func keep(tx *store.Tx, values []audit.Withheld) {
	for _, withheld := range values {
		withheld.Keep(tx)
	}
}

// Write appends a record whose withheld values, if it has any, are kept already.
func Write(tx *store.Tx, run string, body Body) error { return write(tx, run, body, false) }

func write(tx *store.Tx, run string, body Body, withAmounts bool) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	_, err = audit.AppendWithText(tx, body.Kind(), run, text, removable(text, withAmounts))
	return err
}
