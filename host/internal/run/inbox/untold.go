package inbox

import (
	"encoding/json"
	"time"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// This file keeps track of what the notify hook has not been told. A request is untold from the transaction that posts it,
// so no crash loses a notification. It stops being due when the hook has taken it, or when it no longer waits for anybody.

const untold = `untold AND state = 'pending'`

// The wait after a failed attempt is the request's age, so that it doubles, within these bounds.
const (
	shortestRetry = time.Second
	longestRetry  = 5 * time.Minute
)

// NextTelling returns when the next attempt for the transaction's agent is due, if there is anything to tell.
func NextTelling(tx *store.Tx) (time.Time, bool, error) {
	return store.Find[time.Time](tx, `SELECT tell_at FROM inbox WHERE agent = $1 AND `+untold+` ORDER BY tell_at LIMIT 1`, tx.Agent())
}

// AgentsWithNews returns the living agents for which an attempt is due.
func AgentsWithNews(tx *store.Tx) ([]string, error) {
	return store.All[string](tx, `SELECT agent FROM agents WHERE state = 'alive'
		AND EXISTS (SELECT 1 FROM inbox WHERE inbox.agent = agents.agent AND `+untold+` AND tell_at <= $1)`, tx.Now())
}

// ClaimUntold returns up to limit requests that are due, and keeps other processes off them for the time given.
func ClaimUntold(tx *store.Tx, teller string, limit int, lasts time.Duration) (claimed []*Request, err error) {
	due, err := query(tx, `WHERE agent = $1 AND `+untold+` AND tell_at <= $2 ORDER BY tell_at, asked LIMIT $3`, tx.Agent(), tx.Now(), limit)
	for _, request := range due {
		if request.Overdue(tx.Now()) {
			request.Told(tx)
			continue
		}
		request.tellAt(tx, tx.Now().Add(lasts), teller)
		claimed = append(claimed, request)
	}
	return claimed, err
}

// Told ends the attempts.
func (r *Request) Told(tx *store.Tx) {
	tx.Queue(`UPDATE inbox SET untold = FALSE, teller = '' WHERE agent = $1 AND id = $2`, r.Agent, r.ID)
}

// TellLater follows an attempt that failed.
func (r *Request) TellLater(tx *store.Tx) {
	wait := min(max(tx.Now().Sub(r.Asked), shortestRetry), longestRetry)
	r.tellAt(tx, tx.Now().Add(wait), "")
}

func (r *Request) tellAt(tx *store.Tx, due time.Time, teller string) {
	tx.Queue(`UPDATE inbox SET tell_at = $3, teller = $4 WHERE agent = $1 AND id = $2`, r.Agent, r.ID, due, teller)
}

// TellNow makes all that is untold due, except what a living process is telling.
func TellNow(tx *store.Tx) error {
	tellers, err := store.All[string](tx, `SELECT DISTINCT teller FROM inbox WHERE agent = $1 AND `+untold, tx.Agent())
	if err != nil {
		return err
	}
	for _, teller := range tellers {
		lives, err := tx.Present(teller)
		if err != nil {
			return err
		}
		if !lives {
			tx.Queue(`UPDATE inbox SET tell_at = 0, teller = '' WHERE agent = $1 AND teller = $2 AND `+untold, tx.Agent(), teller)
		}
	}
	return nil
}

// TellNobody gives up all that is untold, for an agent that has no hook.
func TellNobody(tx *store.Tx) error {
	tx.Queue(`UPDATE inbox SET untold = FALSE WHERE agent = $1 AND `+untold, tx.Agent())
	return nil
}

// NotifyOnce leaves a notice that belongs to no run, unless the same is there already.
func NotifyOnce(tx *store.Tx, text string) error {
	details := Details{Text: text}
	matter, err := json.Marshal(details)
	if err != nil {
		return err
	}
	same, err := query(tx, `WHERE agent = $1 AND run = '' AND subject = '' AND state = 'pending' AND matter = $2`, tx.Agent(), matter)
	if err == nil && len(same) == 0 {
		_, err = Notify(tx, "", details)
	}
	return err
}
