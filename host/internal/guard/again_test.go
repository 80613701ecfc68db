package guard_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
)

const toAnn = `{"to":"ann"}`

// eachKindOfTool runs a test for a tool with an effect and for one with none, whose result is stored later.
func eachKindOfTool(t *testing.T, test func(t *testing.T, r *rig, tool, args string)) {
	t.Run("effect", func(t *testing.T) { test(t, newOffice(t), "send", toAnn) })
	t.Run("no effect", func(t *testing.T) { test(t, newOffice(t), "read", `{"path":"a"}`) })
}

func TestACallInFlightAnswersEverySending(t *testing.T) {
	eachKindOfTool(t, func(t *testing.T, r *rig, tool, args string) {
		first, second := r.start(), r.start()
		entered, release := r.blockTools()
		sendings := []<-chan reply{first.sendAside(tool, args)}
		<-entered
		sendings = append(sendings, first.sendAside(tool, args), second.sendAside(tool, args))
		r.await(latestTicket, 3)
		release()
		for _, answered := range sendings {
			r.want(<-answered, `{"n":1}`).Delivered(true)
		}
		first.settle()
		second.call(tool, args, `{"n":2}`)
	})
}

func TestAResultIsKeptForTheLatestSending(t *testing.T) {
	r := newOffice(t)
	p := r.start()
	entered, release := r.blockTools()
	first := p.sendAside("send", toAnn)
	<-entered
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	r.want(p.send(gone, "send", toAnn), "Under way").Delivered(false)
	release()
	r.want(<-first, `{"n":1}`).Delivered(true)
	p.call("send", toAnn, `{"n":1}`)
	p.call("send", toAnn, `{"n":2}`)
}

func TestAKillRemovesUndeliveredResults(t *testing.T) {
	r := newOffice(t)
	p := r.start()
	r.want(p.send(t.Context(), "send", toAnn), `{"n":1}`).Delivered(false)
	p.stop()
	r.await(countEntries, 1)
	must(r.owner.Kill(t.Context(), "g", admin.KillOptions{}))
	if left := r.number(countEntries); left != 0 {
		t.Errorf("%d entries are left", left)
	}
}

func TestAClientThatGoesAwayCutsNoCallOff(t *testing.T) {
	r := newOffice(t)
	p := r.start()
	client, leave := context.WithCancel(t.Context())
	r.whileActing(func(ctx context.Context, _ gate.Order) error {
		leave()
		return ctx.Err()
	})
	r.want(p.send(client, "send", toAnn), `{"n":1}`)
}

func TestAnUndeliveredResultAnswersTheSameCallForTenMinutes(t *testing.T) {
	eachKindOfTool(t, func(t *testing.T, r *rig, tool, args string) {
		first := r.start()
		r.want(first.send(t.Context(), tool, args), `{"n":1}`).Delivered(false)
		r.want(first.send(t.Context(), tool, args), `{"n":1}`)
		first.crash()

		r.pass(9 * time.Minute)
		second := r.start()
		second.call(tool, args, `{"n":1}`)
		r.want(second.send(t.Context(), tool, args), `{"n":2}`).Delivered(false)
		second.settle()

		r.pass(10 * time.Minute)
		r.check(second.Tidy(t.Context()))
		if entries := r.number(countEntries); entries != 0 {
			t.Fatalf("%d entries are left", entries)
		}
		r.want(second.send(t.Context(), tool, args), `{"n":3}`).Delivered(false)
		second.settle()
		r.pass(10 * time.Minute)
		second.call(tool, args, `{"n":4}`)
	})
}

func TestACallThatOvertakesItsDeliveryIsANewOne(t *testing.T) {
	eachKindOfTool(t, func(t *testing.T, r *rig, tool, args string) {
		first, second := r.start(), r.start()
		answered := r.want(first.send(t.Context(), tool, args), `{"n":1}`)
		again := second.sendAside(tool, args)
		answered.Delivered(true)
		r.want(<-again, `{"n":2}`)
	})
}

