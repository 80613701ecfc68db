package journal

// This file finds the calls whose figures a run has learned for secrets, and the totals that follow from them (audit/exposures.go).

import (
	"bytes"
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
		return arg.Value.Kind() == value.KindMoney && hasSecretFigure(arg.Value, secrets)
	})
}

// hasSecretFigure reports whether anything within a value that a TOTAL could add up is a secret. A text may spell a figure too.
func hasSecretFigure(v value.Value, secrets *secret.Set) bool {
	number, _ := v.Number()
	if _, isAmount := v.AsMoney(); isAmount || number.IsNumber() {
		_, found := secrets.FindIn(v)
		return found
	}
	return slices.ContainsFunc(v.Items(), func(item value.Value) bool { return hasSecretFigure(item, secrets) }) ||
		slices.ContainsFunc(v.Fields(), func(field value.Field) bool { return hasSecretFigure(field.Value, secrets) })
}

// NoteSecretFigures has the totals withheld that may count such a figure, among the arguments and outputs of a run's calls.
func NoteSecretFigures(tx *store.Tx, run string, late *secret.Set) error {
	if err := noteSecretFiguresAt(tx, run, Decided{}.Kind(), "args.#.value", late); err != nil {
		return err
	}
	return noteSecretFiguresAt(tx, run, Concluded{}.Kind(), "outputs.value", late)
}

func noteSecretFiguresAt(tx *store.Tx, run, kind, path string, late *secret.Set) error {
	records, err := audit.OfRunAndKind(tx, run, kind)
	if err != nil {
		return err
	}
	for _, record := range records {
		// The record is not decoded, since the values that it withholds may be kept only later in this transaction.
		spelled := gjson.GetBytes(record.Body, path)
		if !spelled.Exists() || gjson.GetBytes(record.Body, "verdict").Str == string(gate.Held) {
			continue
		}
		for _, part := range spelled.Array() {
			shown, err := value.ParseExact([]byte(part.Raw))
			if err != nil {
				return unreadable(record, err)
			}
			if !hasSecretFigure(shown, late) {
				continue
			}
			if err := audit.NoteExposure(tx, record.Number); err != nil {
				return err
			}
		}
	}
	return nil
}

// addsUpSecret reports whether a record shows a total that was worked out before one of its parts was known for a secret.
func addsUpSecret(tx *store.Tx, record *audit.Record) (bool, error) {
	exposures, err := audit.ExposuresOf(tx)
	if len(exposures) == 0 {
		return false, err
	}
	isExposed := func(decision audit.Record) bool {
		return exposures.Cover(decision.Number) && slices.ContainsFunc(gjson.GetBytes(decision.Body, "tallies").Array(), showsTotal)
	}
	if record.Kind == (Decided{}).Kind() {
		return isExposed(*record), nil
	}
	// The stop of a deferred run, and the answer to a request, quote the reason of a decision with its figures.
	if !bytes.Contains(record.Body, []byte("TOTAL(")) {
		return false, nil
	}
	decisions, err := audit.OfRunAndKind(tx, record.Run, Decided{}.Kind())
	return slices.ContainsFunc(decisions, isExposed), err
}

// showsTotal is given the spelling of a Tallied. One whose text is withheld may be a TOTAL too.
func showsTotal(tallied gjson.Result) bool {
	written := tallied.Get("tally").Str
	isCount := strings.HasPrefix(written, "CALLS(") || strings.HasPrefix(written, "DISTINCT(")
	return !isCount && !tallied.Get("withheld").Exists()
}
