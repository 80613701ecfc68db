package treasury

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// model is the obvious treasury: a list of payments, added up afresh for every question.
type model struct {
	caps     constitution.Caps
	funds    value.Money
	payments []*modelPayment
	latest   time.Time
}

type modelPayment struct {
	gate.Payment
	key     string
	settled time.Time // zero while it is reserved
}

func (m *model) sum(counts func(*modelPayment) bool) (sum value.Money) {
	for _, p := range m.payments {
		if counts(p) {
			sum += p.Amount
		}
	}
	return sum
}

func (m *model) total() value.Money { return m.sum(func(*modelPayment) bool { return true }) }

func (m *model) lastDay(now time.Time, payee string) value.Money {
	return m.sum(func(p *modelPayment) bool {
		return (payee == "" || p.Payee == payee) && (p.settled.IsZero() || now.Sub(p.settled) < 24*time.Hour)
	})
}

func (m *model) largest(now time.Time) (largest value.Money) {
	for _, p := range m.payments {
		if !p.settled.IsZero() && now.Sub(p.settled) < 30*24*time.Hour {
			largest = max(largest, p.Amount)
		}
	}
	return largest
}

func (m *model) refuses(p *gate.Payment, now time.Time) policy.Stage {
	switch {
	case m.sum(func(q *modelPayment) bool { return q.Payee == p.Payee && q.Reference == p.Reference }) > 0:
		return policy.StageDuplicate
	case p.Amount > m.caps.Action || m.lastDay(now, "")+p.Amount > m.caps.Day || m.total()+p.Amount > m.caps.Lifetime:
		return policy.StageCaps
	case m.total()+p.Amount > m.funds:
		return policy.StageBalance
	case p.Strategy == "side" && m.sum(func(q *modelPayment) bool { return q.Strategy == "side" })+p.Amount > 30*dollar:
		return policy.StageBudget
	}
	return ""
}

func TestLedgerAgreesWithASimpleModel(t *testing.T) {
	b := newBooks(t, dollar)
	rapid.Check(t, func(t *rapid.T) {
		b.agent = fmt.Sprint("agent", references.Add(1))
		m := &model{
			caps:   constitution.Caps{Action: 20 * dollar, Day: 40 * dollar, Lifetime: 120 * dollar},
			funds:  60 * dollar,
			latest: *b.now,
		}
		b.start(m.caps, m.funds)
		now := func() time.Time { return slices.MaxFunc([]time.Time{*b.now, m.latest}, time.Time.Compare) }
		reserved := func(t *rapid.T) int {
			i := slices.IndexFunc(m.payments, func(p *modelPayment) bool { return p.settled.IsZero() })
			if i < 0 {
				t.Skip()
			}
			m.latest = now()
			return i
		}
		t.Repeat(map[string]func(*rapid.T){
			"reserve": func(t *rapid.T) {
				p := gate.Payment{
					Amount:    value.Money(rapid.IntRange(1, 22).Draw(t, "dollars")) * dollar,
					Reference: fmt.Sprint(rapid.IntRange(1, 30).Draw(t, "reference")),
					Payee:     rapid.SampledFrom([]string{"x", "y"}).Draw(t, "payee"),
					Strategy:  rapid.SampledFrom([]string{"main", "side"}).Draw(t, "strategy"),
				}
				key, refused := b.reserve(&p)
				if want := m.refuses(&p, now()); refused != want {
					t.Fatalf("refused by %q, want %q", refused, want)
				}
				if refused == "" {
					m.payments, m.latest = append(m.payments, &modelPayment{Payment: p, key: key}), now()
				}
			},
			"settle": func(t *rapid.T) {
				p := m.payments[reserved(t)]
				b.update(func(tx *store.Tx) error { return Settle(tx, p.key) })
				p.settled = now()
				if left := m.sum(func(q *modelPayment) bool { return p.settled.Sub(q.settled) < day }); left > m.caps.Day {
					t.Fatalf("%s left in 24 hours", left)
				}
			},
			"release": func(t *rapid.T) {
				i := reserved(t)
				b.update(func(tx *store.Tx) error { return Release(tx, m.payments[i].key) })
				m.payments = slices.Delete(m.payments, i, i+1)
			},
			"fund": func(*rapid.T) {
				b.update(func(tx *store.Tx) error { return Fund(tx, 10*dollar, "owner", "") })
				m.funds, m.latest = m.funds+10*dollar, now()
			},
			"wait": func(t *rapid.T) {
				b.wait(rapid.SampledFrom([]time.Duration{8, 24, -16, 360}).Draw(t, "hours") * time.Hour)
			},
			"": func(t *rapid.T) {
				s := b.snapshot(&gate.Payment{Payee: "x"})
				got := []value.Money{s.Balance, s.SpentToday, s.SpentTotal, s.RecentMax, s.PayeeToday}
				want := []value.Money{m.funds - m.total(), m.lastDay(now(), ""), m.total(), m.largest(now()), m.lastDay(now(), "x")}
				if !slices.Equal(got, want) || s.SpentTotal > m.caps.Lifetime {
					t.Fatalf("got %v, want %v", got, want)
				}
			},
		})
		a, before := storetest.Read(b.t, b.store, b.agent, CurrentTotals).Accounts, b.snapshot(&gate.Payment{Payee: "x", Reference: "1"})
		if sum := a.Capital + a.Revenue + a.Available + a.Reserved + a.Pledged + a.Spent + a.Endowed; sum != 0 {
			t.Fatalf("the accounts sum to %s", sum)
		}
		b.update(Rebuild)
		if after := b.snapshot(&gate.Payment{Payee: "x", Reference: "1"}); !reflect.DeepEqual(before, after) {
			t.Fatalf("rebuilt %+v from %+v", after, before)
		}
	})
}
