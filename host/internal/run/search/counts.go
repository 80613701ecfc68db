package search

import (
	"maps"

	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

const (
	// mostCounted bounds the counts of a search for text, which visit each run, so that its cost does not grow with the agent's history.
	mostCounted = 1000
	// daysCounted is how many of the latest days with such runs get a count.
	daysCounted = 5
)

// Count is a number of runs.
type Count struct {
	Runs int
	// OrMore says that the counting stopped before the end.
	OrMore bool
}

// Counts tells how many runs pass a query, whatever its Before, and how many of those have each trait.
type Counts struct {
	All, Unfinished        Count
	Outcomes, Tools, Rules map[string]Count
	Days                   []DayCount // the newest first
	// Damaged runs could not be read when they were indexed. They are in no other count.
	Damaged int
}

// DayCount is how many of the runs began on a date.
type DayCount struct {
	Day string
	Count
}

// countsOf adds up how many runs of each class pass. With isCut, more may lie further back.
func (l *lookup) countsOf(passing census, isCut bool) *Counts {
	c := &Counts{Outcomes: map[string]Count{}, Tools: map[string]Count{}, Rules: map[string]Count{}}
	c.All.OrMore, c.Unfinished.OrMore = isCut, isCut
	for number, class := range l.wanted {
		size := passing[number]
		if class.Damaged {
			c.Damaged += class.runs
			continue
		}
		if size == 0 && !isCut {
			continue
		}
		c.All.Runs += size
		if class.Unfinished {
			c.Unfinished.Runs += size
		}
		add := func(counts map[string]Count, names []string) {
			for _, name := range names {
				counts[name] = Count{Runs: counts[name].Runs + size, OrMore: isCut}
			}
		}
		add(c.Outcomes, class.Outcomes)
		add(c.Tools, class.Tools)
		add(c.Rules, class.Rules)
	}
	return c
}

// countMatches counts a search for text from its newest matches, of which there are up to one more than mostCounted.
func (l *lookup) countMatches(newest []match) *Counts {
	passing := census{}
	var days []DayCount
	for i, m := range newest {
		day := dayOf(m.id)
		isNewDay := len(days) == 0 || days[len(days)-1].Day != day
		switch {
		case i == mostCounted:
			if !isNewDay {
				days[len(days)-1].OrMore = true
			}
		case l.wanted[m.class].Damaged:
		case isNewDay:
			passing[m.class]++
			days = append(days, DayCount{Day: day, Count: Count{Runs: 1}})
		default:
			passing[m.class]++
			days[len(days)-1].Runs++
		}
	}
	c := l.countsOf(passing, len(newest) > mostCounted)
	c.Days = days[:min(len(days), daysCounted)]
	return c
}

// countClasses counts a query that reads no text. It is exact, and visits only the blocks in which its days begin and end.
func (l *lookup) countClasses() (*Counts, error) {
	passing, err := l.censusOf(l.query.day)
	if err != nil {
		return nil, err
	}
	c := l.countsOf(passing, false)
	for left := l.query.day; len(c.Days) < daysCounted; {
		newest, err := l.find(left, 1)
		if err != nil || len(newest) == 0 {
			return c, err
		}
		day := dayOf(newest[0].id)
		ids, err := idsOfDay(day)
		if err != nil {
			return nil, err
		}
		ofDay, err := l.censusOf(ids)
		if err != nil {
			return nil, err
		}
		c.Days = append(c.Days, DayCount{Day: day, Count: l.countsOf(ofDay, false).All})
		left.Before = ids.From
	}
	return c, nil
}

// censusOf counts the runs in a range.
func (l *lookup) censusOf(ids runs.Range) (census, error) {
	within, err := l.censusBefore(ids.End())
	if err != nil || ids.From == "" {
		return within, err
	}
	earlier, err := l.censusBefore(ids.From)
	for class, count := range earlier {
		within[class] -= count
	}
	return within, err
}

// censusBefore counts the runs before an id: those of earlier blocks by their postings, and those of its own one by one.
func (l *lookup) censusBefore(id string) (census, error) {
	if id == l.boundary.id && l.boundary.before != nil {
		return maps.Clone(l.boundary.before), nil
	}
	start, err := startOf(l.tx, id)
	if err != nil {
		return nil, err
	}
	b, err := l.read(start)
	if err != nil {
		return nil, err
	}
	counted := census{}
	err = store.Each(l.tx, func(row struct{ Class, Total int64 }) error {
		counted[row.Class] = int(row.Total)
		return nil
	}, `SELECT number, (SELECT total FROM search_postings WHERE agent = $1 AND class = c.number AND start < $2 ORDER BY start DESC LIMIT 1)
		FROM search_classes c WHERE agent = $1`, l.tx.Agent(), start)
	for _, e := range b.entries {
		if e.id < id {
			counted[e.class]++
		}
	}
	l.boundary = boundary{id: id, before: maps.Clone(counted)}
	return counted, err
}

// boundary is the last answer of censusBefore, which is asked for again when one day ends where the next begins.
type boundary struct {
	id     string
	before census
}
