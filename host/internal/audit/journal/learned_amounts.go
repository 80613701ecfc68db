package journal

// This file finds the calls whose amounts a run has learned for secrets, and the totals that follow from them (audit/exposures.go).

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// HasSecretAmount reports whether an argument of a call is an amount, and one of the secrets.
func HasSecretAmount(args value.Value, secrets *secret.Set) bool {
	return slices.ContainsFunc(args.Fields(), func(arg value.Field) bool {
		if arg.Value.Kind() != value.KindMoney {
			return false
		}
		_, found := secrets.FindIn(arg.Value)
		return found
	})
}

// NoteSecretAmounts has the totals withheld that may count such a call of a run.
func NoteSecretAmounts(tx *store.Tx, run string, late *secret.Set) error {
	decisions, err := audit.OfRunAndKind(tx, run, Decided{}.Kind())
	if err != nil {
		return err
	}
	for _, record := range decisions {
		// The record is not decoded, since the values that it withholds may be kept only later in this transaction.
		isSecretAmount := func(arg gjson.Result) bool {
			_, found := late.Find(arg.Raw)
			return found && strings.HasPrefix(arg.Raw, moneyMark)
		}
		isCounted := gjson.GetBytes(record.Body, "verdict").Str != string(gate.Held)
		if !isCounted || !slices.ContainsFunc(gjson.GetBytes(record.Body, "args.#.value").Array(), isSecretAmount) {
			continue
		}
		if err := audit.NoteExposure(tx, record.Number); err != nil {
			return err
		}
	}
	return nil
}

// addsUpSecret reports whether a record shows a total of amounts, and was written before one of those was known for a secret.
func addsUpSecret(tx *store.Tx, record *audit.Record) (bool, error) {
	if record.Kind != (Decided{}).Kind() {
		return false, nil
	}
	exposures, err := audit.ExposuresOf(tx)
	if !exposures.Cover(record.Number) {
		return false, err
	}
	return strings.Contains(gjson.GetBytes(record.Body, "tallies.#.value").Raw, moneyMark), nil
}
