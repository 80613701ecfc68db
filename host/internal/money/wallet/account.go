package wallet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/money/wallet/evm"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// defaultGasCeiling is the most that one transfer may cost in gas, in gwei: 0.002 ETH.
const defaultGasCeiling = 2_000_000

// onChain is the wallet that holds USDC on a testnet.
type onChain struct {
	store   *store.Store
	agent   string
	node    *evm.Node
	chain   evm.Chain
	owner   evm.Address // zero if the host file names none
	timeout time.Duration
	// gasCeiling is the most that one transfer may cost, in wei.
	gasCeiling uint64

	key     *evm.Key // nil in a wallet that only reads
	address evm.Address
	syncing sync.Mutex
}

func newOnChain(s *store.Store, agent string, settings hostfile.Wallet, client *http.Client) (w *onChain, err error) {
	const gwei = 1_000_000_000
	w = &onChain{
		store: s, agent: agent, node: &evm.Node{URL: settings.RPC, Client: client},
		gasCeiling: uint64(cmp.Or(settings.GasCeiling, defaultGasCeiling)) * gwei,
		timeout:    cmp.Or(settings.Timeout, hostfile.DefaultTimeout),
	}
	if w.chain, err = evm.ChainNamed(settings.Chain, settings.Token); err == nil && settings.Owner != "" {
		w.owner, err = evm.ParseAddress(settings.Owner)
	}
	if err != nil {
		return nil, fmt.Errorf("[wallet]: %w", err)
	}
	return w, nil
}

// account is a row of wallet_accounts.
type account struct {
	Address   evm.Address
	SealedKey []byte
	ReadBlock uint64
	ReadHash  evm.Hash
}

// accountOf returns the zero account for an agent that has none yet.
func accountOf(tx *store.Tx, agent string) (account, error) {
	found, _, err := store.Find[account](tx, `SELECT address, sealed_key, read_block, read_hash FROM wallet_accounts WHERE agent = $1`,
		agent)
	return found, err
}

func (w *onChain) account(ctx context.Context, agent string) (account, error) {
	return store.Read(ctx, w.store, agent, func(tx *store.Tx) (account, error) { return accountOf(tx, agent) })
}

func passphrase() (string, error) {
	if passphrase := os.Getenv("AGENTL_WALLET_PASSPHRASE"); passphrase != "" {
		return passphrase, nil
	}
	return "", errors.New("an evm wallet's key is kept under a passphrase; set AGENTL_WALLET_PASSPHRASE")
}

// unlock checks the node and opens the agent's key.
func (w *onChain) unlock(ctx context.Context) error {
	passphrase, err := passphrase()
	if err != nil {
		return err
	}
	if err := w.node.Check(ctx, w.chain); err != nil {
		return err
	}
	account, err := w.ensureAccount(ctx, w.agent)
	if err != nil {
		return err
	}
	if w.key, err = evm.OpenKey(account.SealedKey, passphrase); err != nil {
		return fmt.Errorf("AGENTL_WALLET_PASSPHRASE does not open the wallet of `%s`: %w", w.agent, err)
	}
	w.address = w.key.Address()
	return nil
}

// ensureAccount makes an agent's key on first need. Nothing can have been paid to it before the present block.
func (w *onChain) ensureAccount(ctx context.Context, agent string) (account, error) {
	if existing, err := w.account(ctx, agent); err != nil || existing.SealedKey != nil {
		return existing, err
	}
	passphrase, err := passphrase()
	if err != nil {
		return account{}, err
	}
	start, err := w.node.Block(ctx, evm.Final)
	if err != nil {
		return account{}, err
	}
	key, err := evm.NewKey()
	if err != nil {
		return account{}, err
	}
	sealed, err := key.Seal(passphrase)
	if err != nil {
		return account{}, err
	}
	err = w.store.Update(ctx, agent, func(tx *store.Tx) error {
		added, err := tx.Exec(`INSERT INTO wallet_accounts (agent, address, sealed_key, read_block, read_hash) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT DO NOTHING`, agent, key.Address(), sealed, start.Number, start.Hash)
		if added == 1 {
			_, err = audit.AppendJSON(tx, "wallet", "", Account{Chain: w.chain.Name, Address: key.Address()})
		}
		return err
	})
	if err != nil {
		return account{}, err
	}
	return w.account(ctx, agent)
}

// Account is what there is to show of a wallet on a chain.
type Account struct {
	Chain   string      `json:"chain,omitempty"`
	Address evm.Address `json:"address"`
	GasWei  int64       `json:"gas_wei,string"` // paid so far, outside every cap
	Open    int         `json:"open_transfers"` // signed, and not yet final
}

// AccountOf returns nil for an agent that has no account on a chain.
func AccountOf(tx *store.Tx) (*Account, error) {
	shown, found, err := store.Find[Account](tx, `SELECT '', address,
		(SELECT CAST(SUM(gas_wei) AS BIGINT) FROM wallet_transfers WHERE agent = $1),
		(SELECT COUNT(*) FROM wallet_transfers WHERE agent = $1 AND `+undecided+`) FROM wallet_accounts WHERE agent = $1`, tx.Agent())
	if !found {
		return nil, err
	}
	return &shown, nil
}
