package treasury

import (
	"testing"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/store"
)

func TestALookalikeIsFoundHoweverItsKeyCameToBeTaken(t *testing.T) {
	bill := func(reference string) *gate.Payment {
		return &gate.Payment{Amount: dollar, Payee: "acme", Reference: reference, Strategy: "main"}
	}
	reserve := func(tx *store.Tx, p *gate.Payment, _ string) error {
		_, err := Reserve(tx, p)
		return err
	}
	ways := map[string]func(tx *store.Tx, p *gate.Payment, key string) error{
		"reserved": reserve,
		"lost": func(tx *store.Tx, _ *gate.Payment, key string) error {
			return post(tx, Entry{Kind: KindLost, Key: key})
		},
		"by the first release": func(tx *store.Tx, _ *gate.Payment, key string) error {
			_, err := tx.Exec(`INSERT INTO treasury_payments (payment, agent, reservation, settled) VALUES ($1, 'a', 0, TRUE)`, key)
			return err
		},
		"erased and rebuilt": func(tx *store.Tx, p *gate.Payment, key string) error {
			if err := reserve(tx, p, key); err != nil {
				return err
			}
			if err := Erase(tx, map[string]bool{key: true}, nil); err != nil {
				return err
			}
			return Rebuild(tx)
		},
	}
	wanted := map[string]bool{
		"7": true, "07": true, "007": false, "0000007": true, // 007 is a duplicate
		"42": true, "042": true, "815": false, "00815": true, "8": false, "008": false,
	}
	for name, take := range ways {
		t.Run(name, func(t *testing.T) {
			b := newBooks(t, 100*dollar)
			for _, reference := range []string{"007", " ００００４２", "815"} {
				b.update(func(tx *store.Tx) error {
					key, err := KeyOf(tx, bill(reference))
					if err != nil {
						return err
					}
					return take(tx, bill(reference), key)
				})
			}
			for reference, want := range wanted {
				if got := b.snapshot(bill(reference)).LookalikePaid; got != want {
					t.Errorf("that %s has a paid lookalike is %t", reference, got)
				}
			}
		})
	}
}
