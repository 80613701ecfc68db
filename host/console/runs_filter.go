package console

import (
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/search"
)

// runFilter is the choice of runs that an address holds. Its parameters have the names of the flags of `agentl runs`.
type runFilter struct {
	Path   string
	Values url.Values // only those that are set, and none for the page
}

func readRunFilter(agent string, query url.Values) runFilter {
	f := runFilter{Path: "/agents/" + url.PathEscape(agent) + "/runs", Values: url.Values{}}
	for _, name := range []string{"search", "key", "outcome", "tool", "rule", "day"} {
		if given := query.Get(name); given != "" {
			f.Values.Set(name, given)
		}
	}
	if query.Has("unfinished") {
		f.Values.Set("unfinished", "yes")
	}
	return f
}

func (f runFilter) query(before string) (search.Query, error) {
	get := f.Values.Get
	return search.Filter{
		Limit: runsOnPage, Before: before, Search: get("search"), Key: get("key"), Unfinished: f.Values.Has("unfinished"),
		Outcome: journal.Ending(get("outcome")), Tool: get("tool"), Rule: get("rule"), Day: get("day"),
	}.Query()
}

// with returns the address of the same list with one parameter changed. An empty value removes it.
func (f runFilter) with(name, value string) string {
	values := maps.Clone(f.Values)
	values.Del(name)
	if value != "" {
		values.Set(name, value)
	}
	if len(values) == 0 {
		return f.Path
	}
	return f.Path + "?" + values.Encode()
}

// facet is one way to narrow the list.
type facet struct {
	Name    string
	Options []option
}

// option is a link that narrows the list to the runs that it counts. One that is chosen widens it again.
type option struct {
	Label, Address string
	Count          search.Count
	IsChosen       bool
}

// facets returns what has been chosen and, where nothing has, what could be. Counts may be nil.
func (f runFilter) facets(counts *search.Counts) []facet {
	if counts == nil {
		counts = &search.Counts{}
	}
	var days []option
	for _, day := range counts.Days {
		days = append(days, option{Label: day.Day, Address: f.with("day", day.Day), Count: day.Count})
	}
	all := []facet{
		f.facet("key", nil),
		f.facet("outcome", f.options("outcome", counts.Outcomes)),
		f.facet("tool", f.options("tool", counts.Tools)),
		f.facet("day", days),
		f.facet("rule", f.options("rule", counts.Rules)),
	}
	outcomes := &all[1]
	if f.Values.Has("unfinished") {
		outcomes.Options = append(outcomes.Options, option{Label: "unfinished", Address: f.with("unfinished", ""), IsChosen: true})
	} else if counts.Unfinished.Runs > 0 || counts.Unfinished.OrMore {
		unfinished := option{Label: "unfinished", Address: f.with("unfinished", "yes"), Count: counts.Unfinished}
		outcomes.Options = append(outcomes.Options, unfinished)
	}
	return slices.DeleteFunc(all, func(each facet) bool { return len(each.Options) == 0 })
}

func (f runFilter) facet(name string, options []option) facet {
	if f.Values.Has(name) {
		options = []option{{Label: f.Values.Get(name), Address: f.with(name, ""), IsChosen: true}}
	}
	return facet{Name: name, Options: options}
}

// options are in the order of their names, so that none changes its place as the counts grow.
func (f runFilter) options(name string, counts map[string]search.Count) (options []option) {
	for _, label := range slices.Sorted(maps.Keys(counts)) {
		options = append(options, option{Label: label, Address: f.with(name, label), Count: counts[label]})
	}
	return options
}

// runCount spells a count, such as 12 or 1,000+.
func runCount(count search.Count) string {
	digits := strconv.Itoa(count.Runs)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	if count.OrMore {
		return digits + "+"
	}
	return digits
}
