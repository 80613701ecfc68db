//go:build integration

package storetest

import (
	"sync"
	"testing"

	"github.com/agentl-dev/agentl/host/hosttest"
)

// One server serves all the tests of a process, and ends with it.
var shared = sync.OnceValues(func() (*hosttest.Postgres, error) { return hosttest.StartPostgres("fsync=off") })

// New returns the place of a new store.
func New(t testing.TB) Place {
	t.Helper()
	server, err := shared()
	if err != nil {
		t.Fatal(err)
	}
	return Place(server.Place(t))
}
