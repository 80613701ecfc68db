package bind

// This file reads what the Link headers of a reply say of its pages.

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
	"sync"
)

func (r *request) links() []string { return r.replyHeader.Values("Link") }

// nextLink returns the page that the Link headers of RFC 8288 name as the next, or nil if the list ends here.
// Its errors quote no address, which may hold a token.
func nextLink(base *url.URL, headers []string, isFirst bool) (*url.URL, error) {
	pages, err := linkedPages(base, headers)
	if err != nil {
		return nil, err
	}
	next, first, last := pages["next"], pages["first"], pages["last"]
	isLast := func(page *url.URL) bool { return page != nil && page.String() == last.String() }
	switch {
	case isFirst && (pages["prev"] != nil || pages["previous"] != nil):
		return nil, errors.New("its Link header names an earlier page; give the URL of the first one")
	case isFirst && next == nil && last != nil && !isLast(base) && !isLast(first):
		return nil, errors.New("its Link header names a last page, and no next one")
	}
	return next, nil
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
		// What is no link might have been meant as that of the next page.
		if strings.Trim(linkPattern().ReplaceAllString(header, ""), ", \t") != "" {
			return nil, errors.New("its Link header cannot be read")
		}
		for _, link := range linkPattern().FindAllStringSubmatch(header, -1) {
			address, err := resolveAddress(base, link[1])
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
