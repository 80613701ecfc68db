//go:build integration && unix

package main

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/hosttest"
)

// onPostgres needs no fsync, since only the server's clients are killed.
func onPostgres(t *testing.T) hosttest.Place {
	server, err := hosttest.StartPostgres("fsync=off")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server.Place(t)
}

func TestTwoServersActOnceOnPostgres(t *testing.T) { twoServersActOnce(t, onPostgres(t)) }

// The agent is paused so that its deliveries are still queued when it moves.
func TestAMoveBringsTheQueueOfDeliveries(t *testing.T) {
	const orders = 5
	r := newServeRig(t, hosttest.Folder(t), false, func(*http.Request) {})
	to := onPostgres(t)
	r.place.LocalDir = to.LocalDir
	process, address := r.serve()
	r.agentl(0, "pause", "desk")
	for order := range orders {
		if !offer(address, order) {
			t.Fatalf("order %d was not acknowledged", order)
		}
	}
	if err := errors.Join(process.Process.Signal(os.Interrupt), process.Wait()); err != nil {
		t.Fatal(err)
	}
	r.agentl(0, "move", "desk", "--to", to.Location)
	if _, address = r.serve(); offer(address, orders) {
		t.Error("the old store took a delivery")
	}

	r.place = to
	r.agentl(0, "resume", "desk")
	if _, address = r.serve(); !offer(address, 0) {
		t.Error("the new store did not acknowledge a delivery that came again")
	}
	r.demandEachOnce(address, orders)
}

// The store would wait longer for its server than a sender waits for an answer.
func TestASenderIsAnsweredWhileTheDatabaseIsAway(t *testing.T) {
	server, err := hosttest.StartPostgres("fsync=off")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	r := newServeRig(t, server.Place(t), true, func(*http.Request) {})
	_, address := r.serve()
	logs, err := filepath.Glob(filepath.Join(r.dir, "serve-*.log"))
	if err := errors.Join(err, server.Crash()); err != nil {
		t.Fatal(err)
	}
	// The first delivery may fail at once, on a connection that has broken.
	r.await("a delivery has run out of time", func() bool {
		if offer(address, 0) {
			t.Fatal("a delivery was acknowledged with no database")
		}
		text, _ := os.ReadFile(logs[0])
		return strings.Contains(string(text), "the store did not take it within 8s")
	})
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	r.await("the delivery is acknowledged", func() bool { return offer(address, 0) })
	r.demandEachOnce(address, 1)
}

func TestServeOutlastsSIGKILL(t *testing.T) {
	t.Run("folder", func(t *testing.T) { serveOutlastsSIGKILL(t, hosttest.Folder(t)) })
	t.Run("postgres", func(t *testing.T) { serveOutlastsSIGKILL(t, onPostgres(t)) })
}

// serveOutlastsSIGKILL kills each process after a seeded number of events, which are acknowledgements and requests to the shop.
// Every order brings at least one of each, so that number is always reached.
func serveOutlastsSIGKILL(t *testing.T, place hosttest.Place) {
	const kills, ordersALife, senders = 100, 12, 6
	var events, requests, retries atomic.Int64
	r := newServeRig(t, place, true, func(*http.Request) {
		events.Add(1)
		requests.Add(1)
	})
	var address atomic.Pointer[string] // nil while no process listens
	orders := make(chan int, kills*ordersALife)
	deliver := func(order int) {
		for ; t.Context().Err() == nil; time.Sleep(time.Millisecond) {
			current := address.Load()
			if current == nil {
				continue
			}
			if offer(*current, order) {
				events.Add(1)
				return
			}
			retries.Add(1)
		}
	}
	var sending sync.WaitGroup
	for range senders {
		sending.Go(func() {
			for order := range orders {
				deliver(order)
			}
		})
	}

	random := rand.New(rand.NewPCG(1, 2))
	for life := range kills {
		process, listening := r.serve()
		fatal := events.Load() + 1 + random.Int64N(2*ordersALife)
		address.Store(&listening)
		for i := range ordersALife {
			orders <- life*ordersALife + i
		}
		r.await("the time to kill has come", func() bool { return events.Load() >= fatal })
		address.Store(nil)
		if err := process.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		_ = process.Wait()
	}
	_, listening := r.serve()
	address.Store(&listening)
	close(orders)
	sending.Wait()
	r.demandEachOnce(listening, kills*ordersALife)
	t.Logf("%d deliveries and %d actions were sent again", retries.Load(), requests.Load()-kills*ordersALife)
}
