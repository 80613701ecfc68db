package wallet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/wallet/evm"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// A payment on a chain is signed once, and the signed bytes are committed to the store before any node sees them. Every later
// attempt, also after a crash, sends those same bytes, and their nonce lets the chain take them only once. A transfer counts as
// paid when it is mined, but as failed only when a final block says so. Until then its ending is unknown.

// transfer is a row of the journal of signed transactions.
type transfer struct {
	Nonce  uint64        `json:"nonce"`
	Key    string        `json:"key"`
	ID     evm.Hash      `json:"transaction"`
	Raw    []byte        `json:"-"`
	Payee  evm.Address   `json:"-"` // it may be a secret, like the amount; the chain has both in the record that permits them
	Amount value.Money   `json:"-"`
	State  transferState `json:"state"`
	// Booked says that the books count the money as gone, so that a failure must be put back.
	Booked bool  `json:"-"`
	GasWei int64 `json:"gas_wei,string"`
}

// transferState changes only by a final block, or by the owner for a transfer that is missing.
type transferState string

const (
	transferOpen   transferState = "open"
	transferPaid   transferState = "paid"
	transferFailed transferState = "failed"
	// A final block has used the nonce, and the node has no receipt. It may lag or have forgotten, so that proves no failure.
	transferMissing transferState = "missing"
)

const undecided = `state IN ('open', 'missing')`

const selectTransfers = `SELECT nonce, payment, id, raw, payee, amount, state, booked, gas_wei FROM wallet_transfers WHERE agent = $1 `

// lastTransfer returns the zero transfer if nothing was signed under the key.
func lastTransfer(tx *store.Tx, key string) (transfer, error) {
	last, _, err := store.Find[transfer](tx, selectTransfers+`AND payment = $2 ORDER BY nonce DESC LIMIT 1`, tx.Agent(), key)
	return last, err
}

// live says that the transfer has moved money, or still may.
func (t *transfer) live() bool { return t.State != "" && t.State != transferFailed }

func (t *transfer) decided() bool { return t.State == transferPaid || t.State == transferFailed }

func (w *onChain) Pay(ctx context.Context, permit gate.Permit) gate.Result {
	order, err := permit.Redeem()
	if err != nil {
		return gate.Result{Ending: gate.Unavailable, Detail: err.Error()}
	}
	return w.pay(ctx, order)
}

// pay signs an order at most once. Whatever happens after that, only those same bytes are ever sent for it.
func (w *onChain) pay(ctx context.Context, order gate.Order) gate.Result {
	ctx, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	journal := func() (transfer, error) {
		return store.Read(context.WithoutCancel(ctx), w.store, w.agent, func(tx *store.Tx) (transfer, error) {
			return lastTransfer(tx, order.Key)
		})
	}
	t, err := journal()
	if err == nil && !t.live() && (!order.Retry || t.State == "") {
		signErr := w.signOrder(ctx, order)
		// The journal, and not the error, says whether there are bytes that may be sent.
		t, err = journal()
		if err == nil && !t.live() {
			if signErr == nil {
				signErr = errors.New("the transfer was not signed")
			}
			order.Retry = false
			return failure(order, signErr)
		}
	}
	if err == nil {
		err = w.await(ctx, &t)
	}
	switch {
	case err != nil:
		return gate.Result{Ending: gate.Unknown, Detail: err.Error()}
	case t.State == transferFailed:
		return gate.Result{Ending: gate.Declined, Detail: fmt.Sprintf("transaction %s failed on the chain", t.ID)}
	}
	return success(t.ID.String())
}

