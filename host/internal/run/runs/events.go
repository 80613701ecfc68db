package runs

import (
	"slices"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Send queues an event for the transaction's agent.
func Send(tx *store.Tx, source string, payload value.Value) error {
	last, err := store.One[int64](tx, `SELECT max(number) FROM run_events WHERE agent = $1`, tx.Agent())
	if err == nil {
		tx.Queue(`INSERT INTO run_events (agent, number, source, payload, run) VALUES ($1, $2, $3, $4, '')`,
			tx.Agent(), last+1, source, value.AppendExact(nil, payload))
	}
	return err
}

type queuedEvent struct {
	Number  int64
	Source  string
	Payload []byte
}

func queuedEvents(tx *store.Tx, sources []string) ([]queuedEvent, error) {
	queued, err := store.All[queuedEvent](tx,
		`SELECT number, source, payload FROM run_events WHERE agent = $1 AND run = '' ORDER BY number`, tx.Agent())
	return slices.DeleteFunc(queued, func(e queuedEvent) bool { return !slices.Contains(sources, e.Source) }), err
}

// HasEvents reports whether an event from one of the sources is queued.
func HasEvents(tx *store.Tx, sources []string) (bool, error) {
	queued, err := queuedEvents(tx, sources)
	return len(queued) > 0, err
}

// TakeEvents gives a run the queued events from the sources, in the order of their arrival. Others stay queued.
func TakeEvents(tx *store.Tx, run string, sources []string) ([]engine.Event, error) {
	queued, err := queuedEvents(tx, sources)
	if err != nil {
		return nil, err
	}
	events := make([]engine.Event, len(queued))
	for i, event := range queued {
		events[i].Source = event.Source
		if events[i].Payload, err = value.ParseExact(event.Payload); err != nil {
			return nil, err
		}
		tx.Queue(`UPDATE run_events SET run = $3 WHERE agent = $1 AND number = $2`, tx.Agent(), event.Number, run)
	}
	return events, nil
}

// ReturnEvents queues again the events of a run that came to nothing.
func ReturnEvents(tx *store.Tx, run string) {
	tx.Queue(`UPDATE run_events SET run = '' WHERE agent = $1 AND run = $2`, tx.Agent(), run)
}
