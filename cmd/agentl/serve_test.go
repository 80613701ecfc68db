//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/hosttest"
)

// The agent has no `key` and pays nothing, so only the queue keeps a delivery from a second run.
const (
	servedAgent = `AGENT desk {
  OBSERVE { order.reference }
  TOOL ship { INPUT { reference: String }  SIDE_EFFECT shipped }
  LOOP MAX 1 { OBSERVE  ship(order.reference) }
}
`
	servedHostFile = `input = { webhook = "standard", secret = "${HOOK_SECRET}", as = "order" }
tools.ship = { http = "%s", idempotent = %t }
`
)

// serveRig is a payerRig whose orders come by webhook.
type serveRig struct{ *payerRig }

func newServeRig(t *testing.T, place hosttest.Place, idempotent bool, beforeReply func(*http.Request)) serveRig {
	r := serveRig{newPayerRig(t, place, idempotent, beforeReply)}
	r.write("desk.agent", servedAgent)
	r.write("desk.host.toml", fmt.Sprintf(servedHostFile, r.shopURL, idempotent))
	return r
}

func (r serveRig) await(what string, happened func() bool) {
	r.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting until %s; %d are shipped", what, r.paid())
		}
	}
}

var servingAt = regexp.MustCompile(`"address":"([^"]+)"`)

// serve starts a process, and returns once it listens.
func (r serveRig) serve() (process *exec.Cmd, address string) {
	log, err := os.CreateTemp(r.dir, "serve-*.log")
	if err != nil {
		r.Fatal(err)
	}
	defer log.Close()
	process = r.command("serve", "desk.agent", "--listen", "127.0.0.1:0")
	process.Env, process.Stderr = append(process.Env, "HOOK_SECRET="+hookSecret), log
	if err := process.Start(); err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { _ = process.Wait() }) // the end of the test has killed it
	r.await("serve listens", func() bool {
		text, _ := os.ReadFile(log.Name())
		if strings.HasPrefix(string(text), "error") {
			r.Fatalf("%s", text)
		}
		if match := servingAt.FindSubmatch(text); match != nil {
			address = string(match[1])
		}
		return address != ""
	})
	return process, address
}

// offer sends an order once, and reports whether that was acknowledged.
func offer(address string, order int) bool {
	body := fmt.Sprintf(`{"reference": "order-%d"}`, order)
	d := delivery{sender: "standard", secret: hookSecret, id: fmt.Sprint("msg_", order), body: body, signed: time.Now()}
	request, err := d.request(address, "desk")
	if err != nil {
		return false
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return reply.StatusCode == http.StatusOK && string(text) == "stored\n"
}

// statuses counts the agent's runs by how they stand.
func (r serveRig) statuses(filter ...string) map[string]int {
	var listing struct{ Runs []struct{ Status string } }
	text := r.agentl(0, append([]string{"runs", "desk", "--limit", "1000000", "--format", "json"}, filter...)...)
	if err := json.Unmarshal([]byte(text), &listing); err != nil {
		r.Fatal(err)
	}
	counts := map[string]int{}
	for _, run := range listing.Runs {
		counts[run.Status]++
	}
	return counts
}

// demandEachOnce waits until nothing is left to do, and then demands one run and one shipment for each order.
func (r serveRig) demandEachOnce(address string, orders int) {
	r.await("every order is shipped", func() bool { return r.paid() >= orders })
	r.await("the queue is empty", func() bool {
		reply, err := http.Get("http://" + address + "/metrics")
		if err != nil {
			r.Fatal(err)
		}
		defer reply.Body.Close()
		text, _ := io.ReadAll(reply.Body)
		return strings.Contains(string(text), `agentl_queued_deliveries{agent="desk"} 0`)
	})
	r.await("every run has ended", func() bool { return len(r.statuses("--unfinished")) == 0 })
	for order := range orders {
		if times := r.timesPaid(fmt.Sprint("order-", order)); times != 1 {
			r.Errorf("order %d was shipped %d times", order, times)
		}
	}
	statuses := r.statuses()
	if len(statuses) != 1 || statuses["done"] != orders {
		r.Errorf("%d orders had the runs %v", orders, statuses)
	}
	r.agentl(0, "audit", "verify", "desk")
}

func TestTwoServersActOnce(t *testing.T) { twoServersActOnce(t, hosttest.Folder(t)) }

// twoServersActOnce gives each order to both at the same time. The shop ships at every request.
func twoServersActOnce(t *testing.T, place hosttest.Place) {
	const orders, sendersEach = 200, 4
	r := newServeRig(t, place, false, func(*http.Request) {})
	_, first := r.serve()
	_, second := r.serve()
	var senders sync.WaitGroup
	for _, address := range []string{first, second} {
		for sender := range sendersEach {
			senders.Go(func() {
				for order := sender; order < orders; order += sendersEach {
					if !offer(address, order) {
						t.Errorf("order %d was not acknowledged", order)
					}
				}
			})
		}
	}
	senders.Wait()
	r.demandEachOnce(first, orders)
}
