package run

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file decides when a service that keeps failing stops a batch. It knows a service only by name.
// Two things must hold at once: a batch must not run on past a dead service, and a few records that always fail
// must not hold up the others.
//
// Five failed calls in a row stop the batch. The row is in the order in which the calls left, not in which they ended:
// failures that were retried for a while tend to end together, although good calls stood between them.
//
// The runs that failed stay parked, and the next batch meets them first. It tries them where they stand, which keeps
// the order of the input when the service is well again. But once one of them fails again, the others are postponed
// until every other record has had its turn. They then go in the order of their last failure, the oldest first,
// so that each gets a turn sooner or later.

// mostFailures is how many failed calls in a row stop a batch.
const mostFailures = 5

// outages follows the calls of one session. It is safe for concurrent use.
type outages struct {
	mu       sync.Mutex
	services map[string]*serviceCalls
	// mayPostpone is set while a batch has records left that it can run first.
	mayPostpone bool
	stopped     string
}

type serviceCalls struct {
	begun int
	// ended holds the calls that were not answered, by their number. It is true for those that count as failures.
	ended map[int]bool
	// failedAgain says that a run which this service had parked has failed on it once more.
	failedAgain bool
}

// serviceCall is a call under way.
type serviceCall struct {
	outages *outages
	name    string
	number  int
	retry   bool
}

// postpones reports whether the runs that a service has parked are to wait until the other records have had their turn.
func (o *outages) postpones(name string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	service := o.services[name]
	return service != nil && service.failedAgain && o.mayPostpone
}

// begin numbers a call. A retry is a call that has parked its run before.
func (o *outages) begin(name string, retry bool) serviceCall {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.services == nil {
		o.services = map[string]*serviceCalls{}
	}
	if o.services[name] == nil {
		o.services[name] = &serviceCalls{ended: map[int]bool{}}
	}
	service := o.services[name]
	service.begun++
	return serviceCall{outages: o, name: name, number: service.begun, retry: retry}
}

// fail notes that the call got no answer. An answered call needs no note: it is a gap between failures.
func (c serviceCall) fail(cause string) {
	o := c.outages
	o.mu.Lock()
	defer o.mu.Unlock()
	service := o.services[c.name]
	// With several jobs, more retries have left by the time that the first one fails. They would have been postponed.
	service.ended[c.number] = !c.retry || !service.failedAgain || !o.mayPostpone
	service.failedAgain = service.failedAgain || c.retry
	if o.stopped == "" && service.failuresFrom(c.number, -1)+service.failuresFrom(c.number+1, +1) >= mostFailures {
		o.stopped = fmt.Sprintf("%s has had %d outages in a row: %s", c.name, mostFailures, cause)
	}
}

// skip leaves the call out of every row, as if it had not been made.
func (c serviceCall) skip() {
	c.outages.mu.Lock()
	defer c.outages.mu.Unlock()
	c.outages.services[c.name].ended[c.number] = false
}

// failuresFrom counts failures in one direction, up to a call that was answered or is still under way.
func (s *serviceCalls) failuresFrom(number, step int) (count int) {
	for ; count < mostFailures; number += step {
		failed, ended := s.ended[number]
		if !ended {
			break
		}
		if failed {
			count++
		}
	}
	return count
}

// reject ends the batch at once, for a failure that every call is expected to meet. If the call has parked its run before,
// the fault may be that record's alone, and so another one gets a turn first.
func (c serviceCall) reject(cause string) {
	o := c.outages
	o.mu.Lock()
	defer o.mu.Unlock()
	if c.retry && o.mayPostpone {
		o.services[c.name].ended[c.number] = false
		o.services[c.name].failedAgain = true
	} else if o.stopped == "" {
		o.stopped = cause
	}
}

// whyStopped is empty while the batch may start more runs.
func (o *outages) whyStopped() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.stopped
}

func (o *outages) enough() bool { return o.whyStopped() != "" }

func (o *outages) canPostpone() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.mayPostpone
}

func (o *outages) allowPostponing(allowed bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.mayPostpone = allowed
}

// The services that can stop a batch are the oracle and each binding.
const theOracle = "the oracle"

func theTool(name string) string   { return "the tool `" + name + "`" }
func theSensor(name string) string { return "the sensor `" + name + "`" }

// lastOutage is the failure on which a run was parked.
type lastOutage struct {
	service string
	when    time.Time
}

// lastOutageIn finds the outage that a run's records end on, if they do.
func lastOutageIn(entries []journal.Entry) (last lastOutage) {
	tool, sensor := "", "" // the latest of each that the records name
	for _, entry := range entries {
		switch body := entry.Body.(type) {
		case *journal.Outage:
			last = lastOutage{service: theOracle, when: entry.Time}
		case *journal.Consulted:
			last = lastOutage{}
		case *journal.SensorOutage:
			sensor = body.Sensor
			last = lastOutage{service: theSensor(sensor), when: entry.Time}
		case *journal.Sensed:
			if last.service == theSensor(sensor) && value.Under(body.Path, sensor) {
				last = lastOutage{}
			}
		case *journal.Decided:
			tool = body.Tool
			if !body.Retry {
				last = lastOutage{}
			}
		case *journal.Concluded:
			last = lastOutage{}
			if body.Outage || body.Outcome == journal.CallInDoubt {
				last = lastOutage{service: theTool(tool), when: entry.Time}
			}
		}
	}
	return last
}

// postpone parks a run that is about to try again a service which has just failed another such run.
func (r *liveRun) postpone(service string, waitsFor runs.Wait) error {
	if r.outage.service != service || !r.session.outages.postpones(service) {
		return nil
	}
	r.postponed = r.outage.when
	// With the same reason as before, the run parks without a new record.
	return &parked{waitsFor: waitsFor, why: cmp.Or(r.Account.Why, service+" has had an outage")}
}

// beginCall comes just before a call to a service whose failures can stop the batch.
func (r *liveRun) beginCall(service string) serviceCall {
	if r.incoming != nil || r.session.endless {
		return new(outages).begin(service, false) // there is no batch to stop, and failures must not gather for months
	}
	retry := r.outage.service == service
	if retry {
		r.outage = lastOutage{}
	}
	return r.session.outages.begin(service, retry)
}
