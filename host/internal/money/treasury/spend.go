package treasury

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// KeyOf returns the idempotency key of a payment by the transaction's agent.
func KeyOf(tx *store.Tx, p *gate.Payment) (string, error) {
	terms, err := storedTerms.Get(tx)
	return terms.keyOf(p), err
}

const keyLength = 32

// KeySpace is what a payment's key is made from, besides its payee and reference.
// It is the same for a whole lineage, so that no relative can pay a reference again.
type KeySpace struct {
	Founder string `json:"founder"`
	// Salt keeps a payee and a reference from being guessed from their key. The first one that is adopted stays.
	Salt string `json:"salt"`
}

func (k KeySpace) keyOf(p *gate.Payment) string {
	sum := sha256.Sum256([]byte("agentl payment\x00" + k.Founder + "\x00" + k.Salt + "\x00" + p.Identity()))
	return hex.EncodeToString(sum[:keyLength/2])
}

// Made reports whether an entry's key follows from its payee and its reference. The key may be older than the salt.
func (k KeySpace) Made(e *Entry) bool {
	payment := &gate.Payment{Payee: e.Party, Reference: e.Reference}
	return k.keyOf(payment) == e.Key || KeySpace{Founder: k.Founder}.keyOf(payment) == e.Key
}

// Reserve sets aside a payment that Decide has passed in this transaction, and returns its idempotency key.
// If it fails with ErrDuplicate, it has written nothing.
func Reserve(tx *store.Tx, p *gate.Payment) (key string, err error) {
	if key, err = KeyOf(tx, p); err != nil {
		return "", err
	}
	err = post(tx, Entry{
		Kind: KindReserve, From: Available, To: Reserved, Amount: p.Amount,
		Party: p.Payee, Reference: p.Reference, Strategy: p.Strategy, Tool: p.Tool, Key: key, Secret: p.Secret,
	})
	if err != nil {
		return "", err
	}
	totals, err := storedTotals.Get(tx)
	if err != nil {
		return "", err
	}
	return key, noteNow(tx, keyTaken, key, totals.Entries)
}

// Settle turns a reservation into spending. Settling it again changes nothing.
func Settle(tx *store.Tx, key string) error {
	held, found, err := findPayment(tx, key)
	switch {
	case err != nil || held.Settled:
		return err
	case !found:
		return fmt.Errorf("agent `%s` has no reservation under the key %s", tx.Agent(), key)
	}
	return post(tx, held.closedBy(KindSettle, Spent))
}

// Release gives a reservation back, after which its reference may be paid afresh. Releasing it again changes nothing.
func Release(tx *store.Tx, key string) error {
	held, found, err := findPayment(tx, key)
	switch {
	case err != nil || !found:
		return err
	case held.Settled:
		return fmt.Errorf("the payment under the key %s has been made, and cannot be released", key)
	}
	if err := post(tx, held.closedBy(KindRelease, Available)); err != nil {
		return err
	}
	if err := repayOverdraft(tx, held.Amount); err != nil {
		return err
	}
	noteAfterCommit(tx, keyFreed, key, held.Number)
	return noteNow(tx, keyFreeing, key, held.Number)
}

// heldPayment is the entry that reserved a payment, and how that stands.
type heldPayment struct {
	Entry
	Settled bool
}

func findPayment(tx *store.Tx, key string) (heldPayment, bool, error) {
	return store.Find[heldPayment](tx, `SELECT `+entryColumns+`, settled FROM treasury_ledger
		JOIN (SELECT reservation, settled FROM treasury_payments WHERE payment = $2 AND agent = $1) AS held ON number = reservation
		WHERE agent = $1`, tx.Agent(), key)
}

func (h *heldPayment) closedBy(kind Kind, to Account) Entry {
	e := h.Entry
	e.Time, e.Kind, e.From, e.To = time.Time{}, kind, Reserved, to
	return e
}

// Expense charges a model's cost that no hold covers, and returns the decision of Afford on it, which is never a violation.
// A cost that does not fit uses up what room there is: the books pass no cap, and the next request is not made.
func Expense(tx *store.Tx, cost value.Money, oracle string) (gate.Decision, error) {
	s, err := Load(tx, nil)
	if err != nil {
		return gate.Decision{}, err
	}
	decision := s.Afford(cost)
	decision.Violation = false
	if charged := min(cost, s.Room()); charged > 0 {
		err = post(tx, Entry{Kind: KindExpense, From: Available, To: Spent, Amount: charged, Party: oracle})
	}
	return decision, err
}

// CountViolation notes a violation. The caller's audit record says what it was.
func CountViolation(tx *store.Tx) error { return post(tx, Entry{Kind: KindViolation}) }

// CountAnswer notes a human's answer to a request for approval.
func CountAnswer(tx *store.Tx, approved bool) error {
	if approved {
		return post(tx, Entry{Kind: KindApproved})
	}
	return post(tx, Entry{Kind: KindRejected})
}

// NoteWarning notes that the owner has been told of the present spell of poverty.
func NoteWarning(tx *store.Tx) error { return post(tx, Entry{Kind: KindWarned}) }

// Pledge sets a child's endowment aside. From then on it counts against the lifetime cap.
func Pledge(tx *store.Tx, child string, amount value.Money) error {
	return post(tx, Entry{Kind: KindPledge, From: Available, To: Pledged, Amount: amount, Party: child})
}

// Unpledge takes back what can no longer be paid to a child.
func Unpledge(tx *store.Tx, child string, amount value.Money) error {
	return post(tx, Entry{Kind: KindUnpledge, From: Pledged, To: Available, Amount: amount, Party: child})
}

// Endow pays a part of a pledge. The child's side of it is Fund.
func Endow(tx *store.Tx, child string, part value.Money) error {
	return post(tx, Entry{Kind: KindEndow, From: Pledged, To: Endowed, Amount: part, Party: child})
}
