//go:build integration

package wallet

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/money/wallet/evm"
)

// geth follows Sepolia's present rules, under which a transfer to a new address takes about 142,000 gas. anvil does not.
func TestTransferToANewAddressOnGeth(t *testing.T) {
	n := behindRelay(t, startGeth(t))
	developer := strings.Trim(n.rpc("eth_accounts"), `[]"`)
	creation := n.mine(map[string]string{"from": developer, "data": tokenCreation()})
	token := regexp.MustCompile(`"contractAddress":"(\w+)"`).FindStringSubmatch(n.rpc("eth_getTransactionReceipt", creation))[1]
	n.settings.Chain, n.settings.Token, n.settings.Owner = "1337", token, developer
	must(registry.Enroll(t.Context(), n.store, "a", ""))
	n.restart()
	address := n.wallet.address.String()
	n.mine(map[string]string{"from": developer, "to": address, "value": "0xde0b6b3a7640000"})
	n.mine(map[string]string{"from": developer, "to": token, "data": tokenCall(mint, developer, 100*dollar)})
	n.mine(map[string]string{"from": developer, "to": token, "data": tokenCall(send, address, 100*dollar)})
	n.finalize = func() {
		// geth mines a block for each transaction, and makes every 32nd final.
		for range 33 {
			n.mine(map[string]string{"from": developer, "to": developer})
		}
	}
	n.finalize()
	n.sync()
	n.expectSoundBooks("a")

	receipt := n.attempt(n.order(supplier, 5*dollar), gate.Done).Outputs.Field("receipt")
	n.attempt(n.order(supplier, dollar), gate.Done)
	n.expect(2, 6*dollar)
	var id evm.Hash
	if err := id.UnmarshalText([]byte(receipt.Text())); err != nil {
		t.Fatal(err)
	}
	if used := must(n.wallet.node.Receipt(t.Context(), id)).GasUsed; used <= 100_000 {
		t.Errorf("the transfer took only %d gas, so this geth does not follow the rules that the test is about", used)
	}
}

// mine has geth sign a transaction with its own account, and waits until it is in a block.
func (n *testnet) mine(transaction map[string]string) (id string) {
	id = n.rpc("eth_sendTransaction", transaction)
	request := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"eth_getTransactionReceipt","params":[%q]}`, id)
	for !strings.Contains(n.post(request), `"blockHash"`) {
		time.Sleep(5 * time.Millisecond)
	}
	return id
}

func startGeth(t *testing.T) (url string) {
	geth := exec.Command("geth", "--dev", "--ipcdisable", "--nodiscover", "--authrpc.port", "0",
		"--http", "--http.addr", "127.0.0.1", "--http.port", "0")
	geth.Env = append(os.Environ(), "HOME="+t.TempDir(), "TMPDIR="+t.TempDir())
	log := bufio.NewScanner(must(geth.StderrPipe()))
	return "http://" + listenAddress(t, geth, log, `HTTP server started\s+endpoint=(\S+)`)
}
