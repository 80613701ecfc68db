package bind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/lang/value"
)

const maxPages = 1000

// readAllPages joins a list that an HTTP service hands out in pages, by the Link header of RFC 8288. All of them share the
// sensor's time. A reply that names a page which cannot be read in this way is a fault.
func readAllPages(ctx context.Context, read target, r *request) gate.Result {
	report := read(ctx, r)
	if len(r.links) == 0 {
		return onlyPage(report, r)
	}
	var items []value.Value
	size, visited := 0, map[string]bool{}
	for page := r; report.Ending == gate.Done && report.Detail == ""; {
		visited[page.url] = true
		next, err := nextPage(page, visited)
		if err != nil {
			return unreadable(fmt.Errorf("the reply is only a part of the list: %w", err))
		}
		if next == "" && page == r {
			return onlyPage(report, r)
		}
		if kind := report.Outputs.Kind(); kind != value.KindList {
			return unreadable(fmt.Errorf("the Link header names several pages, and one of kind %s cannot be joined to the others", kind))
		}
		items, size = append(items, report.Outputs.Items()...), size+len(value.AppendJSON(nil, report.Outputs))
		if size > value.MaxBytes {
			return unreadable(fmt.Errorf("the pages together: %w", value.ErrTooLarge))
		}
		if next == "" {
			return gate.Result{Ending: gate.Done, Outputs: value.List(items...)}
		}
		page = &request{url: next, header: r.header}
		report = read(ctx, page)
		// A page that is missing must not pass for a sensor that has nothing to tell.
		report.Malformed = report.Malformed || report.Ending == gate.Declined
	}
	return report
}

// onlyPage refuses a list that names no further page, and is shorter than its headers say.
func onlyPage(report gate.Result, r *request) gate.Result {
	if list := report.Outputs; list.Kind() == value.KindList && list.Len() < r.total {
		return unreadable(fmt.Errorf("the reply holds %d of %d entries, and no Link header names the next page", list.Len(), r.total))
	}
	return report
}

// totalOf reads the usual headers that count a list, such as `Content-Range: items 0-24/319`.
func totalOf(header http.Header) int {
	span, whole, _ := strings.Cut(header.Get("Content-Range"), "/")
	if strings.HasPrefix(span, "bytes") {
		whole = ""
	}
	total, err := strconv.Atoi(cmp.Or(header.Get("X-Total-Count"), header.Get("X-Total"), whole))
	if err != nil {
		return 0
	}
	return total
}

// nextPage returns the address of the page after the one just read, or "" if the list ends there.
// Its errors quote no address, which may hold a token.
func nextPage(page *request, visited map[string]bool) (string, error) {
	base, err := url.Parse(page.url)
	if err != nil {
		return "", errors.New("its address cannot be read")
	}
	pages, err := linkedPages(base, page.links)
	if err != nil {
		return "", err
	}
	next, first, last := pages["next"], pages["first"], pages["last"]
	switch {
	case len(visited) == 1 && (pages["prev"] != nil || pages["previous"] != nil):
		return "", errors.New("its Link header names an earlier page; bind the sensor to the first one")
	case next == nil && last != nil && len(visited) == 1 && !visited[last.String()] && (first == nil || first.String() != last.String()):
		return "", errors.New("its Link header names a last page, and no next one")
	case next == nil:
		return "", nil
	case next.Scheme != base.Scheme || !strings.EqualFold(next.Host, base.Host):
		return "", errors.New("its Link header names a next page on another host, which must not be sent the sensor's headers")
	case len(visited) >= maxPages:
		return "", fmt.Errorf("it has more than the limit of %d pages", maxPages)
	}
	next.User = base.User
	if visited[next.String()] {
		return "", errors.New("its Link headers go round in a circle")
	}
	return next.String(), nil
}

var (
	// A link is an address in angle brackets, and then its parameters up to a comma that stands outside quotes.
	linkPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<([^>]*)>((?:"(?:[^"\\]|\\.)*"|[^",<])*)`) })
	// A parameter is matched whole, so that `rel=` inside a quoted title is passed over.
	parameterPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`([\w*-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]*))`)
	})
)

// linkedPages maps each relation in Link headers to its address.
func linkedPages(base *url.URL, headers []string) (map[string]*url.URL, error) {
	pages := map[string]*url.URL{}
	for _, header := range headers {
		links := linkPattern().FindAllStringSubmatch(header, -1)
		if links == nil && strings.TrimSpace(header) != "" {
			return nil, errors.New("its Link header cannot be read")
		}
		for _, link := range links {
			address, err := base.Parse(strings.TrimSpace(link[1]))
			if err != nil {
				return nil, errors.New("an address in its Link header cannot be read")
			}
			for _, relation := range relationsOf(link[2]) {
				pages[relation] = address
			}
		}
	}
	return pages, nil
}

func relationsOf(parameters string) []string {
	for _, parameter := range parameterPattern().FindAllStringSubmatch(parameters, -1) {
		if strings.EqualFold(parameter[1], "rel") {
			return strings.Fields(strings.ToLower(strings.Trim(parameter[2]+parameter[3], "' ")))
		}
	}
	return nil
}
