package lineage

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

const dollar = value.Dollar

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// world is a store with the signed agent `shop` in it, and a clock that the test moves.
type world struct {
	*testing.T
	store *store.Store
	key   *owner.Key
	now   time.Time
}

func newWorld(t *testing.T, options ...store.Option) *world {
	w := &world{T: t, key: must(owner.Open(filepath.Join(t.TempDir(), "key"))), now: time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)}
	w.store = storetest.Open(t, append(options, store.WithClock(func() time.Time { return w.now }))...)
	must(layers.Sign(t.Context(), w.store, w.key, "", "", shopProject(), hostfile.Provided{}))
	return w
}

func shopProject() *project.Project {
	return must(project.FromFiles("shop.agent", map[string][]byte{
		"shop.agent": []byte(shop), "shop.constitution": []byte(shopConstitution),
	}))
}

func (w *world) wallet(agent string) wallet.Wallet {
	return must(wallet.Open(w.Context(), w.store, agent, hostfile.Wallet{}, nil))
}

func (w *world) fund(agent string, capital, income value.Money) {
	for _, deposit := range []wallet.Deposit{{Amount: capital}, {Amount: income, Income: true}} {
		if deposit.Amount > 0 {
			must(w.wallet(agent).Fund(w.Context(), w.key, deposit))
		}
	}
}

func (w *world) spawn(parent, lessons string) (Birth, error) {
	return Spawn(w.Context(), w.store, w.key, w.wallet(parent), parent, "", lessons)
}

func (w *world) maintain(agent string) (string, error) {
	return Maintain(w.Context(), w.store, agent, w.wallet(agent))
}

func (w *world) status(agent string) Status { return storetest.Read(w.T, w.store, agent, StatusOf) }

func (w *world) refused(err error, want string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		w.Errorf("want a refusal with %q, got %v", want, err)
	}
}

func TestChildStartsAfreshWithHalfTheSurplus(t *testing.T) {
	w := newWorld(t)
	w.fund("shop", 100*dollar, 20*dollar-1)
	_, err := w.spawn("shop", "")
	w.refused(err, "needs a surplus of $20.00")
	w.fund("shop", 0, 1)
	storetest.Update(t, w.store, "shop", func(tx *store.Tx) error { return treasury.CountAnswer(tx, true) })
	if birth := must(w.spawn("shop", "buy low")); birth != (Birth{"shop-1", 10 * dollar}) {
		t.Fatalf("%+v", birth)
	}
	parent, child := w.status("shop"), w.status("shop-1")
	if parent.Balance != 110*dollar || parent.SpentToday != 10*dollar || parent.FitnessTerms.Profit.Value != 0.2 ||
		parent.Strategies[0].Spent != 0 {
		t.Errorf("%+v", parent)
	}
	if child.Balance != 10*dollar || child.Capital != 10*dollar || child.Revenue+child.SpentTotal != 0 || child.Fitness != 0 ||
		child.Generation != 1 || child.Parent != "shop" || child.Caps != parent.Caps {
		t.Errorf("%+v", child)
	}
	_, stack, err := layers.Admit(t.Context(), w.store, "shop-1", shopProject())
	if err != nil || stack.Lessons() != "buy low" || len(stack.Layers) != 3 {
		t.Errorf("%v, %v", stack, err)
	}
}

func TestLimitsOnReproduction(t *testing.T) {
	w := newWorld(t)
	w.fund("shop", 0, 200*dollar)
	must(w.spawn("shop", ""))
	must(w.spawn("shop", ""))
	_, err := w.spawn("shop", "")
	w.refused(err, "allows CHILDREN 2")

	w.fund("shop-1", 0, 40*dollar)
	must(w.spawn("shop-1", ""))
	w.fund("shop-1-1", 0, 40*dollar)
	_, err = w.spawn("shop-1-1", "")
	w.refused(err, "allows 2 generations")

	w.fund("shop-2", 0, 40*dollar)
	storetest.Update(t, w.store, "shop-2", treasury.CountViolation)
	_, err = w.spawn("shop-2", "")
	w.refused(err, "violation on record")

	storetest.Update(t, w.store, "shop-2", func(tx *store.Tx) error {
		tx.Queue(`UPDATE layers_stacks SET sealed = (SELECT sealed FROM layers_stacks WHERE agent = 'shop-1') WHERE agent = 'shop-2'`)
		return nil
	})
	_, _, err = layers.Admit(t.Context(), w.store, "shop-2", shopProject())
	w.refused(err, "replayed: it was signed for agent `shop-1`")
}

