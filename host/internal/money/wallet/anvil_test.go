//go:build integration

package wallet

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/money/books"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet/evm"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

const (
	usdc         = "0x036CbD53842c5426634e7929541eC2318f3dCF7e"
	ownerAddress = "0x00000000000000000000000000000000000000a1"
	customer     = "0x00000000000000000000000000000000000000c2"
	supplier     = "0x00000000000000000000000000000000000000d3"
	frozen       = "0x00000000000000000000000000000000000000f0"
	blocked      = "0x00000000000000000000000000000000000000b0"
)

// tokenCode is the token as it stands on a chain, and tokenCreation is the transaction that puts it there.
var (
	tokenCode     = sync.OnceValue(func() string { return compileToken("evm.deployedBytecode.object") })
	tokenCreation = sync.OnceValue(func() string { return compileToken("evm.bytecode.object") })
)

func compileToken(part string) string {
	input := fmt.Sprintf(`{"language":"Solidity","sources":{"T":{"content":%s}},`+
		`"settings":{"outputSelection":{"*":{"*":[%q]}}}}`,
		must(json.Marshal(string(must(os.ReadFile(filepath.Join("testdata", "Token.sol")))))), part)
	solc := exec.Command("solcjs", "--standard-json")
	solc.Stdin = strings.NewReader(input)
	_, code, _ := strings.Cut(string(must(solc.Output())), `"object":"`)
	code, _, _ = strings.Cut(code, `"`)
	return "0x" + code
}

// testnet is anvil, posing as Base Sepolia, with an agent whose owner has sent it $100.
// The wallet reaches the node through a relay, where a test can lose and change what passes.
type testnet struct {
	*testing.T
	url      string
	store    *store.Store
	settings hostfile.Wallet
	meddle   atomic.Pointer[meddler]
	wallet   *onChain
	finalize func() // mines blocks until all that is mined now is final
}

// A meddler returns the reply to a request. It may call forward, or not.
type meddler func(request string, forward func() string) string

// behindRelay is a testnet with a node and a store, and nothing on either yet.
func behindRelay(t *testing.T, url string) *testnet {
	t.Setenv("AGENTL_WALLET_PASSPHRASE", "for tests")
	n := &testnet{T: t, url: url, store: storetest.Open(t)}
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		forward := func() string { return n.post(request) }
		if meddle := n.meddle.Load(); meddle != nil {
			fmt.Fprint(w, (*meddle)(string(request), forward))
		} else {
			fmt.Fprint(w, forward())
		}
	}))
	t.Cleanup(relay.Close)
	n.settings = hostfile.Wallet{Kind: hostfile.EVMWallet, RPC: relay.URL, Chain: "84532", Owner: ownerAddress}
	return n
}

func newTestnet(t *testing.T) *testnet {
	n := behindRelay(t, startAnvil(t))
	n.finalize = func() { n.rpc("anvil_mine", 10) }
	n.rpc("anvil_setCode", usdc, tokenCode())
	n.finalize()
	must(registry.Enroll(t.Context(), n.store, "a", ""))
	n.restart()
	for _, address := range []string{ownerAddress, customer, n.wallet.address.String()} {
		n.rpc("anvil_setBalance", address, "0xde0b6b3a7640000")
	}
	n.give(ownerAddress, 100*dollar)
	n.finalize()
	n.sync()
	return n
}

func startAnvil(t *testing.T) (url string) {
	anvil := exec.Command("anvil", "--host", "127.0.0.1", "--port", "0", "--chain-id", "84532", "--auto-impersonate",
		"--slots-in-an-epoch", "4")
	output := bufio.NewScanner(must(anvil.StdoutPipe()))
	return "http://" + listenAddress(t, anvil, output, `^Listening on (\S+)`)
}