func (w *onChain) signOrder(ctx context.Context, order gate.Order) error {
	payee, err := evm.ParseAddress(strings.TrimSpace(order.Payee))
	switch {
	case err != nil:
		return refusal(err.Error())
	case order.Agent != w.agent:
		return refusal("the permit is another agent's")
	case payee == w.address || payee == w.chain.Token || payee == evm.Address{}:
		return refusal("the payee is the wallet itself, the token or nobody, and cannot be paid")
	}
	quote, err := w.quote(ctx, payee)
	if err != nil {
		return err
	}
	return w.store.Update(ctx, w.agent, func(tx *store.Tx) error {
		if earlier, err := lastTransfer(tx, order.Key); err != nil || earlier.live() {
			return err
		}
		if err := admit(tx, order); err != nil {
			return err
		}
		return w.sign(tx, quote, &transfer{Key: order.Key, Payee: payee, Amount: order.Amount})
	})
}

// sign journals a transfer under the next nonce. It always offers the ceiling, of which the chain takes
// only the going price, so that a transfer never has to be signed again with a higher fee.
func (w *onChain) sign(tx *store.Tx, q quote, t *transfer) error {
	if t.Amount > q.held {
		return refusal(fmt.Sprintf("the wallet holds %s on the chain, which is less than %s", q.held, t.Amount))
	}
	next, err := store.One[uint64](tx, `SELECT COALESCE(MAX(nonce) + 1, 0) FROM wallet_transfers WHERE agent = $1`, w.agent)
	if err != nil {
		return err
	}
	t.Nonce, t.State = max(next, q.nonce), transferOpen
	t.Raw, t.ID = w.key.Sign(evm.Transfer{
		Chain: w.chain, Nonce: t.Nonce, Gas: q.gas, Tip: q.tip, FeeCap: q.feeCap, Payee: t.Payee, Units: uint64(t.Amount),
	})
	tx.Queue(`INSERT INTO wallet_transfers (agent, nonce, payment, id, raw, payee, amount, state, booked, gas_wei)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 0)`, w.agent, t.Nonce, t.Key, t.ID, t.Raw, t.Payee, t.Amount, t.State, t.Booked)
	_, err = audit.AppendJSON(tx, "transfer", "", t)
	return err
}

// await sends a transfer until it has paid, or has failed for good. A payment counts once it is mined,
// since Sync sends it again should a reorganisation undo that. A failure counts only when it is final.
func (w *onChain) await(ctx context.Context, t *transfer) error {
	const longestPause = time.Second
	var trouble error
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		paid, err := w.follow(ctx, t)
		if err == nil && (paid || t.decided()) {
			return w.book(ctx, t)
		}
		if ctx.Err() == nil {
			trouble = err
		}
		select {
		case <-ctx.Done():
			return errors.Join(fmt.Errorf("transaction %s is signed, and its ending is not known", t.ID), trouble)
		case <-time.After(pause):
		}
	}
}

func (w *onChain) book(ctx context.Context, t *transfer) error {
	return w.store.Update(context.WithoutCancel(ctx), w.agent, func(tx *store.Tx) (err error) {
		tx.Queue(`UPDATE wallet_transfers SET booked = TRUE WHERE agent = $1 AND nonce = $2 AND state <> 'failed'`, w.agent, t.Nonce)
		t.State, err = store.One[transferState](tx, `SELECT state FROM wallet_transfers WHERE agent = $1 AND nonce = $2`, w.agent, t.Nonce)
		return err
	})
}

// resend sends every transfer up to a nonce that the chain has not mined, in order, because a gap blocks all later ones.
func (w *onChain) resend(ctx context.Context, upTo uint64) error {
	mined, err := w.node.Nonce(ctx, w.address, evm.Latest)
	if err != nil {
		return err
	}
	waiting, err := store.Read(ctx, w.store, w.agent, func(tx *store.Tx) ([][]byte, error) {
		return store.All[[]byte](tx, `SELECT raw FROM wallet_transfers WHERE agent = $1 AND nonce >= $2 AND nonce <= $3 ORDER BY nonce`,
			w.agent, mined, upTo)
	})
	for _, raw := range waiting {
		err = w.node.Send(ctx, raw) // "already known" and the like prove nothing, so the later ones go too
	}
	return err
}
