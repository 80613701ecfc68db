package wallet

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet/evm"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// Deposit is money that the owner enters into an agent's books.
type Deposit struct {
	Amount value.Money `json:"amount"`
	// Income makes it revenue from outside, and not capital. Receipt then names it for EARNS, and is made up if it is empty.
	Income  bool   `json:"income,omitempty"`
	Receipt string `json:"receipt,omitempty"`
}

type withdrawal struct {
	Amount string `json:"amount"`
}

const theOwner = "owner"

func (w *ledger) Fund(ctx context.Context, key *owner.Key, d Deposit) (receipt string, err error) {
	if d.Income {
		d.Receipt = cmp.Or(d.Receipt, "r-"+strings.ToLower(rand.Text()[:12]))
	}
	return d.Receipt, w.store.Update(ctx, w.agent, func(tx *store.Tx) error {
		if err := kill.Check(tx); err != nil {
			return err
		}
		if err := owner.Record(tx, key, "fund", d); err != nil {
			return err
		}
		if d.Income {
			return treasury.Receive(tx, d.Amount, theOwner, d.Receipt)
		}
		return treasury.Fund(tx, d.Amount, theOwner, d.Receipt)
	})
}

func (w *ledger) Withdraw(ctx context.Context, key *owner.Key, amount value.Money) error {
	return w.store.Update(ctx, w.agent, func(tx *store.Tx) error { return withdraw(tx, key, amount, theOwner) })
}

func withdraw(tx *store.Tx, key *owner.Key, amount value.Money, to string) error {
	agent, err := registry.Get(tx)
	if err != nil {
		return err
	}
	if agent.State == registry.Moved { // its money went with it
		return kill.Check(tx)
	}
	amounts, err := audit.AmountsOf(tx) // the owner often takes all that is left
	if err != nil {
		return err
	}
	if err := owner.Record(tx, key, "withdraw", withdrawal{Amount: amounts.Field(amount)}); err != nil {
		return err
	}
	return treasury.Withdraw(tx, amount, to, "")
}

var errNoOwner = errors.New(`the wallet does not know the owner's address; add owner = "0x…" to [wallet], and sign again`)

// Fund only says what to do, since money on a chain cannot be written into the books.
func (w *onChain) Fund(_ context.Context, _ *owner.Key, d Deposit) (string, error) {
	switch {
	case d.Income:
		return "", fmt.Errorf("the income of `%s` is read from the chain; its address is %s", w.agent, w.address)
	case w.owner == evm.Address{}:
		return "", errNoOwner
	}
	return "", fmt.Errorf("`%s` is funded on the chain: send %s USDC on %s from %s to %s, with some ETH for gas; "+
		"it counts once its block is final",
		w.agent, d.Amount.Decimal(), w.chain.Name, w.owner, w.address)
}

func (w *onChain) Withdraw(ctx context.Context, key *owner.Key, amount value.Money) error {
	if w.owner == (evm.Address{}) {
		return errNoOwner
	}
	ctx, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	if err := w.Sync(ctx); err != nil {
		return err
	}
	quote, err := w.quote(ctx, w.owner)
	if err != nil {
		return err
	}
	t := &transfer{Key: "withdrawal " + rand.Text(), Payee: w.owner, Amount: amount, Booked: true}
	err = w.store.Update(ctx, w.agent, func(tx *store.Tx) error {
		if err := withdraw(tx, key, amount, w.owner.String()); err != nil {
			return err
		}
		return w.sign(tx, quote, t)
	})
	if err != nil {
		return err
	}
	if err := w.await(ctx, t); err != nil {
		return fmt.Errorf("the withdrawal is booked, so do not repeat it: %w", err)
	}
	if t.State == transferFailed {
		return fmt.Errorf("transaction %s failed on the chain, and the amount is back in the books", t.ID)
	}
	return nil
}
