package gate

import "strings"

// widestPadding is the most digits that an id is taken to be filled up to.
const widestPadding = 20

// WithOtherZeros returns the ids that differ from one of digits only in their leading zeros, which a spreadsheet drops.
// Ids are stored as they are spelled, or hashed, so each of these has to be looked up.
func WithOtherZeros(id string) (others []string) {
	number := strings.TrimLeft(id, "0")
	if number == "" || strings.Trim(number, "0123456789") != "" {
		return nil
	}
	for other := number; other == number || len(other) <= widestPadding; other = "0" + other {
		if other != id {
			others = append(others, other)
		}
	}
	return others
}

// Lookalikes returns the payments that this one would be, had a spreadsheet changed the leading zeros of its reference.
func (p *Payment) Lookalikes() (others []*Payment) {
	for _, reference := range WithOtherZeros(Fold(p.Reference)) {
		others = append(others, &Payment{Payee: p.Payee, Reference: reference})
	}
	return others
}
