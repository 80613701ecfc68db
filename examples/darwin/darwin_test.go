package main

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/admin"
)

func TestSomeReproduceSomeDieAndTheRuleBreakerIsLast(t *testing.T) {
	dir, picture := filepath.Join(t.TempDir(), "state"), &strings.Builder{}
	if err := run(t.Context(), settings{founders: 3, days: 24, seed: 1, state: dir}, picture); err != nil {
		t.Fatal(err)
	}
	lastDay := func() time.Time { return firstDay.AddDate(0, 0, 24) }
	state, err := admin.Open(t.Context(), admin.Config{State: dir, Now: lastDay})
	if err != nil {
		t.Fatal(err)
	}
	defer state.Close()
	breaker, breakerErr := state.Status(t.Context(), "cedar")
	statuses, err := state.Statuses(t.Context())
	if err := errors.Join(breakerErr, err); err != nil {
		t.Fatal(err)
	}
	born, died := 0, 0
	for _, status := range statuses {
		if status.Parent != "" {
			born++
		}
		if status.State == admin.Dead {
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
