package wallet

// This file asks the chain what a transfer needs before it is signed. It asks only about the latest block,
// since most nodes have pruned the state of older ones.

import (
	"context"
	"fmt"

	"github.com/agentl-dev/agentl/host/internal/money/wallet/evm"
	"github.com/agentl-dev/agentl/lang/value"
)

// leastGas leaves room for a payee who empties their account between the estimate and the transfer.
// The token must then store a new balance, which triples the cost on Sepolia. Gas that is not used is not paid for.
const leastGas = 180_000

// quote is what the chain says just before a transfer is signed. Fees are in wei for each unit of gas.
type quote struct {
	nonce, gas, tip, feeCap uint64
	held                    value.Money
}

func (w *onChain) quote(ctx context.Context, payee evm.Address) (quote, error) {
	if err := w.node.Check(ctx, w.chain); err != nil {
		return quote{}, err
	}
	wei, err := w.node.Wei(ctx, w.address)
	if err != nil {
		return quote{}, err
	}
	if uint64(wei) < w.gasCeiling {
		return quote{}, fmt.Errorf("%s has %d wei for gas, and a transfer needs %d at hand", w.address, wei, w.gasCeiling)
	}
	held, err := w.node.Tokens(ctx, w.chain.Token, w.address)
	if err != nil {
		return quote{}, err
	}
	gas, err := w.gasFor(ctx, payee, uint64(held))
	if err != nil {
		return quote{}, err
	}
	feeCap := w.gasCeiling / gas
	tip, err := w.tipWithin(ctx, feeCap)
	if err != nil {
		return quote{}, err
	}
	nonce, err := w.node.Nonce(ctx, w.address, evm.Latest)
	if err != nil {
		return quote{}, err
	}
	return quote{nonce: uint64(nonce), gas: gas, tip: tip, feeCap: feeCap, held: value.Money(held)}, nil
}

// gasFor returns the gas limit of a transfer to the payee: the node's estimate and a quarter.
func (w *onChain) gasFor(ctx context.Context, payee evm.Address, held uint64) (uint64, error) {
	// The cost depends on the payee and not on the amount, so the smallest amount that the wallet can send stands for any.
	trial := evm.Transfer{Chain: w.chain, Payee: payee, Units: min(held, 1)}
	estimate, err := w.node.EstimateGas(ctx, w.address, trial)
	if err != nil {
		return 0, err
	}
	return max(uint64(estimate+estimate/4), leastGas), nil
}

// tipWithin returns the tip that the node suggests, unless the going price of gas is above the cap.
func (w *onChain) tipWithin(ctx context.Context, feeCap uint64) (uint64, error) {
	head, err := w.node.Block(ctx, evm.Latest)
	if err != nil {
		return 0, err
	}
	tip, err := w.node.Tip(ctx)
	if err != nil {
		return 0, err
	}
	price := uint64(head.BaseFee + tip)
	if price > feeCap {
		return 0, fmt.Errorf("gas costs %d wei a unit, and the wallet's gas_ceiling allows %d", price, feeCap)
	}
	return uint64(tip), nil
}
