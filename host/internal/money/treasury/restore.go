package treasury

import (
	"errors"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file mends the books of a database that has lost records. It has two witnesses: the checkpoint, which gives
// the totals at the end of the gap, and the file of keys (keys.go). Where they leave doubt, the books show less money
// and less room than there may be, and never more.
//
// The delicate case is a reservation that is open in the database and was released in the gap. The checkpoint's balance
// has that money back already, yet the payment's run is in doubt again and will release it once more. So the amount is taken
// out of the checkpoint's balance. Whatever of it has been spent since is an overdraft, which the next release repays.

// Restore brings the books to the totals that a gap ended with, and returns those totals with the reservations that are open again.
// What was spent in the gap counts against the caps and against every budget, since nothing says which it came from.
// What came in counts as capital. The references that were paid in the gap stay paid.
func Restore(tx *store.Tx, gap *audit.Gap) (audit.Totals, error) {
	notes, err := readKeyNotes(tx)
	if err != nil {
		return audit.Totals{}, err
	}
	released, err := reviewReservations(tx, notes)
	if err != nil {
		return audit.Totals{}, err
	}
	target := gap.Kept.Totals
	if gap.Lost == nil {
		released = nil // with no checkpoint the totals are the database's own, which know of no such release
	}
	for _, reservation := range released {
		target.Balance -= reservation.Amount
		target.SpentToday += reservation.Amount
		target.SpentTotal += reservation.Amount
		if target.Balance >= 0 {
			// The next checkpoint shows all of it as reserved, so a later recovery must not take it out again.
			noteAfterCommit(tx, keyTaken, reservation.Key, reservation.Number)
		}
	}
	if err := reach(tx, target); err != nil {
		return audit.Totals{}, err
	}
	for _, key := range notes.taken() {
		err := post(tx, Entry{Kind: KindLost, Key: key})
		if err != nil && !errors.Is(err, ErrDuplicate) { // a duplicate is a key that the database still has
			return audit.Totals{}, err
		}
	}
	return target, nil
}

// IsLost reports whether a key was taken in records that are lost. It then stays taken, and no money is reserved under it.
func IsLost(tx *store.Tx, key string) (bool, error) {
	held, _, err := findPayment(tx, key)
	return held.Kind == KindLost, err
}

// reviewReservations returns the open reservations that may have been released in the gap.
// It closes those whose key was then taken anew: the later payment is in the checkpoint's totals, and its key must never come free.
func reviewReservations(tx *store.Tx, notes keyNotes) (released []Entry, err error) {
	keys, err := store.All[string](tx, `SELECT payment FROM treasury_payments WHERE agent = $1 AND NOT settled ORDER BY reservation`,
		tx.Agent())
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		held, _, err := findPayment(tx, key)
		if err != nil {
			return nil, err
		}
		last := notes[key]
		switch {
		case last.reservation > held.Number && last.change != keyFreed:
			if err := post(tx, held.closedBy(KindRelease, Available)); err != nil {
				return nil, err
			}
		case last.change == keyFreed || last.change == keyFreeing:
			released = append(released, held.Entry)
		}
	}
	return released, nil
}

// reach posts what takes the books to the given totals. Spending and violations only rise.
func reach(tx *store.Tx, target audit.Totals) error {
	totals, now, err := open(tx)
	if err != nil {
		return err
	}
	lost := max(target.SpentTotal-totals.spentTotal(), 0)
	lostInLastDay := min(lost, target.SpentToday)
	// The rest is dated a day ago, out of the daily cap, but the ledger's time never runs backwards.
	earlier := now.Add(-day)
	if earlier.Before(totals.Clock) {
		earlier = totals.Clock
	}
	balance := max(target.Balance, 0)
	entries := []Entry{
		{Kind: KindRecovered, From: Capital, To: Spent, Amount: lost - lostInLastDay, Time: earlier},
		{Kind: KindRecovered, From: Capital, To: Spent, Amount: lostInLastDay},
		{Kind: KindRecovered, From: Capital, To: Available, Amount: balance - totals.Available},
		{Kind: KindRecovered, From: Available, To: Capital, Amount: totals.Available - balance},
		{Kind: KindOverdrawn, Amount: -target.Balance - totals.Overdraft},
	}
	for _, e := range entries {
		if e.Amount <= 0 {
			continue
		}
		if err := post(tx, e); err != nil {
			return err
		}
	}
	for range target.Violations - int64(totals.Violations) {
		if err := CountViolation(tx); err != nil {
			return err
		}
	}
	return nil
}

// repayOverdraft keeps back from a release what the agent has had once already.
func repayOverdraft(tx *store.Tx, released value.Money) error {
	totals, err := storedTotals.Get(tx)
	if err != nil || totals.Overdraft == 0 {
		return err
	}
	return post(tx, Entry{Kind: KindRepay, From: Available, To: Capital, Amount: min(totals.Overdraft, released)})
}
