package run

import (
	"fmt"
	"sync"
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

// begin numbers a call. A retry is a call that has parked its run before. It reports false if the run is to be postponed.
func (o *outages) begin(name string, retry bool) (serviceCall, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.services == nil {
		o.services = map[string]*serviceCalls{}
	}
	if o.services[name] == nil {
		o.services[name] = &serviceCalls{ended: map[int]bool{}}
	}
	service := o.services[name]
	if retry && service.failedAgain && o.mayPostpone {
		return serviceCall{}, false
	}
	service.begun++
	return serviceCall{outages: o, name: name, number: service.begun, retry: retry}, true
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

func (o *outages) allowPostponing(allowed bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.mayPostpone = allowed
}
