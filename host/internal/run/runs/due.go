package runs

import (
	"time"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// This file keeps, in each parked run's row, when it is next to be looked at. So `serve` holds nothing in memory for parked runs,
// and finds the due ones with one short query however many wait. Take and an answer in the inbox each make a run due at once.

// Timer says when a parked run is next to be looked at.
type Timer struct {
	// At is zero if something has happened to the run since a time was last set.
	At time.Time
	// Setbacks counts the tries in a row that met an obstacle.
	Setbacks int
}

// Due returns the ids of the parked runs whose time has come. Those to which something has happened come first.
func Due(tx *store.Tx, limit int) ([]string, error) {
	return store.All[string](tx, `SELECT id FROM runs WHERE agent = $1 AND status = 'waiting' AND try_at <= $2
		ORDER BY try_at, id LIMIT $3`, tx.Agent(), tx.Now(), limit)
}

// Timer reads the run's timer.
func (r *Run) Timer(tx *store.Tx) (Timer, error) {
	return store.One[Timer](tx, `SELECT try_at, setbacks FROM runs WHERE agent = $1 AND id = $2`, r.Agent, r.ID)
}

// SetTimer writes it.
func (r *Run) SetTimer(tx *store.Tx, timer Timer) {
	tx.Queue(`UPDATE runs SET try_at = $3, setbacks = $4 WHERE agent = $1 AND id = $2`, r.Agent, r.ID, timer.At, timer.Setbacks)
}

// RetryNow ends the wait of every run that has met an obstacle, since that may have passed.
func RetryNow(tx *store.Tx) {
	tx.Queue(`UPDATE runs SET try_at = $2 WHERE agent = $1 AND status = 'waiting' AND waits_for IN ($3, $4)`,
		tx.Agent(), tx.Now(), ForRoom, ForResolve)
}

// Stalled returns the ids of the parked runs that have met an obstacle, such as a full day's cap.
func Stalled(tx *store.Tx) ([]string, error) {
	return store.All[string](tx, `SELECT id FROM runs WHERE agent = $1 AND status = 'waiting' AND waits_for = $2`, tx.Agent(), ForRoom)
}

// Reconsider has each run that waits for an approval decide anew. If it asks the same again, its request stays, with the votes.
func Reconsider(tx *store.Tx) {
	tx.Queue(`UPDATE runs SET waits_for = $2, try_at = 0 WHERE agent = $1 AND status = 'waiting' AND waits_for = $3
		AND id IN (SELECT run FROM inbox WHERE agent = $1 AND state = 'pending' AND kind = 'approval')`, tx.Agent(), ForNothing, ForHuman)
}

// Reconsidered returns the ids of the parked runs that wait for nothing, as Reconsider leaves them.
func Reconsidered(tx *store.Tx) ([]string, error) {
	return store.All[string](tx, `SELECT id FROM runs WHERE agent = $1 AND status = 'waiting' AND waits_for = $2`, tx.Agent(), ForNothing)
}

// Orphans returns the ids of runs that were under way in a process which is gone, or has let go of them.
func Orphans(tx *store.Tx, limit int) ([]string, error) {
	const underWay = ` FROM runs WHERE agent = $1 AND status IN ('running', 'waiting') AND status <> 'waiting'`
	holders, err := store.All[string](tx, `SELECT DISTINCT holder`+underWay, tx.Agent())
	if err != nil {
		return nil, err
	}
	var orphans []string
	for _, holder := range holders {
		present, err := tx.Present(holder)
		if err != nil {
			return nil, err
		}
		if present {
			continue
		}
		room := limit - len(orphans)
		ids, err := store.All[string](tx, `SELECT id`+underWay+` AND holder = $2 ORDER BY id LIMIT $3`, tx.Agent(), holder, room)
		if err != nil {
			return nil, err
		}
		orphans = append(orphans, ids...)
	}
	return orphans, nil
}
