package treasury_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/hosttest"
	"github.com/agentl-dev/agentl/host/internal/agents/lineage"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/money/sanctions"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/value"
)

const (
	pastPayments = 1_000_000
	listEntries  = 20_000
	spender      = "spender"
)

// purse is a store with one funded agent.
type purse struct {
	store *store.Store
	now   time.Time
	asked int
}

func newPurse(dir string, payments, entries int) (*purse, error) {
	ctx, p := context.Background(), &purse{now: time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)}
	var err error
	if p.store, err = store.Open(ctx, dir, store.WithClock(func() time.Time { return p.now })); err != nil {
		return nil, err
	}
	terms := treasury.TermsOf(constitution.Builtin(), nil, treasury.PlayMoney)
	terms.Strategies = []treasury.Strategy{{Name: "main", Budget: constitution.HardLifetimeCap}}
	err = p.store.Update(ctx, spender, func(tx *store.Tx) error {
		return errors.Join(treasury.Adopt(tx, terms), treasury.Fund(tx, constitution.HardLifetimeCap, "", ""))
	})
	const perCommit = 5000
	for made := 0; made < payments && err == nil; made += perCommit {
		p.now = p.now.Add(5 * time.Hour)
		err = p.store.UpdateInBulk(ctx, []string{spender}, func(tx *store.Tx) (err error) {
			for i := made; i < made+perCommit && err == nil; i++ {
				err = pay(tx, smallPayment(i))
			}
			return err
		})
	}
	if err == nil && entries > 0 {
		err = p.importList(dir, entries)
	}
	return p, err
}

func smallPayment(number int) *gate.Payment {
	return &gate.Payment{
		Amount:    value.Money(1000 + number%997),
		Payee:     "payee " + strconv.Itoa(number%5000),
		Reference: strconv.Itoa(number),
		Strategy:  "main",
	}
}

func pay(tx *store.Tx, p *gate.Payment) error {
	key, err := treasury.Reserve(tx, p)
	if err != nil {
		return err
	}
	return treasury.Settle(tx, key)
}

func (p *purse) importList(dir string, entries int) error {
	var text strings.Builder
	for i := range entries {
		fmt.Fprintf(&text, "listed party %d\n", i)
	}
	list, listErr := sanctions.Read("list", strings.NewReader(text.String()))
	key, keyErr := owner.Open(filepath.Join(dir, "owner"))
	if err := errors.Join(listErr, keyErr); err != nil {
		return err
	}
	_, err := sanctions.Import(context.Background(), p.store, key, list)
	return err
}

// decide takes a snapshot and decides on a payment that has not been seen before.
func (p *purse) decide(tx *store.Tx) (*gate.Payment, error) {
	p.asked++
	payment := smallPayment(pastPayments + p.asked)
	snapshot, err := treasury.Load(tx, payment)
	if ruling := snapshot.Decide(payment); err == nil && ruling.Verdict != gate.Permitted {
		err = fmt.Errorf("the payment did not pass: %v", ruling.Reasons)
	}
	return payment, err
}

func (p *purse) decision() error {
	return p.store.View(context.Background(), spender, func(tx *store.Tx) error {
		_, err := p.decide(tx)
		return err
	})
}

func (p *purse) reservation() error {
	return p.store.Update(context.Background(), spender, func(tx *store.Tx) error {
		payment, err := p.decide(tx)
		if err == nil {
			_, err = treasury.Reserve(tx, payment)
		}
		return err
	})
}

func (p *purse) vitals() error {
	ctx := context.Background()
	_, maintainErr := lineage.Maintain(ctx, p.store, spender, nil)
	return errors.Join(maintainErr, p.store.View(ctx, spender, func(tx *store.Tx) error {
		_, err := treasury.Load(tx, nil) // its figures hold the fitness
		return err
	}))
}

// BenchmarkAfterAMillionPayments gives the `treasury` rows of docs/performance.md: each job on a long history, beside the same on none.
func BenchmarkAfterAMillionPayments(b *testing.B) {
	fresh, err := newPurse(b.TempDir(), 0, 0)
	if err != nil {
		b.Fatal(err)
	}
	defer fresh.store.Close()
	old, err := newPurse(b.TempDir(), pastPayments, listEntries)
	if err != nil {
		b.Fatal(err)
	}
	defer old.store.Close()
	compare := func(name string, onOld, onFresh func() error) {
		hosttest.Compare(b, hosttest.Job{Name: name + "-old", Call: onOld}, hosttest.Job{Name: name + "-fresh", Call: onFresh})
	}
	compare("decision", old.decision, fresh.decision)
	compare("reservation", old.reservation, fresh.reservation)
	compare("vitals", old.vitals, fresh.vitals)
}
