package runs_test

import (
	"testing"

	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

// The search goes by the order of texts, in which the two databases may differ.
func TestAWorkerHoldsLookalikes(t *testing.T) {
	s := storetest.New(t).Open(t)
	wishes := runs.Claim{
		Open:  func(*store.Tx, string, bool) error { return nil },
		Again: func(*store.Tx, runs.Run) (bool, error) { return false, nil },
	}
	for _, c := range []struct {
		key  string
		want runs.Disposition
	}{
		{"0042", runs.Start}, {"42", runs.Held}, {"420", runs.Start},
		{"71002345678901234", runs.Start}, {"7100234567890120", runs.Start}, {"71002345678901200", runs.Held},
	} {
		storetest.Update(t, s, "a", func(tx *store.Tx) error {
			pass := runs.Pass{Number: 1}
			_, got, err := pass.Assign(tx, pass.Claim(wishes, c.key, nil))
			if got != c.want {
				t.Errorf("the key %s has disposition %d, want %d", c.key, got, c.want)
			}
			return err
		})
	}
}
