package tally

import (
	"cmp"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file works out a figure from the trees, the recent entries and the pending calls.

// query is a pattern with the values of its labels. Its other fields are set when it is found in the index.
type query struct {
	shape
	labels []value.Value

	recent    []entry
	tx        *store.Tx
	secret    Secret
	nodes     nodes
	low, high seriesName
	// twins are further series of the high end, in which a time among the labels has its other form (see history.Wanted).
	twins []seriesName
	// pending are the pending calls that may fit. None surely does.
	pending []*Call
	// lost says that the records of one of those are lost.
	lost bool
}

// queries are those of one decision. Tallies that differ only in their windows share one.
type queries []*query

func (all *queries) add(s shape, labels []value.Value) *query {
	for _, q := range *all {
		if q.equals(&s) && slices.EqualFunc(q.labels, labels, value.Identical) {
			return q
		}
	}
	q := &query{shape: s, labels: labels}
	*all = append(*all, q)
	return q
}

func (all queries) shapes() []*shape {
	shapes := make([]*shape, len(all))
	for i, q := range all {
		shapes[i] = &q.shape
	}
	return shapes
}

func (q *query) find(tx *store.Tx, x *index, by history.Asker) error {
	run := by.Run
	c := x.counterOf(&q.shape)
	q.tx, q.secret, q.nodes, q.recent = tx, x.secret, x.nodes, c.recent
	q.low, q.high = c.stem(low, run), c.stem(high, run)
	keys := by.Want(q.labels)
	for i := range keys {
		keys[i].Key = x.secret.key(keys[i].Key)
		for j, twin := range keys[i].Twins {
			keys[i].Twins[j] = x.secret.text(twin)
		}
		q.narrow(keys[i])
	}
	for _, call := range x.reader.pending {
		// A run makes one call at a time, so its own pending call is the one that asks.
		if call.Run == run || q.Span == oneRun || q.admits(call) == value.False {
			continue
		}
		mayHold := func(label string, key history.Wanted) bool {
			return call.field(x.secret, label).Has(key) != value.False
		}
		if slices.EqualFunc(q.Labels, keys, mayHold) {
			q.pending, q.lost = append(q.pending, call), q.lost || call.Lost
		}
	}
	// What surely counts also may. So a new value of a label needs no second read to show that it has no low series either.
	root, err := q.nodes.get(tx, nodeName{series: q.high})
	if err == nil && len(root.slots) == 0 {
		q.nodes.remember(nodeName{series: q.low}, root)
	}
	return err
}

// narrow takes each series one label further.
func (q *query) narrow(label history.Wanted) {
	var twins []seriesName
	for _, series := range q.twins {
		twins = append(twins, series.with(label.Loose))
	}
	for _, twin := range label.Twins {
		for _, series := range append(q.twins, q.high) {
			twins = append(twins, series.with(twin))
		}
	}
	q.low, q.high, q.twins = q.low.with(low.label(label.Key)), q.high.with(high.label(label.Key)), twins
}

// stretch is the part of a series after a point.
type stretch struct {
	after int64
	// marker is where the call after SINCE ended, if there is one. It does not count itself.
	marker int64
}

func (s stretch) holds(at int64) bool { return at > s.after && (s.marker == 0 || at != s.marker) }

// stretches are those of a figure's two ends.
type stretches struct {
	sure, possible stretch
	// unsettled says that a pending call may yet mark a later start.
	unsettled bool
	secret    bool
}

// sinceLast returns the stretches after the last call that fits the query.
func (q *query) sinceLast() (stretches, error) {
	sure, err := q.last(q.low)
	if err != nil {
		return stretches{}, err
	}
	possible, err := q.last(q.high)
	for _, series := range q.twins {
		twin, failure := q.last(series)
		possible.at, possible.Secret, err = max(possible.at, twin.at), possible.Secret || twin.Secret, cmp.Or(err, failure)
	}
	return stretches{
		sure:      stretch{after: possible.at},
		possible:  stretch{after: sure.at, marker: sure.Whole},
		unsettled: len(q.pending) > 0,
		secret:    possible.Secret || slices.ContainsFunc(q.pending, func(c *Call) bool { return q.measured(q.secret, c).Secret }),
	}, err
}

func (q *query) last(series seriesName) (slot, error) {
	last, err := q.nodes.latest(q.tx, series)
	for i := range q.recent {
		if q.recent[i].series == series {
			last = mark(last, &q.recent[i])
		}
	}
	return last, err
}

func (q *query) figure(in stretches) (history.Figure, error) {
	most, err := q.most(in.possible, nil)
	if err != nil {
		return history.Figure{}, err
	}
	least, err := q.least(in.sure)
	if err != nil {
		return history.Figure{}, err
	}
	settled := history.Range{Low: least.Low(), High: most.High()}
	if in.unsettled {
		least = weight{}
	}
	if len(q.pending) > 0 {
		most, err = q.most(in.possible, q.pending)
	}
	whole := history.Range{Low: least.Low(), High: most.High()}
	return history.Figure{Range: whole, Settled: settled, Secret: most.Secret || in.secret}, err
}

// least is the sum at the low end. For DISTINCT, each time that names no zone may be one of those that do.
func (q *query) least(in stretch) (weight, error) {
	least, err := q.sum(q.low, in, nil)
	if err != nil || q.Measure != distinct || least.Whole < 2 {
		return least, err
	}
	inForm := func(form history.TimeForm) int64 {
		times, failure := q.sum(q.low.ofTimes(form), in, nil)
		err = cmp.Or(err, failure)
		return times.Whole
	}
	withoutZone, mixed := inForm(history.WithoutZone), inForm(history.MixedZones)
	if withoutZone+mixed > 0 {
		least.Whole = history.SurelyDistinct(least.Whole, inForm(history.WithZone), withoutZone, mixed)
	}
	return least, err
}

// most is the sum at the high end. What is in several of its series counts in each, which errs on the safe side.
func (q *query) most(in stretch, pending []*Call) (weight, error) {
	most, err := q.sum(q.high, in, pending)
	for _, series := range q.twins {
		twin, failure := q.sum(series, in, nil)
		most, err = most.plus(twin), cmp.Or(err, failure)
	}
	return most, err
}

// sum adds up a stretch of a series, with the recent entries and any pending calls, which are not in its tree.
func (q *query) sum(series seriesName, in stretch, pending []*Call) (weight, error) {
	sum, err := q.stored(series, in)
	if err != nil {
		return sum, err
	}
	var members []string
	for i := range q.recent {
		if e := &q.recent[i]; e.series == series && in.holds(e.at) {
			sum, members = sum.plus(e.weight), append(members, e.members...)
		}
	}
	for _, call := range pending {
		if e := q.entryOf(high, call, q.measured(q.secret, call)); in.holds(e.at) {
			sum, members = sum.plus(e.weight), append(members, e.members...)
		}
	}
	slices.Sort(members)
	for _, member := range slices.Compact(members) {
		seen, err := q.nodes.latest(q.tx, series.with(member))
		if err != nil {
			return sum, err
		}
		isCounted := in.holds(seen.at) || seen.at == in.marker && seen.Shared > 0
		if !isCounted {
			sum.Whole++
		}
	}
	return sum, nil
}

func (q *query) stored(series seriesName, in stretch) (weight, error) {
	root := nodeName{series: series}
	if in.marker <= max(in.after, 0) {
		return q.nodes.sum(q.tx, root, in.after+1, never)
	}
	during, err := q.nodes.sum(q.tx, root, in.after+1, in.marker-1)
	if err != nil {
		return weight{}, err
	}
	marker, err := q.nodes.sum(q.tx, root, in.marker, in.marker)
	if err != nil {
		return weight{}, err
	}
	later, err := q.nodes.sum(q.tx, root, in.marker+1, never)
	// A value that the marker took over from a call which ended while it ran still counts, for that call.
	later.Whole += marker.Shared
	return during.plus(later), err
}
