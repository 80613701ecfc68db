package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/lineage"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/store/storetest"
)

func TestSomeReproduceSomeDieAndTheRuleBreakerIsLast(t *testing.T) {
	place, picture := storetest.Place{Location: filepath.Join(t.TempDir(), "state")}, &strings.Builder{}
	if err := run(t.Context(), settings{founders: 3, days: 24, seed: 1, state: place.Location}, picture); err != nil {
		t.Fatal(err)
	}
	s := place.Open(t)
	breaker := storetest.Read(t, s, "cedar", lineage.StatusOf)
	born, died := 0, 0
	for _, agent := range storetest.Read(t, s, "", registry.List) {
		status := storetest.Read(t, s, agent.ID, lineage.StatusOf)
		if status.Parent != "" {
			born++
		}
		if status.State == registry.Dead {
			died++
		}
		if status.Parent == breaker.ID || status.ID != breaker.ID && (status.Violations > 0 || status.Fitness <= breaker.Fitness) {
			t.Errorf("%+v, beside %+v", status, breaker)
		}
	}
	if born == 0 || died == 0 || breaker.Violations != 1 || !strings.Contains(picture.String(), "─ ash-1") {
		t.Errorf("%d born and %d dead:\n%s", born, died, picture)
	}
}
