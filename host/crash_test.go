package host_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

// histories is raised by the integration tag.
var histories = 24

const (
	payer = `AGENT a {
  CONSTITUTION "a.constitution"
  STRATEGY upkeep { BUDGET $100 }
  OBSERVE { bill.id  bill.total }
  TOOL pay { INPUT { to: String, total: Money, id: String }  PAYS total TO to FOR id  CATEGORY hosting  STRATEGY upkeep }
  TOOL tell { INPUT { id: String }  OUTPUT { sent: Bool }  SIDE_EFFECT told  CATEGORY hosting }
  LOOP MAX 1 { OBSERVE pay("supplier", bill.total, bill.id) tell(bill.id) }
  SCENARIO pays { GIVEN { bill.id = "b", bill.total = $1, treasury.balance = $5, tell.sent = true } EXPECT CALL pay }
}`
	dayCap = 10 * value.Dollar
)

// A boundary is a moment at which a process can die. An action's record and its result are each a commit.
type boundary int

const (
	beforeCommit boundary = iota
	afterCommit
	beforeEffect
	afterEffect
	boundaries
)

// A trouble is a way in which a call ends without a crash.
type trouble int

const (
	untroubled trouble = iota
	unavailable
	declined
	requestLost
	replyLost
	replyGarbled
	troubleKinds
)

var errCrashed = errors.New("the process has died")

// history is one batch of bills, run by one process after another until one lives to the end.
type history struct {
	*rig
	random     *rand.Rand
	idempotent bool
	// syncsLate plants the fault that the simulation must catch: a record that is not on disk when its effect begins.
	syncsLate bool
	bills     []host.Record
	waiting   int // how many runs the last process left parked

	mu      sync.Mutex
	fatal   boundary
	left    int // how many fatal boundaries the process will pass before it dies at one
	dead    bool
	keys    map[string]bool
	effects map[string]int // by tool and bill
	paid    value.Money
	// troubles are the endings of the next calls, and declined holds the effects that the other side has refused for good.
	troubles []trouble
	declined map[string]bool
}

func newHistory(t *testing.T, seed uint64, syncsLate bool) *history {
	h := &history{
		rig:    newRigAt(t, storetest.Folder(t), payer, "[input]\nas = \"bill\"\nkey = \"id\"\n"),
		random: rand.New(rand.NewPCG(seed, 0)), syncsLate: syncsLate, keys: map[string]bool{}, effects: map[string]int{},
		declined: map[string]bool{},
	}
	h.write("a.constitution", `CONSTITUTION tight { CAPS { DAY $10 } }`)
	h.config.Tools = map[string]host.Tool{"pay": h.effect, "tell": h.effect}
	h.idempotent = h.random.IntN(2) == 0 && !syncsLate
	if h.idempotent {
		h.config.Idempotent = []string{"pay", "tell"}
	}
	h.endowBy(recordedDeposit(100 * value.Dollar))
	for i := range 3 + h.random.IntN(5) {
		id := fmt.Sprint("bill-", i)
		total := value.Amount(value.Money(1+h.random.IntN(4)) * value.Dollar)
		h.bills = append(h.bills, host.Record{
			Key: id, Value: value.Record(value.Field{Name: "id", Value: value.String(id)}, value.Field{Name: "total", Value: total}),
		})
	}
	return h
}

// survives passes a boundary. The caller holds mu.
func (h *history) survives(at boundary) bool {
	if at == h.fatal {
		h.left--
		h.dead = h.dead || h.left == -1
	}
	return !h.dead
}

func (h *history) commit(commit func() error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.survives(beforeCommit) {
		return errCrashed
	}
	if h.syncsLate && h.fatal == afterEffect && h.left == 0 && len(h.effects) > 0 {
		return nil // promised, and lost in the crash that is coming
	}
	if err := commit(); err != nil || h.survives(afterCommit) {
		return err
	}
	return errCrashed
}

func (h *history) effect(_ context.Context, order host.Order) (value.Value, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.survives(beforeEffect) {
		return value.Value{}, errCrashed
	}
	name, drawn := effectName(order.Tool, order.Args), untroubled
	if len(h.troubles) > 0 {
		drawn, h.troubles = h.troubles[0], h.troubles[1:]
	}
	switch {
	case drawn == unavailable:
		return value.Value{}, host.ErrNotAttempted
	case drawn == requestLost:
		return value.Value{}, errors.New("no answer")
	case h.declined[name] || drawn == declined && h.effects[name] == 0:
		h.declined[name] = true
		return value.Value{}, host.ErrRefused
	}
	if !h.idempotent || !h.keys[order.Key] {
		h.keys[order.Key] = true
		h.effects[name]++
		h.paid += order.Amount
	}
	switch {
	case !h.survives(afterEffect):
		return value.Value{}, errCrashed
	case drawn == replyLost:
		return value.Value{}, errors.New("no answer")
	case drawn == replyGarbled:
		return value.Value{}, nil
	}
	return value.Record(value.Field{Name: "sent", Value: value.Bool(true)}), nil
}

