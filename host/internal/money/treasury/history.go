package treasury

import (
	"slices"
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

// EntriesAfter returns up to limit entries numbered above a number, in order and as they are stored.
func EntriesAfter(tx *store.Tx, number int64, limit int) ([]Entry, error) {
	return store.All[Entry](tx, `SELECT `+entryColumns+` FROM treasury_ledger WHERE agent = $1 AND number > $2 ORDER BY number LIMIT $3`,
		tx.Agent(), number, limit)
}

// EntriesNumbered returns those of the entries that exist, as they are stored.
func EntriesNumbered(tx *store.Tx, numbers []int64) (map[int64]Entry, error) {
	// Every query takes as many numbers, so that the store prepares one statement.
	const perQuery = 25
	list, _ := store.List(make([]string, perQuery), tx.Agent())
	entries := make(map[int64]Entry, len(numbers))
	for some := range slices.Chunk(numbers, perQuery) {
		args := []any{tx.Agent()}
		for i := range perQuery {
			args = append(args, some[i%len(some)])
		}
		err := store.Each(tx, func(e Entry) error {
			entries[e.Number] = e
			return nil
		}, `SELECT `+entryColumns+` FROM treasury_ledger WHERE agent = $1 AND number IN `+list, args...)
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}
