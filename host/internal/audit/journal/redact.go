package journal

import (
	"slices"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Redactor keeps one run's secrets out of what it records and shows. It knows them by their paths,
// and remembers their text, because a tool or a fault may echo one under another name.
type Redactor struct {
	paths  expr.Secrets
	echoes echoes
	unkept []audit.Withheld
}

// Seal redacts the value at a path. Below the empty path, each field stands under its own name.
func (r *Redactor) Seal(path string, v value.Value) Sealed {
	if r.paths.Empty() {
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

// Show returns what Seal would leave visible.
func (r *Redactor) Show(path string, v value.Value) value.Value {
	if r.paths.Empty() || !v.Defined() {
		return v
	}
	shown := r.paths.Redact(path, v)
	if path == "" {
		shown = mapParts(v, r.paths.Redact)
	}
	r.learn(v, shown)
	return r.hideEchoes(shown)
}

// Open returns a recorded value whole, and notes its secrets as Seal did.
func (r *Redactor) Open(path string, sealed Sealed) value.Value {
	r.Show(path, sealed.Value())
	return sealed.Value()
}

// OpenCall notes the secrets of a recorded call, as the gate did.
func (r *Redactor) OpenCall(args []policy.Arg, decided *Decided) {
	for _, arg := range args {
		r.learn(arg.Value, expr.Shown(arg.Labelled))
	}
	r.learn(decided.Payment.Value(), decided.Payment.Shown.Value)
}

// ShowContext returns the context of an oracle's request as a record.
func (r *Redactor) ShowContext(context []engine.Datum) value.Value {
	fields := make([]value.Field, len(context))
	for i, datum := range context {
		fields[i] = value.Field{Name: datum.Path, Value: r.hideEchoes(datum.Value)}
	}
	return value.Record(fields...)
}

// SealSecret withholds a value whole.
func (r *Redactor) SealSecret(v value.Value) Sealed {
	shown := expr.Shown(value.Labelled{Value: v, Sources: value.FromSecret})
	r.learn(v, shown)
	return r.seal(v, shown)
}

// SealArgs seals the arguments of a call.
func (r *Redactor) SealArgs(args []policy.Arg) []Arg {
	sealed := make([]Arg, len(args))
	for i, arg := range args {
		sealed[i] = Arg{Name: arg.Name, From: arg.From, Sources: arg.Sources.Names()}
		if arg.Sources.Has(value.FromSecret) {
			sealed[i].Sealed = r.SealSecret(arg.Value)
		} else {
			sealed[i].Sealed = r.seal(arg.Value, r.hideEchoes(arg.Value))
		}
	}
	return sealed
}

// ShowJudgments redacts the oracle's fields.
func (r *Redactor) ShowJudgments(judgments []engine.Judgment) []Judgment {
	shown := make([]Judgment, len(judgments))
	for i, j := range judgments {
		shown[i] = Judgment{Field: j.Field, Value: value.Exact{Value: r.hideEchoes(j.Value)}, P: j.P, Abstained: j.Abstained}
	}
	return shown
}

// Text takes the secrets that the run has met out of a message.
func (r *Redactor) Text(text string) string { return r.echoes.scrub(text) }

// Hide notes a value as a secret, which no later text will show.
func (r *Redactor) Hide(v value.Value) { r.learn(v, value.Value{}) }

// learn notes the leaves of whole that shown hides.
func (r *Redactor) learn(whole, shown value.Value) {
	switch whole.Kind() {
	case value.KindRecord:
		shownFields := shown.Fields()
		for i, field := range whole.Fields() {
			if shownFields != nil {
				shown = shownFields[i].Value
			}
			r.learn(field.Value, shown)
		}
	case value.KindList:
		shownItems := shown.Items()
		for i, item := range whole.Items() {
			if shownItems != nil {
				shown = shownItems[i]
			}
			r.learn(item, shown)
		}
	case value.KindUndefined, value.KindNull, value.KindBool:
	default:
		if !value.Identical(whole, shown) {
			r.echoes.note(whole)
		}
	}
}

func (r *Redactor) hideEchoes(v value.Value) value.Value {
	switch {
	case len(r.echoes) == 0:
		return v
	case v.Kind() == value.KindRecord, v.Kind() == value.KindList:
		return mapParts(v, func(_ string, part value.Value) value.Value { return r.hideEchoes(part) })
	case v.IsText(), v.IsNumber(), v.Kind() == value.KindMoney:
		if text := r.Text(v.Text()); text != v.Text() {
			return value.String(text)
		}
	}
	return v
}

// mapParts changes each field of a record or each item of a list, which has no name.
func mapParts(v value.Value, change func(name string, part value.Value) value.Value) value.Value {
	switch v.Kind() {
	case value.KindRecord:
		fields := slices.Clone(v.Fields())
		for i, field := range fields {
			fields[i].Value = change(field.Name, field.Value)
		}
		return value.Record(fields...)
	case value.KindList:
		items := slices.Clone(v.Items())
		for i, item := range items {
			items[i] = change("", item)
		}
		return value.List(items...)
	}
	return v
}
