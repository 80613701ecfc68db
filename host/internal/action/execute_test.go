package action

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

const agent = "gateway"

// desk is an Executor and a run with no program behind them. Its one tool is `sell`.
type desk struct {
	t        *testing.T
	executor *Executor
	run      *Recorder
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newDesk(t *testing.T, sell bind.ToolFunc) *desk {
	s := storetest.Open(t)
	must(registry.Enroll(t.Context(), s, agent, ""))
	bindings := must(bind.Open(bind.Config{Host: hostfile.Empty("host.toml"), Tools: map[string]bind.ToolFunc{"sell": sell}}))
	t.Cleanup(func() { bindings.Close() })
	watcher := must(kill.Watch(t.Context(), s, agent, nil))
	t.Cleanup(func() { watcher.Close() })

	run := &Recorder{Store: s, Log: journal.NewLog(expr.Secrets{})}
	storetest.Update(t, s, agent, func(tx *store.Tx) (err error) {
		noRecords := func(*store.Tx, string, bool) error { return nil }
		run.Row, err = runs.Pass{}.Insert(tx, runs.Claim{Open: noRecords})
		return err
	})
	run.Log.Run = run.Row.ID
	fence, err := NewFence(t.Context(), s, agent)
	if err != nil {
		t.Fatal(err)
	}
	return &desk{t: t, executor: &Executor{Store: s, Watcher: watcher, Bindings: bindings, Fence: fence}, run: run}
}

func (d *desk) execute(tool *ast.Tool, idempotent bool) (Receipt, error) {
	compiler := expr.NewCompiler(expr.Scope{})
	call := &gate.Call{Call: policy.Call{Name: "sell", Tool: tool}}
	call.Policies = policy.Chain{{Policy: policy.Compile(compiler, nil, &ast.Policy{}), State: compiler.NewState(), Call: &call.Call}}
	rules := gate.Rules{Constitution: constitution.Builtin()}
	return d.executor.Execute(d.t.Context(), d.run, &Action{Call: call, Rules: rules, Number: 1, HasEffect: true, Idempotent: idempotent})
}

// onDisk returns the kinds of the run's records that have been committed.
func (d *desk) onDisk() (kinds []string) {
	read := func(tx *store.Tx) ([]journal.Entry, error) { return journal.Read(tx, d.run.Row.ID) }
	for _, entry := range storetest.Read(d.t, d.executor.Store, agent, read) {
		kinds = append(kinds, entry.Body.Kind())
	}
	return kinds
}

func TestTheDecisionIsOnDiskBeforeTheToolIsCalled(t *testing.T) {
	var d *desk
	var seen []string
	d = newDesk(t, func(context.Context, gate.Order) (value.Value, error) {
		seen = d.onDisk()
		return value.Value{}, nil
	})
	receipt, err := d.execute(&ast.Tool{}, false)
	if err != nil || receipt.Concluded.Outcome != journal.CallDone || d.run.Row.InFlight || !slices.Equal(seen, []string{"decision"}) {
		t.Fatalf("%+v, %v, and the tool saw %v", receipt, err, seen)
	}
}

func TestALostReplyIsSentAgainOnlyUnderItsKeyAndIfThatIsSafe(t *testing.T) {
	for _, idempotent := range []bool{false, true} {
		var keys []string
		d := newDesk(t, func(_ context.Context, order gate.Order) (value.Value, error) {
			keys = append(keys, order.Key)
			if len(keys) == 1 {
				return value.Value{}, errors.New("the reply was lost")
			}
			return value.Value{}, nil
		})
		_, err := d.execute(&ast.Tool{}, idempotent)
		_, inDoubt := errors.AsType[*DoubtError](err)
		if idempotent && (err != nil || len(keys) != 2 || keys[0] != keys[1]) {
			t.Errorf("an idempotent call gave %v, with the keys %v", err, keys)
		}
		if !idempotent && (!inDoubt || len(keys) != 1 || !d.run.Row.InFlight) {
			t.Errorf("any other call gave %v, with the keys %v", err, keys)
		}
	}
}

// watchedWallet stands for a wallet that asks a node for its income.
type watchedWallet struct {
	wallet.Wallet
	onSync func()
}

func (w watchedWallet) Sync(context.Context) error {
	w.onSync()
	return nil
}

func TestAResultIsOnDiskBeforeTheWalletAsksForIncome(t *testing.T) {
	d := newDesk(t, func(context.Context, gate.Order) (value.Value, error) {
		return value.Record(value.Field{Name: "receipt", Value: value.String("r1")}), nil
	})
	var seen []string
	d.executor.Wallet = watchedWallet{onSync: func() { seen = d.onDisk() }}
	_, err := d.execute(&ast.Tool{Earns: ast.Name{Text: "receipt"}, Strategy: ast.Name{Text: "sales"}}, false)
	if err != nil || !slices.Equal(seen, []string{"decision", "result"}) {
		t.Fatalf("%v, and the wallet saw %v", err, seen)
	}
}
