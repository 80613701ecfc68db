//go:build integration && unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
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

// rig is a payerRig on a PostgreSQL server of its own, with workers.
type rig struct {
	*payerRig
	server *hosttest.Postgres

	hang    atomic.Bool // the shop never replies
	hanging atomic.Int64
}

func newRig(t *testing.T) *rig {
	server, err := hosttest.StartPostgres()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	r := &rig{server: server}
	r.payerRig = newPayerRig(t, server.Place(t), true, r.holdReply)
	r.secret = server.Password
	r.write("payer.agent", fleetPayer)
	r.write("payer.host.toml", fmt.Sprintf(fleetHostFile, r.shopURL))
	return r
}

func (r *rig) holdReply(request *http.Request) {
	if !r.hang.Load() {
		time.Sleep(100 * time.Millisecond) // so that harm finds payments under way
		return
	}
	r.hanging.Add(1)
	<-request.Context().Done()
	r.hanging.Add(-1)
}

func (r *rig) invoices(prefix string, count int, total string) string {
	rows := "id,supplier,total\n"
	for i := range count {
		rows += fmt.Sprintf("%s%d,acme,%s\n", prefix, i, total)
	}
	r.write(prefix+".csv", rows)
	return prefix + ".csv"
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
