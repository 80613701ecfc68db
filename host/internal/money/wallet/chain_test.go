//go:build integration

package wallet

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet/evm"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

func (n *testnet) order(payee string, amount value.Money) *gate.Order {
	order := reserve(n.T, n.store, "a", payee, fmt.Sprint(n.totals().Entries), amount)
	return &order
}

// attempt pays an order, and books the result as a run would.
func (n *testnet) attempt(order *gate.Order, want gate.Ending) gate.Result {
	n.Helper()
	report := n.wallet.pay(n.Context(), *order)
	order.Retry = true
	if report.Ending != want {
		n.Errorf("%+v, want ending %d", report, want)
	}
	book := treasury.Release
	if report.Ending != gate.Unknown {
		if report.Ending == gate.Done {
			book = treasury.Settle
		}
		if err := n.store.Update(n.Context(), "a", func(tx *store.Tx) error { return book(tx, order.Key) }); err != nil {
			n.Error(err)
		}
	}
	return report
}

func TestPaymentsAtOnceTakeOneNonceEach(t *testing.T) {
	n := newTestnet(t)
	var payers sync.WaitGroup
	for range 8 {
		order := n.order(supplier, 2*dollar)
		payers.Go(func() { n.attempt(order, gate.Done) })
	}
	payers.Wait()
	n.expect(8, 16*dollar)
}

func TestCrashBetweenSigningAndSending(t *testing.T) {
	n := newTestnet(t)
	order := n.order(supplier, 5*dollar)
	if err := n.wallet.signOrder(t.Context(), *order); err != nil {
		t.Fatal(err)
	}
	if err := n.store.Update(t.Context(), "a", func(tx *store.Tx) error { return Release(tx, order.Key) }); err == nil {
		t.Error("a signed payment was released")
	}
	n.restart()
	n.attempt(n.order(supplier, dollar), gate.Done) // a later nonce is not stuck behind the unsent one
	order.Retry = true
	n.attempt(order, gate.Done)
	n.expect(2, 6*dollar)
}

func TestLostReply(t *testing.T) {
	n := newTestnet(t)
	lose := func(_ string, forward func() string) string { forward(); return "" }
	n.spoil("eth_sendRawTransaction", lose)
	n.wallet.timeout = time.Minute
	n.attempt(n.order(supplier, dollar), gate.Done)

	order := n.order(supplier, 5*dollar)
	n.spoil("eth_getTransactionReceipt", func(_ string, forward func() string) string {
		if reply := forward(); strings.Contains(reply, `"result":null`) {
			return reply
		}
		return `{"error":{"code":-32000,"message":"transaction indexing is in progress"}}`
	})
	n.attempt(order, gate.Unknown)
	n.restart()
	n.attempt(order, gate.Done)
	n.expect(2, 6*dollar)
}

func TestNodeThatHasNoReceiptProvesNoFailure(t *testing.T) {
	n := newTestnet(t)
	n.spoil("eth_getTransactionReceipt", func(string, func() string) string { return `{"result":null}` })
	paid, disowned := n.order(supplier, 5*dollar), n.order(frozen, dollar)
	n.attempt(paid, gate.Unknown)
	n.attempt(disowned, gate.Unknown)
	n.finalize()
	n.attempt(paid, gate.Unknown)
	n.sync()
	storetest.Update(t, n.store, "a", func(tx *store.Tx) error { return Release(tx, disowned.Key) })
	n.restart()
	n.attempt(paid, gate.Done)
	n.expect(2, 5*dollar)
}

func TestPrunedNodeIsNotAskedForOldState(t *testing.T) {
	n := newTestnet(t)
	prune := func(request string, forward func() string) string {
		if strings.Contains(request, `"latest"`) {
			return forward()
		}
		return `{"error":{"code":-32000,"message":"historical state is not available"}}`
	}
	n.spoil("eth_getTransactionCount", prune)
	n.wallet.timeout = time.Minute
	n.attempt(n.order(supplier, 5*dollar), gate.Done)
	n.expect(1, 5*dollar)
}

func TestReceiptFromAnAbandonedBranchClosesNothing(t *testing.T) {
	n := newTestnet(t)
	order := n.order(frozen, dollar)
	n.wallet.timeout = 2 * time.Second
	n.attempt(order, gate.Unknown)
	n.finalize()
	n.spoil("eth_getTransactionReceipt", func(_ string, forward func() string) string {
		return regexp.MustCompile(`"blockHash":"0x.{8}`).ReplaceAllString(forward(), `"blockHash":"0x00000000`)
	})
	n.attempt(order, gate.Unknown)
	n.restart()
	n.attempt(order, gate.Declined)
}

func TestReorganisation(t *testing.T) {
	n := newTestnet(t)
	snapshot := n.rpc("evm_snapshot")
	n.attempt(n.order(supplier, 5*dollar), gate.Done)
	n.give(customer, 9*dollar)
	n.sync()
	n.rpc("evm_revert", snapshot)
	n.rpc("anvil_mine", 2)
	if n.holds(supplier) != 0 {
		t.Fatal("the chain kept the payment")
	}
	n.expect(1, 5*dollar)
	if revenue := n.totals().Revenue; revenue != 0 {
		t.Errorf("income that vanished is booked as %s", -revenue)
	}
}

