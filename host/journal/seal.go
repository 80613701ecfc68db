package journal

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/audit"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Sealed is a value as the chain holds it: whole, or with its secrets taken out and a salted hash of the whole beside it.
type Sealed struct {
	Shown    value.Exact `json:"value,omitzero"`
	Withheld string      `json:"withheld,omitempty"`

	whole value.Value
}

// Value returns the value with its secrets.
func (s Sealed) Value() value.Value {
	if s.Withheld == "" {
		return s.Shown.Value
	}
	return s.whole
}

// shortestEcho keeps a secret such as "1" from blanking every text that holds that digit.
const shortestEcho = 4

// Redactor keeps one run's secrets out of what it records and shows. It knows them by their paths,
// and remembers their text, because a tool or a fault may echo one under another name.
type Redactor struct {
	paths  expr.Secrets
	echoes []string
	unkept []audit.Withheld
}

// Seal redacts the value at a path. Below the empty path, each field stands under its own name.
func (r *Redactor) Seal(path string, v value.Value) Sealed {
	if r.paths.Empty() {
		return Sealed{Shown: value.Exact{Value: v}}
	}
	return r.seal(v, r.Show(path, v))
}

func (r *Redactor) seal(whole, shown value.Value) Sealed {
	sealed := Sealed{Shown: value.Exact{Value: shown}}
	if !value.Identical(whole, shown) {
		withheld := audit.Withhold(value.AppendExact(nil, whole))
		r.unkept = append(r.unkept, withheld)
		sealed.Withheld, sealed.whole = withheld.Digest, whole
	}
	return sealed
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

// NoteSecretArgs notes the secrets among a recorded call's arguments, as SealArgs did.
func (r *Redactor) NoteSecretArgs(args []policy.Arg) {
	for _, arg := range args {
		r.learn(arg.Value, expr.Shown(arg.Labelled))
	}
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
		shown[i] = Judgment{j.Field, value.Exact{Value: r.hideEchoes(j.Value)}, j.P, j.Abstained}
	}
	return shown
}

// Text takes the secrets that the run has met out of a message.
func (r *Redactor) Text(text string) string {
	for _, secret := range r.echoes {
		text = strings.ReplaceAll(text, secret, expr.Withheld)
	}
	return text
}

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
			r.noteEcho(whole.Text())
		}
	}
}

// mostEchoes bounds the cost of scrubbing a text. Secrets past it are still withheld by their paths and provenance.
const mostEchoes = 256

func (r *Redactor) noteEcho(text string) {
	if len(text) >= shortestEcho && len(r.echoes) < mostEchoes && !strings.Contains(expr.Withheld, text) && !slices.Contains(r.echoes, text) {
		r.echoes = append(r.echoes, text)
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
