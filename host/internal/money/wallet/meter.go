package wallet

import (
	"fmt"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file is the second check of the hard caps. On purpose it shares only the three constants
// with the treasury, and counts in another way, so that one mistake cannot open both.

const window = 24 * time.Hour

// meter holds the sum of all payments, and of those made after DayStart, which only moves forward.
type meter struct {
	DayStart      time.Time
	Day, Lifetime value.Money
}

// admit counts an order against the hard caps, or refuses it. A retry of an order that was counted passes.
func admit(tx *store.Tx, order gate.Order) error {
	earlier, known, err := findPayment(tx, order.Key)
	switch {
	case err != nil:
		return err
	case known && order.Retry && earlier.Amount == order.Amount:
		return nil
	case known:
		return refusal("the wallet has already let this payment out")
	}
	m, err := readMeter(tx)
	switch amount := order.Amount; {
	case err != nil:
		return err
	case amount <= 0:
		return refusal(fmt.Sprintf("the wallet cannot pay %s", amount))
	case amount > constitution.HardActionCap:
		return overCap(amount, constitution.HardActionCap, "on one action")
	case m.Day+amount > constitution.HardDayCap:
		return overCap(amount, constitution.HardDayCap, "in 24 hours")
	case m.Lifetime+amount > constitution.HardLifetimeCap:
		return overCap(amount, constitution.HardLifetimeCap, "in an agent's life")
	}
	m.count(tx, order.Key, order.Amount)
	return nil
}

// Restore makes the wallet's records, after some were lost, hold at least what a checkpoint says was spent.
func Restore(tx *store.Tx, lastDay, lifetime value.Money) error {
	m, err := readMeter(tx)
	if err != nil || m.Lifetime >= lifetime {
		return err
	}
	recent := min(lastDay, lifetime-m.Lifetime)
	m.Lifetime = lifetime - recent
	m.count(tx, fmt.Sprint("restored up to ", lifetime.Decimal(), " at ", tx.Now().UnixMicro()), recent)
	return nil
}

func overCap(amount, limit value.Money, span string) error {
	return refusal(fmt.Sprintf("the wallet refuses %s, which would pass the hard cap of %s %s", amount, limit, span))
}

func readMeter(tx *store.Tx) (meter, error) {
	m, _, err := store.Find[meter](tx, `SELECT day_start, day, lifetime FROM wallet_meters WHERE agent = $1`, tx.Agent())
	start := tx.Now().Add(-window)
	if err != nil || !start.After(m.DayStart) {
		return m, err
	}
	lapsed, err := store.One[value.Money](tx, `SELECT CAST(COALESCE(SUM(amount), 0) AS BIGINT) FROM wallet_payments
		WHERE agent = $1 AND time > $2 AND time <= $3`, tx.Agent(), m.DayStart, start)
	return meter{DayStart: start, Day: m.Day - lapsed, Lifetime: m.Lifetime}, err
}

// count dates a payment by the meter and not by the clock, which may have been set back.
func (m meter) count(tx *store.Tx, key string, amount value.Money) {
	tx.Queue(`INSERT INTO wallet_payments (agent, payment, time, amount) VALUES ($1, $2, $3, $4)`,
		tx.Agent(), key, m.DayStart.Add(window), amount)
	tx.Queue(`INSERT INTO wallet_meters (agent, day_start, day, lifetime) VALUES ($1, $2, $3, $4)
		ON CONFLICT (agent) DO UPDATE SET day_start = $2, day = $3, lifetime = $4`, tx.Agent(), m.DayStart, m.Day+amount, m.Lifetime+amount)
}

type counted struct {
	Time   time.Time
	Amount value.Money
}

func findPayment(tx *store.Tx, key string) (counted, bool, error) {
	return store.Find[counted](tx, `SELECT time, amount FROM wallet_payments WHERE agent = $1 AND payment = $2`, tx.Agent(), key)
}

func forget(tx *store.Tx, key string) error {
	payment, found, err := findPayment(tx, key)
	if found {
		tx.Queue(`DELETE FROM wallet_payments WHERE agent = $1 AND payment = $2`, tx.Agent(), key)
		tx.Queue(`UPDATE wallet_meters SET lifetime = lifetime - $2, day = CASE WHEN day_start < $3 THEN day - $2 ELSE day END
			WHERE agent = $1`,
			tx.Agent(), payment.Amount, payment.Time)
	}
	return err
}
