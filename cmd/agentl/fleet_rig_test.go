//go:build integration && unix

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
	"syscall"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/hosttest"
)

const fleetPayer = `AGENT payer {
  GOAL { invoice.paid == yes }
  OBSERVE { invoice.id  invoice.supplier  invoice.total  invoice.paid }
  STRATEGY upkeep { BUDGET $2000 }
  TOOL pay {
    INPUT { supplier: String, total: Money, reference: String }
    PAYS total TO supplier FOR reference
    CATEGORY hosting  STRATEGY upkeep  RISK MEDIUM
  }
  PLAN settle WHEN invoice.paid == no { pay(supplier = invoice.supplier, total = invoice.total, reference = invoice.id) }
  SCENARIO pays {
    GIVEN { invoice.id = "1"  invoice.supplier = "acme"  invoice.total = $2  invoice.paid = no  treasury.balance = $10 }
    EXPECT CALL pay
  }
}
`

const fleetHostFile = `[input]
as = "invoice"
key = "id"
trusted = true

[facts]
"invoice.paid" = "no"

[tools]
pay = { http = "%s", idempotent = true, sets = { "invoice.paid" = "yes" } }
`

// rig is a PostgreSQL server, a shop that takes payments, and a folder with an agent that pays it.
type rig struct {
	*testing.T
	server *hosttest.Postgres
	place  hosttest.Place
	dir    string

	mu      sync.Mutex
	keys    map[string]map[string]bool // by reference, the idempotency keys that it came under
	hang    bool
	hanging int
}

func newRig(t *testing.T) *rig {
	server, err := hosttest.StartPostgres()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	r := &rig{T: t, server: server, place: server.Place(t), dir: t.TempDir(), keys: map[string]map[string]bool{}}
	shop := httptest.NewServer(r)
	t.Cleanup(shop.Close)
	r.write("payer.agent", fleetPayer)
	r.write("payer.host.toml", fmt.Sprintf(fleetHostFile, shop.URL))
	r.write("list.txt", "Evil Corp\n")
	return r
}

// ServeHTTP is the shop. It pays once for each idempotency key.
func (r *rig) ServeHTTP(reply http.ResponseWriter, request *http.Request) {
	var order struct{ Reference string }
	if body, _ := io.ReadAll(request.Body); json.Unmarshal(body, &order) != nil {
		return
	}
	var hang bool
	r.locked(func() {
		if r.keys[order.Reference] == nil {
			r.keys[order.Reference] = map[string]bool{}
		}
		r.keys[order.Reference][request.Header.Get("Idempotency-Key")] = true
		if hang = r.hang; hang {
			r.hanging++
		}
	})
	if hang {
		<-request.Context().Done()
		r.locked(func() { r.hanging-- })
	} else {
		time.Sleep(100 * time.Millisecond) // so that harm finds payments under way
	}
	fmt.Fprint(reply, "{}")
}

func (r *rig) locked(fn func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fn()
}

func (r *rig) paid() (n int) {
	r.locked(func() { n = len(r.keys) })
	return n
}

func (r *rig) write(name, text string) {
	if err := os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) invoices(prefix string, count int, total string) string {
	rows := "id,supplier,total\n"
	for i := range count {
		rows += fmt.Sprintf("%s%d,acme,%s\n", prefix, i, total)
	}
	r.write(prefix+".csv", rows)
	return prefix + ".csv"
}

func (r *rig) command(args ...string) *exec.Cmd {
	cmd := exec.Command("agentl", args...)
	cmd.Dir, cmd.Env = r.dir, append(append(os.Environ(), r.place.Env()...), "AGENTL_OWNER_KEY="+filepath.Join(r.place.LocalDir, "owner"))
	return cmd
}

// agentl runs a command, demands its exit status, and returns its standard output.
func (r *rig) agentl(status int, args ...string) string {
	r.Helper()
	var stdout, stderr bytes.Buffer
	cmd := r.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	_ = cmd.Run()
	if output := stdout.String() + stderr.String(); cmd.ProcessState.ExitCode() != status || strings.Contains(output, r.server.Password) {
		r.Fatalf("agentl %v: %v, want %d and no password\n%s", args, cmd.ProcessState, status, output)
	}
	return stdout.String()
}

func (r *rig) endow(id string, more ...string) {
	r.agentl(0, append([]string{"sign", "payer.agent", "--id", id}, more...)...)
	r.agentl(0, append([]string{"fund", id, "1000"}, more...)...)
	r.agentl(0, append([]string{"sanctions", "import", "list.txt"}, more...)...)
}

func (r *rig) demand(text, want string) {
	r.Helper()
	if !strings.Contains(text, want) {
		r.Fatalf("no %q in:\n%s", want, text)
	}
}

func (r *rig) until(what string, happened func() bool) {
	r.Helper()
	for deadline := time.Now().Add(90 * time.Second); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting until %s; %d are paid", what, r.paid())
		}
	}
}

type fleetWorker struct {
	*exec.Cmd
	logFile string
}

func (w fleetWorker) log() string {
	text, _ := os.ReadFile(w.logFile)
	return string(text)
}

func (w fleetWorker) signal(s syscall.Signal) { _ = w.Process.Signal(s) }

func (r *rig) worker(args ...string) fleetWorker {
	log, err := os.CreateTemp(r.dir, "worker-*.log")
	if err != nil {
		r.Fatal(err)
	}
	defer log.Close()
	w := fleetWorker{r.command(append([]string{"worker", "--jobs", "4"}, args...)...), log.Name()}
	w.Stdout, w.Stderr = log, log
	if err := w.Start(); err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() {
		w.signal(syscall.SIGKILL)
		_ = w.Wait()
		for line := range strings.Lines(w.log()) {
			if !json.Valid([]byte(line)) || strings.Contains(line, r.server.Password) {
				r.Errorf("a worker logged %s", line)
			}
			if r.Failed() && !strings.Contains(line, `"ending":"done"`) {
				r.Log(line)
			}
		}
	})
	r.until("a worker starts", func() bool { return strings.Contains(w.log(), "worker started") })
	return w
}

func (r *rig) get(url string) string {
	reply, err := http.Get(url)
	if err != nil {
		r.Fatal(err)
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return fmt.Sprintf("%d %s", reply.StatusCode, body)
}
