//go:build integration && unix

package main

import (
	"strings"
	"syscall"
	"testing"
)

func (r *rig) fourWorkers() (workers []fleetWorker) {
	for range 4 {
		workers = append(workers, r.worker("--jobs", "16"))
	}
	return workers
}

// awaitEveryOrder waits until each order has been refunded, refused or parked.
func (r *rig) awaitEveryOrder() {
	r.Helper()
	r.until("every order has met the limit", func() bool {
		runs := r.agentl(0, "runs", "desk", "--limit", "1000", "--format", "json")
		done, parked := strings.Count(runs, `"status":"done"`), strings.Count(runs, `"status":"waiting"`)
		return done >= roomForRefunds && done+parked == ordersFiles*ordersInFile
	})
}

func TestWorkersStopExactlyAtALimit(t *testing.T) {
	for _, limit := range deskLimits {
		t.Run(limit.name, func(t *testing.T) {
			r := newRig(t)
			inputs := r.openDesk(limit.rule)
			r.fourWorkers()
			for _, input := range inputs {
				r.agentl(0, "submit", "desk.agent", input)
			}
			r.awaitEveryOrder()
			r.wantLimitReached()
		})
	}
}

func TestWorkersStopExactlyAtALimitUnderSigkill(t *testing.T) {
	for _, limit := range deskLimits {
		t.Run(limit.name, func(t *testing.T) {
			shop := newStall()
			r := newRig(t)
			r.payerRig = newPayerRig(t, r.place, true, shop.beforeReply)
			for _, input := range r.openDesk(limit.rule) {
				r.agentl(0, "submit", "desk.agent", input)
			}
			doomed := r.fourWorkers()
			<-shop.begun
			for _, w := range doomed {
				w.signal(syscall.SIGKILL)
				_ = w.Wait()
			}
			shop.over.Store(true)

			r.fourWorkers()
			r.awaitEveryOrder()
			r.wantLimitReached()
		})
	}
}

func TestAWorkerGoesOnWhenRoomReturns(t *testing.T) {
	r := newRig(t)
	r.mailer("DEFER send WHEN CALLS(send WITHIN 1s) >= 1", toFile, "")
	w := r.worker()
	r.agentl(0, "submit", "mailer.agent", r.rows("one", "two", "three"))
	r.awaitFinished(w, 3)
	if sent := r.sent(); strings.Count(sent, "\n") != 3 {
		t.Errorf("sent:\n%s", sent)
	}
}
