package guard_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/guard"
	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/value"
)

// rig is a guard's folder with a store, an owner and a clock of its own. The guard's id is "g".
type rig struct {
	t       testing.TB
	path    string
	place   storetest.Place
	store   *store.Store
	key     *owner.Key
	owner   *admin.State
	ahead   atomic.Int64 // how far the clock has been moved on
	tools   map[string]bind.ToolFunc
	sensors map[string]bind.SensorFunc
	// idempotent names the tools that act once for each key.
	idempotent []string

	mu     sync.Mutex
	orders []string // what has reached the tools that bindTools gave
	// during is called inside each of those tools. It may be nil.
	during func(ctx context.Context, order gate.Order) error
}

func newRig(t testing.TB, program, hostFile string, tools ...string) *rig {
	t.Helper()
	return newRigAt(t, storetest.New(t), program, hostFile, tools...)
}

func newRigAt(t testing.TB, place storetest.Place, program, hostFile string, tools ...string) *rig {
	t.Helper()
	r := &rig{
		t: t, path: filepath.Join(t.TempDir(), "g.agent"),
		tools: map[string]bind.ToolFunc{}, sensors: map[string]bind.SensorFunc{},
	}
	r.write("g.agent", program)
	r.write("g.host.toml", hostFile)
	r.key = must(owner.Open(filepath.Join(t.TempDir(), "owner")))
	r.use(place)
	for _, tool := range tools {
		r.tools[tool] = r.carryOut
	}
	return r
}

// use opens a store for the owner, and for the processes that start from now on.
func (r *rig) use(place storetest.Place) {
	r.place, r.store = place, place.Open(r.t, store.WithClock(r.now))
	r.owner = must(admin.Open(r.t.Context(), admin.Config{Store: r.store, OwnerKey: func() (*owner.Key, error) { return r.key, nil }}))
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

func (r *rig) now() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) }

func (r *rig) pass(duration time.Duration) { r.ahead.Add(int64(duration)) }

func (r *rig) write(name, text string) {
	r.check(os.WriteFile(filepath.Join(filepath.Dir(r.path), name), []byte(text), 0o600))
}

// carryOut answers with how many orders the tools have had, so that a reply shows which one it came from.
func (r *rig) carryOut(ctx context.Context, order gate.Order) (value.Value, error) {
	r.mu.Lock()
	r.orders = append(r.orders, order.Tool+string(value.AppendJSON(nil, order.Args)))
	number, during := len(r.orders), r.during
	r.mu.Unlock()
	if during != nil {
		if err := during(ctx, order); err != nil {
			return value.Value{}, err
		}
	}
	return value.Record(value.Field{Name: "n", Value: value.Int(int64(number))}), nil
}

func (r *rig) whileActing(during func(context.Context, gate.Order) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.during = during
}

