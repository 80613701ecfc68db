package lineage

import (
	"context"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

type pledge struct {
	Child  string
	Amount value.Money
}

// pledgeRecord is a part of a pledge as the chain holds it.
type pledgeRecord struct {
	Child  string `json:"child"`
	Amount string `json:"amount"`
}

func pledges(tx *store.Tx) ([]pledge, error) {
	return store.All[pledge](tx, `SELECT child, owed FROM lineage_pledges WHERE agent = $1 ORDER BY child`, tx.Agent())
}

// duePart returns the next payment to a child that the caps allow now, and none while the parent is paused.
// The balance and the lifetime cap counted it when it was pledged.
func duePart(tx *store.Tx) (pledge, error) {
	owed, err := pledges(tx)
	if err != nil || len(owed) == 0 {
		return pledge{}, err
	}
	if pause, err := kill.PauseOf(tx); err != nil || pause != nil {
		return pledge{}, err
	}
	s, err := treasury.Load(tx, &gate.Payment{Payee: owed[0].Child})
	if err != nil || s.Listed || s.Unscreened != "" {
		return pledge{}, err
	}
	overLifetime := max(s.SpentTotal-s.Caps.Lifetime, 0) // the cap may have been lowered since
	return pledge{owed[0].Child, max(min(owed[0].Amount-overLifetime, s.Caps.Action, s.Caps.Day-s.SpentToday), 0)}, nil
}

// payPledges pays parts until nothing is owed or the day is full. Each part is one transaction, so a crash loses none.
func payPledges(ctx context.Context, s *store.Store, parent string, w wallet.Wallet) error {
	for {
		due, err := store.Read(ctx, s, parent, duePart)
		if err != nil || due.Amount == 0 {
			return err
		}
		if err := w.Endow(ctx, due.Child, func(tx *store.Tx) (value.Money, error) { return takePart(tx, due.Child) }); err != nil {
			return err
		}
	}
}

func takePart(tx *store.Tx, child string) (value.Money, error) {
	if err := kill.Check(tx); err != nil {
		return 0, err
	}
	if taken, err := takeBack(tx); err != nil || taken {
		return 0, err
	}
	due, err := duePart(tx)
	if err != nil || due.Child != child || due.Amount == 0 {
		return 0, err
	}
	return due.Amount, reduce(tx, endowed, due)
}

func reduce(tx *store.Tx, kind string, part pledge) error {
	amounts, err := audit.AmountsOf(tx)
	if err != nil {
		return err
	}
	if _, err := audit.AppendJSON(tx, kind, "", pledgeRecord{Child: part.Child, Amount: amounts.Field(part.Amount)}); err != nil {
		return err
	}
	if err := noteReduction(tx, kind, part); err != nil {
		return err
	}
	lower(tx, part)
	return nil
}

func lower(tx *store.Tx, part pledge) {
	tx.Queue(`UPDATE lineage_pledges SET owed = owed - $3 WHERE agent = $1 AND child = $2`, tx.Agent(), part.Child, part.Amount)
	tx.Queue(`DELETE FROM lineage_pledges WHERE agent = $1 AND owed = 0`, tx.Agent())
}

// takeBack returns to the balance what can no longer be paid, because the parent or the child has ended.
func takeBack(tx *store.Tx) (taken bool, err error) {
	parent, err := registry.Get(tx)
	if err != nil || parent.State == registry.Moved {
		return false, err
	}
	owed, err := pledges(tx)
	for _, p := range owed {
		child, _, err := registry.Find(tx, p.Child)
		if err != nil {
			return false, err
		}
		if parent.State == registry.Alive && child.State == registry.Alive {
			continue
		}
		if err := treasury.Unpledge(tx, p.Child, p.Amount); err != nil {
			return false, err
		}
		if err := reduce(tx, unpledged, p); err != nil {
			return false, err
		}
		taken = true
	}
	return taken, err
}

// Reclaim frees what an agent has pledged and can no longer pay, so that the owner can withdraw it.
func Reclaim(ctx context.Context, s *store.Store, agent string) error {
	return s.Update(ctx, agent, func(tx *store.Tx) error {
		_, err := takeBack(tx)
		return err
	})
}
