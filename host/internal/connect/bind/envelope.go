package bind

// Many services wrap a list in an object, and say beside it that more is to come or that the request failed. There is no
// standard for that, so such a page cannot be followed. It can be recognised by the usual names, and refused.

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
		"hasmore", "hasnext", "hasnextpage", "moreresults", "truncated", "istruncated", "incompleteresults", "continuationtoken",
		"nextpage", "nextpagetoken", "nextpageurl", "nextpageuri", "nextcursor", "nexttoken", "nextmarker", "nextoffset", "nexturl",
		"nextlink", "odatanextlink", "nextrecordsurl", "lastevaluatedkey",
	}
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

// envelope is what a reply holds around the list at one of its fields.
type envelope struct {
	shape  hostfile.Shape
	length int // of the list
}

// checkEnvelope looks at each record on the way from the reply to its list.
func checkEnvelope(reply value.Value, shape hostfile.Shape) error {
	e := envelope{shape: shape, length: len(reply.At(shape.Field).Items())}
	record, prefix := reply, ""
	for step := range strings.SplitSeq(shape.Field, ".") {
		err := e.check(record, prefix, false)
		if err != nil {
			return err
		}
		record, prefix = record.Field(step), prefix+step+"."
	}
	return nil
}

// check passes over a field that the program reads, since that then knows what it means.
func (e envelope) check(record value.Value, prefix string, isPaging bool) error {
	countsEntries := isPaging || slices.ContainsFunc(record.Fields(), func(field value.Field) bool {
		return slices.Contains(pageSizeFields, plainName(field.Name))
	})
	for _, field := range record.Fields() {
		path, name := prefix+field.Name, plainName(field.Name)
		switch {
		case slices.Contains(e.shape.Siblings, path):
		case promisesMore(name, field.Value, isPaging), countsEntries && e.fallsShortOf(name, field.Value):
			return fmt.Errorf("the reply's `%s` says that there is more; ask for all of it at once, or join the pages in a command", path)
		case e.length == 0 && reportsError(name, field.Value):
			return fmt.Errorf("the reply's `%s` reports an error", path)
		case slices.Contains(pagingFields, name):
			err := e.check(field.Value, path+".", true)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func promisesMore(name string, v value.Value, isPaging bool) bool {
	switch {
	case slices.Contains(pageCountFields, name):
		return v.Kind() == value.KindInt && v.Int() > 1
	case name == "next" && !isPaging: // it could as well be the next appointment
		return strings.HasPrefix(v.Str(), "http") || strings.HasPrefix(v.Str(), "/") || strings.HasPrefix(v.Str(), "?")
	}
	return (name == "next" || slices.Contains(moreFields, name)) && v.Truthy()
}

func (e envelope) fallsShortOf(name string, v value.Value) bool {
	return slices.Contains(totalFields, name) && v.Kind() == value.KindInt && v.Int() > int64(e.length)
}

func reportsError(name string, v value.Value) bool {
	if slices.Contains(successFields, name) {
		return v.Kind() == value.KindBool && !v.Bool()
	}
	return slices.Contains(errorFields, name) && v.Truthy()
}
