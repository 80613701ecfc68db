package treasury

import (
	"errors"
	"fmt"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// Why a receipt changes nothing. Nothing has been written when one of these is returned.
var (
	ErrReceiptTaken = errors.New("is already in the books")
	ErrNoReceipt    = errors.New("cannot be a receipt")
)

// Fund adds capital.
func Fund(tx *store.Tx, amount value.Money, from, reference string) error {
	return post(tx, Entry{Kind: KindFund, From: Capital, To: Available, Amount: amount, Party: from, Reference: reference})
}

// Withdraw takes capital out of what is not reserved.
func Withdraw(tx *store.Tx, amount value.Money, to, reference string) error {
	return post(tx, Entry{Kind: KindWithdraw, From: Available, To: Capital, Amount: amount, Party: to, Reference: reference})
}

// Receive records revenue, once for each receipt. If a strategy has already claimed the receipt, it is credited.
func Receive(tx *store.Tx, amount value.Money, from, receipt string) error {
	known, err := findReceipt(tx, receipt)
	switch {
	case err != nil:
		return err
	case known.Amount > 0:
		return fmt.Errorf("the receipt %q %w", receipt, ErrReceiptTaken)
	}
	err = post(tx, Entry{Kind: KindIncome, From: Revenue, To: Available, Amount: amount, Party: from, Reference: receipt})
	if err != nil || known.Strategy == "" {
		return err
	}
	return post(tx, Entry{Kind: KindCredit, Amount: amount, Reference: receipt, Strategy: known.Strategy})
}

// Credit counts the receipt that an EARNS tool returned as revenue of its strategy, once, and returns the amount.
// It creates no money: a receipt that the wallet has not seen is worth 0 now, and is credited if it ever comes in.
func Credit(tx *store.Tx, receipt, strategy, tool string) (value.Money, error) {
	known, err := findReceipt(tx, receipt)
	switch {
	case err != nil:
		return 0, err
	case known.Strategy != "":
		return 0, fmt.Errorf("the receipt %q %w, under strategy `%s`", receipt, ErrReceiptTaken, known.Strategy)
	case known.Amount == 0:
		return 0, post(tx, Entry{Kind: KindClaim, Reference: receipt, Strategy: strategy, Tool: tool})
	}
	return known.Amount, post(tx, Entry{Kind: KindCredit, Amount: known.Amount, Reference: receipt, Strategy: strategy, Tool: tool})
}

type knownReceipt struct {
	Amount   value.Money
	Strategy string
}

func findReceipt(tx *store.Tx, receipt string) (knownReceipt, error) {
	folded := gate.Fold(receipt)
	if folded == "" || len(folded) > gate.MaxNameSize {
		return knownReceipt{}, fmt.Errorf("%.40q %w", receipt, ErrNoReceipt)
	}
	totals, err := storedTotals.Get(tx)
	if err != nil {
		return knownReceipt{}, err
	}
	known, _, err := store.Find[knownReceipt](tx, `SELECT amount, strategy FROM treasury_receipts WHERE agent = $1 AND receipt = $2`,
		tx.Agent(), totals.indexed(receipt))
	return known, err
}
