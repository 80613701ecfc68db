package inbox

import "github.com/agentl-dev/agentl/host/store"

// Count returns how many requests List would, without reading them.
func Count(tx *store.Tx, limit int) (int, error) {
	return store.One[int](tx, `SELECT count(*) FROM (SELECT 1 FROM inbox WHERE agent = $1 AND state = 'pending' LIMIT $2) AS pending`, tx.Agent(), limit)
}
