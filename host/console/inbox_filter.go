package console

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/search"
)

// The inbox lists these beside the kinds of request.
const (
	doubtKind inbox.Kind = "in_doubt"
	// stalledKind is an approved action that has met an obstacle. It needs no answer, so it is listed only when that is asked for.
	stalledKind inbox.Kind = "stalled"
)

// kindsInOrder has questions before approvals, since a question may run out.
var kindsInOrder = []inbox.Kind{doubtKind, inbox.Question, inbox.Approval, inbox.Notice, stalledKind}

// inboxFilter is the choice of cards that an address holds.
type inboxFilter struct{ address runFilter }

func readInboxFilter(query url.Values) inboxFilter {
	values := url.Values{}
	for _, name := range []string{"search", "kind", "agent", "tool", "view"} {
		if given := strings.TrimSpace(query.Get(name)); given != "" {
			values.Set(name, given)
		}
	}
	return inboxFilter{runFilter{Path: "/inbox", Values: values}}
}

func (f inboxFilter) Get(name string) string { return f.address.Values.Get(name) }

// With returns the address of the list's first page with one parameter changed.
func (f inboxFilter) With(name, value string) string { return f.address.with(name, value) }

func (f inboxFilter) IsCompact() bool { return f.Get("view") == "compact" }

// Choices are what a new search keeps.
func (f inboxFilter) Choices() url.Values {
	choices := maps.Clone(f.address.Values)
	choices.Del("search")
	return choices
}

// keeps reports whether an entry passes the filter, apart from any one parameter that is ignored.
func (f inboxFilter) keeps(e entry, ignored string) bool {
	passes := func(name, value string) bool { return name == ignored || f.Get(name) == "" || f.Get(name) == value }
	if e.kind == stalledKind && ignored != "kind" && f.Get("kind") != string(stalledKind) {
		return false
	}
	return e.isFound && passes("kind", string(e.kind)) && passes("agent", e.agent) && passes("tool", e.tool)
}

// facets counts what each choice would list. Agents and tools are offered only where there is a choice.
func (f inboxFilter) facets(all []entry) []facet {
	kinds, agents, tools := map[string]int{}, map[string]int{}, map[string]int{}
	for _, e := range all {
		if f.keeps(e, "kind") {
			kinds[string(e.kind)]++
		}
		if f.keeps(e, "agent") {
			agents[e.agent]++
		}
		if f.keeps(e, "tool") && e.tool != "" {
			tools[e.tool]++
		}
	}
	facets := []facet{f.facet("kind", kinds)}
	if len(agents) > 1 || f.Get("agent") != "" {
		facets = append(facets, f.facet("agent", agents))
	}
	if len(tools) > 1 || f.Get("tool") != "" {
		facets = append(facets, f.facet("tool", tools))
	}
	return facets
}

func (f inboxFilter) facet(name string, counts map[string]int) facet {
	chosen := f.Get(name)
	if chosen != "" && counts[chosen] == 0 {
		counts[chosen] = 0 // so that it can be taken back
	}
	made := facet{Name: name}
	for _, label := range slices.Sorted(maps.Keys(counts)) {
		each := option{Label: label, Address: f.With(name, label), Count: search.Count{Runs: counts[label]}}
		if label == chosen {
			each.Address, each.IsChosen = f.With(name, ""), true
		}
		made.Options = append(made.Options, each)
	}
	return made
}