func TestEraseReachesAnUndeliveredResultAndAStrangersWords(t *testing.T) {
	r := newOffice(t)
	p := r.start()
	r.want(p.send(t.Context(), "send", toAnn), `{"n":1}`).Delivered(false)
	p.call("zebra", `{"zebra":1}`, "there is no tool")
	p.call("send", `{"to":"ann","zebra":1}`, "has no input")
	p.stop()
	if !strings.Contains(r.export(), "zebra") {
		t.Fatal("the chain does not say what was called")
	}

	_, err := r.owner.Erase(t.Context(), "g", admin.Erasure{Before: r.now()})
	r.check(err)
	if entries := r.number(countEntries); entries != 0 || strings.Contains(r.export(), "zebra") {
		t.Fatalf("%d entries are left, and the chain is\n%s", entries, r.export())
	}
	r.audit()
}

func TestACallInDoubtDoesNotActUntilItIsResolved(t *testing.T) {
	causes := map[string]func(*rig){
		"no answer": func(r *rig) {
			r.whileActing(func(context.Context, gate.Order) error { return errors.New("timed out") })
			r.start().call("send", toAnn, "In doubt")
		},
		"crash": func(r *rig) {
			p := r.start()
			entered, _ := r.blockTools()
			lost := p.sendAside("send", toAnn)
			<-entered
			p.crash()
			<-lost
		},
	}
	for name, cause := range causes {
		for _, done := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s/done=%t", name, done), func(t *testing.T) {
				r := newOffice(t)
				cause(r)
				r.whileActing(nil)
				r.pass(100 * time.Hour)
				p := r.start()
				doubt := must(r.owner.Doubts(t.Context(), "g"))[0]
				p.call("send", toAnn, "agentl resolve "+doubt.ID)
				p.call("send", toAnn, "In doubt")
				r.wantOrders(1)

				must(r.owner.Resolve(t.Context(), doubt.ID, admin.Finding{Done: done}))
				if done {
					got := p.send(t.Context(), "send", toAnn)
					if got.isError || !strings.Contains(got.text, "was carried out") {
						t.Fatalf("the reply is %s, %v", got.Reply, got.err)
					}
					got.Delivered(true)
				}
				p.call("send", toAnn, `{"n":2}`)
				if open := r.number(countOpenRuns); open != 0 {
					t.Fatalf("%d runs are left open", open)
				}
				r.audit()
			})
		}
	}
}

func TestAnIdempotentCallInDoubtIsSentAgainOnlyForItsClient(t *testing.T) {
	r := newOffice(t)
	r.idempotent = []string{"send"}
	first := r.start()
	keys := map[string]bool{}
	r.whileActing(func(_ context.Context, order gate.Order) error {
		keys[order.Key] = true
		first.commitsLeft.Store(0)
		return nil
	})
	first.send(t.Context(), "send", toAnn)
	first.crash()

	second := r.start()
	r.wantOrders(1)
	second.call("send", toAnn, `{"n":2}`)
	if len(keys) != 1 {
		t.Fatalf("the call was sent under the keys %v", keys)
	}
	r.audit()
}

func TestAResolvedCallThatIsNotSentAgainEnds(t *testing.T) {
	r := newOffice(t)
	p := r.start()
	r.whileActing(func(context.Context, gate.Order) error { return errors.New("timed out") })
	p.call("send", toAnn, "In doubt")
	p.call("send", `{"to":"bo"}`, "In doubt")
	for i, doubt := range must(r.owner.Doubts(t.Context(), "g")) {
		finding := admin.Finding{Done: i == 0}
		must(r.owner.Resolve(t.Context(), doubt.ID, finding))
	}
	r.check(p.Tidy(t.Context()))
	r.pass(10 * time.Minute)
	r.check(p.Tidy(t.Context()))
	if left := r.number(countOpenRuns) + r.number(countEntries); left != 0 {
		t.Fatalf("%d runs and entries are left", left)
	}
	r.wantOrders(2)
	r.audit()
}

