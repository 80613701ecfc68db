//go:build integration

package search

import (
	"testing"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

func TestTheIndexMovesWithItsAgent(t *testing.T) {
	h := historyIn(t, storetest.Folder(t).Open(t))
	h.add(300)
	h.agree(Filter{})
	server := storetest.Open(t)
	storetest.Update(t, server, "a", func(to *store.Tx) error { return h.store.View(t.Context(), "a", to.CopyFrom) })
	h.store = server
	if next := storetest.Read(t, server, "a", func(tx *store.Tx) (step, error) { return planStep(tx, false) }); next.change != nil {
		t.Error("the index has to be made again")
	}
	h.agree(Filter{Search: "silo"})
	h.agree(Filter{Tool: "pay", Day: "2027-03-05"})
}
