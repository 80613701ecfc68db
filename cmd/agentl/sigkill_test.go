//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// sigkills is raised by the integration tag.
var sigkills = 8

const billPayer = `AGENT payer {
  STRATEGY upkeep { BUDGET $500 }
  OBSERVE { bill.id }
  TOOL pay { INPUT { to: String, total: Money, id: String }  PAYS total TO to FOR id  CATEGORY hosting  STRATEGY upkeep }
  LOOP MAX 1 { OBSERVE pay("supplier", $0.10, bill.id) }
  SCENARIO pays { GIVEN { bill.id = "b", treasury.balance = $5 } EXPECT CALL pay }
}`

// bank takes payments from an agent, and signals its process in the middle of one.
type bank struct {
	*testing.T
	dir        string
	idempotent bool

	mu       sync.Mutex
	random   *rand.Rand
	keys     map[string]bool
	paid     map[string]int
	left     int // requests until the signal
	signalIt func()
}

func newBank(t *testing.T, idempotent bool, bills int) *bank {
	b := &bank{T: t, dir: t.TempDir(), idempotent: idempotent, random: rand.New(rand.NewPCG(4, 2)), keys: map[string]bool{}, paid: map[string]int{}}
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	var rows strings.Builder
	for i := range bills {
		fmt.Fprintf(&rows, "bill-%d\n", i)
	}
	for name, text := range map[string]string{
		"payer.agent": billPayer, "bills.csv": "id\n" + rows.String(), "list.txt": "Blocked Traders\n",
		"payer.host.toml": fmt.Sprintf("[input]\nfile = 'bills.csv'\nas = 'bill'\nkey = 'id'\n[tools]\npay = { http = %q, idempotent = %t }\n", server.URL, idempotent),
	} {
		if err := os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	b.agentl(0, "sign", "payer.agent")
	b.agentl(0, "fund", "payer", "500")
	b.agentl(0, "sanctions", "import", "list.txt")
	return b
}

func (b *bank) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var order struct{ ID string }
	if json.NewDecoder(r.Body).Decode(&order) != nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.left--; b.left == 0 {
		// Before the reply, or a moment after it: so the signal falls on each side of the result's commit.
		time.AfterFunc(time.Duration(b.random.IntN(3)*b.random.IntN(500))*time.Microsecond, b.signalIt)
	}
	if key := r.Header.Get("Idempotency-Key"); !b.idempotent || !b.keys[key] {
		b.keys[key] = true
		b.paid[order.ID]++
	}
}

func (b *bank) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(b.Context(), "agentl", args...)
	command.Dir = b.dir
	command.Env = append(os.Environ(), "AGENTL_STATE="+filepath.Join(b.dir, "state"), "AGENTL_OWNER_KEY="+filepath.Join(b.dir, "owner"))
	return command
}

func (b *bank) agentl(status int, args ...string) string {
	b.Helper()
	command := b.command(args...)
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status {
		b.Fatalf("agentl %v: %v, want status %d\n%s", args, err, status, output)
	}
	return string(output)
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

func (b *bank) timesPaid(bill string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.paid[bill]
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
	if status := b.agentl(0, "status", "payer", "--format", "json"); !strings.Contains(status, want) || !strings.Contains(status, `"reserved":"0.00"`) {
		b.Fatalf("want %s and nothing reserved in %s", want, status)
	}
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