func TestLargeEndowmentIsPaidOverDays(t *testing.T) {
	w := newWorld(t)
	w.fund("shop", 0, 2400*dollar)
	must(w.spawn("shop", ""))
	for _, want := range []value.Money{500, 1000, 1200, 1200} {
		must(w.maintain("shop"))
		parent, child := w.status("shop"), w.status("shop-1")
		if child.Balance != want*dollar || parent.Balance != 1200*dollar || parent.Pledged != (1200-want)*dollar {
			t.Fatalf("want %d paid: %+v, %+v", want, parent, child)
		}
		w.now = w.now.Add(24 * time.Hour)
	}
}

func TestPledgeToAChildThatHasEndedComesBack(t *testing.T) {
	w := newWorld(t)
	w.fund("shop", 0, 1200*dollar)
	must(w.spawn("shop", ""))
	storetest.Update(t, w.store, "shop-1", func(tx *store.Tx) error { return kill.Die(tx, "") })
	w.now = w.now.Add(24 * time.Hour)
	must(w.maintain("shop"))
	if parent := w.status("shop"); parent.Balance != 700*dollar || parent.Pledged != 0 {
		t.Errorf("%+v", parent)
	}
}

// approve takes a builtin through review and the owner's approval, as the gate and `approve` do.
func (w *world) approve(builtin, text string) (gate.Order, gate.Review) {
	order := gate.Order{Agent: "shop", Tool: builtin, Key: "key", Args: value.Record(value.Field{Name: "text", Value: value.String(text)})}
	review := must(Examine(w.Context(), w.store, "shop", order.Tool, builtin, order.Args))
	var d gate.Review
	storetest.Update(w.T, w.store, "shop", func(tx *store.Tx) (err error) { d, err = review(tx, "run"); return err })
	if err := Endorse(w.Context(), w.store, w.key, "shop", "run", order.Tool, order.Args); err != nil {
		w.Fatal(err)
	}
	return order, d
}

func TestMoneyIsConservedAcrossACrashAtEveryPointOfABirth(t *testing.T) {
	errCrash := errors.New("crash")
	for point, crashed := 0, true; crashed; point++ {
		armed, commits := false, 0
		w := newWorld(t, store.WithCommitHook(func(commit func() error) error {
			if !armed {
				return commit()
			}
			if commits++; commits <= point/2 {
				return commit()
			}
			if commits == point/2+1 && point%2 == 1 { // the commit is on disk, and nobody hears of it
				_ = commit()
			}
			return errCrash
		}))
		w.fund("shop", 10*dollar, 240*dollar)
		order, _ := w.approve(hostfile.Reproduce, "lessons")
		conserved := func() (agents int) {
			var sum value.Money
			storetest.Read(t, w.store, "shop", Family).Walk(func(_ string, m *Member) { sum, agents = sum+m.Balance+m.Pledged, agents+1 })
			if sum != 250*dollar {
				t.Fatalf("after a crash at point %d the family has %s", point, sum)
			}
			return agents
		}
		armed = true
		carry(t.Context(), w.store, w.wallet("shop"), order, "run")
		armed, crashed = false, commits > point/2
		conserved()
		report := carry(t.Context(), w.store, w.wallet("shop"), order, "run")
		if report.Ending != gate.Done || conserved() != 2 || w.status("shop-1").Balance != 120*dollar || !crashed && point != 8 {
			t.Fatalf("point %d: %+v", point, report)
		}
	}
}

