package evm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/decred/dcrd/dcrec/secp256k1/v4"
)

// checksummed is a vector of EIP-55.
const checksummed = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"

func TestAddresses(t *testing.T) {
	for _, text := range []string{checksummed, strings.ToLower(checksummed), "0x" + strings.ToUpper(checksummed[2:])} {
		if address, err := ParseAddress(text); err != nil || address.String() != checksummed {
			t.Errorf("%s: %s, %v", text, address, err)
		}
	}
	for _, text := range []string{
		"",
		"0xzz",
		checksummed[2:],
		checksummed + "00",
		strings.Replace(checksummed, "aA", "Aa", 1),
		"0x" + strings.Repeat("g", 40),
	} {
		if address, err := ParseAddress(text); err == nil {
			t.Errorf("%q read as %s", text, address)
		}
	}
}

func TestSignedTransferHasTheKnownID(t *testing.T) {
	key := &Key{secp256k1.PrivKeyFromBytes([]byte{1})}
	chain, _ := ChainNamed("Base Sepolia", "")
	payee, _ := ParseAddress(checksummed)
	_, id := key.Sign(Transfer{Chain: chain, Gas: 100_000, Tip: 1e9, FeeCap: 2e9, Payee: payee, Units: 5_000_000})
	if key.Address().String() != "0x7E5F4552091A69125d5DfCb7b8C2659029395Bdf" ||
		id.String() != "0x271fd0c94eabeaa72cde949dca65aa8a0c7b8f789a26d6ce5301c7d62d36ea8e" {
		t.Errorf("%s signed %s", key.Address(), id)
	}
}

func TestOnlyTestnetsAreAllowed(t *testing.T) {
	for _, c := range []struct{ chain, token, want string }{
		{"8453", "", "is a mainnet"}, {"ethereum", "", "is a mainnet"}, {"999", checksummed, "not a known testnet"},
		{"31337", "", "add token"}, {"84532", checksummed, "cannot be another"},
	} {
		if _, err := ChainNamed(c.chain, c.token); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", c.chain, err)
		}
	}
	if _, err := ChainNamed("11155111", ""); err != nil {
		t.Error(err)
	}
}

func TestSealedKeyNeedsItsPassphrase(t *testing.T) {
	key, _ := NewKey()
	sealed, _ := key.Seal("right")
	opened, err := OpenKey(sealed, "right")
	if err != nil || opened.Address() != key.Address() || bytes.Contains(sealed, key.private.Serialize()) {
		t.Error(err)
	}
	if _, err := OpenKey(sealed, "wrong"); !errors.Is(err, ErrPassphrase) {
		t.Error(err)
	}
}

func TestIncomingNarrowsItsSpansAndStopsAtOneThatFails(t *testing.T) {
	const broken = 37
	limited := true
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Params []json.RawMessage }
		var span struct{ FromBlock, ToBlock Quantity }
		_ = json.NewDecoder(r.Body).Decode(&request)
		switch isBlock := json.Unmarshal(request.Params[0], &span) != nil; {
		case limited:
			limited = false
			w.WriteHeader(http.StatusTooManyRequests)
		case isBlock:
			fmt.Fprintf(w, `{"result":{"number":%s,"hash":"%s"}}`, request.Params[0], Hash{1})
		case span.ToBlock-span.FromBlock >= 10:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		case span.ToBlock >= broken:
			fmt.Fprint(w, `{"error":{"code":-32000,"message":"missing"}}`)
		default:
			fmt.Fprint(w, `{"result":[]}`)
		}
	}))
	defer server.Close()
	var reached Quantity
	node := &Node{server.URL + "/secret", server.Client()}
	err := node.Incoming(t.Context(), Address{}, Address{}, 1, 1000, func(_ []Movement, b Block) error { reached = b.Number; return nil })
	if reached != broken-1 || err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("read up to %d: %v", reached, err)
	}
}
