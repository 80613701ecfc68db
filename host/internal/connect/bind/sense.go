package bind

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

type boundSensor struct {
	*hostfile.Binding
	target target
	queue  Queue
}

func (s *Set) bindSensor(b *hostfile.Binding) error {
	target, err := s.targetOf(b)
	target = withShapes(s.withPages(withVerdict(target, b), b), b, s.shapes[b.Name])
	if !b.IsTable() { // whose reader checks each row, and can name its line
		usage := s.usage.OfSensor(s.host, b.Name).Before(b.Outputs).WrittenAs(b.Cells.Conventions)
		target = refusingMisreads(target, usage.PagedAs(b.Paging, s.pathsUsed(b)))
	}
	s.sensors[b.Name] = &boundSensor{Binding: b, target: target, queue: s.queueOf(b)}
	return err
}

// Provides reports whether Sense, rather than the run's facts or input record, answers the path.
func (s *Set) Provides(path string) bool { return s.SourceOf(path) != "" }

// SourceOf returns the name of the sensor or function that answers a path, or "".
func (s *Set) SourceOf(path string) string {
	origin := s.host.OriginOf(path)
	for name := path; len(name) >= max(1, len(origin.Name)); name = name[:max(0, strings.LastIndexByte(name, '.'))] {
		if s.functions[name] != nil {
			return name
		}
	}
	if origin.From == hostfile.FromSensor {
		return origin.Name
	}
	return ""
}

// Senses reads sensors for one run.
type Senses struct {
	Secrets Secrets
	// Relay is set if the run is one call to a guard.
	Relay *Relay

	set  *Set
	kept func(path string) value.Value

	mutex   sync.Mutex // a function that outstays its time may still be reading
	fetched map[string]*fetch
}

// Reading is what a sensor answered, with how the call to it ended.
type Reading struct {
	engine.Reading
	// Failure is how the call ended, if that is a fault.
	Failure *gate.Result
	// Retriable says that the sensor may be asked again by itself after that failure.
	Retriable bool
	// EmptyFile says that the sensor is a file with nothing in it.
	EmptyFile bool
	// Unusable says that waiting does not help: the request cannot be made from its values, or the program would misread the answer.
	Unusable bool
	// Secrets holds those that the sensor told beside the path, by their own paths. Only the first reading of a fetch has them.
	Secrets value.Value
}

// fetch is one reading of a sensor, which answers each path below its name once.
type fetch struct {
	Reading
	answered    map[string]bool
	toldSecrets bool
}

// Senses starts a run's reading of sensors. Kept gives the run's facts and input record.
func (s *Set) Senses(kept func(path string) value.Value) *Senses { return &Senses{set: s, kept: kept} }

// Forget ends an observation: whatever is sensed next is fetched anew. Carry does so by itself.
func (o *Senses) Forget() {
	if o != nil {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		clear(o.fetched)
	}
}

// Sense reads a path. Until Forget, the paths below one name share a fetch, so that they describe the same moment.
// To ask for the same path again is to ask for a new one.
func (o *Senses) Sense(ctx context.Context, path string) Reading {
	return o.read(ctx, path, true)
}

func (o *Senses) read(ctx context.Context, path string, observed bool) Reading {
	name := o.set.SourceOf(path)
	if name == "" {
		return Reading{Reading: engine.Reading{Value: o.kept(path), External: !o.set.host.Trusted(path)}}
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	held := o.fetched[name]
	if held == nil || observed && held.answered[path] {
		held = &fetch{answered: map[string]bool{}}
		held.Fault = "the sensor `" + name + "` needs its own value"
		if o.fetched == nil {
			o.fetched = map[string]*fetch{}
		}
		o.fetched[name] = held
		o.mutex.Unlock()
		reading := o.fetch(ctx, name)
		o.mutex.Lock()
		held.Reading = reading
	}
	held.answered[path] = held.answered[path] || observed
	reading := held.Reading
	if observed && !held.toldSecrets {
		reading.Secrets, held.toldSecrets = o.Secrets.Paths.Beside(name, reading.Value, path), true
	}
	if path != name {
		reading.Value = reading.Value.At(path[len(name)+1:])
	}
	if reading.Value.Kind() == value.KindNull {
		reading.Value = value.Value{}
	}
	return reading
}

func (o *Senses) fetch(ctx context.Context, name string) Reading {
	if function := o.set.functions[name]; function != nil {
		return readingOf(o.attemptInSpan(ctx, name, o.targetOf(function), hostfile.DefaultTimeout, &request{}), false)
	}
	sensor := o.set.sensors[name]
	r := &request{secrets: o.Secrets}
	err := r.fillSensor(sensor.Binding, func(name string) (value.Value, error) { return o.placeholder(ctx, name) })
	switch {
	case errors.Is(err, errSilent):
		return readingOf(gate.Result{Ending: gate.Declined}, sensor.Trusted)
	case err != nil:
		failure := unfilled(err)
		reading := readingOf(failure, sensor.Trusted)
		reading.Unusable = failure.Malformed
		return reading
	}
	if !sensor.queue.Enter(ctx) {
		return readingOf(neverLeft(context.Cause(ctx)), sensor.Trusted)
	}
	defer sensor.queue.Leave()
	reading := readingOf(o.attemptInSpan(ctx, name, sensor.target, sensor.Timeout, r), sensor.Trusted)
	if reading.Failure != nil && (reading.Failure.Ending == gate.Unknown || reading.Failure.CutShort) && isGet(sensor.Binding) {
		reading.Retriable = true
	}
	reading.EmptyFile, reading.Unusable = r.foundEmptyFile, r.misread
	return reading
}

func (o *Senses) targetOf(function SensorFunc) target {
	return func(ctx context.Context, r *request) gate.Result {
		return r.resultOfFunction(detached(ctx, func() (value.Value, error) {
			return function(ctx, func(path string) value.Value { return o.read(ctx, path, false).Value })
		}))
	}
}

// readingOf takes a plain refusal for silence: the other side has no such thing to tell.
func readingOf(report gate.Result, trusted bool) Reading {
	reading := Reading{Reading: engine.Reading{External: !trusted}}
	switch {
	case report.Ending == gate.Done && report.Detail == "":
		reading.Value = report.Outputs
	case report.Ending != gate.Declined || report.Malformed:
		reading.Fault, reading.Failure = report.Detail, &report
		reading.Retriable = report.Ending == gate.Unavailable
	}
	return reading
}

var errSilent = errors.New("has no value")

// sensorDownError is a placeholder whose sensor has a fault.
type sensorDownError struct{ error }

// unfilled is the ending of a call whose placeholders could not be filled.
func unfilled(err error) gate.Result {
	if _, mayPass := errors.AsType[sensorDownError](err); mayPass {
		// That sensor's failure is kept until the next observation, so a retry would only meet it again.
		return gate.Result{Ending: gate.Unavailable, Detail: err.Error(), Lasting: true}
	}
	return malformed(err)
}

func (o *Senses) placeholder(ctx context.Context, name string) (value.Value, error) {
	var reading Reading
	if o != nil {
		reading = o.read(ctx, name, false)
	}
	switch {
	case reading.Failure != nil && !reading.Unusable:
		return value.Value{}, sensorDownError{fmt.Errorf("`{%s}`: %s", name, reading.Fault)}
	case reading.Fault != "":
		return value.Value{}, fmt.Errorf("`{%s}`: %s", name, reading.Fault)
	case !reading.Value.Defined():
		return value.Value{}, fmt.Errorf("`{%s}` %w", name, errSilent)
	}
	return reading.Value, nil
}