// drawTroubles draws them in rows, so that some outlast the host's patience.
func (h *history) drawTroubles() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.troubles = nil
	for range h.random.IntN(4) {
		drawn := trouble(h.random.IntN(int(troubleKinds)))
		h.troubles = append(h.troubles, slices.Repeat([]trouble{drawn}, 1+h.random.IntN(5))...)
	}
}

func effectName(tool string, args value.Value) string { return tool + " " + args.Field("id").Str() }

// live is one process, which dies at the given boundary after passing it so many times. A negative count never comes.
func (h *history) live(fatal boundary, after, jobs int) (summary host.Summary, err error) {
	h.mu.Lock()
	h.fatal, h.left, h.dead = fatal, after, false
	h.mu.Unlock()
	config := h.config
	if config.Store, err = store.Open(h.t.Context(), h.place.Location, store.WithCommitHook(h.commit)); err != nil {
		return summary, err
	}
	defer config.Store.Close()
	agent, err := host.Open(h.t.Context(), h.path, config)
	if err != nil {
		return summary, err
	}
	defer agent.Close()
	return agent.Run(h.t.Context(), host.Batch{Records: slices.Values(h.bills), Jobs: jobs})
}

// liveThroughAFreeze is one process that stands still after so many commits, and is taken for dead. Meanwhile the owner
// says truthfully what has become of its action, and a rival runs the batch. Then it wakes, with whatever it had in hand.
func (h *history) liveThroughAFreeze(after int) error {
	h.mu.Lock()
	h.fatal, h.left, h.dead = beforeCommit, -1, false
	h.mu.Unlock()
	var sleeper *store.Store
	var running atomic.Bool
	var rivalErr error
	freeze := func(commit func() error) error {
		if err := commit(); err != nil || !running.Load() {
			return err
		}
		after--
		if after == -1 {
			sleeper.Lapse(func() {
				h.resolveDoubts()
				_, rivalErr = h.live(beforeCommit, -1, 1)
			})
		}
		return nil
	}
	sleeper = must(store.Open(h.t.Context(), h.place.Location, store.WithCommitHook(freeze)))
	defer sleeper.Close()
	config := h.config
	config.Store = sleeper
	agent := must(host.Open(h.t.Context(), h.path, config))
	defer agent.Close()

	running.Store(true)
	defer running.Store(false)
	// With one job, no call is past the fence when the process freezes. That window is the one that no sender can close.
	_, err := agent.Run(h.t.Context(), host.Batch{Records: slices.Values(h.bills), Jobs: 1})
	if errors.Is(err, action.ErrStalled) {
		err = nil
	}
	return errors.Join(err, rivalErr)
}

// safe checks what must hold at every moment.
func (h *history) safe() error {
	decisions := storetest.Read(h.t, h.store, "a", func(tx *store.Tx) ([][]byte, error) {
		return store.All[[]byte](tx, `SELECT body FROM audit_records WHERE kind = 'decision'`)
	})
	for effect, times := range h.effects {
		var tool, bill string
		_, _ = fmt.Sscan(effect, &tool, &bill)
		recorded := slices.ContainsFunc(decisions, func(body []byte) bool {
			return bytes.Contains(body, []byte(`"tool":"`+tool+`"`)) && bytes.Contains(body, []byte(`"`+bill+`"`)) &&
				bytes.Contains(body, []byte(`"permitted"`))
		})
		if times > 1 || !recorded {
			return fmt.Errorf("%s happened %d times; it has a record: %t", effect, times, recorded)
		}
	}
	if h.paid > dayCap {
		return fmt.Errorf("%s was paid, which passes the cap", h.paid)
	}
	return nil
}

// resolveDoubts is an owner who looks each doubt up on the other side.
func (h *history) resolveDoubts() {
	state := adminOf(h.t, h.store, h.key)
	for _, doubt := range must(state.Waiting(h.t.Context(), admin.InboxFilter{})).InDoubt {
		_, err := state.Resolve(h.t.Context(), doubt.ID, admin.Finding{Done: h.effects[effectName(doubt.Tool, doubt.Args)] > 0})
		h.check(err)
	}
}

