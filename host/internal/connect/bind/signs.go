package bind

// No standard says how a reply tells that its list goes on, but services make the names of such fields and headers from a few words.
// This file alone says what a name means, for sensors and for the input. envelope.go weighs what the fields hold.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/text"
)

// sign is what the name of a field says of the list beside it.
type sign uint8

const (
	noSign sign = iota
	// nextSign holds the address, cursor or number of the next page, if there is one: `next_page`, `@odata.nextLink`.
	nextSign
	// moreSign is true if the list goes on: `has_more`, `IsTruncated`.
	moreSign
	// lastSign is false if the list goes on: `isLast`, `end_of_stream`.
	lastSign
	// gapSign is true if entries are left out that no further page will bring: `incomplete_results`.
	gapSign
	// cursorSign leads on, though some services give one on their last page too: `cursor`, `Marker`.
	cursorSign
	// pagesSign counts the pages: `total_pages`, `last_page`.
	pagesSign
	// totalSign counts the entries: `total_count`, `numFound`.
	totalSign
	// sizeSign gives the most entries that a page holds: `per_page`.
	sizeSign
	// pageSign describes the page, and says nothing of the next: `page`, `previous`.
	pageSign
)

var (
	// pagingWords are hardly used for anything else.
	pagingWords = []string{"page", "pages", "paging", "pagination", "cursor", "marker", "continuation", "offset", "token"}
	// entryWords are what services call the entries of any list.
	entryWords = []string{
		"result", "results", "item", "items", "element", "elements", "record", "records", "entry", "entries", "row", "rows",
		"hit", "hits", "matches", "objects", "data", "value", "values", "content", "list", "collection",
	}
	countingWords = []string{"total", "count", "num", "number", "nb", "found", "size"}
	addressWords  = []string{"url", "uri", "link", "href", "path", "range", "batch", "chunk", "key", "id", "index", "start", "position"}
	// fillerWords change nothing of what a name means.
	fillerWords = []string{"x", "ms", "wp", "odata", "api", "is", "has", "of", "in", "the", "at", "set", "available", "response"}
	otherWords  = []string{
		"next", "more", "last", "end", "stream", "truncated", "incomplete", "partial", "remaining", "after", "starting", "max", "per",
		"limit", "continue", "previous", "prev", "current", "first", "info", "meta", "metadata", "links", "search", "scroll", "evaluated",
	}
	vocabulary = slices.Concat(pagingWords, entryWords, countingWords, addressWords, fillerWords, otherWords)
)

// fieldName is the words of a name, without the fillers.
type fieldName []string

func nameOf(written string) (name fieldName) {
	for _, word := range text.Words(written) {
		parts := splitJoined(word)
		if parts == nil {
			parts = []string{word}
		}
		name = append(name, parts...)
	}
	return slices.DeleteFunc(name, func(word string) bool { return slices.Contains(fillerWords, word) })
}

// splitJoined reads `totalpages`, as net/http spells a header's `TotalPages`. It returns nil unless it knows every part.
func splitJoined(word string) []string {
	const longest = 24
	if slices.Contains(vocabulary, word) {
		return []string{word}
	}
	for _, first := range vocabulary {
		rest, found := strings.CutPrefix(word, first)
		if !found || len(word) > longest {
			continue
		}
		if others := splitJoined(rest); others != nil {
			return append([]string{first}, others...)
		}
	}
	return nil
}

func (n fieldName) has(words ...string) bool {
	return slices.ContainsFunc(n, func(word string) bool { return slices.Contains(words, word) })
}

// hasOnly reports whether each word is in one of the lists.
func (n fieldName) hasOnly(lists ...[]string) bool {
	for _, word := range n {
		if !slices.ContainsFunc(lists, func(list []string) bool { return slices.Contains(list, word) }) {
			return false
		}
	}
	return len(n) > 0
}

func (n fieldName) is(phrases ...string) bool { return slices.Contains(phrases, strings.Join(n, " ")) }

// sign is given the words of the list's own name, as in `total_tickets`. Doubtful says that a thing other than a page may have
// such a field too, as an order has a `total` and a task is `done`.
func (n fieldName) sign(list fieldName) (_ sign, doubtful bool) {
	switch {
	case n.is("next sync token", "new start page token"): // these stand on the last page, and ask for later changes
		return pageSign, false
	case n.is("next", "next id", "next key", "next number", "next start", "next index", "next position", "next item"):
		return nextSign, true
	case n.has("next") && (n.has(pagingWords...) || n.hasOnly(vocabulary, list)):
		return nextSign, false
	case n.has("continuation") && n.hasOnly(vocabulary), n.is("continue", "last evaluated key", "sforce locator"):
		return nextSign, false
	case n.has("remaining") && n.has(entryWords...) && n.hasOnly(vocabulary): // alone, it is what is left of a quota
		return moreSign, false
	case n.has("more", "truncated") && !n.has("info") && n.hasOnly(vocabulary, list), n.is("exceeded transfer limit"):
		return moreSign, false
	case n.has("incomplete", "partial") && n.hasOnly(vocabulary, list), n.is("timed out"):
		return gapSign, !n.has(entryWords...) && !n.has("search")
	case n.is("last", "end", "end stream", "end list", "end results"):
		return lastSign, false
	case n.is("done", "complete", "finished"):
		return lastSign, true
	case n.is("per page", "page size", "items per page", "results per page", "max results", "page limit", "pagination limit"):
		return sizeSign, false
	case n.is("limit"):
		return sizeSign, true
	case n.is("last page", "pages"), n.has("pages") && n.has(countingWords...), n.has("page") && n.has("count", "total") && len(n) <= 3:
		return pagesSign, !n.has("total", "last") // a book has `pages` too
	case n.has(countingWords...) && n.hasOnly(countingWords, entryWords, list, []string{"pagination", "paging"}):
		return n.countingSign(list)
	case n.has("previous", "prev", "first", "current", "start") && n.hasOnly(vocabulary), n.is("page", "page number", "page index"):
		isSure := n.has(pagingWords...) || n.has("url", "uri", "link", "href", "index", "position") || n.is("previous", "prev")
		return pageSign, !isSure // an order has a `current_total` too
	case n.is("after", "offset", "marker", "bookmark"):
		return cursorSign, true
	case n.has("cursor", "marker", "scroll") && n.hasOnly(vocabulary), n.has("token") && n.has("page", "paging", "pagination"):
		return cursorSign, false
	}
	return noSign, false
}

func (n fieldName) countingSign(list fieldName) (_ sign, doubtful bool) {
	switch {
	case n.has("value", "values") || !n.has("total", "count", "found") && len(n) == 1 || n.has("size", "number") && !n.has("total"):
		return noSign, false
	case n.has("size"):
		return totalSign, true
	}
	return totalSign, len(n) == 1 || n.has("total") && !n.has("count") && n[0] != "total" && n.has(list...) // `items_total` is a sum
}

// describesPage recognises the name of a record such as `paging`, `_links`, `response_metadata` or `pageInfo`.
func (n fieldName) describesPage() bool {
	return n.hasOnly(vocabulary) && n.has("page", "pages", "paging", "pagination", "links", "meta", "metadata", "info", "cursor")
}