// The model may have seen the reply that the store has lost.
func TestAReadThatACrashCutShortStillCounts(t *testing.T) {
	r := newRig(t, `GUARD g {
  TOOL read { INPUT { path: String } OUTPUT { n: Int } RISK LOW }
  TOOL send { INPUT { to: String } RISK HIGH }
  POLICY { DEFAULT ALLOW  NEVER send WHEN CALLS(read WITHIN 1h) > 0 }
}`, "", "read", "send")
	first := r.start()
	r.whileActing(func(context.Context, gate.Order) error {
		first.commitsLeft.Store(0)
		return nil
	})
	first.send(t.Context(), "read", `{"path":"a"}`)
	first.crash()
	r.whileActing(nil)

	second := r.start()
	if open := r.number(countOpenRuns); open != 0 {
		t.Fatalf("%d runs are left open", open)
	}
	second.call("send", toAnn, "There is room for it at")
	second.call("read", `{"path":"a"}`, `{"n":2}`)
	r.audit()
}

// TestNeverTwice has a client send each call until it gets its result, while processes die at any commit, deliveries fail and
// the owner answers and resolves truthfully. Each call must then have acted exactly once.
func TestNeverTwice(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := newOffice(t)
			chance := rand.New(rand.NewPCG(seed, 1))
			processes := []*process{r.start(), r.start()}
			const calls = 8
			for number := range calls {
				to := []string{"ann", "stranger"}[chance.IntN(2)]
				r.sendUntilDelivered(chance, processes, fmt.Sprintf(`{"to":%q,"extra":%d}`, to, number), number+1)
				r.wantOrders(number + 1)
			}
			r.audit()
		})
	}
}

// sendUntilDelivered is given how many orders the tools have had once this call has acted.
func (r *rig) sendUntilDelivered(chance *rand.Rand, processes []*process, args string, acted int) {
	for range 200 {
		at := chance.IntN(len(processes))
		p, dies, delivers := processes[at], chance.IntN(2) == 0, chance.IntN(2) == 0
		if dies {
			p.commitsLeft.Store(chance.Int64N(4))
		}
		got := p.send(context.Background(), "send", args)
		if dies {
			p.crash()
			processes[at] = r.start()
			r.playOwner(acted)
			continue
		}
		r.check(got.err)
		got.Delivered(delivers)
		p.settle()
		if delivers && !got.isError {
			return
		}
		r.playOwner(acted)
	}
	r.t.Fatalf("%s never got its result", args)
}

func (r *rig) playOwner(acted int) {
	ctx := context.Background()
	for _, request := range r.pending() {
		must(r.owner.Answer(ctx, request.ID, inbox.Response{Approve: true}))
	}
	for _, doubt := range must(r.owner.Doubts(ctx, "g")) {
		r.mu.Lock()
		done := len(r.orders) >= acted
		r.mu.Unlock()
		must(r.owner.Resolve(ctx, doubt.ID, admin.Finding{Done: done}))
	}
}

func TestManySendingsAtOnceActOnce(t *testing.T) {
	r := newOffice(t)
	processes := []*process{r.start(), r.start(), r.start()}
	for _, p := range processes {
		p.SetDeliveryWait(0) // no result is ever delivered here
	}
	const calls, sendings = 5, 6
	var answers []<-chan reply
	for i := range calls * sendings {
		answers = append(answers, processes[i%len(processes)].sendAside("send", fmt.Sprintf(`{"to":"ann","extra":%d}`, i%calls)))
	}
	results := map[int]string{}
	for i, answered := range answers {
		got := r.want(<-answered, `{"n":`)
		if earlier, seen := results[i%calls]; seen && earlier != got.text {
			t.Errorf("one call has the results %s and %s", earlier, got.text)
		}
		results[i%calls] = got.text
	}
	r.wantOrders(calls)
}
