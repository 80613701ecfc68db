package runs

import (
	"slices"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Remember appends to the memory that lasts between runs. That only ever grows, so a count says what a run saw of it.
func Remember(tx *store.Tx, additions []engine.Remembered) error {
	last, err := store.One[int64](tx, `SELECT max(number) FROM run_memory WHERE agent = $1`, tx.Agent())
	if err != nil {
		return err
	}
	for i, added := range additions {
		tx.Queue(`INSERT INTO run_memory (agent, number, keeper, compartment, list, records, secret) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			tx.Agent(), last+int64(i)+1, added.Agent, added.Compartment, added.Key,
			value.AppendExact(nil, value.List(added.Records...)), added.Secret)
	}
	return nil
}

// Recall appends to known, which holds the oldest additions, those that have come since.
func Recall(tx *store.Tx, known []engine.Remembered) ([]engine.Remembered, error) {
	type row struct {
		Keeper      string
		Compartment ast.Compartment
		List        string
		Records     []byte
		Secret      bool
	}
	cached := len(known)
	err := store.Each(tx, func(r row) error {
		records, err := value.ParseExact(r.Records)
		if err == nil {
			known = append(known, engine.Remembered{
				Agent: r.Keeper, Compartment: r.Compartment, Key: r.List, Records: records.Items(), Secret: r.Secret,
			})
		}
		return err
	}, `SELECT keeper, compartment, list, records, secret FROM run_memory WHERE agent = $1 AND number > $2 ORDER BY number`,
		tx.Agent(), cached)
	if err == nil && cached > 0 && slices.ContainsFunc(known[cached:], marksErasure) {
		return Recall(tx, nil)
	}
	return known, err
}
