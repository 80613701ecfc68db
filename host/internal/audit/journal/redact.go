package journal

import (
	"strings"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Redactor keeps one run's secrets out of what it records and shows. It knows them by their paths, and puts their text
// into the run's secret.Set, which the engine and the bindings share.
type Redactor struct {
	paths  expr.Secrets
	known  *secret.Set
	unkept []audit.Withheld
}

// Paths returns the paths under NEVER SEND.
func (r *Redactor) Paths() expr.Secrets { return r.paths }

// Known returns the secrets that the run has met.
func (r *Redactor) Known() *secret.Set { return r.known }

// Seal redacts the value at a path. Below the empty path, each field stands under its own name.
func (r *Redactor) Seal(path string, v value.Value) Sealed {
	if r.paths.Empty() && !r.known.GuardsData() {
		return Plain(v)
	}
	return r.seal(v, r.Show(path, v))
}

func (r *Redactor) seal(whole, shown value.Value) Sealed {
	sealed := Plain(shown)
	if !value.Identical(whole, shown) {
		sealed.Withheld, sealed.whole = r.withhold(value.AppendExact(nil, whole)), whole
	}
	return sealed
}

func (r *Redactor) withhold(text []byte) (digest string) {
	withheld := audit.Withhold(text)
	r.unkept = append(r.unkept, withheld)
	return withheld.Digest
}

// Show notes the secrets in a value, and returns what Seal would leave visible.
func (r *Redactor) Show(path string, v value.Value) value.Value {
	if !v.Defined() {
		return v
	}
	if path == CallPath {
		return r.showCall(v)
	}
	r.paths.Teach(r.known, path, v)
	return r.known.Redact(r.paths.Redact(path, v))
}

// Open returns a recorded value whole, and notes its secrets as Seal did.
func (r *Redactor) Open(path string, sealed Sealed) value.Value {
	whole := sealed.Value()
	r.paths.Teach(r.known, path, whole)
	if sealed.Withheld != "" && sealed.Shown.Defined() {
		r.relearn(whole, sealed.Shown.Value)
	}
	r.Show(path, whole)
	return whole
}

// relearn notes the fields that a record withholds for a secret which is not known now, as a credential is not in a replay.
func (r *Redactor) relearn(whole, shown value.Value) {
	fields, shownFields := whole.Fields(), shown.Fields()
	items, shownItems := whole.Items(), shown.Items()
	switch {
	case value.Identical(whole, shown):
	case len(fields) > 0 && len(fields) == len(shownFields):
		for i, field := range fields {
			if field.Name == shownFields[i].Name {
				r.relearn(field.Value, shownFields[i].Value)
			} else {
				r.Hide(value.String(field.Name))
			}
		}
	case len(items) > 0 && len(items) == len(shownItems):
		for i, item := range items {
			r.relearn(item, shownItems[i])
		}
	default:
		r.Hide(whole)
	}
}

// OpenCall notes the secrets of a recorded call, as the gate did.
func (r *Redactor) OpenCall(args []policy.Arg, decided *Decided) {
	for _, arg := range args {
		if arg.Sources.Has(value.FromSecret) {
			r.Hide(arg.Value)
		}
	}
	if decided.Payment.Withheld != "" {
		r.Hide(decided.Payment.Value())
	}
}

// SealSecret withholds a value whole.
func (r *Redactor) SealSecret(v value.Value) Sealed {
	r.Hide(v)
	return r.seal(v, expr.Shown(value.Labelled{Value: v, Sources: value.FromSecret}))
}

// SealInput seals a run's input record. With learnsMore, the chain gets none of it yet: see Started.Preview.
func (r *Redactor) SealInput(path string, record value.Value, learnsMore bool) (input, preview Sealed) {
	if !learnsMore || !record.Defined() {
		return r.Seal(path, record), Sealed{}
	}
	nothing := value.String(secret.Withheld)
	return r.seal(record, nothing), r.seal(r.Show(path, record), nothing)
}

// SealSaid keeps what the other side said of a failure for the owner, and out of every export.
func (r *Redactor) SealSaid(said string) Sealed {
	if said == "" {
		return Sealed{}
	}
	sealed := r.seal(value.String(said), value.String(secret.Withheld))
	if sealed.Withheld != "" {
		r.unkept[len(r.unkept)-1].Precaution = true
	}
	return sealed
}

// SealArgs seals the arguments of a call.
func (r *Redactor) SealArgs(args []policy.Arg) []Arg {
	sealed := make([]Arg, len(args))
	for i, arg := range args {
		sealed[i] = Arg{Name: arg.Name, From: arg.From, Sources: arg.Sources.Names()}
		if arg.Sources.Has(value.FromSecret) {
			sealed[i].Sealed = r.SealSecret(arg.Value)
		}
	}
	// The others come second, since one of them may repeat a secret that was new above.
	for i, arg := range args {
		if !arg.Sources.Has(value.FromSecret) {
			sealed[i].Sealed = r.seal(arg.Value, r.known.Redact(arg.Value))
		}
		if sealed[i].Withheld != "" && beginsWithLiteral(arg.From) {
			sealed[i].From = secret.Withheld
		}
	}
	return sealed
}

// beginsWithLiteral tells a value that is written out in the program, and so quotes itself, from a path.
func beginsWithLiteral(expression string) bool {
	return strings.IndexAny(expression, `"$[{-0123456789`) == 0
}

// ShowJudgments redacts the oracle's fields.
func (r *Redactor) ShowJudgments(judgments []engine.Judgment) []Judgment {
	shown := make([]Judgment, len(judgments))
	for i, j := range judgments {
		shown[i] = Judgment{
			Field: j.Field, Value: value.Exact{Value: r.known.Redact(j.Value)}, P: j.P, Abstained: j.Abstained,
			NoAnswer: r.Text(j.NoAnswer),
		}
	}
	return shown
}

// Text takes the secrets that the run has met out of a message.
func (r *Redactor) Text(text string) string { return r.known.Hide(text) }

// HideAmount takes an amount out of messages. Data that happens to hold the same number stays as it is.
func (r *Redactor) HideAmount(amount value.Money) {
	if amount > 0 {
		r.known.Add(amount.String(), secret.Origin{OnlyInMessages: true})
	}
}

// HidesTotals reports whether the treasury's figures are secret, as they are where a payment's amount can be.
func (r *Redactor) HidesTotals() bool { return r.paths.Covers("treasury") }

// HideFigures is HideAmount for each of the treasury's figures that a payment moves.
func (r *Redactor) HideFigures(figures *policy.Figures) {
	for _, amount := range [...]value.Money{
		figures.Balance, figures.SpentToday, figures.SpentTotal, figures.RecentMax, figures.PayeeToday,
	} {
		r.HideAmount(amount)
	}
	for _, strategy := range figures.Strategies {
		r.HideAmount(strategy.Left)
	}
}

// Hide notes a value as a secret. A list or a record that holds a known one adds nothing, since the rest of a record
// with one secret column is no secret.
func (r *Redactor) Hide(v value.Value) {
	if v.Kind() >= value.KindList {
		if _, explained := r.known.FindIn(v); explained {
			return
		}
	}
	r.known.AddValue(v, secret.Origin{})
}
