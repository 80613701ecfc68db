// Package wallet moves money that the gate has permitted, and checks the hard caps again before it does.
//
// There are two wallets: play money, which exists only in the books (ledger.go), and a token on a testnet (send.go, sync.go).
// A payment that a binding makes passes through Guard. All three are counted by the meter (meter.go), apart from the treasury.
package wallet

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// Wallet holds one agent's money. It is safe for concurrent use.
type Wallet interface {
	// Pay makes the payment of a PAYS tool that has no binding. It is idempotent, so one with an unknown ending may be tried again.
	Pay(context.Context, gate.Permit) gate.Result
	// Sync brings income into the books. Call it as a run starts, and before crediting a receipt.
	Sync(context.Context) error
	// Endow pays a child one part of what was pledged to it.
	Endow(ctx context.Context, child string, next Part) error
	// Fund is the owner's deposit. It returns the receipt, if there is one.
	Fund(context.Context, *owner.Key, Deposit) (receipt string, err error)
	// Withdraw returns money to the owner. It passes no cap, and works also when the agent is killed or dead.
	Withdraw(context.Context, *owner.Key, value.Money) error
}

// Open returns the wallet that a resolved host file gives an agent. One on a chain checks its node through client, and unlocks its key.
func Open(ctx context.Context, s *store.Store, agent string, settings hostfile.Wallet, client *http.Client) (Wallet, error) {
	if settings.Kind != hostfile.EVMWallet {
		return &ledger{store: s, agent: agent}, nil
	}
	w, err := newOnChain(s, agent, settings, client)
	if err != nil {
		return nil, err
	}
	return w, w.unlock(ctx)
}

// Observe is Sync for a wallet that is not open. It needs no passphrase, and sends nothing.
func Observe(ctx context.Context, s *store.Store, agent string, settings hostfile.Wallet, client *http.Client) error {
	if settings.Kind != hostfile.EVMWallet {
		return nil
	}
	w, err := newOnChain(s, agent, settings, client)
	if err != nil {
		return err
	}
	account, err := w.account(ctx, agent)
	w.address = account.Address
	if err != nil || account.SealedKey == nil {
		return err
	}
	if err := w.node.Check(ctx, w.chain); err != nil {
		return err
	}
	return w.Sync(ctx)
}

// Name returns what treasury.Terms calls a wallet. It refuses a chain that is no testnet.
func Name(settings hostfile.Wallet) (string, error) {
	if settings.Kind != hostfile.EVMWallet {
		return treasury.PlayMoney, nil
	}
	w, err := newOnChain(nil, "", settings, nil)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s %s", w.chain.Name, w.chain.Token), nil
}

// Guard lets carry make a payment only if the wallet's own records have room for it under the hard caps.
// A binding's call goes through it; Pay does so by itself.
func Guard(ctx context.Context, s *store.Store, permit gate.Permit, carry func(context.Context, gate.Permit) gate.Result) gate.Result {
	order, err := permit.Peek()
	if err != nil {
		return gate.Result{Ending: gate.Unavailable, Detail: err.Error()}
	}
	defer permit.Redeem() //nolint:errcheck // so that one which the wallet refuses cannot be taken elsewhere
	return guard(ctx, s, order, func() gate.Result { return carry(ctx, permit) })
}

func guard(ctx context.Context, s *store.Store, order gate.Order, carry func() gate.Result) gate.Result {
	if err := s.Update(ctx, order.Agent, func(tx *store.Tx) error { return admit(tx, order) }); err != nil {
		return failure(order, err)
	}
	report := carry()
	if !order.Retry && (report.Ending == gate.Declined || report.Ending == gate.Unavailable) { // a retry says nothing of the first attempt
		err := s.Update(context.WithoutCancel(ctx), order.Agent, func(tx *store.Tx) error { return forget(tx, order.Key) })
		if err != nil {
			return gate.Result{Ending: gate.Unknown, Detail: report.Detail + "; " + err.Error()}
		}
	}
	return report
}

// Release frees a payment that the owner says was never made, both in the wallet's records and in the treasury.
// It frees nothing if lost records made another attempt at that payment, which the owner's word does not cover.
func Release(tx *store.Tx, key string) error {
	if lost, err := treasury.IsLost(tx, key); err != nil || lost {
		return err
	}
	signed, err := lastTransfer(tx, key)
	if err != nil {
		return err
	}
	if signed.State == transferMissing {
		err = signed.change(tx, transferMissing, transferFailed)
	} else if signed.live() {
		err = fmt.Errorf("the payment is signed as transaction %s, which has been mined or still may be; "+
			"only the chain can say that it failed", signed.ID)
	}
	if err != nil {
		return err
	}
	if err := treasury.Release(tx, key); err != nil {
		return err
	}
	return forget(tx, key)
}

// refusal is a wallet's plain no.
type refusal string

func (r refusal) Error() string { return string(r) }

// failure reports an attempt that moved nothing, which says nothing of an earlier one.
func failure(order gate.Order, err error) gate.Result {
	report := gate.Result{Ending: gate.Unavailable, Detail: err.Error()}
	if _, refused := errors.AsType[refusal](err); refused {
		report.Ending = gate.Declined
	}
	if order.Retry {
		report.Ending = gate.Unknown
	}
	return report
}

func success(receipt string) gate.Result {
	return gate.Result{Ending: gate.Done, Outputs: value.Record(value.Field{Name: "receipt", Value: value.String(receipt)})}
}
