package wallet

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// ledger is the wallet of book money. Settling is all there is to a payment, unless the payee is an agent of the same store.
type ledger struct {
	store *store.Store
	agent string
}

func (w *ledger) Sync(context.Context) error { return nil }

func (w *ledger) Pay(ctx context.Context, permit gate.Permit) gate.Result {
	order, err := permit.Redeem()
	if err != nil {
		return gate.Result{Ending: gate.Unavailable, Detail: err.Error()}
	}
	return w.pay(ctx, order)
}

func (w *ledger) pay(ctx context.Context, order gate.Order) gate.Result {
	payee, err := store.Read(ctx, w.store, "", func(tx *store.Tx) (string, error) {
		agent, _, err := registry.Find(tx, strings.TrimSpace(order.Payee))
		return agent.ID, err
	})
	switch {
	case err != nil:
	case payee == order.Agent:
		err = refusal("an agent cannot pay itself")
	case payee == "":
		err = w.store.Update(ctx, order.Agent, func(tx *store.Tx) error { return admit(tx, order) })
	default:
		err = w.store.UpdateAll(ctx, []string{order.Agent, payee}, func(tx *store.Tx) error { return payAgent(tx, tx.For(payee), order) })
	}
	if errors.Is(err, store.ErrUnreachable) {
		return gate.Result{Ending: gate.Unknown, Detail: err.Error()}
	} else if err != nil {
		return failure(order, err)
	}
	return success(order.Key)
}

// payAgent settles the payer's side along with the payee's, so that the money is never in both places or in neither.
func payAgent(payer, payee *store.Tx, order gate.Order) error {
	agent, err := registry.Get(payee)
	if err != nil {
		return err
	}
	terms, err := treasury.CurrentTerms(payee)
	if err != nil {
		return err
	}
	if terms.Wallet != treasury.PlayMoney || agent.State == registry.Moved {
		return refusal(fmt.Sprintf("agent `%s` does not keep its money in this store's ledger", agent.ID))
	}
	if err := admit(payer, order); err != nil {
		return err
	}
	if err := treasury.Settle(payer, order.Key); err != nil {
		return err
	}
	return receive(payee, income{Amount: order.Amount, From: order.Agent, Receipt: order.Key})
}

// income is revenue or capital that has arrived.
type income struct {
	Amount        value.Money
	From, Receipt string
}

// incomeRecord is the body of an `income` or a `deposit` record.
type incomeRecord struct {
	Amount  string `json:"amount"`
	From    string `json:"from"`
	Receipt string `json:"receipt,omitempty"`
}

func (in income) record(amounts audit.Amounts) incomeRecord {
	return incomeRecord{Amount: amounts.Field(in.Amount), From: in.From, Receipt: in.Receipt}
}

// receive books revenue and records it, unless the receipt is already in the books.
func receive(tx *store.Tx, in income) error {
	err := treasury.Receive(tx, in.Amount, in.From, in.Receipt)
	if errors.Is(err, treasury.ErrReceiptTaken) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = audit.AppendJSON(tx, "income", "", in.record(audit.Amounts{}))
	return err
}

// deposit books capital and records it.
func deposit(tx *store.Tx, in income) error {
	if err := treasury.Fund(tx, in.Amount, in.From, in.Receipt); err != nil {
		return err
	}
	amounts, err := audit.AmountsOf(tx) // a child's capital is half its parent's surplus
	if err != nil {
		return err
	}
	_, err = audit.AppendJSON(tx, "deposit", "", in.record(amounts))
	return err
}