// listenAddress starts a node for the length of the test, and returns the address that it announces.
func listenAddress(t *testing.T, node *exec.Cmd, output *bufio.Scanner, announcement string) string {
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = node.Process.Signal(os.Interrupt) // which npm's launcher passes on
		_ = node.Wait()
	})
	pattern := regexp.MustCompile(announcement)
	for output.Scan() {
		if match := pattern.FindStringSubmatch(output.Text()); match != nil {
			go func() {
				for output.Scan() {
				}
			}()
			return match[1]
		}
	}
	t.Fatalf("%s ended before it listened", node.Path)
	return ""
}

func (n *testnet) post(request []byte) string {
	response, err := http.Post(n.url, "application/json", bytes.NewReader(request))
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	return string(reply)
}

func (n *testnet) rpc(method string, params ...any) string {
	n.Helper()
	var reply struct{ Result, Error json.RawMessage }
	text := n.post(must(json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": append([]any{}, params...)})))
	if err := json.Unmarshal([]byte(text), &reply); err != nil || reply.Error != nil {
		n.Fatalf("%s: %s", method, text)
	}
	return strings.Trim(string(reply.Result), `"`)
}

// restart opens the wallet anew, as the next process would.
func (n *testnet) restart() {
	n.meddle.Store(nil)
	n.wallet = must(Open(n.Context(), n.store, "a", n.settings, http.DefaultClient)).(*onChain)
}

// spoil has meddle answer one method from now on, and shortens the wallet's timeout.
func (n *testnet) spoil(method string, meddle meddler) {
	only := meddler(func(request string, forward func() string) string {
		if strings.Contains(request, `"`+method+`"`) {
			return meddle(request, forward)
		}
		return forward()
	})
	n.meddle.Store(&only)
	n.wallet.timeout = 2 * time.Second
}

// The selectors of the token's `mint` and `transfer`.
const mint, send = "0x40c10f19", "0xa9059cbb"

func tokenCall(selector, to string, amount value.Money) string {
	return fmt.Sprintf("%s%064s%064x", selector, to[2:], int64(amount))
}

// give mints an amount for the sender, has that pay the agent, and returns the transaction's id.
func (n *testnet) give(from string, amount value.Money) (id string) {
	for _, data := range []string{tokenCall(mint, from, amount), tokenCall(send, n.wallet.address.String(), amount)} {
		id = n.rpc("eth_sendTransaction", map[string]string{"from": from, "to": usdc, "gas": "0x30000", "data": data})
		n.rpc("evm_mine")
	}
	return id
}

func (n *testnet) sync() {
	n.Helper()
	if err := n.wallet.Sync(n.Context()); err != nil {
		n.Fatal(err)
	}
}

func (n *testnet) holds(address string) value.Money {
	node := &evm.Node{URL: n.url, Client: http.DefaultClient}
	return value.Money(must(node.Tokens(n.Context(), n.wallet.chain.Token, must(evm.ParseAddress(address)))))
}

// expectSoundBooks holds a ledger against its chain. It must come before any order, for which these tests record no decision.
func (n *testnet) expectSoundBooks(agent string) {
	n.Helper()
	if faults := storetest.Read(n.T, n.store, agent, books.Check); faults.Count > 0 {
		n.Errorf("the ledger of %s: %+v", agent, faults)
	}
}

func (n *testnet) totals() treasury.Totals {
	return storetest.Read(n.T, n.store, "a", treasury.CurrentTotals)
}

// expect lets the chain settle, and demands that the books match it.
func (n *testnet) expect(transactions int, supplierHas value.Money) {
	n.Helper()
	n.sync()
	n.finalize()
	n.sync()
	address := n.wallet.address.String()
	mined, totals, account := n.rpc("eth_getTransactionCount", address, "latest"), n.totals(), storetest.Read(n.T, n.store, "a", AccountOf)
	if mined != fmt.Sprintf("%#x", transactions) || n.holds(supplier) != supplierHas {
		n.Errorf("%s transactions paid %s; want %d and %s", mined, n.holds(supplier), transactions, supplierHas)
	}
	if totals.Available != n.holds(address) || totals.Reserved != 0 || account.Open != 0 || (account.GasWei > 0) != (transactions > 0) {
		n.Errorf("the chain has %s, and the books %+v, %+v", n.holds(address), totals.Accounts, account)
	}
}
