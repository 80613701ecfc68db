package wallet

import (
	"context"
	"fmt"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// Part takes the next part of an endowment off what is owed, in a transaction that holds the parent and the child. It is 0 if none is due.
type Part func(parent *store.Tx) (value.Money, error)

// endow books the parent's side of a part, which counts against the wallet's hard caps like any payment.
func endow(tx *store.Tx, child string, next Part) (gate.Order, error) {
	part, err := next(tx)
	if err != nil || part == 0 {
		return gate.Order{}, err
	}
	if err := treasury.Endow(tx, child, part); err != nil {
		return gate.Order{}, err
	}
	totals, err := treasury.CurrentTotals(tx)
	if err != nil {
		return gate.Order{}, err
	}
	order := gate.Order{Agent: tx.Agent(), Key: fmt.Sprint("endowment ", totals.Entries), Amount: part, Payee: child}
	return order, admit(tx, order)
}

func (w *ledger) Endow(ctx context.Context, child string, next Part) error {
	return w.store.UpdateAll(ctx, []string{w.agent, child}, func(tx *store.Tx) error {
		order, err := endow(tx, child, next)
		if err != nil || order.Amount == 0 {
			return err
		}
		return deposit(tx.For(child), income{Amount: order.Amount, From: w.agent})
	})
}

// Endow leaves the child's side to the child's own wallet, which finds the transfer on the chain.
func (w *onChain) Endow(ctx context.Context, child string, next Part) error {
	account, err := w.ensureAccount(ctx, child)
	if err != nil {
		return err
	}
	quote, err := w.quote(ctx, account.Address)
	if err != nil {
		return err
	}
	t := &transfer{Payee: account.Address, Booked: true}
	err = w.store.UpdateAll(ctx, []string{w.agent, child}, func(tx *store.Tx) error {
		order, err := endow(tx, child, next)
		if t.Key, t.Amount = order.Key, order.Amount; err != nil || t.Amount == 0 {
			return err
		}
		return w.sign(tx, quote, t)
	})
	if err == nil && t.Amount > 0 {
		_ = w.resend(ctx, t.Nonce) // it is in the journal, so Sync sees it through
	}
	return err
}
