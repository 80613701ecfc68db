package evm

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
)

// Tag names a block.
type Tag string

// The tags.
const (
	Latest Tag = "latest"
	Final  Tag = "finalized"
)

// Numbered returns the tag of a block's number.
func Numbered(block uint64) Tag { return Tag(fmt.Sprintf("%#x", block)) }

// tokenDecimals makes a unit of the token a millionth of a dollar.
const tokenDecimals = 6

// Check fails unless the node serves the chain, and the token there has six decimals.
func (n *Node) Check(ctx context.Context, chain Chain) error {
	id, err := call[Quantity](ctx, n, "eth_chainId")
	if err != nil {
		return err
	}
	if uint64(id) != chain.ID {
		return fmt.Errorf("the node serves chain %d, and the wallet is for chain %d (%s)", id, chain.ID, chain.Name)
	}
	decimals, err := n.read(ctx, chain.Token, "0x313ce567")
	if err != nil {
		return fmt.Errorf("reading the token at %s: %w", chain.Token, err)
	}
	if decimals != tokenDecimals {
		return fmt.Errorf("the token at %s has %d decimals, and must have %d", chain.Token, decimals, tokenDecimals)
	}
	return nil
}

func (n *Node) read(ctx context.Context, contract Address, calldata string) (Quantity, error) {
	return call[Quantity](ctx, n, "eth_call", map[string]string{"to": contract.String(), "data": calldata}, Latest)
}

// Tokens returns the units of a token that an account holds.
func (n *Node) Tokens(ctx context.Context, token, account Address) (Quantity, error) {
	word := account.word()
	return n.read(ctx, token, "0x70a08231"+hex.EncodeToString(word[:]))
}

// Wei returns what an account has for gas.
func (n *Node) Wei(ctx context.Context, account Address) (Quantity, error) {
	return call[Quantity](ctx, n, "eth_getBalance", account, Latest)
}

// Nonce returns how many of an account's transactions had been mined by a block.
func (n *Node) Nonce(ctx context.Context, account Address, at Tag) (Quantity, error) {
	return call[Quantity](ctx, n, "eth_getTransactionCount", account, at)
}

// Tip returns the priority fee that the node suggests.
func (n *Node) Tip(ctx context.Context) (Quantity, error) {
	return call[Quantity](ctx, n, "eth_maxPriorityFeePerGas")
}

// EstimateGas returns the gas that a transfer would need on top of the latest block. One that would revert is a Refusal.
func (n *Node) EstimateGas(ctx context.Context, from Address, t Transfer) (Quantity, error) {
	trial := map[string]string{"from": from.String(), "to": t.Chain.Token.String(), "data": "0x" + hex.EncodeToString(t.calldata())}
	return call[Quantity](ctx, n, "eth_estimateGas", trial)
}

// Block is the little that a wallet needs of one.
type Block struct {
	Number  Quantity `json:"number"`
	Hash    Hash     `json:"hash"`
	BaseFee Quantity `json:"baseFeePerGas"`
}

// Block returns a block's header.
func (n *Node) Block(ctx context.Context, tag Tag) (Block, error) {
	block, err := call[Block](ctx, n, "eth_getBlockByNumber", tag, false)
	if err == nil && block.Hash == (Hash{}) {
		err = fmt.Errorf("the node has no block %s", tag)
	}
	return block, err
}

// Send broadcasts a signed transaction. No error of it proves that the transaction will not be mined.
func (n *Node) Send(ctx context.Context, raw []byte) error {
	_, err := call[Hash](ctx, n, "eth_sendRawTransaction", "0x"+hex.EncodeToString(raw))
	return err
}

// Receipt says how a mined transaction ended.
type Receipt struct {
	Status    Quantity `json:"status"`
	GasUsed   Quantity `json:"gasUsed"`
	GasPrice  Quantity `json:"effectiveGasPrice"`
	Logs      []log    `json:"logs"`
	Block     Quantity `json:"blockNumber"`
	BlockHash Hash     `json:"blockHash"`
}

// Receipt returns nil for a transaction that is not mined.
func (n *Node) Receipt(ctx context.Context, id Hash) (*Receipt, error) {
	return call[*Receipt](ctx, n, "eth_getTransactionReceipt", id)
}

// Paid reports whether the token itself says that the amount moved, since a transfer can fail without reverting.
func (r *Receipt) Paid(token, from, to Address, units uint64) bool {
	for _, entry := range r.Logs {
		if m, ok := entry.movement(token); ok && r.Status == 1 && m.From == from && m.To == to && m.Units == units {
			return true
		}
	}
	return false
}

type log struct {
	Address     Address `json:"address"`
	Topics      []Hash  `json:"topics"`
	Data        string  `json:"data"`
	Transaction Hash    `json:"transactionHash"`
	Removed     bool    `json:"removed"`
}

// Movement is a Transfer event of a token.
type Movement struct {
	Transaction Hash
	From, To    Address
	Units       uint64
}

func transferTopic() Hash { return keccak([]byte("Transfer(address,address,uint256)")) }

func (l *log) movement(token Address) (Movement, bool) {
	var units Quantity
	if l.Removed || l.Address != token || len(l.Topics) != 3 || l.Topics[0] != transferTopic() ||
		units.UnmarshalText([]byte(l.Data)) != nil {
		return Movement{}, false
	}
	return Movement{Transaction: l.Transaction, From: l.Topics[1].address(), To: l.Topics[2].address(), Units: uint64(units)}, true
}

// widestSpan is the most blocks that one request for logs covers.
const widestSpan = 500

// Incoming passes fn what an account received in each span of blocks from first to last, in order, with the span's last block.
// It narrows the spans for a node that refuses them, and never skips one that failed.
func (n *Node) Incoming(ctx context.Context, token, account Address, first, last uint64, fn func([]Movement, Block) error) error {
	for span := uint64(widestSpan); first <= last; {
		end := min(first+span-1, last)
		logs, err := call[*[]log](ctx, n, "eth_getLogs", map[string]any{
			"address": token, "fromBlock": Quantity(first), "toBlock": Quantity(end), "topics": []any{transferTopic(), nil, account.word()},
		})
		_, refused := errors.AsType[*Refusal](err)
		switch {
		case refused && end > first:
			span = (end - first + 1) / 2
			continue
		case err != nil:
			return err
		case logs == nil:
			return errors.New("eth_getLogs: the node answered null")
		}
		block, err := n.Block(ctx, Numbered(end))
		if err != nil {
			return err
		}
		var movements []Movement
		for _, entry := range *logs {
			if m, ok := entry.movement(token); ok && m.To == account {
				movements = append(movements, m)
			}
		}
		if err := fn(movements, block); err != nil {
			return err
		}
		first = end + 1
	}
	return nil
}
