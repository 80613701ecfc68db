package bind

// Many services wrap a list in an object, and say beside it that more is to come or that the request failed. There is no
// standard for that, so only the host file can say how to go on. Where it does not, the usual names are recognised and refused.

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

// The names of fields are given as plainName spells them.
var (
	// moreFields hold a flag or a token if the list goes on.
	moreFields = []string{
		"hasmore", "hasnext", "hasnextpage", "moreresults", "truncated", "istruncated", "continuationtoken",
		"nextpage", "nextpagetoken", "nextpageurl", "nextpageuri", "nextcursor", "nexttoken", "nextmarker", "nextoffset", "nexturl",
		"nextlink", "odatanextlink", "nextrecordsurl", "lastevaluatedkey", "more", "continue", "continuation",
	}
	// gapFields are true if entries are left out that no further page will bring.
	gapFields = []string{"incompleteresults", "incompletesearch"}
	// endFields are false if the list goes on.
	endFields = []string{"islast", "islastpage", "endofstream"}
	// pagingFields hold a record that describes the page.
	pagingFields    = []string{"links", "meta", "metadata", "responsemetadata", "page", "pages", "paging", "pagination", "pageinfo"}
	pageCountFields = []string{"totalpages", "lastpage"}
	totalFields     = []string{"total", "count", "totalcount", "totalresults", "totalitems", "totalelements", "totalsize"}
	// pageSizeFields show that a total beside them counts entries, and is not that of an order.
	pageSizeFields = []string{"page", "perpage", "pagesize", "offset", "startat", "startindex", "previous"}
	errorFields    = []string{"error", "errors", "errormessage", "errorcode"}
	successFields  = []string{"ok", "success"}
)

func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// neighbour is a field that stands beside a list, or in a record beside it that describes the page.
type neighbour struct {
	path  string
	name  string // as plainName spells it
	value value.Value
	// isPaging says that its record describes the page, and countsEntries that a total there is that of the list.
	isPaging, countsEntries bool
}

// envelope is what a reply holds around the list at one of its fields.
type envelope []neighbour

// envelopeOf leaves out the known fields: whoever reads one knows what it means.
func envelopeOf(reply value.Value, list string, known []string) (e envelope) {
	prefix, steps := "", strings.Split(list, ".")
	for i, record := range recordsAround(reply, list) {
		e = e.with(record, prefix, false, known)
		prefix += steps[i] + "."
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

func (e envelope) with(record value.Value, prefix string, isPaging bool, known []string) envelope {
	countsEntries := isPaging || slices.ContainsFunc(record.Fields(), func(field value.Field) bool {
		return slices.Contains(pageSizeFields, plainName(field.Name))
	})
	for _, field := range record.Fields() {
		n := neighbour{path: prefix + field.Name, name: plainName(field.Name), value: field.Value}
		n.isPaging, n.countsEntries = isPaging, countsEntries
		if slices.Contains(known, n.path) {
			continue
		}
		e = append(e, n)
		if slices.Contains(pagingFields, n.name) {
			e = e.with(field.Value, n.path+".", true, known)
		}
	}
	return e
}

// find returns the path of the first field that passes a test, or "".
func (e envelope) find(test func(neighbour) bool) string {
	i := slices.IndexFunc(e, test)
	if i < 0 {
		return ""
	}
	return e[i].path
}

// checkEnvelope refuses a reply whose list is only a part of the whole, or stands beside an error.
func checkEnvelope(reply value.Value, shape hostfile.Shape) error {
	e, length := envelopeOf(reply, shape.Field, shape.Siblings), len(reply.At(shape.Field).Items())
	if path := e.promiseBeyond(length); path != "" {
		return fmt.Errorf("the reply's `%s` says that there is more; ask for all of it at once, or over HTTP %s", path, pagingAdvice)
	}
	return e.checkNoError(length)
}

const pagingAdvice = "name the list with `items`, and its pages with `next` or `cursor`"

// promiseBeyond returns the path of a field which says that a single page of this length is not the whole list, or "".
func (e envelope) promiseBeyond(length int) string {
	return e.find(func(n neighbour) bool {
		return n.admitsGap() || n.promisesPageAfter(1) || n.countsEntries && n.total() > length
	})
}

func (e envelope) checkNoError(length int) error {
	path := e.find(func(n neighbour) bool { return reportsError(n.name, n.value) })
	if length == 0 && path != "" {
		return fmt.Errorf("the reply's `%s` reports an error", path)
	}
	return nil
}

func (n neighbour) admitsGap() bool { return slices.Contains(gapFields, n.name) && n.value.Truthy() }

func (n neighbour) promisesPageAfter(pages int) bool {
	v := n.value
	switch {
	case slices.Contains(pageCountFields, n.name):
		return v.Kind() == value.KindInt && v.Int() > int64(pages)
	case slices.Contains(endFields, n.name):
		return v.Kind() == value.KindBool && !v.Bool()
	case n.name == "next" && !n.isPaging: // it could as well be the next appointment
		return strings.HasPrefix(v.Str(), "http") || strings.HasPrefix(v.Str(), "/") || strings.HasPrefix(v.Str(), "?")
	}
	return (n.name == "next" || slices.Contains(moreFields, n.name)) && n.value.Truthy()
}

// total is 0 for a field that is none.
func (n neighbour) total() int {
	if !slices.Contains(totalFields, n.name) || n.value.Kind() != value.KindInt {
		return 0
	}
	return int(n.value.Int())
}

func reportsError(name string, v value.Value) bool {
	if slices.Contains(successFields, name) {
		return v.Kind() == value.KindBool && !v.Bool()
	}
	return slices.Contains(errorFields, name) && v.Truthy()
}
