// Package sanctions keeps the list of payees that no agent may pay.
//
// A store has one list, which the owner replaces whole. Entries are kept as their gate.ScreeningKeys, so screening
// is one lookup in the transaction that decides a payment. A list that is missing or older than MaxAge clears nobody.
package sanctions

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// MaxAge is how long a list can clear a payee.
const MaxAge = 30 * 24 * time.Hour

// Metadata describes a list. The zero Metadata is no list.
type Metadata struct {
	Source  string    `json:"source"`
	Hash    string    `json:"sha256"`
	Entries int       `json:"entries"`
	Dated   time.Time `json:"dated"` // when it was published, if it says so, or else imported
}

// Problem says why the list cannot clear a payee at this time. It is empty if it can.
func (m Metadata) Problem(now time.Time) string {
	switch {
	case m.Entries == 0:
		return "there is no sanctions list; `agentl sanctions import FILE` loads one"
	case now.Sub(m.Dated) > MaxAge:
		return fmt.Sprintf("the sanctions list of %s is over 30 days old; `agentl sanctions import FILE` loads a newer one",
			m.Dated.Format(time.DateOnly))
	}
	return ""
}

// Screening is what the list says of a payee.
type Screening struct {
	Metadata
	Listed bool
	// Doubt says what the payee matches, if that is no proof that it is a listed party.
	Doubt string
}

// Screen looks a payee up. One that matches only without its initials or its middle names is in doubt.
func Screen(tx *store.Tx, payee string) (Screening, error) {
	screening, err := lookUp(tx, payee)
	if err != nil || screening.Listed || screening.Doubt != "" {
		return screening, err
	}
	if shorter, hasInitials := withoutInitials(payee); hasInitials {
		screening, err = lookUp(tx, shorter)
		if screening.Listed {
			screening.Listed, screening.Doubt = false, string(partOfName)
		}
		if err != nil || screening.Doubt != "" {
			return screening, err
		}
	}
	for _, key := range personKeys(payee) {
		screening.Doubt, _, err = store.Find[string](tx, `SELECT doubt FROM sanctions_entries WHERE folded = $1`, key)
		if err != nil || screening.Doubt != "" {
			break
		}
	}
	return screening, err
}

func lookUp(tx *store.Tx, payee string) (Screening, error) {
	keys := gate.ScreeningKeys(payee)
	// The empty doubt of a sure match is the least. A list that the first release imported holds its entries as gate.Fold spells them.
	screening, _, err := store.Find[Screening](tx, `SELECT source, hash, entries, dated, COALESCE(doubt = '', FALSE), COALESCE(doubt, '')
		FROM sanctions_list, (SELECT MIN(doubt) AS doubt FROM sanctions_entries WHERE folded IN ($1, $2, $3)) AS matched`,
		keys[0], keys[1], gate.Fold(payee))
	return screening, err
}

// Current describes the list in force.
func Current(tx *store.Tx) (Metadata, error) {
	screening, err := Screen(tx, "")
	return screening.Metadata, err
}

// listLock serialises imports. No agent can have it as an id.
const listLock = ".sanctions"

// Import replaces the store's list in one step, and notes that in the chain of every living agent.
func Import(ctx context.Context, s *store.Store, key *owner.Key, list *List) (Metadata, error) {
	agents, err := store.Read(ctx, s, "", registry.List)
	if err != nil {
		return Metadata{}, err
	}
	locks := []string{listLock}
	for _, agent := range agents {
		if agent.State == registry.Alive {
			locks = append(locks, agent.ID)
		}
	}
	metadata := list.Metadata
	err = s.UpdateInBulk(ctx, locks, func(tx *store.Tx) error {
		if err := owner.OwnsAny(tx, key.Public()); err != nil {
			return err
		}
		if metadata.Dated.IsZero() || metadata.Dated.After(tx.Now()) {
			metadata.Dated = tx.Now()
		}
		for _, agent := range locks[1:] {
			_, err := audit.AppendJSON(tx.For(agent), "sanctions", "", struct {
				Metadata
				By string `json:"by"`
			}{metadata, key.Public().Fingerprint()})
			if err != nil {
				return err
			}
		}
		replace(tx, metadata, list.keys)
		return nil
	})
	return metadata, err
}

func replace(tx *store.Tx, metadata Metadata, keys map[string]doubt) {
	tx.Queue(`DELETE FROM sanctions_list`)
	tx.Queue(`DELETE FROM sanctions_entries`)
	tx.Queue(`INSERT INTO sanctions_list (only_row, source, hash, entries, dated) VALUES (1, $1, $2, $3, $4)`,
		metadata.Source, metadata.Hash, metadata.Entries, metadata.Dated)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		tx.Insert(`sanctions_entries (folded, doubt)`, key, string(keys[key]))
	}
}
