package books

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// Book is one agent's ledger as the chain bears it out, summed up in memory. It reads all of both once, and from then on only
// what is new. So a payment pays nothing for it, and there is no further table that could be edited or that an erasure must reach.
type Book struct {
	store *store.Store
	agent string

	mutex     sync.Mutex
	index     *index // nil before the first reading
	readUntil time.Time
	reading   bool // in the background
}

// New returns a Book that has read nothing yet.
func New(s *store.Store, agent string) *Book { return &Book{store: s, agent: agent} }

// Forget has the Book read everything again.
func (b *Book) Forget() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.index = nil
}

// readOnFor is how long after a question a Book goes on with a long reading.
const readOnFor = 30 * time.Second

// readOn goes on reading in the background. The caller holds the mutex.
func (b *Book) readOn(ctx context.Context) {
	b.readUntil = time.Now().Add(readOnFor)
	if b.reading {
		return
	}
	b.reading = true
	go func() {
		for b.stepInBackground(context.WithoutCancel(ctx)) {
		}
	}()
}

func (b *Book) stepInBackground(ctx context.Context) (goOn bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	atEnd, err := store.Read(ctx, b.store, b.agent, b.step) // the next question meets the same error, and reports it
	b.reading = err == nil && !atEnd && time.Now().Before(b.readUntil)
	return b.reading
}

// step reads on, and reports whether it has come to the end.
func (b *Book) step(tx *store.Tx) (atEnd bool, err error) {
	if err := b.begin(tx); err != nil {
		return false, err
	}
	x := b.index
	atEnd, err = x.step(tx, x.add)
	if err == nil {
		x.reached, err = audit.PositionUpTo(tx, x.record)
	}
	if err != nil {
		b.index = nil // it has read a part of a step
		return false, err
	}
	if x.lastErasure > x.began { // it holds names that are gone
		b.index = nil
		return b.step(tx)
	}
	for _, record := range x.newlySecret {
		x.hide(record)
	}
	return atEnd, nil
}

// begin makes a new index, unless there is one to which the chain still leads. After a restore it may not.
func (b *Book) begin(tx *store.Tx) error {
	if b.index != nil {
		inChain, err := audit.PositionUpTo(tx, b.index.record)
		if err != nil || inChain == b.index.reached {
			return err
		}
	}
	head, err := audit.Last(tx)
	if err != nil {
		return err
	}
	b.index = newIndex(head.Number)
	return nil
}

// index is what a Book keeps. Of a row it holds only enough to find its entries again, and to notice that they have changed.
type index struct {
	*checker
	began   int64          // the head of the chain at the first reading
	reached audit.Position // the last record that was read
	seed    maphash.Seed

	rows, expenses []row
	reserved       map[string]int // places in rows, by key
	latestPaid     []int          // likewise

	paid, models              account
	payees, strategies, tools accounts
}

func newIndex(head int64) *index {
	return &index{
		checker: newChecker(), began: head, seed: maphash.MakeSeed(), reserved: map[string]int{},
		payees: accounts{}, strategies: accounts{}, tools: accounts{},
	}
}

// row is a movement of money. For a payment that is two entries.
type row struct {
	entry, closing int64
	record         int64
	micros         int64
	digest         uint64 // of its entries, as they were checked
	secret         secrecy
	disputed       bool
	counted        *counted // nil unless it is in the totals
}

// digestOf leaves out the mark of a secret, which a run may set later.
func (x *index) digestOf(e treasury.Entry) uint64 {
	micros := e.Time.UnixMicro()
	e.Secret, e.Time = false, time.Time{}
	return maphash.Comparable(x.seed, e) ^ maphash.Comparable(x.seed, [2]int64{e.Number, micros})
}

func (x *index) add(e checked) {
	r := row{
		entry: e.Number, record: e.record, micros: e.Time.UnixMicro(), digest: x.digestOf(*e.Entry), secret: e.secret, disputed: e.disputed,
	}
	switch e.Kind { //nolint:exhaustive // the others move no money in or out
	case treasury.KindReserve:
		x.reserved[e.Key] = len(x.rows)
		x.rows = append(x.rows, r)
	case treasury.KindSettle, treasury.KindRelease:
		x.closeRow(e, r)
	case treasury.KindExpense:
		x.expenses = append(x.expenses, r)
		x.models.add(dayOf(e.Time), Sum{Amount: e.Amount, Count: 1})
	case treasury.KindFund, treasury.KindIncome, treasury.KindWithdraw, treasury.KindEndow, treasury.KindRecovered, treasury.KindRepay:
		x.rows = append(x.rows, r)
	}
}

const latestPayments = 30

func (x *index) closeRow(e checked, closing row) {
	at, isOpen := x.reserved[e.Key]
	if !isOpen {
		x.rows = append(x.rows, closing)
		return
	}
	delete(x.reserved, e.Key)
	r := &x.rows[at]
	r.closing, r.digest, r.disputed = e.Number, r.digest^closing.digest, r.disputed || e.disputed
	if r.disputed || e.Kind != treasury.KindSettle {
		return
	}
	r.counted = &counted{
		amount: e.Amount, payee: x.payees.ofPayee(r.secret.partyOf(e.Entry)),
		strategy: x.strategies.of(e.Strategy), tool: x.tools.of(e.Tool),
	}
	x.count(r, 1)
	x.latestPaid = append(x.latestPaid[max(len(x.latestPaid)-latestPayments+1, 0):], at)
}

// counted is where a payment stands in the totals.
type counted struct {
	amount                value.Money
	payee, strategy, tool *account
}

// count adds a payment to the totals of its day, or with a sign of -1 takes it out.
func (x *index) count(r *row, sign int) {
	sum := Sum{Amount: value.Money(sign) * r.counted.amount, Count: sign}
	if r.secret.amount {
		sum.Amount, sum.Withheld = 0, sign
	}
	day := dayOf(time.UnixMicro(r.micros))
	for _, a := range []*account{&x.paid, r.counted.payee, r.counted.strategy, r.counted.tool} {
		a.add(day, sum)
	}
}

// hide makes the payment of a record secret. If it has no row yet, the checker will say so when that comes.
func (x *index) hide(record int64) {
	for i := range slices.Backward(x.rows) {
		r := &x.rows[i]
		if r.record != 0 && r.record < record {
			return
		}
		if r.record != record {
			continue
		}
		if r.counted == nil {
			r.secret = allSecret
			return
		}
		x.count(r, -1)
		r.secret, r.counted.payee = allSecret, x.payees.ofPayee(secret.Withheld)
		x.count(r, 1)
		return
	}
}

func (s secrecy) partyOf(e *treasury.Entry) string { return shown(e, e.Party, s.party) }

func (s secrecy) referenceOf(e *treasury.Entry) string { return shown(e, e.Reference, s.reference) }

func shown(e *treasury.Entry, name string, isSecret bool) string {
	switch {
	case e.Erased:
		return audit.Erased
	case isSecret:
		return secret.Withheld
	}
	return name
}
