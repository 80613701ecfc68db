package console

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// This file lays out a page of the inbox, for the owner or for an approver.
//
// A browser names the cards that it has on show. The page then holds those too, each as it stands now, whether or not
// it would list them. So a card is closed only when the store says what became of it, and never because others came first.

const (
	cardsOnPage        = 25
	cardsOnCompactPage = 100
	// mostShown is how many cards a browser may name. cards.js keeps to it.
	mostShown = 300
)

type inboxPage struct {
	Filter inboxFilter
	Facets []facet
	Cards  []card
	// Waiting counts all that waits for an answer, and Found what passes the filter.
	Waiting, Found int
	// Earlier and Later are the addresses of the pages around this one, if there are any.
	Earlier, Later string
	Backlogs       []backlog
	// Faults say of which agents something is missing.
	Faults []string
}

func (s *Server) inbox(r *http.Request, _ string) (inboxPage, error) {
	filter := readInboxFilter(r.URL.Query())
	return store.Read(r.Context(), s.config.Store, "", func(tx *store.Tx) (inboxPage, error) {
		agents, err := registry.List(tx)
		if err != nil {
			return inboxPage{}, err
		}
		var trays []*tray
		for _, agent := range agents {
			box := &tray{tx: tx.For(agent.ID), hasEnded: agent.State.Final()}
			box.note(box.listRequests(filter, nil))
			box.note(box.listDoubts(filter))
			trays = append(trays, box)
		}
		return layOutInbox(trays, r.URL.Query()), nil
	})
}

func layOutInbox(trays []*tray, query url.Values) inboxPage {
	p := inboxPage{Filter: readInboxFilter(query)}
	var all, found []entry
	for _, box := range trays {
		all = append(all, box.entries...)
	}
	for _, e := range all {
		if e.kind != stalledKind {
			p.Waiting++
		}
		if p.Filter.keeps(e, "") {
			found = append(found, e)
		}
	}
	p.Found, p.Facets = len(found), p.Filter.facets(all)
	listed := p.turnTo(found, query.Get("after"))

	wanted := withShown(listed, all, query)
	for _, box := range trays {
		cards, err := box.cards(wanted)
		box.note(err)
		p.Cards = append(p.Cards, cards...)
		if box.backlog.Approved > 0 || box.backlog.Stalled > 0 {
			p.Backlogs = append(p.Backlogs, box.backlog)
		}
		if box.fault != nil {
			p.Faults = append(p.Faults, fmt.Sprintf("What waits for %s cannot be read: %v", box.tx.Agent(), box.fault))
		}
	}
	placeOf := func(c card) int { return slices.IndexFunc(wanted, func(e entry) bool { return e.id == c.ID }) }
	slices.SortFunc(p.Cards, func(a, b card) int { return cmp.Compare(placeOf(a), placeOf(b)) })
	return p
}

// turnTo returns the entries that come after a position, and links to the pages around them.
// Unlike a page's number, a position skips nothing when earlier requests are answered.
func (p *inboxPage) turnTo(found []entry, after string) []entry {
	size := cardsOnPage
	if p.Filter.IsCompact() {
		size = cardsOnCompactPage
	}
	slices.SortFunc(found, func(a, b entry) int { return strings.Compare(a.position, b.position) })
	first := slices.IndexFunc(found, func(e entry) bool { return e.position > after })
	if first < 0 {
		first = len(found)
	}
	end := min(first+size, len(found))
	if first > size {
		p.Earlier = p.Filter.With("after", found[first-size-1].position)
	} else if first > 0 {
		p.Earlier = p.Filter.With("after", "")
	}
	if end < len(found) {
		p.Later = p.Filter.With("after", found[end-1].position)
	}
	return found[first:end]
}

// withShown adds the request that a notification links to, and the cards that the browser has on show.
// An entry that is made here has no agent, so each tray is asked for it.
func withShown(listed, all []entry, query url.Values) []entry {
	ids := strings.Fields(query.Get("shown"))
	ids = ids[:min(len(ids), mostShown)]
	if linked := query.Get("request"); linked != "" {
		ids = append(ids, requestPrefix+linked)
	}
	wanted := slices.Clone(listed)
	for _, id := range ids {
		isIt := func(e entry) bool { return e.id == id }
		if !isStorable(id) || slices.ContainsFunc(wanted, isIt) {
			continue
		}
		if at := slices.IndexFunc(all, isIt); at >= 0 {
			wanted = append(wanted, all[at])
		} else {
			wanted = append(wanted, entry{id: id})
		}
	}
	return wanted
}

// IsEmpty reports whether nothing at all needs the reader.
func (p inboxPage) IsEmpty() bool {
	isStuck := func(b backlog) bool { return b.Stalled > 0 || b.Short > 0 }
	return p.Waiting == 0 && len(p.Faults) == 0 && !slices.ContainsFunc(p.Backlogs, isStuck)
}
