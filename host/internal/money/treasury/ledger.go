package treasury

import (
	"fmt"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// The ledger is the truth, and is only ever appended to, but for the names that erase.go removes.
// Each entry moves an amount between two accounts, or notes a fact.
// The totals and the index tables follow from it (totals.go), so that a decision reads a few rows however long the ledger is,
// and Rebuild can work them all out again. Every write goes through post.

// Account is one of the accounts between which an agent's money moves.
type Account string

// The accounts. Money comes from the first two, so their balances are negative, and all of them sum to zero.
const (
	Capital   Account = "capital"   // the owner's or the parent's
	Revenue   Account = "revenue"   // customers'
	Available Account = "available" // the balance
	Reserved  Account = "reserved"  // for payments whose outcome is not known yet
	Pledged   Account = "pledged"   // for children, and not yet paid to them
	Spent     Account = "spent"
	Endowed   Account = "endowed"
)

// Kind is what an entry records.
type Kind string

// The kinds of entry that move money.
const (
	KindFund      Kind = "fund"
	KindWithdraw  Kind = "withdraw"
	KindIncome    Kind = "income"
	KindReserve   Kind = "reserve"
	KindSettle    Kind = "settle"
	KindRelease   Kind = "release"
	KindExpense   Kind = "expense"
	KindHold      Kind = "hold" // the most that a request to a model can cost
	KindUnhold    Kind = "unhold"
	KindPledge    Kind = "pledge"
	KindUnpledge  Kind = "unpledge"
	KindEndow     Kind = "endow"
	KindRecovered Kind = "recovered"
	KindRepay     Kind = "repay" // of an overdraft
)

// The kinds of entry that move none. They are in the ledger so that it alone can rebuild the totals.
const (
	KindClaim     Kind = "claim"  // a strategy awaits a receipt
	KindCredit    Kind = "credit" // a receipt counts for a strategy
	KindViolation Kind = "violation"
	KindApproved  Kind = "approved"
	KindRejected  Kind = "rejected"
	KindWarned    Kind = "warned"    // the owner was told that the agent is about to die
	KindLost      Kind = "lost"      // a key was paid in records that are lost
	KindOverdrawn Kind = "overdrawn" // a reservation that is open again was given back and spent in lost records
	KindNameKey   Kind = "name_key"  // the key of the digests that stand for erased names; see erase.go
)

// Entry is a line of the ledger. It takes Amount from one account and adds it to another, or names neither.
type Entry struct {
	Number    int64       `json:"number"`
	Time      time.Time   `json:"time"`
	Kind      Kind        `json:"kind"`
	From      Account     `json:"from"`
	To        Account     `json:"to"`
	Amount    value.Money `json:"amount"`
	Party     string      `json:"party"`     // the payee, the payer or the child
	Reference string      `json:"reference"` // the FOR value, or a receipt
	Strategy  string      `json:"strategy"`
	Tool      string      `json:"tool"`
	Key       string      `json:"key"`
	Secret    bool        `json:"-"` // Party or Reference is under NEVER SEND
	Erased    bool        `json:"-"` // Party and Reference are digests
}

const entryColumns = `number, time, kind, from_account, to_account, amount, party, reference, strategy, tool, payment, secret, erased`

// post appends an entry and brings every total up to date.
func post(tx *store.Tx, e Entry) error {
	totals, now, err := open(tx)
	if err != nil {
		return err
	}
	e.Number = totals.Entries + 1
	if e.Time.IsZero() {
		e.Time = now
	}
	held, err := takeKey(tx, &e)
	if err != nil {
		return err
	}
	if held {
		return ErrDuplicate
	}
	if err := apply(tx, &totals, &e); err != nil {
		return err
	}
	tx.Queue(`INSERT INTO treasury_ledger (agent, `+entryColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)`,
		tx.Agent(), e.Number, e.Time, e.Kind, e.From, e.To, e.Amount, e.Party, e.Reference, e.Strategy, e.Tool, e.Key, e.Secret, e.Erased)
	return keep(tx, totals, now)
}

// keep saves the totals, and hands the ones that must outlive a restore to the next checkpoint.
func keep(tx *store.Tx, totals Totals, now time.Time) error {
	storedTotals.Set(tx, totals)
	recent, err := loadRecent(tx, &totals, now)
	if err != nil {
		return err
	}
	return audit.SetTotals(tx, audit.Totals{
		Balance: totals.Available, SpentToday: recent.lastDay, SpentTotal: totals.spentTotal(), Violations: int64(totals.Violations),
	})
}

// clockSlack is how far a clock may step back, as time servers make it do, before that is worth a record.
const clockSlack = time.Second

// open returns the totals and the treasury's time, which never runs backwards.
// A transaction that can write records each spell during which the clock is behind it.
func open(tx *store.Tx) (Totals, time.Time, error) {
	totals, err := storedTotals.Get(tx)
	now := tx.Now()
	behind := totals.Clock.Sub(now) > clockSlack
	if err == nil && behind != totals.ClockBehind && tx.Writable() {
		totals.ClockBehind = behind
		storedTotals.Set(tx, totals)
		if behind {
			_, err = audit.AppendJSON(tx, "clock_set_back", "", struct {
				LastEntry time.Time `json:"last_entry"`
			}{totals.Clock})
		}
	}
	if now.Before(totals.Clock) {
		now = totals.Clock
	}
	return totals, now, err
}

// eachEntry calls fn with the whole ledger in order, holding one page of it at a time.
func eachEntry(tx *store.Tx, fn func(*Entry) error) error {
	const pageSize = 1000
	for after := int64(0); ; {
		page, err := EntriesAfter(tx, after, pageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		for i := range page {
			after++
			if page[i].Number != after {
				return fmt.Errorf("entry %d of the ledger of `%s` is missing", after, tx.Agent())
			}
			if err := fn(&page[i]); err != nil {
				return err
			}
		}
	}
}

// Rebuild works out every total and index again from the ledger. Call it in store.UpdateInBulk.
func Rebuild(tx *store.Tx) error {
	for _, table := range []string{"payments", "payees", "outflow", "peaks", "receipts"} {
		tx.Queue(`DELETE FROM treasury_`+table+` WHERE agent = $1`, tx.Agent())
	}
	nameKey, err := findNameKey(tx)
	if err != nil {
		return err
	}
	totals := Totals{NameKey: nameKey}
	err = eachEntry(tx, func(e *Entry) error {
		if _, err := takeKey(tx, e); err != nil { // a relative may hold one that a later entry released
			return err
		}
		return apply(tx, &totals, e)
	})
	if err != nil {
		return err
	}
	storedTotals.Set(tx, totals)
	totals, now, err := open(tx)
	if err != nil {
		return err
	}
	return keep(tx, totals, now)
}
