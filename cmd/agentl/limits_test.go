//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/agentl-dev/agentl/host/hosttest"
)

const limitedDesk = `AGENT desk {
  OBSERVE { order.id }
  TOOL refund { INPUT { reference: String, amount: Money }  SIDE_EFFECT refunded }
  POLICY { %s }
  LOOP MAX 1 { OBSERVE refund(order.id, $7) }
}`

const limitedDeskHostFile = `input = { as = "order", key = "id" }
tools.refund = { http = %q, idempotent = true }
`

// Each limit has room for roomForRefunds of the orders in ordersFiles files.
const roomForRefunds, ordersFiles, ordersInFile = 40, 4, 24

var deskLimits = []struct {
	name, rule string
	// status is that of a batch with orders beyond the limit.
	status int
}{
	{name: "count", rule: "NEVER refund WHEN CALLS(refund WITHIN 24h) >= 40", status: 0},
	{name: "total", rule: "DEFER refund WHEN TOTAL(refund.amount WITHIN 24h) + amount > $285", status: int(statusParked)},
}

// openDesk writes an agent with one limit, and returns a flag for each of its inputs.
func (r *payerRig) openDesk(rule string) (inputs []string) {
	r.write("desk.agent", fmt.Sprintf(limitedDesk, rule))
	r.write("desk.host.toml", fmt.Sprintf(limitedDeskHostFile, r.shopURL))
	for file := range ordersFiles {
		var rows strings.Builder
		for row := range ordersInFile {
			fmt.Fprintf(&rows, "order-%d-%d\n", file, row)
		}
		name := fmt.Sprintf("orders-%d.csv", file)
		r.write(name, "id\n"+rows.String())
		inputs = append(inputs, "--input="+name)
	}
	return inputs
}

func (r *payerRig) wantLimitReached() {
	r.Helper()
	r.locked(func() {
		refunds := 0
		for _, times := range r.payments {
			refunds += times
		}
		if refunds != roomForRefunds || len(r.payments) != roomForRefunds {
			r.Errorf("%d refunds were made for %d orders, and the limit has room for %d", refunds, len(r.payments), roomForRefunds)
		}
	})
	r.agentl(0, "audit", "verify", "desk")
}

// startBatches starts one process of 16 runs for each input.
func (r *payerRig) startBatches(inputs []string) (batches []*exec.Cmd) {
	for _, input := range inputs {
		batch := r.command("run", "desk.agent", "--jobs", "16", "--quiet", input)
		if err := batch.Start(); err != nil {
			r.Fatal(err)
		}
		batches = append(batches, batch)
	}
	return batches
}

func awaitAll(batches []*exec.Cmd) {
	for _, batch := range batches {
		_ = batch.Wait() // which of them meets the limit is a matter of chance
	}
}

func localPlace(t *testing.T) hosttest.Place {
	return hosttest.Place{Location: t.TempDir(), LocalDir: t.TempDir()}
}

func TestProcessesStopExactlyAtALimit(t *testing.T) {
	for _, limit := range deskLimits {
		t.Run(limit.name, func(t *testing.T) {
			r := newPayerRig(t, localPlace(t), false, func(*http.Request) {})
			inputs := r.openDesk(limit.rule)
			awaitAll(r.startBatches(inputs))
			r.wantLimitReached()

			r.agentl(limit.status, "run", "desk.agent", "--quiet", inputs[0])
			r.wantLimitReached()
		})
	}
}

// stall keeps the shop from replying to any request after the first few, until its caller has gone.
type stall struct {
	requests atomic.Int64
	over     atomic.Bool
	begun    chan struct{}
}

func newStall() *stall { return &stall{begun: make(chan struct{})} }

func (s *stall) beforeReply(request *http.Request) {
	const answered, stalledAtKill = roomForRefunds - 10, 5
	number := s.requests.Add(1)
	if number == answered+stalledAtKill {
		close(s.begun)
	}
	if number > answered && !s.over.Load() {
		<-request.Context().Done()
	}
}

func TestProcessesStopExactlyAtALimitUnderSigkill(t *testing.T) {
	for _, limit := range deskLimits {
		t.Run(limit.name, func(t *testing.T) {
			shop := newStall()
			r := newPayerRig(t, localPlace(t), true, shop.beforeReply)
			inputs := r.openDesk(limit.rule)
			batches := r.startBatches(inputs)
			<-shop.begun
			for _, batch := range batches {
				_ = batch.Process.Signal(syscall.SIGKILL) // it may have ended
			}
			awaitAll(batches)
			shop.over.Store(true)

			awaitAll(r.startBatches(inputs))
			r.wantLimitReached()

			r.agentl(limit.status, "run", "desk.agent", "--quiet", inputs[0])
			r.wantLimitReached()
		})
	}
}
