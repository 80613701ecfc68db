package treasury

import (
	"time"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// SpentBefore returns how much had left the agent for good before each of the moments. Each costs one look into an index.
func SpentBefore(tx *store.Tx, moments []time.Time) ([]value.Money, error) {
	totals, err := storedTotals.Get(tx)
	sums := make([]value.Money, len(moments))
	for i := 0; i < len(moments) && err == nil; i++ {
		sums[i], err = store.One[value.Money](tx,
			`SELECT COALESCE((SELECT earlier FROM treasury_outflow
				WHERE agent = $1 AND payee = '' AND time >= $2 ORDER BY time LIMIT 1), $3)`,
			tx.Agent(), moments[i], totals.gone())
	}
	return sums, err
}

// Latest returns the last entries of the ledger, at most limit of them, the oldest first.
func Latest(tx *store.Tx, limit int) ([]Entry, error) {
	totals, err := storedTotals.Get(tx)
	if err != nil {
		return nil, err
	}
	entries, err := store.All[Entry](tx, `SELECT `+entryColumns+` FROM treasury_ledger WHERE agent = $1 AND number > $2 ORDER BY number`,
		tx.Agent(), totals.Entries-int64(limit))
	for i := range entries {
		entries[i].hideDigests()
	}
	return entries, err
}
