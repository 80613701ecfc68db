package books

import (
	"context"
	"errors"
	"slices"
	"sort"
	"time"

	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// Query chooses a page of rows, and the period of the totals.
type Query struct {
	Period
	// Models chooses a model's expenses, of which there is one for each request, in place of all other rows.
	Models bool
	// Before is the Older of the page before, or 0 for the newest rows.
	Before int64
	Limit  int
	// RowsOnly leaves out the totals and the latest payments.
	RowsOnly bool
}

// Page answers a Query. It holds no secret and nothing that was erased.
type Page struct {
	// Reading says that the Book is not through yet. The page then holds only Share, which is how much of the chain it has read.
	Reading bool
	Share   float64

	Faults Faults
	Rows   []Row // the newest first
	Count  int   // of rows in the period
	Older  int64 // 0 on the last page

	// These count what was paid, on the day of its row. They leave out disputed rows.
	Paid, Models              Sum
	Payees, Strategies, Tools Ranking
	// Latest are the last payments whatever the period, the oldest first, but for those of a secret amount.
	Latest []Payment
}

// Payment is one that was made.
type Payment struct {
	Time   time.Time
	Amount value.Money
}

// Row is a movement of money. A disputed one has only its numbers, its time and its state.
type Row struct {
	Entry, Record int64 // the record is 0 if it has none
	Time          time.Time
	State         State
	// Amount is negative for what leaves, and zero if it is secret.
	Amount                           value.Money
	Party, Reference, Strategy, Tool string
}

// State is how a payment stands. For any other row it is the kind of its entry.
type State string

// The states of a payment, and that of any row which the chain contradicts.
const (
	Reserved State = "reserved"
	Paid     State = "paid"
	Released State = "released"
	Disputed State = "disputed"
)

var errChanged = errors.New("the ledger changed while it was being read")

// Page reads what is new, and answers. It reads the page's own entries again, and starts afresh if one has changed.
func (b *Book) Page(ctx context.Context, q Query) (Page, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	page, err := store.Read(ctx, b.store, b.agent, func(tx *store.Tx) (Page, error) {
		page, err := b.answer(tx, q)
		if errors.Is(err, errChanged) {
			b.index = nil
			return b.answer(tx, q)
		}
		return page, err
	})
	if page.Reading {
		b.readOn(ctx)
	}
	return page, err
}

func (b *Book) answer(tx *store.Tx, q Query) (Page, error) {
	atEnd, err := b.step(tx)
	if err != nil {
		return Page{}, err
	}
	x := b.index
	if !atEnd {
		return Page{Reading: true, Share: float64(x.record) / float64(max(x.head, 1))}, nil
	}
	page := Page{Faults: x.verdict()}
	if !q.RowsOnly {
		x.sumUp(&page, q.Period)
	}
	rows := x.rowsOf(q)
	page.Count = len(rows)
	if q.Before > 0 {
		rows = rows[:sort.Search(len(rows), func(i int) bool { return rows[i].entry >= q.Before })]
	}
	if len(rows) > q.Limit {
		rows = rows[len(rows)-q.Limit:]
		page.Older = rows[0].entry
	}
	page.Rows, err = x.readRows(tx, rows)
	return page, err
}

func (x *index) sumUp(page *Page, period Period) {
	first, end := period.days()
	page.Paid, page.Models = x.paid.between(first, end), x.models.between(first, end)
	page.Payees, page.Strategies, page.Tools = x.payees.rank(first, end), x.strategies.rank(first, end), x.tools.rank(first, end)
	for _, at := range x.latestPaid {
		if r := &x.rows[at]; !r.secret.amount {
			page.Latest = append(page.Latest, Payment{Time: time.UnixMicro(r.micros), Amount: r.counted.amount})
		}
	}
}

// rowsOf returns the rows of the query's period. The ledger's time never runs backwards, so they stand together.
func (x *index) rowsOf(q Query) []row {
	rows := x.rows
	if q.Models {
		rows = x.expenses
	}
	from := func(d day) int {
		return sort.Search(len(rows), func(i int) bool { return dayOf(time.UnixMicro(rows[i].micros)) >= d })
	}
	first, end := q.days()
	return rows[from(first):max(from(first), from(end))]
}

func (x *index) readRows(tx *store.Tx, rows []row) ([]Row, error) {
	var numbers []int64
	for _, r := range rows {
		numbers = append(numbers, r.entry)
		if r.closing != 0 {
			numbers = append(numbers, r.closing)
		}
	}
	entries, err := treasury.EntriesNumbered(tx, numbers)
	if err != nil {
		return nil, err
	}
	shown := make([]Row, 0, len(rows))
	for _, r := range slices.Backward(rows) {
		first, last := entries[r.entry], entries[r.entry]
		digest := x.digestOf(first)
		if r.closing != 0 {
			last = entries[r.closing]
			digest ^= x.digestOf(last)
		}
		if digest != r.digest {
			return nil, errChanged
		}
		shown = append(shown, r.show(&last))
	}
	return shown, nil
}

// show takes the row's last entry.
func (r *row) show(e *treasury.Entry) Row {
	shown := Row{Entry: r.entry, Record: r.record, Time: time.UnixMicro(r.micros), State: Disputed}
	if r.disputed {
		return shown
	}
	shown.Party, shown.Reference, shown.Strategy, shown.Tool = r.secret.partyOf(e), r.secret.referenceOf(e), e.Strategy, e.Tool
	shown.State, shown.Amount = State(e.Kind), -e.Amount
	switch {
	case e.Kind == treasury.KindReserve:
		shown.State = Reserved
	case e.Kind == treasury.KindSettle:
		shown.State = Paid
	case e.Kind == treasury.KindRelease:
		shown.State = Released
	case e.To == treasury.Available:
		shown.Amount = e.Amount
	}
	if r.secret.amount {
		shown.Amount = 0
	}
	return shown
}