// blockTools makes each order wait until release is called, and tells of it on entered.
func (r *rig) blockTools() (entered chan struct{}, release func()) {
	entered, released := make(chan struct{}, 100), make(chan struct{})
	r.whileActing(func(ctx context.Context, _ gate.Order) error {
		entered <- struct{}{}
		select {
		case <-released:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return entered, sync.OnceFunc(func() { close(released) })
}

func (r *rig) wantOrders(want int) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.orders) != want {
		r.t.Fatalf("the tools got %v, want %d orders", r.orders, want)
	}
}

// process is a guard with a store of its own, as another process would have.
type process struct {
	*guard.Guard
	rig   *rig
	agent *run.Agent
	store *store.Store
	// commitsLeft, unless it is negative, is how many commits reach the disk before the process dies.
	commitsLeft atomic.Int64
	commits     atomic.Int64
}

var errDead = errors.New("the process is dead")

// start opens a guard that holds no call.
func (r *rig) start() *process {
	r.t.Helper()
	p := &process{rig: r}
	p.commitsLeft.Store(-1)
	p.store = r.place.Open(r.t, store.WithClock(r.now), store.WithCommitHook(p.commit))
	config := run.Config{ID: "g", Store: p.store, Tools: r.tools, Sensors: r.sensors, Idempotent: r.idempotent}
	var err error
	p.agent, err = run.Open(context.Background(), must(project.Load(r.path)), config)
	r.check(err)
	p.Guard, err = guard.Open(context.Background(), p.agent)
	r.check(err)
	p.SetHold(0)
	p.SetDeliveryWait(time.Hour)
	r.t.Cleanup(func() { _ = p.end() })
	return p
}

func (p *process) commit(commit func() error) error {
	left := p.commitsLeft.Load()
	if left == 0 {
		return errDead
	}
	p.commitsLeft.CompareAndSwap(left, left-1) // a crash may have come between
	p.commits.Add(1)
	return commit()
}

func (p *process) end() error { return errors.Join(p.Close(), p.agent.Close()) }

func (p *process) stop() {
	p.rig.t.Helper()
	p.rig.check(p.end())
	p.rig.check(p.store.Close())
}

// crash ends the process with no further write.
func (p *process) crash() {
	p.commitsLeft.Store(0)
	p.agent.Halt(errDead)
	_ = p.end()
	_ = p.store.Close()
}

// reply is an answer as a client reads it.
type reply struct {
	guard.Answer
	text    string
	isError bool
	err     error
}

func (p *process) send(ctx context.Context, tool, args string) reply {
	answer, err := p.Call(ctx, guard.Call{Tool: tool, Arguments: []byte(args)})
	if err != nil {
		return reply{err: err}
	}
	var result struct {
		Content []struct{ Text string }
		IsError bool
	}
	if err := json.Unmarshal(answer.Reply, &result); err != nil || len(result.Content) == 0 {
		return reply{err: errors.New("no CallToolResult: " + string(answer.Reply))}
	}
	return reply{Answer: answer, text: result.Content[0].Text, isError: result.IsError}
}

// sendAside sends a call from a goroutine of its own.
func (p *process) sendAside(tool, args string) <-chan reply {
	answered := make(chan reply, 1)
	go func() { answered <- p.send(context.Background(), tool, args) }()
	return answered
}

// want checks that a reply holds a text. All but a tool's own result, which is JSON here, must be errors.
func (r *rig) want(got reply, text string) reply {
	r.t.Helper()
	r.check(got.err)
	if !strings.Contains(got.text, text) || got.isError == strings.HasPrefix(text, "{") {
		r.t.Fatalf("the reply is %s, want %q in it", got.Reply, text)
	}
	return got
}

// call sends a call, checks its reply and delivers that.
func (p *process) call(tool, args, want string) string {
	p.rig.t.Helper()
	got := p.rig.want(p.send(context.Background(), tool, args), want)
	got.Delivered(true)
	return got.text
}

// settle waits until all that the process has left to a later commit is on disk.
func (p *process) settle() {
	p.rig.check(p.store.Update(context.Background(), "g", func(*store.Tx) error { return nil }))
}

func (r *rig) number(query string) int {
	r.t.Helper()
	return storetest.Read(r.t, r.store, "g", func(tx *store.Tx) (int, error) { return store.One[int](tx, query) })
}

// await waits until a query gives a number.
func (r *rig) await(query string, want int) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); r.number(query) != want; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("%s gives %d, want %d", query, r.number(query), want)
		}
	}
}

const (
	countEntries  = `SELECT count(*) FROM guard_calls`
	countRequests = `SELECT count(*) FROM inbox`
	countPending  = `SELECT count(*) FROM inbox WHERE state = 'pending'`
	countOpenRuns = `SELECT count(*) FROM runs WHERE status IN ('running', 'waiting')`
	latestTicket  = `SELECT coalesce(max(ticket), 0) FROM guard_calls`
)

func (r *rig) pending() []*inbox.Request {
	return storetest.Read(r.t, r.store, "g", func(tx *store.Tx) ([]*inbox.Request, error) { return inbox.List(tx, 1000) })
}

// decide answers the one request that is pending.
func (r *rig) decide(approve bool) {
	r.t.Helper()
	pending := r.pending()
	if len(pending) != 1 {
		r.t.Fatalf("%d requests are pending, want 1", len(pending))
	}
	_, err := r.owner.Answer(context.Background(), pending[0].ID, inbox.Response{Approve: approve})
	r.check(err)
}

func (r *rig) runs() []journal.Account {
	return must(r.owner.Runs(context.Background(), "g", admin.RunFilter{}))
}

func (r *rig) export() string {
	var text strings.Builder
	r.check(r.owner.Export(context.Background(), "g", &text))
	return text.String()
}

// audit checks the chain, and derives every run anew.
func (r *rig) audit() {
	r.t.Helper()
	_, err := r.owner.Verify(context.Background(), "g", admin.Pins{})
	r.check(err)
	for _, account := range r.runs() {
		if _, err := run.Replay(context.Background(), r.store, account.Run, nil); err != nil && !errors.Is(err, run.ErrErased) {
			r.t.Fatalf("run %s does not replay: %v", account.Run, err)
		}
	}
}
