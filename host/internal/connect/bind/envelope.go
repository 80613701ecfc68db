package bind

// Many services wrap a list in an object, and say beside it or in a header that more is to come or that the request failed.
// Only the host file can say how to go on. Where it does not, such a reply is recognised and refused.

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

// The names of fields are given as plainName spells them.
var (
	errorFields    = []string{"error", "errors", "errormessage", "errorcode"}
	successFields  = []string{"ok", "success"}
	quantityFields = []string{"quantity", "qty"}
	// descriptiveFields say what a reply is, and never how its list goes on.
	descriptiveFields = []string{"kind", "object", "type", "status", "message", "etag", "requestid", "self", "odatacontext"}
	// replyFields belong to any reply, and not to the thing that it is about.
	replyFields = slices.Concat(descriptiveFields, successFields, errorFields)
)

var capitalised = text.LazyRegexp(`^\p{Lu}\p{Ll}+$`)

func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// neighbour is a field that stands beside a list, or in a record beside it that describes the page. A header is one too.
type neighbour struct {
	path  string
	name  string // as plainName spells it
	value value.Value
	sign  sign
	// doubtful says that the field may be about something other than the list.
	doubtful bool
	// known says that the program reads the field, and so knows what it means.
	known bool
}

// envelope is what a reply holds around the list at one of its fields.
type envelope []neighbour

func envelopeOf(reply value.Value, list string, known []string) (e envelope) {
	prefix, steps := "", strings.Split(list, ".")
	listName := nameOf(steps[len(steps)-1])
	for i, record := range recordsAround(reply, list) {
		record = withoutFields(record, ownPointers(record, reply.At(list)))
		fields := fieldsAround(record, prefix, listName)
		fields.settleTokens(record)
		if isPage(record, steps[i], listName) {
			fields.settleDoubts(mayAddUp(reply.At(list), listName))
		} else {
			fields.setSumsAside(reply.At(list))
			if isSearch(record, reply.At(list), listName) {
				fields.settleTotals()
			}
		}
		e = append(e, fields...)
		prefix += steps[i] + "."
	}
	for i := range e {
		e[i].known = slices.Contains(known, e[i].path)
	}
	return e
}

// recordsAround returns the records on the way from a reply to its list.
func recordsAround(reply value.Value, list string) (records []value.Value) {
	for step := range strings.SplitSeq(list, ".") {
		records, reply = append(records, reply), reply.Field(step)
	}
	return records
}

func fieldsAround(record value.Value, prefix string, list fieldName) (e envelope) {
	for _, field := range record.Fields() {
		name := nameOf(field.Name)
		n := neighbour{path: prefix + field.Name, name: plainName(field.Name), value: field.Value}
		n.sign, n.doubtful = name.sign(list)
		switch {
		case n.sign == nextSign && isAddress(n.value.Str()):
			n.doubtful = false
		case slices.ContainsFunc(n.value.Items(), isLinkToNext):
			n.sign, n.doubtful = nextSign, false
		case n.value.Kind() == value.KindList:
			n.sign = noSign
		}
		e = append(e, n)
		if name.describesPage() {
			inner := fieldsAround(field.Value, n.path+".", list)
			if !name.is("metadata", "info") { // those may be the metadata of a charge
				inner.settleDoubts(false)
			}
			e = append(e, inner...)
		}
	}
	return e
}

func isAddress(content string) bool {
	return strings.HasPrefix(content, "http") || strings.HasPrefix(content, "/") || strings.HasPrefix(content, "?")
}

// isLinkToNext recognises {"rel": "next", "href": …}.
func isLinkToNext(link value.Value) bool {
	return link.Field("rel").Str() == "next" || link.Field("relation").Str() == "next"
}

// headerEnvelope lists the headers that speak of the list. Link has a reader of its own.
func headerEnvelope(header http.Header) (e envelope) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		content := strings.TrimSpace(header.Get(name))
		kind, _ := nameOf(name).sign(nil)
		switch {
		case name == "Content-Range" && !strings.HasPrefix(content, "bytes"): // as in `items 0-24/319`
			_, whole, _ := strings.Cut(content, "/")
			e = append(e, neighbour{path: name, value: value.String(whole), sign: totalSign})
		case name == "X-Pagination":
			described, _ := value.ParseJSON([]byte(content)) // what is no JSON has no fields
			e = append(e, fieldsAround(described, name+".", nil)...)
		case kind != noSign:
			e = append(e, neighbour{path: name, value: value.String(content), sign: kind})
		}
	}
	return e
}

// find returns the path of the first field that passes a test, or "".
func (e envelope) find(test func(neighbour) bool) string {
	i := slices.IndexFunc(e, func(n neighbour) bool { return !n.known && test(n) })
	if i < 0 {
		return ""
	}
	return e[i].path
}

// checkEnvelope refuses a reply whose list is only a part of the whole, or stands beside an error.
func checkEnvelope(reply value.Value, sensor *hostfile.Binding, shape hostfile.Shape) error {
	reply = withoutFields(reply, sensor.Paging.NotPaging)
	e := envelopeOf(reply, shape.Field, shape.Siblings)
	if path := e.promiseBeyond(reply.At(shape.Field).Len()); path != "" {
		return fmt.Errorf("the reply's `%s` says that there is more; ask for all of it at once, or over HTTP %s%s",
			path, pagingAdvice, notPagingAdvice(reply, path))
	}
	if err := e.checkTotals(reply, shape.Field, sensor.Name); err != nil {
		return err
	}
	return e.checkNoError(len(reply.At(shape.Field).Items()))
}

