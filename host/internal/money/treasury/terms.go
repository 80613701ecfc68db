package treasury

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/value"
)

// PlayMoney is the wallet whose money exists only in the ledger.
const PlayMoney = "ledger"

// Terms are what an agent's constitution, program and host file hold its treasury to.
type Terms struct {
	Caps       constitution.Caps    `json:"caps"`
	Weights    constitution.Weights `json:"weights"`
	Lineage    constitution.Lineage `json:"lineage"`
	Strategies []Strategy           `json:"strategies"`
	// Wallet is PlayMoney, or names a chain.
	Wallet string `json:"wallet"`
	// NeverPays says that the program has strategies, but no tool with PAYS.
	NeverPays bool `json:"never_pays,omitempty"`
	// Guard says that the program is a GUARD, which earns no living and so cannot starve.
	Guard bool `json:"guard,omitempty"`

	// The key space and Generation are fixed at birth, but for a first salt. A founder is generation 0.
	KeySpace
	Generation int `json:"generation"`
	// Forebears are set by Succeed alone.
	Forebears      []Forebear `json:"forebears,omitempty"`
	ForebearsKnown bool       `json:"forebears_known,omitempty"`
}

// Strategy is a line of business with its budget for the agent's life.
type Strategy struct {
	Name   string      `json:"name"`
	Budget value.Money `json:"budget"`
}

// TermsOf gathers the terms of an agent.
func TermsOf(c *constitution.Constitution, strategies []*ast.Strategy, wallet string) Terms {
	terms := Terms{Caps: c.Caps, Weights: c.Fitness, Lineage: c.Lineage, Wallet: wallet}
	for _, strategy := range strategies {
		terms.Strategies = append(terms.Strategies, Strategy{Name: strategy.Name.Text, Budget: strategy.Budget.Value})
	}
	return terms
}

var storedTerms = store.Hot[Terms]{
	Load: func(tx *store.Tx) (Terms, error) {
		terms, found, err := loadJSON[Terms](tx, `SELECT terms FROM treasury_terms WHERE agent = $1`)
		if !found {
			terms = TermsOf(constitution.Builtin(), nil, PlayMoney)
			terms.Founder = tx.Agent()
		}
		terms.Caps = terms.Caps.Lowest(constitution.HardCaps())
		return terms, err
	},
	Save: func(tx *store.Tx, terms Terms) error {
		return saveJSON(tx, `INSERT INTO treasury_terms (agent, terms) VALUES ($1, $2) ON CONFLICT (agent) DO UPDATE SET terms = $2`, terms)
	},
}

// CurrentTerms returns the terms that the agent last adopted, or the built-in ones.
func CurrentTerms(tx *store.Tx) (Terms, error) { return storedTerms.Get(tx) }

// Adopt puts terms in force. It refuses to raise a cap, or to change the wallet of an agent that has held money.
// A cap that a forebear had lower stays as low.
// Signing adopts an agent's terms, and so must the start of a run of one that is not signed.
func Adopt(tx *store.Tx, terms Terms) error {
	current, err := storedTerms.Get(tx)
	if err != nil {
		return err
	}
	terms.Founder, terms.Generation, terms.Salt = current.Founder, current.Generation, cmp.Or(current.Salt, terms.Salt)
	terms.Forebears, terms.ForebearsKnown = current.Forebears, current.ForebearsKnown
	terms.lowerCaps()
	if reflect.DeepEqual(terms, current) {
		return nil
	}
	if raised := terms.Caps.Above(current.Caps); len(raised) > 0 {
		return fmt.Errorf("the constitution raises the %s cap of `%s` from %s to %s, and a cap can only go down",
			raised[0].Cap, tx.Agent(), raised[0].Limit, raised[0].Value)
	}
	totals, err := storedTotals.Get(tx)
	if err != nil {
		return err
	}
	if terms.Wallet != current.Wallet && totals.Accounts != (Accounts{}) {
		return fmt.Errorf("the books of `%s` are those of the wallet `%s`, and cannot pass to `%s`; "+
			"withdraw what was never used, or give the agent a new id",
			tx.Agent(), current.Wallet, terms.Wallet)
	}
	storedTerms.Set(tx, terms)
	return nil
}

// Inherit gives a newborn its parent's terms, one generation on.
func Inherit(child, parent *store.Tx) error {
	terms, err := storedTerms.Get(parent)
	if err == nil {
		terms.Generation++
		storedTerms.Set(child, terms)
	}
	return err
}

func loadJSON[T any](tx *store.Tx, query string) (loaded T, found bool, err error) {
	text, found, err := store.Find[[]byte](tx, query, tx.Agent())
	if found {
		if err := json.Unmarshal(text, &loaded); err != nil {
			return loaded, true, &store.Error{
				Store: tx.Store().String(), Kind: store.ErrDamaged, Cause: fmt.Errorf("the books of `%s`: %w", tx.Agent(), err),
			}
		}
	}
	return loaded, found, err
}

func saveJSON[T any](tx *store.Tx, statement string, saved T) error {
	text, err := json.Marshal(saved)
	if err == nil {
		tx.Queue(statement, tx.Agent(), text)
	}
	return err
}
