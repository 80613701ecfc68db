package host_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/money/sanctions"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/value"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is an agent's folder with a store, an owner and a clock of its own.
type rig struct {
	t      *testing.T
	path   string
	place  storetest.Place
	store  *store.Store
	key    *owner.Key
	ahead  atomic.Int64 // how far the clock has been moved on
	config host.Config

	mu    sync.Mutex
	calls []string // what reached the tools that record gave
}

func newRig(t *testing.T, program, hostFile string) *rig {
	t.Helper()
	return newRigAt(t, storetest.New(t), program, hostFile)
}

func newRigAt(t *testing.T, place storetest.Place, program, hostFile string) *rig {
	t.Helper()
	r := &rig{t: t, path: filepath.Join(t.TempDir(), "a.agent"), place: place}
	r.write("a.agent", program)
	r.write("a.host.toml", hostFile)
	r.key = must(owner.Open(filepath.Join(t.TempDir(), "owner")))
	r.store = place.Open(t, store.WithClock(func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) }))
	r.config = host.Config{
		ID: "a", Store: r.store, Tools: map[string]host.Tool{}, Sensors: map[string]host.Sensor{},
		OwnerKey: func() (*owner.Key, error) { return r.key, nil },
	}
	return r
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) write(name, text string) {
	r.check(os.WriteFile(filepath.Join(filepath.Dir(r.path), name), []byte(text), 0o600))
}

// record binds tools that note their calls and succeed.
func (r *rig) record(tools ...string) {
	for _, tool := range tools {
		r.config.Tools[tool] = func(_ context.Context, order host.Order) (value.Value, error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.calls = append(r.calls, order.Tool+string(value.AppendJSON(nil, order.Args)))
			return value.Value{}, nil
		}
	}
}

func (r *rig) sensor(path string, read func() value.Value) {
	r.config.Sensors[path] = func(context.Context, func(string) value.Value) (value.Value, error) { return read(), nil }
}

func (r *rig) wantCalls(want ...string) {
	r.t.Helper()
	if got := strings.Join(r.calls, " "); got != strings.Join(want, " ") {
		r.t.Fatalf("the tools got [%s], want %v", got, want)
	}
}

// endow signs the agent, funds it and gives the store a sanctions list.
func (r *rig) endow(amount value.Money) {
	r.endowBy(func(tx *store.Tx) error { return treasury.Fund(tx, amount, "owner", "") })
}

func (r *rig) endowBy(fund func(*store.Tx) error) {
	r.t.Helper()
	var provided hostfile.Provided
	for tool := range r.config.Tools {
		provided.Tools = append(provided.Tools, tool)
	}
	_, err := layers.Sign(r.t.Context(), r.store, r.key, r.config.ID, r.path, must(project.Load(r.path)), provided)
	r.check(err)
	storetest.Update(r.t, r.store, r.config.ID, fund)
	_, err = sanctions.Import(r.t.Context(), r.store, r.key, must(sanctions.Read("list", strings.NewReader("Blocked Traders\n"))))
	r.check(err)
}

// run opens the agent anew and runs a batch. Every run that it reports must also replay, unless it was erased.
func (r *rig) run(batch host.Batch) (results []host.Result) {
	r.t.Helper()
	agent, err := host.Open(r.t.Context(), r.path, r.config)
	r.check(err)
	batch.OnResult = func(result *host.Result) error { results = append(results, *result); return nil }
	_, err = agent.Run(r.t.Context(), batch)
	r.check(agent.Close())
	r.check(err)
	for _, result := range results {
		if result.Run != "" {
			_, err := host.Replay(r.t.Context(), r.store, result.Run, nil)
			if !result.Skipped() || !errors.Is(err, host.ErrErased) {
				r.check(err)
			}
		}
	}
	return results
}

// runOnce demands one run, and that it reads as want: its status, then tool:outcome/by for each call.
func (r *rig) runOnce(want string) host.Result {
	r.t.Helper()
	results := r.run(host.Batch{})
	if len(results) != 1 || sketch(results[0]) != want {
		r.t.Fatalf("want one run that is %q, got %+v", want, results)
	}
	return results[0]
}

func sketch(result host.Result) string {
	text := string(result.Status)
	for _, call := range result.Calls {
		text += " " + call.Tool + ":" + strings.TrimSuffix(string(call.Outcome)+"/"+string(call.By), "/")
	}
	return text
}

// request returns the one request that is open.
func (r *rig) request() *inbox.Request {
	r.t.Helper()
	open := storetest.Read(r.t, r.store, r.config.ID, func(tx *store.Tx) ([]*inbox.Request, error) { return inbox.List(tx, 10) })
	if len(open) != 1 {
		r.t.Fatalf("%d requests are open, want 1", len(open))
	}
	return open[0]
}

func (r *rig) answer(approve bool) *inbox.Request {
	r.t.Helper()
	request := r.request()
	r.check(r.respond(r.key, request, inbox.Response{Approve: approve}))
	return request
}

// tamper changes the database behind the host's back.
func (r *rig) tamper(statement string, args ...any) {
	r.t.Helper()
	storetest.Update(r.t, r.store, r.config.ID, func(tx *store.Tx) error {
		changed, err := tx.Exec(statement, args...)
		if err == nil && changed == 0 {
			r.t.Errorf("%s changed nothing", statement)
		}
		return err
	})
}

// adminOf gives the owner's verbs on a store, under a key.
func adminOf(t testing.TB, s *store.Store, key *owner.Key) *admin.State {
	return must(admin.Open(t.Context(), admin.Config{Store: s, OwnerKey: func() (*owner.Key, error) { return key, nil }}))
}

// respond answers a request under a key.
func (r *rig) respond(key *owner.Key, request *inbox.Request, response inbox.Response) error {
	_, err := adminOf(r.t, r.store, key).Answer(r.t.Context(), request.ID, response)
	return err
}
