//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agentl-dev/agentl/host/hosttest"
)

// payerRig is a folder for an agent that pays, a state to run it on, and a shop that takes its payments.
type payerRig struct {
	*testing.T
	dir     string
	place   hosttest.Place
	secret  string // if it is set, no command may print it
	shopURL string

	mu       sync.Mutex
	keys     map[string]bool // the idempotency keys that the shop has seen
	payments map[string]int  // by reference, how often the shop was paid
}

// newPayerRig opens a shop, which calls beforeReply once it has taken a payment.
// An idempotent shop is paid once for each idempotency key, and any other is paid at each request.
func newPayerRig(t *testing.T, place hosttest.Place, idempotent bool, beforeReply func(*http.Request)) *payerRig {
	r := &payerRig{T: t, dir: t.TempDir(), place: place, keys: map[string]bool{}, payments: map[string]int{}}
	shop := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		var order struct{ Reference string }
		body, _ := io.ReadAll(request.Body) // to its end, or the server would not notice a caller that hangs up
		if json.Unmarshal(body, &order) != nil {
			return
		}
		key := request.Header.Get("Idempotency-Key")
		r.locked(func() {
			if !idempotent || !r.keys[key] {
				r.keys[key] = true
				r.payments[order.Reference]++
			}
		})
		beforeReply(request)
		fmt.Fprint(reply, "{}")
	}))
	t.Cleanup(shop.Close)
	r.shopURL = shop.URL
	r.write("list.txt", "Evil Corp\n")
	return r
}

func (r *payerRig) locked(fn func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fn()
}

// paid counts the references that have been paid.
func (r *payerRig) paid() (n int) {
	r.locked(func() { n = len(r.payments) })
	return n
}

func (r *payerRig) timesPaid(reference string) (n int) {
	r.locked(func() { n = r.payments[reference] })
	return n
}

func (r *payerRig) write(name, text string) {
	if err := os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600); err != nil {
		r.Fatal(err)
	}
}

func (r *payerRig) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.Context(), "agentl", args...)
	cmd.Dir = r.dir
	cmd.Env = append(os.Environ(), r.place.Env()...)
	cmd.Env = append(cmd.Env, "AGENTL_OWNER_KEY="+filepath.Join(r.place.LocalDir, "owner"))
	return cmd
}

// agentl runs a command, demands its exit status, and returns its standard output.
func (r *payerRig) agentl(status int, args ...string) string {
	r.Helper()
	var stdout, stderr bytes.Buffer
	cmd := r.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	_ = cmd.Run()
	output := stdout.String() + stderr.String()
	leaked := r.secret != "" && strings.Contains(output, r.secret)
	if cmd.ProcessState.ExitCode() != status || leaked {
		r.Fatalf("agentl %v: %v, want %d and no password\n%s", args, cmd.ProcessState, status, output)
	}
	return stdout.String()
}

func (r *payerRig) endow(id string, more ...string) {
	r.agentl(0, append([]string{"sign", "payer.agent", "--id", id}, more...)...)
	r.agentl(0, append([]string{"fund", id, "1000"}, more...)...)
	r.agentl(0, append([]string{"sanctions", "import", "list.txt"}, more...)...)
}

func (r *payerRig) demand(text, want string) {
	r.Helper()
	if !strings.Contains(text, want) {
		r.Fatalf("no %q in:\n%s", want, text)
	}
}
