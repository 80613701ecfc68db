package treasury

import (
	"slices"
	"strconv"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// A model's answer is paid for after it has come, and many requests are in flight at once. So each one first holds
// the most that it can cost, which counts against the caps and the balance as a payment's reservation does.
// When the exchange ends, the hold is given back and the true cost is charged, in one transaction.
//
// A hold names the process that took it. If that process is gone, nobody will learn the true cost, and the whole
// hold is charged: the books may then show more than was spent, but never less.

// Hold is money set aside for a request to a model.
type Hold struct {
	// Number is that of the ledger's entry which took it.
	Number int64       `json:"number"`
	Amount value.Money `json:"amount"`
	Oracle string      `json:"oracle"`
	Holder string      `json:"holder"`
}

// Held adds up the holds.
func (t *Totals) Held() (sum value.Money) {
	for _, hold := range t.Holds {
		sum += hold.Amount
	}
	return sum
}

// MostHeld is how much of a balance several holds may take together. A crash turns them all into expenses,
// and that must neither starve the agent nor leave it unable to go on. A single hold may take more.
func MostHeld(balance value.Money) value.Money { return (balance - Subsistence) / 2 }

// TakeHold sets aside an amount that Afford has passed in this transaction, and returns the hold's number.
// The holder is an id from store.Register.
func TakeHold(tx *store.Tx, amount value.Money, oracle, holder string) (int64, error) {
	err := post(tx, Entry{Kind: KindHold, From: Available, To: Reserved, Amount: amount, Party: oracle, Reference: holder})
	if err != nil {
		return 0, err
	}
	totals, err := storedTotals.Get(tx)
	return totals.Entries, err
}

// CloseHold gives a hold back and charges what the request cost. Closing it again changes nothing.
func CloseHold(tx *store.Tx, number int64, cost value.Money) error {
	totals, err := storedTotals.Get(tx)
	at := slices.IndexFunc(totals.Holds, func(hold Hold) bool { return hold.Number == number })
	if err != nil || at < 0 {
		return err
	}
	hold := totals.Holds[at]
	err = post(tx, Entry{Kind: KindUnhold, From: Reserved, To: Available, Amount: hold.Amount, Party: hold.Oracle, Reference: hold.name()})
	if err != nil {
		return err
	}
	// What was held is charged even if a cap has been lowered since.
	if covered := min(cost, hold.Amount); covered > 0 {
		err = post(tx, Entry{Kind: KindExpense, From: Available, To: Spent, Amount: covered, Party: hold.Oracle})
	}
	if err == nil && cost > hold.Amount {
		_, err = Expense(tx, cost-hold.Amount, hold.Oracle)
	}
	return err
}

// ChargeOrphanedHolds charges in full each hold whose process is gone. The caller's own id is known to be there.
func ChargeOrphanedHolds(tx *store.Tx, self string) error {
	totals, err := storedTotals.Get(tx)
	if err != nil {
		return err
	}
	present := map[string]bool{self: true}
	for _, hold := range totals.Holds {
		if _, known := present[hold.Holder]; !known {
			present[hold.Holder], err = tx.Present(hold.Holder)
		}
		if err == nil && !present[hold.Holder] {
			err = CloseHold(tx, hold.Number, hold.Amount)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// name is how the entry that gives a hold back refers to it.
func (h Hold) name() string { return "entry " + strconv.FormatInt(h.Number, 10) }

// trackHold leaves the old list as it was, for the store may have to go back to it.
func (t *Totals) trackHold(e *Entry) {
	t.Holds = slices.Clone(t.Holds)
	if e.Kind == KindHold {
		t.Holds = append(t.Holds, Hold{Number: e.Number, Amount: e.Amount, Oracle: e.Party, Holder: e.Reference})
	} else {
		t.Holds = slices.DeleteFunc(t.Holds, func(hold Hold) bool { return hold.name() == e.Reference })
	}
}
