package wallet

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet/evm"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// The books follow final blocks only, so a reorganisation cannot take income back. The number and hash of the last block read
// are saved with the income that it brought, so each block is credited once, whichever process reads it.

// Sync reads income from final blocks, and sees every open transfer through.
func (w *onChain) Sync(ctx context.Context) error {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	if err := w.readIncome(ctx); err != nil {
		return err
	}
	open, err := store.Read(ctx, w.store, w.agent, func(tx *store.Tx) ([]transfer, error) {
		return store.All[transfer](tx, selectTransfers+`AND `+undecided+` ORDER BY nonce`, w.agent)
	})
	for i := 0; i < len(open) && err == nil; i++ {
		_, err = w.follow(ctx, &open[i])
		if errors.Is(err, errNotTaken) || errors.Is(err, errMissing) || errors.Is(err, errPruned) {
			err = nil
		}
	}
	return err
}

var (
	errNotTaken = errors.New("the node did not take the transaction")
	errMissing  = errors.New("a final block has used its nonce, and the node has no receipt of it; look it up elsewhere")
	errPruned   = errors.New("its nonce is used, and the node has neither a receipt nor the final block's state; ask one that keeps more")
)

// follow reports whether the chain, as it now stands, has made a transfer. It sends one that
// is not mined, unless the wallet only reads, and closes one on which a final block has ruled.
func (w *onChain) follow(ctx context.Context, t *transfer) (paid bool, err error) {
	if t.decided() {
		return t.State == transferPaid, nil
	}
	// The final block is read first, so that whatever it holds is in the answers that follow.
	final, err := w.node.Block(ctx, evm.Final)
	if err != nil {
		return false, err
	}
	receipt, err := w.node.Receipt(ctx, t.ID)
	if err != nil {
		return false, err
	}
	if receipt == nil {
		return false, w.followUnmined(ctx, t, final)
	}
	paid = receipt.Paid(w.chain.Token, w.address, t.Payee, uint64(t.Amount))
	t.GasWei = int64(receipt.GasUsed * receipt.GasPrice)
	if receipt.Block > final.Number {
		return paid, nil
	}
	// One URL may stand for several nodes, and the receipt may come from one that still follows an abandoned branch.
	block, err := w.node.Block(ctx, evm.Numbered(uint64(receipt.Block)))
	if err != nil || block.Hash != receipt.BlockHash {
		return false, err
	}
	return paid, w.close(ctx, t, paid)
}

// followUnmined sends a transfer that has no receipt, or finds that its nonce is gone. Only the second needs the state of an old block.
func (w *onChain) followUnmined(ctx context.Context, t *transfer, final evm.Block) error {
	mined, err := w.node.Nonce(ctx, w.address, evm.Latest)
	if err != nil {
		return err
	}
	if uint64(mined) <= t.Nonce {
		if w.key == nil {
			return nil
		}
		if err := w.resend(ctx, t.Nonce); err != nil {
			return fmt.Errorf("%w: %w", errNotTaken, err)
		}
		return nil
	}
	used, err := w.node.Nonce(ctx, w.address, evm.Numbered(uint64(final.Number)))
	if _, refused := errors.AsType[*evm.Refusal](err); refused {
		return errPruned
	}
	if err != nil || uint64(used) <= t.Nonce {
		return err
	}
	if err := w.noteMissing(ctx, t); err != nil {
		return err
	}
	return errMissing
}

func (w *onChain) noteMissing(ctx context.Context, t *transfer) error {
	if t.State == transferMissing {
		return nil
	}
	t.State = transferMissing
	return w.store.Update(ctx, w.agent, func(tx *store.Tx) error { return t.change(tx, transferOpen, transferMissing) })
}

// change moves a transfer to another state and records that, unless it has left the old one meanwhile.
func (t transfer) change(tx *store.Tx, from, to transferState) error {
	changed, err := tx.Exec(`UPDATE wallet_transfers SET state = $4 WHERE agent = $1 AND nonce = $2 AND state = $3`,
		tx.Agent(), t.Nonce, from, to)
	t.State = to
	if changed == 1 {
		_, err = audit.AppendJSON(tx, "transfer", "", t)
	}
	return err
}

func (w *onChain) close(ctx context.Context, t *transfer, paid bool) error {
	closed := *t
	closed.State = transferFailed
	if paid {
		closed.State = transferPaid
	}
	err := w.store.Update(ctx, w.agent, func(tx *store.Tx) error {
		booked, stillOpen, err := store.Find[bool](tx,
			`SELECT booked FROM wallet_transfers WHERE agent = $1 AND nonce = $2 AND `+undecided, w.agent, t.Nonce)
		if !stillOpen {
			return err
		}
		tx.Queue(`UPDATE wallet_transfers SET state = $3, gas_wei = $4 WHERE agent = $1 AND nonce = $2`,
			w.agent, t.Nonce, closed.State, t.GasWei)
		if _, err := audit.AppendJSON(tx, "transfer", "", closed); err != nil || paid {
			return err
		}
		if booked {
			return treasury.Fund(tx, t.Amount, "a failed transfer", t.ID.String())
		}
		return forget(tx, t.Key)
	})
	if err == nil {
		*t = closed
	}
	return err
}

var errOvertaken = errors.New("another process has read these blocks")

func (w *onChain) readIncome(ctx context.Context) error {
	read, err := w.account(ctx, w.agent)
	if err != nil {
		return err
	}
	final, err := w.node.Block(ctx, evm.Final)
	if err != nil || uint64(final.Number) < read.ReadBlock || final.Hash == read.ReadHash {
		return err
	}
	last, err := w.node.Block(ctx, evm.Numbered(read.ReadBlock))
	if err != nil {
		return err
	}
	if last.Hash != read.ReadHash {
		return fmt.Errorf("block %d was final as %s, and the node now has %s; it serves another history than the one in the books",
			read.ReadBlock, read.ReadHash, last.Hash)
	}
	creditBlocks := func(movements []evm.Movement, end evm.Block) error {
		return w.store.Update(ctx, w.agent, func(tx *store.Tx) error {
			moved, err := tx.Exec(`UPDATE wallet_accounts SET read_block = $3, read_hash = $4 WHERE agent = $1 AND read_block = $2`,
				w.agent, read.ReadBlock, end.Number, end.Hash)
			if err != nil {
				return err
			}
			if moved == 0 {
				return errOvertaken
			}
			read.ReadBlock = uint64(end.Number)
			return w.credit(tx, movements)
		})
	}
	err = w.node.Incoming(ctx, w.chain.Token, w.address, read.ReadBlock+1, uint64(final.Number), creditBlocks)
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}

// credit books what the owner or the parent sent as capital, and the rest of each transaction as revenue under its id.
func (w *onChain) credit(tx *store.Tx, movements []evm.Movement) error {
	agent, err := registry.Get(tx)
	if err != nil {
		return err
	}
	parent, err := accountOf(tx, agent.Parent)
	if err != nil {
		return err
	}
	var revenue []income
	for _, m := range movements {
		in := income{Amount: value.Money(m.Units), From: m.From.String(), Receipt: m.Transaction.String()}
		switch last := len(revenue) - 1; {
		case m.Units == 0 || m.From == w.address:
		case m.From != evm.Address{} && (m.From == w.owner || m.From == parent.Address):
			if err := deposit(tx, in); err != nil {
				return err
			}
		case last >= 0 && revenue[last].Receipt == in.Receipt:
			revenue[last].Amount += in.Amount
		default:
			revenue = append(revenue, in)
		}
	}
	for _, in := range revenue {
		if err := receive(tx, in); err != nil {
			return err
		}
	}
	return nil
}
