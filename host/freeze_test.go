package host_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

const frozenPayer = `AGENT a {
  STRATEGY upkeep { BUDGET $100 }
  TOOL pay { INPUT { to: String, total: Money, id: String }  PAYS total TO to FOR id  CATEGORY hosting  STRATEGY upkeep }
  LOOP MAX 1 { pay("supplier", $1, "bill") }
  SCENARIO pays { GIVEN { treasury.balance = $5 } EXPECT CALL pay }
}`

const frozenSender = `AGENT a {
  TOOL send { SIDE_EFFECT sent }
  LOOP MAX 1 { send() }
}`

// runFrozen runs the agent in a process that freezes, and is taken for dead, just after the gate has let its action through.
// It wakes when meanwhile returns.
func (r *rig) runFrozen(meanwhile func(run string)) error {
	var frozen *store.Store
	hasFrozen := false
	frozen = r.place.Open(r.t, store.WithCommitHook(func(commit func() error) error {
		if err := commit(); err != nil || hasFrozen {
			return err
		}
		if acting := storetest.Read(r.t, r.store, "a", runs.InFlight); len(acting) > 0 {
			hasFrozen = true
			frozen.Lapse(func() { meanwhile(acting[0].ID) })
		}
		return nil
	}))
	config := r.config
	config.Store = frozen
	agent := must(host.Open(r.t.Context(), r.path, config))
	defer agent.Close()
	_, err := agent.Run(r.t.Context(), host.Batch{})
	if !hasFrozen {
		r.t.Fatalf("the run never came to its action: %v", err)
	}
	return err
}

// takeOver says that the action was not done, and has another process do it.
func (r *rig) takeOver(run string) {
	must(adminOf(r.t, r.store, r.key).Resolve(r.t.Context(), run, admin.Finding{}))
	agent := must(host.Open(r.t.Context(), r.path, r.config))
	defer agent.Close()
	session := must(agent.Begin(r.t.Context(), host.Options{}))
	if result := must(session.Resume(r.t.Context(), run)); !strings.HasSuffix(sketch(result), ":done") {
		r.t.Errorf("the other process came to %q", sketch(result))
	}
	must(session.Finish())
}

func TestAFrozenProcessThatLostItsRunDoesNothingWhenItWakes(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	for kind, hostFile := range map[string]string{
		"function": "",
		"http":     `tools.send.http = "` + server.URL + `"`,
		"append":   `tools.send.append = "out"`,
		"command":  `tools.send = { command = ["sh", "-c", "echo >> out"], confine = false }`,
	} {
		t.Run(kind, func(t *testing.T) {
			requests.Store(0)
			r := newRig(t, frozenSender, hostFile)
			if kind == "function" {
				r.record("send")
			}
			err := r.runFrozen(r.takeOver)
			out, _ := os.ReadFile(filepath.Join(filepath.Dir(r.path), "out"))
			if effects := len(r.calls) + int(requests.Load()) + strings.Count(string(out), "\n"); effects != 1 {
				t.Errorf("the action happened %d times", effects)
			}
			if err == nil || !strings.Contains(err.Error(), "taken for dead") {
				t.Errorf("the frozen process ended with %v", err)
			}
		})
	}
}

func TestAFrozenProcessThatLostItsRunPaysNothingFromTheWallet(t *testing.T) {
	r := newRig(t, frozenPayer, "")
	r.endow(10 * value.Dollar)
	_ = r.runFrozen(func(run string) {
		owner := adminOf(t, r.store, r.key)
		must(owner.Resolve(t.Context(), run, admin.Finding{}))
		r.check(owner.Cancel(t.Context(), run))
	})
	counted := storetest.Read(t, r.store, "a", func(tx *store.Tx) (int, error) {
		return store.One[int](tx, `SELECT count(*) FROM wallet_payments`)
	})
	if totals := storetest.Read(t, r.store, "a", treasury.CurrentTotals); counted != 0 || totals.Spent != 0 {
		t.Errorf("the wallet let out %d payments, and %s is spent", counted, totals.Spent)
	}
}

func TestAFrozenProcessThatKeptItsRunGoesOn(t *testing.T) {
	r := newRig(t, frozenSender, "")
	r.record("send")
	r.check(r.runFrozen(func(string) {}))
	r.wantCalls("send{}")
}
