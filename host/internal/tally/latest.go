package tally

import (
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/history"
)

// Some series keep only their latest entry, as a node of one slot. So it is with the last call of a pattern, and with each value
// that DISTINCT has seen. Such a value weighs 1 at the point where it was last seen, so a stretch up to now counts it once.

// latest returns the slot of such a series, which is at the point `always` if there is none.
func (n *node) latest() slot {
	if len(n.slots) == 0 {
		return slot{at: always}
	}
	return n.slots[0]
}

func (ns nodes) latest(tx *store.Tx, series seriesName) (slot, error) {
	n, err := ns.get(tx, nodeName{series: series})
	if err != nil {
		return slot{}, err
	}
	return n.latest(), nil
}

// mark returns the last call of a pattern, once an entry is taken into account. The slot's weight is the place where it ended.
func mark(last slot, e *entry) slot {
	secret := last.Secret || e.Secret
	if e.at > last.at {
		last = slot{at: e.at, weight: weight{Sum: history.Sum{Whole: e.ended}}}
	}
	last.Secret = secret
	return last
}

// store puts an entry of a shape into the batch.
func (b *batch) store(s *shape, e *entry) error {
	if s.Measure == lastCall {
		n, err := b.edit(nodeName{series: e.series})
		if err == nil {
			n.slots = []slot{mark(n.latest(), e)}
		}
		return err
	}
	for _, member := range e.members {
		if err := b.see(s, member, e); err != nil {
			return err
		}
	}
	return b.add(e.series, e.at, e.weight)
}

// see moves a value's weight to the point of an entry, unless it has been seen later.
func (b *batch) see(s *shape, member string, e *entry) error {
	n, err := b.edit(nodeName{series: e.series.with(member)})
	if err != nil {
		return err
	}
	before := n.latest()
	if before.at >= e.at {
		return nil
	}
	seen := slot{at: e.at, weight: weight{Sum: history.Sum{Whole: 1}}}
	if s.Span == since && before.at > e.began {
		seen.Shared = 1
	}
	n.slots = []slot{seen}
	if before.at != always {
		if err := b.add(e.series, before.at, weight{Sum: history.Sum{Whole: -1}, Shared: -before.Shared}); err != nil {
			return err
		}
	}
	return b.add(e.series, e.at, seen.weight)
}
