package audit

import "github.com/agentl-dev/agentl/host/internal/store"

// This file serves an index that follows the chain. It reads no body, so a damaged record does not stop it.

// Position is a place in a chain. Its hash tells whether the chain still leads there.
type Position struct {
	Number int64
	Hash   Hash
}

// PositionUpTo returns the last record whose number is at most this one. It is zero if there is none.
func PositionUpTo(tx *store.Tx, number int64) (Position, error) {
	position, _, err := store.Find[Position](tx, `SELECT number, hash FROM audit_records WHERE agent = $1 AND number <= $2
		ORDER BY number DESC LIMIT 1`, tx.Agent(), number)
	return position, err
}

// Change is the latest record of a run, or of a topic.
type Change struct {
	Run    string
	Number int64
}

// Changes returns the runs whose latest record is numbered above after and at most upTo, in the order of those records.
func Changes(tx *store.Tx, after, upTo int64) ([]Change, error) {
	return store.All[Change](tx, `SELECT run, latest FROM (
			SELECT run, max(number) AS latest FROM audit_records WHERE agent = $1 AND number > $2 AND number <= $3 GROUP BY run
		) AS changed
		WHERE latest = (SELECT number FROM audit_records WHERE agent = $1 AND run = changed.run ORDER BY run DESC, number DESC LIMIT 1)
		ORDER BY latest`, tx.Agent(), after, upTo)
}
