package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/lang/value"
)

const (
	driftList         = "effect_drift"
	untriedConfidence = 0.8
)

// driftKey is one effect: a tool and a path that it claims to set.
type driftKey struct{ tool, path string }

type counts struct{ confirmed, contradicted int64 }

// tally counts how often the sensors have borne an effect out.
type tally struct{ all, recalled counts }

func (r *run) tallyOf(key driftKey) *tally {
	if r.drift == nil {
		r.drift = map[driftKey]*tally{}
	}
	if r.drift[key] == nil {
		r.drift[key] = &tally{}
	}
	return r.drift[key]
}

func (r *run) effectConfidence(tool, path string) float64 {
	t := r.drift[driftKey{tool, path}]
	if t == nil {
		return untriedConfidence
	}
	return (float64(t.all.confirmed) + 0.5) / (float64(t.all.confirmed+t.all.contradicted) + 1)
}

func (r *run) auditDrift(s *sensor, tool string, claimed, seen value.Labelled) {
	path := s.Path.Name
	t := r.tallyOf(driftKey{tool, path})
	if value.Equal(claimed.Value, seen.Value) {
		t.all.confirmed++
	} else {
		t.all.contradicted++
		r.errorf(s.Span, "the effect of `%s` did not hold: it gave `%s` the value %.80s, and the sensor reads %.80s",
			tool, path, r.shown(path, claimed), r.shown(path, seen))
	}
	r.publishDrift()
}

// recallDrift adds up the records of earlier runs, each of which holds what one run counted.
func (r *run) recallDrift(records []value.Value) {
	for _, record := range records {
		confirmed, _ := value.TypeInt.Read(record.Field("confirmed"))
		contradicted, _ := value.TypeInt.Read(record.Field("contradicted"))
		t := r.tallyOf(driftKey{record.Field("tool").Text(), record.Field("path").Text()})
		t.all.confirmed += max(0, confirmed.Int())
		t.all.contradicted += max(0, contradicted.Int())
		t.recalled = t.all
	}
	r.publishDrift()
}

func (r *run) publishDrift() {
	layout := &r.agent.memory
	if layout.drift == noList || !r.agent.read[layout.lists[layout.drift].slot] {
		return
	}
	list := &r.lists[layout.drift]
	list.log, list.sources = value.Log{}, list.sources|value.FromRuntime
	for _, record := range r.driftRecords(func(t *tally) counts { return t.all }) {
		list.log.Append(record)
	}
	r.publishList(layout.drift)
}

func (r *run) driftAdditions() []value.Value {
	return r.driftRecords(func(t *tally) counts {
		return counts{t.all.confirmed - t.recalled.confirmed, t.all.contradicted - t.recalled.contradicted}
	})
}

func (r *run) driftRecords(count func(*tally) counts) []value.Value {
	var records []value.Value
	byName := func(a, b driftKey) int { return cmp.Or(cmp.Compare(a.tool, b.tool), cmp.Compare(a.path, b.path)) }
	for _, key := range slices.SortedFunc(maps.Keys(r.drift), byName) {
		if c := count(r.drift[key]); c != (counts{}) {
			records = append(records, value.Record(
				value.Field{Name: "tool", Value: value.String(key.tool)},
				value.Field{Name: "path", Value: value.String(key.path)},
				value.Field{Name: "confirmed", Value: value.Int(c.confirmed)},
				value.Field{Name: "contradicted", Value: value.Int(c.contradicted)},
			))
		}
	}
	return records
}
