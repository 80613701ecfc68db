package run

import (
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/runtime/event"
)

// tracer turns a run's events into lines without secrets.
type tracer struct {
	write   func(line string)
	secrets *secret.Set
	// holdsReadings keeps the readings of one observation back until it ends, since the last may tell a secret that the first repeats.
	holdsReadings bool
	held          []event.Event
}

func (t *tracer) take(e event.Event) {
	t.held = append(t.held, e)
	if isReading := e.Kind == event.Sensed || e.Kind == event.Silent; !isReading || !t.holdsReadings {
		t.flush()
	}
}

func (t *tracer) flush() {
	for _, e := range t.held {
		if len(t.held) > 1 {
			e.Value = t.secrets.Redact(e.Value)
		}
		t.write(t.secrets.Hide(e.String()))
	}
	t.held = t.held[:0]
}
