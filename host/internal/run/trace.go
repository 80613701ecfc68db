package run

import (
	"cmp"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/runtime/event"
)

// tracer turns a run's events into lines without secrets.
type tracer struct {
	write   func(line string)
	secrets *secret.Set
	// holdsReadings keeps the readings of one observation back until it ends, since the last may tell a secret that the first repeats.
	holdsReadings bool
	// holdsAll keeps every event back until flush, for the same reason.
	holdsAll bool
	held     []event.Event
}

// newTracer knows from the start the secrets that the run's records tell. With endsSoon it also waits for those still to come,
// which a run that may go on for days cannot.
func (p *playback) newTracer(endsSoon bool) *tracer {
	learns := p.version.learnsSecrets
	secrets := cmp.Or(journal.LateSecretsIn(p.script.entries), new(secret.Set))
	secrets.Include(p.log.Known())
	return &tracer{secrets: secrets, holdsReadings: learns, holdsAll: learns && endsSoon}
}

func (t *tracer) take(e event.Event) {
	t.held = append(t.held, e)
	isReading := e.Kind == event.Sensed || e.Kind == event.Silent
	if t.holdsAll || t.holdsReadings && isReading {
		return
	}
	t.flush()
}

func (t *tracer) flush() {
	for _, e := range t.held {
		if t.holdsReadings && e.Kind != event.Tick {
			e.Value = t.secrets.Redact(e.Value)
		}
		t.write(t.secrets.Hide(e.String()))
	}
	t.held = t.held[:0]
}
