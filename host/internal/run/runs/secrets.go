package runs

import (
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/secret"
)

// MarkIfSecret keeps a payment out of the ledger's statement, if its arguments hold a secret that its run learned late.
func MarkIfSecret(tx *store.Tx, payment *journal.Decided, late *secret.Set) {
	if _, found := late.FindIn(journal.ShownArgs(payment.Args)); found {
		treasury.MarkSecret(tx, payment.PaymentKey())
	}
}

// markSecretPayments is for a run that is ended from outside. After a crash, it has not done so itself.
func (r *Run) markSecretPayments(tx *store.Tx) error {
	late, err := journal.LateSecretsOf(tx, r.ID)
	if late == nil {
		return err
	}
	entries, err := journal.Read(tx, r.ID)
	for _, entry := range entries {
		if decided, isDecision := entry.Body.(*journal.Decided); isDecision && decided.PaymentKey() != "" {
			MarkIfSecret(tx, decided, late)
		}
	}
	return err
}
