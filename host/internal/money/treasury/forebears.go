package treasury

import (
	"slices"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/constitution"
)

// Forebear is an agent that had ended before this one began, and whose references and caps bind it.
// Package layers says which agents those are.
type Forebear struct {
	ID string `json:"id"`
	KeySpace
	Caps constitution.Caps `json:"caps"`
}

// Succeed makes the transaction's agent the heir of the given ones, and of theirs. The transaction must hold them all.
func Succeed(tx *store.Tx, ids []string) error {
	terms, err := storedTerms.Get(tx)
	if err != nil {
		return err
	}
	terms.Forebears, terms.ForebearsKnown = nil, true
	for _, id := range ids {
		theirs, err := storedTerms.Get(tx.For(id))
		if err != nil {
			return err
		}
		for _, forebear := range slices.Concat(theirs.Forebears, []Forebear{{ID: id, KeySpace: theirs.KeySpace, Caps: theirs.Caps}}) {
			if !slices.Contains(terms.Forebears, forebear) {
				terms.Forebears = append(terms.Forebears, forebear)
			}
		}
	}
	terms.lowerCaps()
	storedTerms.Set(tx, terms)
	return nil
}

// Forebears returns the ids of the agents that the transaction's agent has succeeded. It needs no query in an Update.
// A child has none of its own, although its parent's bind its payments.
func Forebears(tx *store.Tx) ([]string, error) {
	terms, err := storedTerms.Get(tx)
	if err != nil || terms.Generation > 0 {
		return nil, err
	}
	var ids []string
	for _, forebear := range terms.Forebears {
		ids = append(ids, forebear.ID)
	}
	return ids, nil
}

func (t *Terms) lowerCaps() {
	for _, forebear := range t.Forebears {
		t.Caps = t.Caps.Lowest(forebear.Caps)
	}
}

// heldByForebear reports whether a forebear, or a relative of one, has reserved or settled the payee and reference.
func (t *Terms) heldByForebear(tx *store.Tx, p *gate.Payment) (bool, error) {
	for _, forebear := range t.Forebears {
		_, held, err := store.Find[string](tx, `SELECT agent FROM treasury_payments WHERE payment = $1`, forebear.keyOf(p))
		if err != nil || held {
			return held, err
		}
	}
	return false, nil
}
