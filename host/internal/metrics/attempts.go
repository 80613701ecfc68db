package metrics

import (
	"fmt"
	"io"
	"maps"
	"sort"
	"sync"
	"time"
)

// Attempts counts and times the attempts at records. Its zero value is ready, and it is safe for concurrent use.
type Attempts struct {
	mu      sync.Mutex
	counts  Samples
	within  [len(bounds) + 1]int64
	seconds float64
}

var bounds = [...]float64{0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60}

// Count adds one attempt.
func (a *Attempts) Count(agent, ending string, took time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.counts == nil {
		a.counts = Samples{}
	}
	a.counts[Labels("agent", agent, "ending", ending)]++
	a.within[sort.SearchFloat64s(bounds[:], took.Seconds())]++
	a.seconds += took.Seconds()
}

// Write writes the counter and the histogram.
func (a *Attempts) Write(w io.Writer) {
	a.mu.Lock()
	counts, within, seconds := maps.Clone(a.counts), a.within, a.seconds
	a.mu.Unlock()
	Write(w, "agentl_attempts_total", "counter", "Attempts at records, by how they ended.", counts)
	const name = "agentl_attempt_seconds"
	Write(w, name, "histogram", "How long attempts took.", nil)
	var total int64
	for i, n := range within {
		bound := "+Inf"
		total += n
		if i < len(bounds) {
			bound = fmt.Sprint(bounds[i])
		}
		fmt.Fprintf(w, "%s_bucket{le=%q} %d\n", name, bound, total)
	}
	fmt.Fprintf(w, "%s_sum %g\n%s_count %d\n", name, seconds, name, total)
}
