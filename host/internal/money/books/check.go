// Package books reads an agent's ledger for its owner, and believes of it only what the audit chain bears out.
//
// The ledger is a table with no hashes. But each reservation, deposit, income and withdrawal is written in one transaction
// with a record of the chain, so the two tell the same events in the same order. A checker walks them side by side:
//
//   - Such an entry must agree with its record (voucher.go), and such a record must have its entry.
//   - A settlement or a release must repeat its reservation.
//   - The other entries, such as a model's expenses, have no record of their own. They must add up to the balance that
//     each payment's decision recorded, and at the end to the totals that the gate uses.
//
// Check does that once. A Book (book.go) keeps up with it, and answers the console's questions.
package books

import (
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

const (
	entriesInStep = 2000
	recordsInStep = 20_000
	recordsInRead = 1000
	// lookahead is how many entries in a row may be missing before those that follow are no longer matched with their records.
	lookahead = 256
)

// Check holds the whole ledger of the transaction's agent against its chain.
func Check(tx *store.Tx) (Faults, error) {
	c := newChecker()
	for {
		atEnd, err := c.step(tx, func(checked) {})
		if err != nil || atEnd {
			return c.verdict(), err
		}
	}
}

// checker is a walk through a ledger and a chain. It can go on in a later transaction.
type checker struct {
	entry, record int64     // the last of each that was read
	clock         time.Time // of that entry

	vouchers []voucher // records that still await their entries
	// blanks counts decisions of which an erasure has left nothing, not even whether they paid.
	blanks int
	// secretLate holds the decisions whose arguments their run later found to be secret. newlySecret is what a step added to it.
	secretLate  map[int64]bool
	newlySecret []int64
	// runReadTo is the last record of secrets that was read with its run, for runs that have several. It spares reading them for each.
	runReadTo   map[string]int64
	lastErasure int64

	open       map[string]treasury.Entry // reservations, by key
	accounts   treasury.Accounts
	byStrategy map[string]value.Money
	faults     Faults

	// As of the latest step's transaction:
	totals treasury.Totals
	keys   treasury.KeySpace
	head   int64
}

func newChecker() *checker {
	return &checker{
		secretLate: map[int64]bool{}, runReadTo: map[string]int64{},
		open: map[string]treasury.Entry{}, byStrategy: map[string]value.Money{},
	}
}

// checked is an entry with what the chain says of it.
type checked struct {
	*treasury.Entry
	record   int64 // 0 if it has none
	disputed bool
	secret   secrecy
}

// step checks the next entries and gives each to visit. It reports whether they were the last.
func (c *checker) step(tx *store.Tx, visit func(checked)) (atEnd bool, err error) {
	if err := c.readEnds(tx); err != nil {
		return false, err
	}
	entries, err := treasury.EntriesAfter(tx, c.entry, entriesInStep)
	if err != nil {
		return false, err
	}
	c.newlySecret = nil
	stopAt := c.record + recordsInStep // a long chain may hold few payments
	for i := range entries {
		if isReady, err := c.readAhead(tx, stopAt); !isReady {
			return false, err
		}
		visit(c.check(&entries[i]))
	}
	if len(entries) == entriesInStep {
		return false, nil
	}
	for {
		if isReady, err := c.readAhead(tx, stopAt); !isReady {
			return false, err
		}
		c.passOver(len(c.vouchers))
		if c.record >= c.head {
			return true, nil
		}
	}
}

func (c *checker) readEnds(tx *store.Tx) error {
	head, err := audit.Last(tx)
	if err != nil {
		return err
	}
	terms, err := treasury.CurrentTerms(tx)
	if err != nil {
		return err
	}
	c.head, c.keys = head.Number, terms.KeySpace
	c.totals, err = treasury.CurrentTotals(tx)
	return err
}

// readAhead reads the chain until enough vouchers are at hand, or it ends. It is not ready if it comes to the record stopAt first.
func (c *checker) readAhead(tx *store.Tx, stopAt int64) (isReady bool, err error) {
	for len(c.vouchers) < lookahead && c.record < c.head {
		if c.record >= stopAt {
			return false, nil
		}
		last := min(c.record+recordsInRead, c.head)
		records, err := audit.OfKindsBetween(tx, kindsRead, c.record, last)
		if err != nil {
			return false, err
		}
		for i := range records {
			if err := c.note(tx, &records[i]); err != nil {
				return false, err
			}
		}
		c.record = last
	}
	return true, nil
}

func (c *checker) check(e *treasury.Entry) checked {
	if e.Number != c.entry+1 {
		c.faults.addOfEntry(0, "entry %d is missing", c.entry+1)
	}
	result := checked{Entry: e}
	switch e.Kind { //nolint:exhaustive // the others have no record
	case treasury.KindReserve:
		c.vouchFor(&result)
		c.open[e.Key] = *e
		c.byStrategy[e.Strategy] += e.Amount
	case treasury.KindFund, treasury.KindIncome, treasury.KindWithdraw:
		c.vouchFor(&result)
	case treasury.KindSettle:
		c.close(e)
	case treasury.KindRelease:
		c.close(e)
		c.byStrategy[e.Strategy] -= e.Amount
	}
	if e.From != "" && c.accounts.Move(e) != nil && c.faults.Count == 0 {
		c.faults.addOfEntry(result.record, "entry %d moves money that its account did not hold", e.Number)
	}
	c.entry, c.clock = e.Number, e.Time
	result.disputed = c.faults.lastDisputed == e.Number
	return result
}

// vouchFor finds an entry's record among the next ones.
func (c *checker) vouchFor(result *checked) {
	e := result.Entry
	at := slices.IndexFunc(c.vouchers, func(v voucher) bool { return c.difference(&v, e) == "" })
	if at < 0 && e.Erased && c.blanks > 0 {
		c.blanks--
		return
	}
	if at < 0 {
		at = slices.IndexFunc(c.vouchers, func(v voucher) bool { return v.isAbout(e) })
	}
	if at < 0 {
		c.faults.dispute(e, 0, "is in no record of the chain")
		return
	}
	c.passOver(at)
	v := c.vouchers[0]
	c.vouchers = c.vouchers[1:]
	result.record, result.secret = v.record, v.secrecyOf(e)
	if c.secretLate[v.record] {
		result.secret = allSecret
	}
	if what := c.difference(&v, e); what != "" {
		c.faults.dispute(e, v.record, fmt.Sprintf("does not have the %s that record %d gives", what, v.record))
	}
	// After any other fault the balance is bound to be off.
	if v.knowsBalance && v.balance != c.accounts.Available && c.faults.Count == 0 {
		c.faults.add(v.record, "the entries before entry %d do not add up to the balance that record %d gives", e.Number, v.record)
	}
}

// passOver gives up on finding the entries of the first n vouchers.
func (c *checker) passOver(n int) {
	for _, v := range c.vouchers[:n] {
		if !v.optional {
			c.faults.addOfEntry(v.record, "no entry books the money of record %d", v.record)
		}
	}
	c.vouchers = c.vouchers[n:]
}

func (c *checker) close(e *treasury.Entry) {
	reserved, isOpen := c.open[e.Key]
	delete(c.open, e.Key)
	switch {
	case !isOpen:
		c.faults.dispute(e, 0, "closes a reservation that is not open")
	case reserved.Amount != e.Amount || reserved.Party != e.Party || reserved.Reference != e.Reference ||
		reserved.Tool != e.Tool || reserved.Strategy != e.Strategy || reserved.Erased != e.Erased:
		c.faults.dispute(e, 0, fmt.Sprintf("differs from its reservation, entry %d", reserved.Number))
	}
}

// verdict is for a walk that has come to the end. It adds what can be said only there.
func (c *checker) verdict() Faults {
	faults := c.faults
	faults.First = slices.Clone(faults.First)
	agrees := c.totals.Accounts == c.accounts && c.totals.Entries == c.entry
	for name, spent := range c.byStrategy {
		agrees = agrees && c.totals.Strategies[name].Spent == spent
	}
	if !agrees && faults.Count == 0 {
		faults.add(0, "the totals do not agree with its entries; if the entries are right, `agentl ledger --rebuild` works them out again")
	}
	return faults
}
