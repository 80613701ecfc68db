package bind

// A list that an HTTP service hands out in pages is read to its end or not at all. A pager goes through the pages for a sensor
// (pages_sensor.go) and for the input (pages_input.go), and pages_next.go finds the address of each from the one before.

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/lang/value"
)

// digest stands for an address or an item, whose length is the other side's choice.
type digest [sha256.Size]byte

// pager reads one list, once.
type pager struct {
	hostfile.Paging
	read      target
	mostBytes int
	// keep is given the items of each page. They count only if the pager then ends well.
	keep func([]value.Value) error

	// since is the last value that a page has had at Since.
	since string

	pages, bytes int
	listed       int // how many items the pages have held, with those that came twice
	// leastTotal is the lowest length that a page has given for the whole list, which may change while it is read. It is 0 for none.
	leastTotal int
	visited    map[digest]bool
	firstSeen  map[digest]int // the page of each item that has an id
}

// page is a request that has been answered with a list.
type page struct {
	*request
	reply    value.Value
	field    string // the dotted path of the list, or "" if the reply is the list
	items    []value.Value
	envelope envelope
}

func answered(report gate.Result) bool { return report.Ending == gate.Done && report.Detail == "" }

// unpageable is the ending of a list that would fail in the same way if it were read again.
func unpageable(err error) gate.Result {
	return gate.Result{Ending: gate.Done, Detail: err.Error(), Malformed: true}
}

// run is given the first request with its answer. What it returns has no Outputs.
func (p *pager) run(ctx context.Context, r *request, report gate.Result) gate.Result {
	p.visited, p.firstSeen = map[digest]bool{}, map[digest]int{}
	for {
		p.pages++
		next := ""
		if answered(report) {
			next, report = p.take(r, report.Outputs)
		}
		switch {
		case !answered(report):
			return p.failed(report)
		case next == "":
			return report
		}
		r = &request{url: next, header: r.header}
		report = readPatiently(ctx, p.read, r)
	}
}

func (p *pager) failed(report gate.Result) gate.Result {
	report.Outputs = value.Value{}
	if p.pages == 1 {
		return report
	}
	report.Detail = fmt.Sprintf("page %d: %s", p.pages, report.Detail)
	// A page that is missing must not pass for a sensor that has nothing to tell.
	report.Malformed = report.Malformed || report.Ending == gate.Declined
	return report
}

// take keeps the items of a reply, and returns the address of the next page, or "" if the list is whole.
func (p *pager) take(r *request, reply value.Value) (next string, report gate.Result) {
	current, report := p.open(r, reply)
	if !answered(report) {
		return "", report
	}
	p.count(current)
	if p.bytes > p.mostBytes {
		return "", unpageable(fmt.Errorf("the pages together are larger than the limit of %d MiB", p.mostBytes>>20))
	}
	err := p.keep(p.withoutRepeats(current.items))
	if err != nil {
		return "", unpageable(err)
	}
	if err := p.noteSince(current); err != nil {
		return "", unpageable(err)
	}
	if p.FirstPageOnly {
		return "", gate.Result{Ending: gate.Done}
	}
	if gap := current.envelope.find(neighbour.admitsGap); gap != "" {
		return "", unreadable(fmt.Errorf("the reply's `%s` says that entries are left out", gap))
	}
	next, err = p.nextPage(current)
	if err != nil {
		return "", unpageable(fmt.Errorf("the reply may be only a part of the list: %w", err))
	}
	if next == "" {
		return "", p.judgeLength()
	}
	return next, gate.Result{Ending: gate.Done}
}

// judgeLength holds a list that has ended to the total which its pages gave. The flag that `has_more` names prevails over a total.
func (p *pager) judgeLength() gate.Result {
	switch {
	case p.HasMore != nil || p.listed >= p.leastTotal:
		return gate.Result{Ending: gate.Done}
	case p.pages == 1:
		return unpageable(fmt.Errorf("the reply holds %d of %d entries, and names no next page; "+
			"give `next` or `cursor`, or `first_page_only = true` if that is all you want; "+
			"if its total is an amount, list that field under `not_paging`", p.listed, p.leastTotal))
	}
	return unreadable(fmt.Errorf("the pages hold %d of %d entries, and the last names no next one", p.listed, p.leastTotal))
}

// open finds the list in a reply.
func (p *pager) open(r *request, reply value.Value) (page, gate.Result) {
	current, list := page{request: r, reply: reply}, reply
	if p.Items != nil {
		list, current.field = p.Items.In(reply), p.Items.ListIn(reply)
	}
	current.envelope = append(envelopeOf(withoutFields(reply, p.NotPaging), current.field, nil), headerEnvelope(r.replyHeader)...)
	for i, n := range current.envelope { // the host file has said that this reply is a page
		current.envelope[i].doubtful = n.doubtful && n.sign != cursorSign
	}
	// An error comes first, since a service that reports one often leaves the list out.
	err := current.envelope.checkNoError(len(list.Items()))
	if err != nil {
		return page{}, unreadable(err)
	}
	if list.Kind() != value.KindList {
		return current, p.judgeMissingList(reply, list)
	}
	inherit := input.WithCurrencyOf(recordsAround(reply, current.field))
	for _, item := range list.Items() {
		current.items = append(current.items, inherit(item))
	}
	return current, gate.Result{Ending: gate.Done}
}

func (p *pager) count(current page) {
	p.bytes += current.replySize
	p.listed += len(current.items)
	totals := []int{0}
	for _, n := range current.envelope {
		totals = append(totals, n.total())
	}
	if total := slices.Max(totals); total > 0 {
		p.leastTotal = min(cmp.Or(p.leastTotal, total), total)
	}
}

// withoutRepeats drops an item that an earlier page held too, as happens when the list grows at its head while it is read.
// Only an id shows that two equal items are one.
func (p *pager) withoutRepeats(items []value.Value) []value.Value {
	isID := func(field value.Field) bool {
		return plainName(field.Name) == "id" && field.Value.Kind() > value.KindNull
	}
	var kept []value.Value
	var text []byte
	for _, item := range items {
		if slices.ContainsFunc(item.Fields(), isID) {
			text = value.AppendJSON(text[:0], item)
			name := digest(sha256.Sum256(text))
			p.firstSeen[name] = cmp.Or(p.firstSeen[name], p.pages)
			if p.firstSeen[name] < p.pages {
				continue
			}
		}
		kept = append(kept, item)
	}
	return kept
}

// readPatiently tries one page again as any GET is tried, since to start the list over would meet the same rate limit.
func readPatiently(ctx context.Context, read target, r *request) gate.Result {
	var patience Patience
	for {
		report := read(ctx, r)
		mayPass := report.Ending == gate.Unavailable || report.Ending == gate.Unknown || report.CutShort
		if !mayPass {
			return report
		}
		wait, again := patience.Next(report)
		if !again {
			// The retries are used up, and the caller must not add its own.
			report.Lasting = true
			if report.RetryAfter <= mostWaiting {
				report.RetryAfter = 0
			}
			return report
		}
		deadline, limited := ctx.Deadline()
		if limited && time.Until(deadline) < wait {
			return report
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return report
		}
	}
}
