package evm

import (
	"fmt"
	"strconv"
	"strings"
)

// Chain is a network that a wallet may use, with the token that counts as dollars on it.
type Chain struct {
	ID    uint64
	Name  string
	Token Address
}

type knownChain struct {
	id   uint64
	name string
	usdc string // empty on a local chain, whose owner names a token
}

var testnets = [...]knownChain{
	{84532, "base-sepolia", "0x036CbD53842c5426634e7929541eC2318f3dCF7e"},
	{11155111, "sepolia", "0x1c7D4B196Cb0C7B01d743Fbc6116a902379C7238"},
	{31337, "anvil", ""},
	{1337, "geth-dev", ""},
}

// mainnets are listed only to word their refusal better.
var mainnets = [...]knownChain{
	{id: 1, name: "ethereum"}, {id: 10, name: "optimism"}, {id: 56, name: "bnb"}, {id: 137, name: "polygon"}, {id: 143, name: "monad"},
	{id: 8453, name: "base"}, {id: 42161, name: "arbitrum"}, {id: 42220, name: "celo"}, {id: 43114, name: "avalanche"},
}

func (c knownChain) is(written string) bool {
	name := strings.NewReplacer(" ", "-", "_", "-").Replace(strings.ToLower(written))
	return name == c.name || strings.TrimPrefix(name, "eip155:") == strconv.FormatUint(c.id, 10)
}

// ChainNamed finds a testnet by its id or name, and refuses every other chain. Only a local chain takes a token.
func ChainNamed(written, token string) (Chain, error) {
	var allowed []string
	for _, known := range testnets {
		if known.is(written) {
			return known.withToken(token)
		}
		allowed = append(allowed, fmt.Sprintf("%d (%s)", known.id, known.name))
	}
	what := fmt.Sprintf("chain %q is not a known testnet", written)
	for _, known := range mainnets {
		if known.is(written) {
			what = fmt.Sprintf("chain %d (%s) is a mainnet, where money is real", known.id, known.name)
		}
	}
	return Chain{}, fmt.Errorf("%s; a wallet may use only %s", what, strings.Join(allowed, ", "))
}

func (c knownChain) withToken(token string) (Chain, error) {
	switch {
	case c.usdc == "" && token == "":
		return Chain{}, fmt.Errorf(`chain %d is a local one and has no USDC of its own; add token = "0x…" to [wallet]`, c.id)
	case c.usdc != "" && token != "" && !strings.EqualFold(token, c.usdc):
		return Chain{}, fmt.Errorf("the token on chain %d is USDC at %s, and cannot be another", c.id, c.usdc)
	case c.usdc != "":
		token = c.usdc
	}
	address, err := ParseAddress(token)
	return Chain{ID: c.id, Name: c.name, Token: address}, err
}
