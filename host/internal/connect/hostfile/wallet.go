package hostfile

import (
	"time"

	"github.com/pelletier/go-toml/v2/unstable"
)

// The kinds of wallet.
const (
	LedgerWallet = "ledger"
	EVMWallet    = "evm"
)

// Wallet is the [wallet] table.
type Wallet struct {
	Kind    string
	RPC     string
	Chain   string   // the chain's id or name, as written
	Network []string // private addresses that the node's host name may resolve to

	Token      string        // the address of the token on a local chain
	Owner      string        // the address whose deposits are capital, and to which withdrawals go
	GasCeiling int           // the most that one transfer may cost, in gwei; 0 leaves it to the wallet
	Timeout    time.Duration // how long a payment waits to be mined
}

func (w *Wallet) decode(t *table) {
	kind := t.take("kind")
	w.Kind = t.oneOf(kind, LedgerWallet, LedgerWallet, EVMWallet)
	rpc, chain := t.take("rpc"), t.take("chain")
	w.Network = t.network()
	if w.Kind == EVMWallet {
		w.Token, w.Owner = t.word(t.take("token"), ""), t.word(t.take("owner"), "")
		w.GasCeiling, w.Timeout = t.count(t.take("gas_ceiling"), 0), t.duration(t.take("timeout"), DefaultTimeout)
	}
	switch {
	case w.Kind == LedgerWallet && (rpc != nil || chain != nil):
		t.fail(placeOf(rpc, chain), `add kind = "evm"`, "a ledger wallet has no `rpc` or `chain`")
	case w.Kind != EVMWallet:
	case rpc == nil || chain == nil:
		t.fail(kind.place, `add rpc = "${RPC_URL}" and chain = 84532`, "an evm wallet needs `rpc` and `chain`")
	default:
		url := t.url(rpc)
		t.forbidPlaceholders(rpc, url)
		w.RPC, w.Chain = url.Prefix(), chain.text
		if chain.kind != unstable.Integer {
			w.Chain = t.word(chain, "")
		}
	}
}
