package runs

import (
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// MarkIfSecret keeps a payment out of the ledger's statement, if its arguments hold a secret that its run learned late.
// If that is an amount, the amounts that follow from the books would give it away.
func MarkIfSecret(tx *store.Tx, payment *journal.Decided, late *secret.Set) error {
	args := journal.ShownArgs(payment.Args)
	if _, found := late.FindIn(args); !found {
		return nil
	}
	treasury.MarkSecret(tx, payment.PaymentKey())
	if journal.HasSecretAmount(args, late) {
		return audit.WithholdTotals(tx)
	}
	return nil
}

// markSecretPayments is for a run that is ended from outside. After a crash, it has not done so itself.
func (r *Run) markSecretPayments(tx *store.Tx) error {
	late, err := journal.LateSecretsOf(tx, r.ID)
	if late == nil {
		return err
	}
	entries, err := journal.Read(tx, r.ID)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		decided, isDecision := entry.Body.(*journal.Decided)
		if !isDecision || decided.PaymentKey() == "" {
			continue
		}
		if err := MarkIfSecret(tx, decided, late); err != nil {
			return err
		}
	}
	return journal.NoteSecretFigures(tx, r.ID, late)
}

// WithholdLost withholds the text and the payments of each run that has learned a secret in records which are lost.
func WithholdLost(tx *store.Tx) ([]string, error) {
	ids, err := journal.RecordLostSecrets(tx)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		run := Run{ID: id}
		if err := run.markSecretPayments(tx); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// NoteLearner lets a later run find the run that has learned a secret on a record with no key.
// The record is known by a keyed digest, as an erased one is, so the note may outlast an erasure.
func NoteLearner(tx *store.Tx, record value.Value, run string) error {
	key, err := erasureSecret(tx)
	if err != nil {
		return err
	}
	audit.KeepLead(tx, erasedName(key, string(value.AppendExact(nil, record))), run)
	return nil
}

// LearnerOf returns the run that NoteLearner was last given for a record.
func LearnerOf(tx *store.Tx, record value.Value) (run string, found bool, err error) {
	keys, err := erasureSecrets.Get(tx)
	for i := 0; i < len(keys) && !found && err == nil; i++ {
		run, found, err = audit.FollowLead(tx, erasedName(keys[i], string(value.AppendExact(nil, record))))
	}
	return run, found, err
}