func (h *history) play() error {
	jobs := 1 + h.random.IntN(4)
	for range 1 + h.random.IntN(4) {
		fatal, after := boundary(h.random.IntN(int(boundaries))), h.random.IntN(4)
		if fatal <= afterCommit {
			after = h.random.IntN(16)
		}
		h.drawTroubles()
		if h.random.IntN(4) == 0 {
			if err := h.liveThroughAFreeze(h.random.IntN(8)); err != nil {
				return err
			}
		}
		if _, err := h.live(fatal, after, jobs); err != nil && !h.dead {
			return err
		}
		if err := h.safe(); err != nil {
			return err
		}
		if !h.idempotent && h.random.IntN(2) == 0 {
			h.resolveDoubts()
		}
	}
	if !h.idempotent {
		h.resolveDoubts()
	}
	h.troubles = nil
	if err := h.finish(jobs); err != nil {
		return err
	}
	return errors.Join(h.safe(), h.complete())
}

// finish runs the batch with every service well, until a pass ends no run: a payment that is declined gives its room
// under the cap to a bill that has already parked. Only the owner can end a doubt whose later attempts are declined.
func (h *history) finish(jobs int) error {
	for {
		summary, err := h.live(beforeCommit, -1, jobs)
		if err != nil {
			return err
		}
		h.waiting = summary.Waiting
		if summary.InDoubt == 0 && (summary.Done == 0 || summary.Waiting == 0) {
			return nil
		}
		if summary.InDoubt > 0 && len(h.declined) == 0 {
			return fmt.Errorf("%d runs are in doubt, although every call was answered", summary.InDoubt)
		}
		h.resolveDoubts()
	}
}

// complete checks that nothing was lost: each bill is paid and told unless that was declined,
// or it still waits because it truly does not fit under the cap.
func (h *history) complete() error {
	unfit := 0
	for _, bill := range h.bills {
		paid, told := h.effects["pay "+bill.Key], h.effects["tell "+bill.Key]
		answered := func(tool string) bool { return h.effects[tool+" "+bill.Key] == 1 || h.declined[tool+" "+bill.Key] }
		fits := h.paid+bill.Value.Field("total").Money() <= dayCap
		switch {
		case answered("pay") && answered("tell"):
		case paid == 0 && !answered("tell") && !fits:
			unfit++
		default:
			return fmt.Errorf("%s was paid %d times and told %d times, with %s spent", bill.Key, paid, told, h.paid)
		}
	}
	if unfit != h.waiting {
		return fmt.Errorf("%d bills do not fit under the cap, and %d runs wait", unfit, h.waiting)
	}
	return h.store.View(h.t.Context(), "a", func(tx *store.Tx) error {
		totals, err := treasury.CurrentTotals(tx)
		if err != nil || totals.Reserved != 0 || totals.Spent != h.paid {
			return errors.Join(err, fmt.Errorf("the books hold %s spent and %s reserved, and %s was paid",
				totals.Spent, totals.Reserved, h.paid))
		}
		accounts, err := adminOf(h.t, h.store, h.key).Runs(h.t.Context(), "a", admin.RunFilter{Limit: 100})
		for _, account := range accounts {
			_, diverged := host.Replay(h.t.Context(), h.store, account.Run, nil)
			err = errors.Join(err, diverged)
		}
		if verdict := must(audit.Verify(h.t.Context(), h.store, "a", "")); verdict.Fault != nil {
			return fmt.Errorf("the chain is broken: %+v", *verdict.Fault)
		}
		return err
	})
}

func TestCrashesAtEveryBoundary(t *testing.T) {
	for seed := range uint64(histories) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			if err := newHistory(t, seed, false).play(); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestTheSimulationCatchesASyncAfterTheEffect(t *testing.T) {
	h := newHistory(t, 1, true)
	_, _ = h.live(afterEffect, 1, 1)
	if h.safe() == nil {
		t.Fatalf("the effects %v passed, although the last came before its record", h.effects)
	}
}

func TestACrashJustAfterAnEffectDoesNotRepeatIt(t *testing.T) {
	h := newHistory(t, 1, false)
	h.idempotent, h.config.Idempotent, h.bills = false, nil, h.bills[:1]
	_, _ = h.live(afterEffect, 0, 1)
	for range 2 {
		if summary := must(h.live(beforeCommit, -1, 1)); summary.InDoubt != 1 || len(h.effects) != 1 || h.effects["pay bill-0"] != 1 {
			t.Fatalf("the effects are %v, and the summary is %+v", h.effects, summary)
		}
	}
	h.resolveDoubts()
	must(h.live(beforeCommit, -1, 1))
	h.check(errors.Join(h.safe(), h.complete()))
}
