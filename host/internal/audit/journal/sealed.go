package journal

import (
	"encoding/json"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// hidden is a part of a record that the chain may hold only as a salted hash.
type hidden interface{ reveal(*store.Tx) error }

// Sealed is a value as the chain holds it: whole, or with its secrets taken out and a salted hash of the whole beside it.
type Sealed struct {
	Shown    value.Exact `json:"value,omitzero"`
	Withheld string      `json:"withheld,omitempty"`

	whole value.Value
}

// Plain is a value that holds no secret.
func Plain(v value.Value) Sealed { return Sealed{Shown: value.Exact{Value: v}} }

// WithheldAs is a value of which the chain holds nothing but this digest.
func WithheldAs(digest string, v value.Value) Sealed { return Sealed{Withheld: digest, whole: v} }

// Value returns the value with its secrets.
func (s Sealed) Value() value.Value {
	if s.Withheld == "" {
		return s.Shown.Value
	}
	return s.whole
}

func (s *Sealed) reveal(tx *store.Tx) error {
	if s.Withheld == "" {
		return nil
	}
	text, err := audit.Reveal(tx, s.Withheld)
	if err == nil {
		s.whole, err = value.ParseExact(text)
	}
	return err
}

// Totals are the treasury's figures as the chain holds them. Two sets of them give away the amount that was paid
// in between, so for a program with any secret they are withheld.
type Totals[T any] struct {
	Shown    *T     `json:"value,omitempty"`
	Withheld string `json:"withheld,omitempty"`

	whole *T
}

// SealTotals prepares figures for the run's next record.
func SealTotals[T any](r *Redactor, figures *T) (Totals[T], error) {
	if r.paths.Empty() {
		return Totals[T]{Shown: figures}, nil
	}
	text, err := json.Marshal(figures)
	return Totals[T]{Withheld: r.withhold(text), whole: figures}, err
}

// Value returns the figures, which are all zero if the record has none.
func (t Totals[T]) Value() *T {
	switch {
	case t.Shown != nil:
		return t.Shown
	case t.whole != nil:
		return t.whole
	}
	return new(T)
}

func (t *Totals[T]) reveal(tx *store.Tx) error {
	if t.Withheld == "" {
		return nil
	}
	text, err := audit.Reveal(tx, t.Withheld)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, &t.whole)
}