const pagingAdvice = "name the list with `items`, and its pages with `next` or `cursor`"

// promiseBeyond returns the path of a field which says that a single page of this length is not the whole list, or "".
func (e envelope) promiseBeyond(length int) string {
	longest := max(length, e.longestList())
	path := e.find(func(n neighbour) bool { return n.admitsGap() || !n.doubtful && n.total() > longest })
	return cmp.Or(e.promiseAfter(1), path, e.hintBeyond(length))
}

// longestList is the length that a total is held to, since it may count another list of the reply.
func (e envelope) longestList() (longest int) {
	for _, n := range e {
		longest = max(longest, len(n.value.Items()))
	}
	return longest
}

// promiseAfter returns the path of a field which says that a page follows so many, or "".
// Some services name a next page on their last one too, for what is added later, and say with a flag that the list ends.
func (e envelope) promiseAfter(pages int) string {
	hasEnded := slices.ContainsFunc(e, neighbour.flagsEnd)
	return e.find(func(n neighbour) bool {
		isForLater := hasEnded && n.sign == nextSign && n.flag() == value.Unknown
		return n.promisesPageAfter(pages) && !isForLater
	})
}

// flagsEnd knows only the flags that can mean nothing else. A page that is not `truncated` may still have a next one.
func (n neighbour) flagsEnd() bool {
	return n.name == "hasmore" && n.flag() == value.False || (n.name == "endofstream" || n.name == "islast") && n.flag() == value.True
}

// hintBeyond returns the path of a cursor, or of a size that the only page fills, unless something else says that the list ends.
func (e envelope) hintBeyond(length int) string {
	isReached := func(n neighbour) bool { return n.total() > 0 && n.total() <= length }
	isSettled := func(n neighbour) bool {
		mayCountPage := !strings.Contains(n.name, "total") && !strings.Contains(n.name, "found") // as `count` often does
		return n.deniesMore() || isReached(n) && !mayCountPage || n.known && n.sign != noSign
	}
	if length == 0 || slices.ContainsFunc(e, isSettled) {
		return ""
	}
	cursor := e.find(func(n neighbour) bool { return !n.doubtful && n.sign == cursorSign && holdsSomething(n.value) })
	isSpent := func(n neighbour) bool { return n.name == "cursor" && !holdsSomething(n.value) }
	if cursor != "" || slices.ContainsFunc(e, isReached) || slices.ContainsFunc(e, isSpent) {
		return cursor
	}
	return e.find(func(n neighbour) bool { return !n.doubtful && n.sign == sizeSign && n.number() == length })
}

func (e envelope) checkNoError(length int) error {
	path := e.find(func(n neighbour) bool { return reportsError(n.name, n.value) })
	if length == 0 && path != "" {
		return fmt.Errorf("the reply's `%s` reports an error", path)
	}
	return nil
}

func (n neighbour) admitsGap() bool {
	return n.sign == gapSign && !n.doubtful && n.flag() == value.True
}

func (n neighbour) promisesPageAfter(pages int) bool {
	switch {
	case n.doubtful:
		return false
	case n.sign == pagesSign && n.flag() != value.Unknown: // `isLastPage`
		return n.flag() == value.False
	case n.sign == pagesSign:
		return n.number() > pages
	case n.sign == lastSign:
		return n.flag() == value.False
	}
	return (n.sign == nextSign || n.sign == moreSign) && holdsSomething(n.value)
}

// deniesMore reports whether a field says that the list ends with its first page.
func (n neighbour) deniesMore() bool {
	switch {
	case n.doubtful:
		return false
	case n.sign == lastSign || n.sign == pagesSign:
		return n.flag() == value.True || n.sign == pagesSign && n.number() == 1
	}
	return (n.sign == nextSign || n.sign == moreSign) && !holdsSomething(n.value)
}

// holdsSomething is false for whatever services put in the place of a next page that there is not, such as {"href": null}.
func holdsSomething(v value.Value) bool {
	if v.Kind() == value.KindRecord {
		return slices.ContainsFunc(v.Fields(), func(field value.Field) bool { return holdsSomething(field.Value) })
	}
	return v.Truthy() && !slices.Contains([]string{"0", "-1", "NO_MORE_RESULTS"}, v.Text())
}

// flag reads a boolean, which a header gives as text.
func (n neighbour) flag() value.Truth {
	if n.value.Kind() == value.KindBool {
		return value.TruthOf(n.value.Bool())
	}
	return value.TruthWord(strings.ToLower(n.value.Str()))
}

// number is 0 for what is no whole number. A search may give its total as {"value": 40}.
func (n neighbour) number() int {
	figure := n.value
	if figure.Kind() == value.KindRecord && figure.Field("relation").Defined() {
		figure = figure.Field("value")
	}
	if figure.Kind() == value.KindInt {
		return int(figure.Int())
	}
	number, _ := strconv.Atoi(figure.Str())
	return number
}

// total is 0 for a field that is none.
func (n neighbour) total() int {
	if n.sign != totalSign {
		return 0
	}
	return n.number()
}

func reportsError(name string, v value.Value) bool {
	if slices.Contains(successFields, name) {
		return v.Kind() == value.KindBool && !v.Bool()
	}
	return slices.Contains(errorFields, name) && v.Truthy()
}