func TestTransferThatAnswersFalseFailsOnlyOnceItIsFinal(t *testing.T) {
	n := newTestnet(t)
	order := n.order(frozen, 5*dollar)
	n.wallet.timeout = 2 * time.Second
	n.attempt(order, gate.Unknown)
	n.finalize()
	n.restart()
	n.attempt(order, gate.Declined)
	n.expect(1, 0)
}

func TestAWithdrawalThatFailsIsPutBackInSoundBooks(t *testing.T) {
	n := newTestnet(t)
	n.settings.Owner = frozen
	n.restart()
	n.wallet.timeout = 2 * time.Second
	if err := n.wallet.Withdraw(t.Context(), must(owner.Open(filepath.Join(t.TempDir(), "key"))), 5*dollar); err == nil {
		t.Fatal("a withdrawal to a frozen address succeeded")
	}
	n.finalize()
	n.restart()
	n.sync()
	if balance := n.totals().Available; balance != 100*dollar {
		t.Errorf("the balance is %s", balance)
	}
	n.expectSoundBooks("a")
}

func TestIncomeIsCreditedOnceThroughANodeWithLimits(t *testing.T) {
	n := newTestnet(t)
	receipt := n.give(customer, 9*dollar)
	n.give(customer, 0)
	credit := func(tx *store.Tx) error { _, err := treasury.Credit(tx, receipt, "sales", "sell"); return err }
	storetest.Update(t, n.store, "a", credit)
	n.finalize()
	n.spoil("eth_getLogs", func(string, func() string) string { return `{"error":{"code":-32005,"message":"no"}}` })
	if err := n.wallet.Sync(t.Context()); err == nil {
		t.Error("a span that failed was passed over")
	}
	n.spoil("eth_getLogs", func(request string, forward func() string) string {
		var asked struct {
			Params []struct{ FromBlock, ToBlock evm.Quantity }
		}
		_ = json.Unmarshal([]byte(request), &asked)
		if asked.Params[0].ToBlock-asked.Params[0].FromBlock > 1 {
			return `{"error":{"code":-32602,"message":"too wide"}}`
		}
		return forward()
	})
	n.expect(0, 0)
	again := n.store.Update(t.Context(), "a", credit)
	totals := n.totals()
	if totals.Profit() != 9*dollar || totals.Strategies["sales"].Revenue != 9*dollar || !errors.Is(again, treasury.ErrReceiptTaken) {
		t.Errorf("%+v, %v", totals, again)
	}
	n.expectSoundBooks("a")
}

func TestBadOrdersAndNodesMoveNothing(t *testing.T) {
	n := newTestnet(t)
	for _, payee := range []string{"acme", "0x5Aaeb6053F3E94C9b9A09f33669435E7Ef1BeAed", usdc, n.wallet.address.String()} {
		n.attempt(n.order(payee, dollar), gate.Declined)
	}
	n.attempt(n.order(supplier, 50*dollar+1), gate.Declined)
	if report := n.attempt(n.order(blocked, dollar), gate.Unavailable); !strings.Contains(report.Detail, "revert") {
		t.Errorf("%+v", report)
	}
	n.spoil("eth_chainId", func(string, func() string) string { return `{"result":"0x2105"}` })
	if report := n.attempt(n.order(supplier, dollar), gate.Unavailable); !strings.Contains(report.Detail, "serves chain 8453") {
		t.Errorf("%+v", report)
	}
	stalled := make(chan struct{})
	n.spoil("eth_getBalance", func(string, func() string) string { <-stalled; return "" })
	n.attempt(n.order(supplier, dollar), gate.Unavailable)
	close(stalled)
	n.settings.GasCeiling = 1
	n.restart()
	if report := n.attempt(n.order(supplier, dollar), gate.Unavailable); !strings.Contains(report.Detail, "gas_ceiling") {
		t.Errorf("%+v", report)
	}
	n.expect(0, 0)
	t.Setenv("AGENTL_WALLET_PASSPHRASE", "another")
	if _, err := Open(t.Context(), n.store, "a", n.settings, http.DefaultClient); !errors.Is(err, evm.ErrPassphrase) {
		t.Error(err)
	}
}

func TestWithdrawalAndEndowmentTravelOnTheChain(t *testing.T) {
	n := newTestnet(t)
	if err := n.wallet.Withdraw(t.Context(), must(owner.Open(filepath.Join(t.TempDir(), "key"))), 60*dollar); err != nil {
		t.Fatal(err)
	}
	storetest.Update(t, n.store, "child", func(tx *store.Tx) error { _, err := registry.Birth(tx, "", "a"); return err })
	err := n.wallet.Endow(t.Context(), "child", func(tx *store.Tx) (value.Money, error) {
		return 7 * dollar, treasury.Pledge(tx, "child", 7*dollar)
	})
	if err != nil {
		t.Fatal(err)
	}
	n.expect(2, 0)
	err = Observe(t.Context(), n.store, "child", n.settings, http.DefaultClient)
	child := storetest.Read(t, n.store, "child", treasury.CurrentTotals)
	if err != nil || n.holds(ownerAddress) != 60*dollar || child.StartingCapital() != 7*dollar || child.Revenue != 0 {
		t.Errorf("%+v, %v", child, err)
	}
	n.expectSoundBooks("a")
	n.expectSoundBooks("child")
}
