//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/hosttest"
)

// sigkills is raised by the integration tag.
var sigkills = 8

const billPayer = `AGENT payer {
  STRATEGY upkeep { BUDGET $500 }
  OBSERVE { bill.id }
  TOOL pay { INPUT { to: String, total: Money, reference: String }  PAYS total TO to FOR reference  CATEGORY hosting  STRATEGY upkeep }
  LOOP MAX 1 { OBSERVE pay("supplier", $0.10, bill.id) }
  SCENARIO pays { GIVEN { bill.id = "b", treasury.balance = $5 } EXPECT CALL pay }
}`

const billPayerHostFile = `input = { file = "bills.csv", as = "bill", key = "id" }
tools.pay = { http = %q, idempotent = %t }
`

// bank is a payerRig that signals the agent's process in the middle of a payment.
type bank struct {
	*payerRig

	random   *rand.Rand
	left     int // requests until the signal
	signalIt func()
}

func newBank(t *testing.T, idempotent bool, bills int) *bank {
	b := &bank{random: rand.New(rand.NewPCG(4, 2))}
	b.payerRig = newPayerRig(t, hosttest.Place{Location: t.TempDir(), LocalDir: t.TempDir()}, idempotent, b.countDown)
	var rows strings.Builder
	for i := range bills {
		fmt.Fprintf(&rows, "bill-%d\n", i)
	}
	b.write("bills.csv", "id\n"+rows.String())
	b.write("payer.agent", billPayer)
	b.write("payer.host.toml", fmt.Sprintf(billPayerHostFile, b.shopURL, idempotent))
	b.endow("payer")
	return b
}

func (b *bank) countDown(*http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.left--
	if b.left == 0 {
		// Before the reply, or a moment after it: so the signal falls on each side of the result's commit.
		time.AfterFunc(time.Duration(b.random.IntN(3)*b.random.IntN(500))*time.Microsecond, b.signalIt)
	}
}

// interrupt runs the batch, signals it after a few payments, and returns how it ended.
func (b *bank) interrupt(signal syscall.Signal) *os.ProcessState {
	command := b.command("run", "payer.agent", "--jobs", "3", "--quiet")
	b.mu.Lock()
	if err := command.Start(); err != nil {
		b.Fatal(err)
	}
	b.left, b.signalIt = 1+b.random.IntN(4), func() { _ = command.Process.Signal(signal) }
	b.mu.Unlock()
	_ = command.Wait()
	return command.ProcessState
}

func (b *bank) wantEachPaid(bills, least int) {
	b.Helper()
	for i := range bills {
		if times := b.timesPaid(fmt.Sprint("bill-", i)); times < least || times > 1 {
			b.Fatalf("bill-%d was paid %d times", i, times)
		}
	}
}

func (b *bank) wantBooks(bills int) {
	b.Helper()
	want := fmt.Sprintf(`"spent_total":"%d.%d0"`, bills/10, bills%10)
	status := b.agentl(0, "status", "payer", "--format", "json")
	b.demand(status, want)
	b.demand(status, `"reserved":"0.00"`)
	b.agentl(0, "audit", "verify", "payer")
}

func TestSigkillInTheMiddleOfPayments(t *testing.T) {
	bills := 20*sigkills + 200
	for _, idempotent := range []bool{true, false} {
		t.Run(fmt.Sprint("idempotent ", idempotent), func(t *testing.T) {
			t.Parallel()
			b := newBank(t, idempotent, bills)
			for kill := range sigkills {
				if state := b.interrupt(syscall.SIGKILL); state.Exited() {
					t.Fatalf("the batch ended by itself before kill %d: %v", kill, state)
				}
			}
			if !idempotent {
				b.agentl(1, "run", "payer.agent", "--quiet")
				b.wantEachPaid(bills, 0)
				b.resolveDoubts()
			}
			b.agentl(0, "run", "payer.agent", "--quiet")
			b.wantEachPaid(bills, 1)
			b.wantBooks(bills)
		})
	}
}

func (b *bank) resolveDoubts() {
	var waiting struct {
		InDoubt []struct{ ID, Key string } `json:"in_doubt"`
	}
	if err := json.Unmarshal([]byte(b.agentl(0, "approvals", "--format", "json")), &waiting); err != nil {
		b.Fatal(err)
	}
	for _, doubt := range waiting.InDoubt {
		b.agentl(0, "resolve", doubt.ID, []string{"--not-done", "--done"}[b.timesPaid(doubt.Key)])
	}
}

func TestCtrlCLeavesNothingInDoubt(t *testing.T) {
	const bills = 600
	b := newBank(t, false, bills)
	for range 3 {
		if state := b.interrupt(syscall.SIGINT); state.ExitCode() != int(statusParked) {
			t.Fatalf("after Ctrl-C the batch ended with %v", state)
		}
	}
	b.agentl(0, "run", "payer.agent", "--quiet")
	b.wantEachPaid(bills, 1)
	b.wantBooks(bills)
}