func TestBuiltinActsOnlyOnWhatTheOwnerSigned(t *testing.T) {
	w := newWorld(t)
	w.fund("shop", 0, 40*dollar)
	_, asked := w.approve(hostfile.Reproduce, "lessons")
	w.fund("shop", 0, 40*dollar)
	order, again := w.approve(hostfile.Reproduce, "lessons")
	if asked.Verdict != policy.NeedsApproval || again.Reason != asked.Reason || !strings.Contains(asked.Reason.Why, "$20.00") {
		t.Errorf("%+v, then %+v", asked, again)
	}
	order.Args = value.Record(value.Field{Name: "text", Value: value.String("other lessons")})
	if report := carry(t.Context(), w.store, w.wallet("shop"), order, "run"); report.Ending != gate.Declined {
		t.Errorf("%+v", report)
	}
	_, d := w.approve(hostfile.Amend, strings.Replace(shop, "BUDGET $200", "BUDGET $900", 1))
	if d.Verdict != policy.Denied || !d.Violation {
		t.Errorf("%+v", d)
	}
	source := shop + "// amended\n"
	order, _ = w.approve(hostfile.Amend, source)
	report := carry(t.Context(), w.store, w.wallet("shop"), order, "run")
	if next, _, err := layers.Admit(t.Context(), w.store, "shop", shopProject()); err != nil || next.Source.Text != source {
		t.Errorf("%+v, %v", report, err)
	}
}

func TestApprovingAnotherToolSignsNothing(t *testing.T) {
	w := newWorld(t)
	order := gate.Order{
		Agent: "shop", Tool: "rewrite", Key: "key", Args: value.Record(value.Field{Name: "text", Value: value.String(shop + "\n")}),
	}
	review := must(Examine(t.Context(), w.store, "shop", order.Tool, hostfile.Amend, order.Args))
	storetest.Update(t, w.store, "shop", func(tx *store.Tx) error { _, err := review(tx, "run"); return err })
	for _, c := range []struct {
		approved string
		want     gate.Ending
	}{{"note", gate.Declined}, {"rewrite", gate.Done}} {
		err := Endorse(t.Context(), w.store, w.key, "shop", "run", c.approved, order.Args)
		if report := carry(t.Context(), w.store, w.wallet("shop"), order, "run"); err != nil || report.Ending != c.want {
			t.Errorf("with `%s` approved: %+v, %v", c.approved, report, err)
		}
	}
}

func TestDeath(t *testing.T) {
	w := newWorld(t)
	after := func(hours time.Duration, want string) {
		t.Helper()
		w.now = w.now.Add(hours * time.Hour)
		notice, err := w.maintain("shop")
		if !strings.Contains(notice, want) || (notice == "") != (want == "") || kill.Final(err) != (want == "has died") {
			t.Fatalf("want %q, got %q, %v", want, notice, err)
		}
	}
	after(100, "") // it was never funded
	w.fund("shop", dollar, 0)
	after(100, "")
	if err := w.wallet("shop").Withdraw(t.Context(), w.key, 2); err != nil {
		t.Fatal(err)
	}
	after(0, "dies at")
	after(23, "")
	w.fund("shop", 0, 1) // any income begins the day again
	after(23, "dies at")
	after(1, "has died")
	if err := w.wallet("shop").Withdraw(t.Context(), w.key, dollar-1); err != nil || w.status("shop").State != registry.Dead {
		t.Errorf("%v: %s", err, must(json.Marshal(w.status("shop"))))
	}
}

func TestStatusChecksForDeath(t *testing.T) {
	w := newWorld(t)
	w.fund("shop", 50*value.Cent, 0)
	w.now = w.now.Add(Grace)
	if status, _, err := Examined(t.Context(), w.store, "shop"); err != nil || status.State != registry.Dead {
		t.Errorf("%+v, %v", status, err)
	}
}

func TestAPauseStopsTheClockOfDeath(t *testing.T) {
	w := newWorld(t)
	stateAfter := func(passed time.Duration) registry.State {
		t.Helper()
		w.now = w.now.Add(passed)
		if _, err := w.maintain("shop"); err != nil && !kill.Died(err) {
			t.Fatal(err)
		}
		return w.status("shop").State
	}
	w.fund("shop", 50*value.Cent, 0)
	stateAfter(20 * time.Hour)
	storetest.Update(t, w.store, "shop", func(tx *store.Tx) error {
		_, err := kill.RecordPause(tx, tx.Now(), "")
		return err
	})
	if state := stateAfter(100 * time.Hour); state != registry.Paused {
		t.Fatalf("in the pause it is %s", state)
	}
	storetest.Update(t, w.store, "shop", func(tx *store.Tx) error {
		_, err := kill.Resume(tx, w.key)
		return err
	})
	if state := stateAfter(4*time.Hour - time.Second); state != registry.Alive {
		t.Fatalf("with a second left it is %s", state)
	}
	if state := stateAfter(time.Second); state != registry.Dead {
		t.Errorf("after its 24 hours it is %s", state)
	}
}
