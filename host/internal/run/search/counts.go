package search

import "github.com/agentl-dev/agentl/host/internal/run/runs"

const (
	// mostCounted bounds a count that has to visit each run, so that its cost does not grow with the agent's history.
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

// count is given the newest matches, of which there are up to one more than mostCounted.
func (l *lookup) count(newest []match) (*Counts, error) {
	c := &Counts{Outcomes: map[string]Count{}, Tools: map[string]Count{}, Rules: map[string]Count{}}
	sizes, isCut := l.sizesOfClasses(newest)
	c.All.OrMore, c.Unfinished.OrMore = isCut, isCut
	for _, class := range l.wanted {
		size := sizes[class]
		if class.Damaged {
			c.Damaged += class.runs
			continue
		}
		if size == 0 && !isCut { // once the counting is cut, a class that it has not met may still lie further back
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
	days, err := l.countDays(newest)
	c.Days = days
	return c, err
}

// sizesOfClasses returns how many runs of each class pass. The index knows that, unless only some runs of a class do.
func (l *lookup) sizesOfClasses(newest []match) (sizes map[*class]int, isCut bool) {
	sizes = map[*class]int{}
	if !l.query.readsText() && l.query.filter.Day == "" {
		for _, class := range l.wanted {
			sizes[class] = class.runs
		}
		return sizes, false
	}
	for _, m := range newest[:min(len(newest), mostCounted)] {
		sizes[m.class]++
	}
	return sizes, len(newest) > mostCounted
}

// countDays goes back day by day. Where the matches in hand end within a day, it looks for more.
func (l *lookup) countDays(matches []match) (days []DayCount, err error) {
	isCut := len(matches) > mostCounted
	for len(matches) > 0 && len(days) < daysCounted {
		day := DayCount{Day: dayOf(matches[0].id)}
		ids, err := idsOfDay(day.Day)
		if err != nil {
			return nil, err
		}
		taken := 1
		for taken < len(matches) && ids.Holds(matches[taken].id) {
			taken++
		}
		isWhole := taken < len(matches) || !isCut
		earlier := runs.Range{From: l.query.day.From, Before: ids.End()}
		if isWhole || taken > mostCounted {
			day.Count = Count{Runs: undamaged(matches[:min(taken, mostCounted)]), OrMore: !isWhole}
			days, matches, earlier.Before = append(days, day), matches[taken:], ids.From
		}
		if !isWhole && len(days) < daysCounted {
			if matches, err = l.find(earlier, mostCounted+1); err != nil {
				return nil, err
			}
			isCut = len(matches) > mostCounted
		}
	}
	return days, nil
}

func undamaged(matches []match) (count int) {
	for _, m := range matches {
		if !m.class.Damaged {
			count++
		}
	}
	return count
}
