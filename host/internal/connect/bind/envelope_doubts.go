package bind

// An order has a `total` too, and a task is `done`. This file tells whether such a field beside a list speaks of that list's pages.

import (
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/lang/value"
)

// isPage tells a record that only wraps a list from a thing that has one, as an order has its lines. Step is the way on to the list.
func isPage(record value.Value, step string, list fieldName) bool {
	hasOthers := false
	for _, field := range record.Fields() {
		name, plain := nameOf(field.Name), plainName(field.Name)
		kind, doubtful := name.sign(list)
		switch {
		case field.Name == step:
		case field.Value.IsText() && (kind == lastSign || name.is("page")) && !isFlagOrNumber(field.Value.Str()):
			hasOthers = true // a last name, the day on which something ends, or the address of a web page
		case kind != noSign && !doubtful && kind != totalSign, name.is("offset", "paging", "pagination"):
			return true
		case plain == "startat" && field.Value.Kind() == value.KindInt && field.Value.Int() == 0: // any other may be a time
			return true
		case kind == nextSign && capitalised().MatchString(field.Value.Str()):
			hasOthers = true // it could as well be the next appointment
		case kind == noSign && !name.describesPage() && !slices.Contains(replyFields, plain):
			hasOthers = true
		}
	}
	return !hasOthers
}

// isSearch recognises {"query": …, "results": […]}, whose other fields do not make it a thing with a total of its own.
func isSearch(record, list value.Value, name fieldName) bool {
	isFound := name.is("results", "hits", "matches", "records", "data")
	return isFound && !record.Field("id").Defined() && slices.ContainsFunc(list.Items(), hasParts)
}

func (e envelope) settleTotals() {
	for i, n := range e {
		e[i].doubtful = n.doubtful && n.sign != totalSign
	}
}

func isFlagOrNumber(content string) bool {
	_, err := strconv.Atoi(content)
	return err == nil || value.TruthWord(strings.ToLower(content)) != value.Unknown
}

// setSumsAside takes a total for no sign if the entries' amounts or quantities add up to it, as those of an order or a cart do.
func (e envelope) setSumsAside(list value.Value) {
	sums := map[string]float64{}
	for _, item := range list.Items() {
		for _, field := range item.Fields() {
			isSummed := input.NamesAmount(field.Name) || slices.Contains(quantityFields, plainName(field.Name))
			if isSummed && field.Value.IsNumber() {
				sums[field.Name] += field.Value.Float()
			}
		}
	}
	for i, n := range e {
		for name, sum := range sums {
			fits := n.name == "total" && input.NamesAmount(name) || strings.Contains(n.name, "item") && !input.NamesAmount(name)
			if fits && n.total() > 0 && sum == float64(n.total()) {
				e[i].sign = noSign
			}
		}
	}
}

// mayAddUp reports whether a `total` beside a list may be the sum of its entries, as that of a basket is.
func mayAddUp(list value.Value, name fieldName) bool {
	if name.hasOnly(entryWords) && !name.is("items", "values", "rows", "entries") || name.has("ids") {
		return false
	}
	return slices.ContainsFunc(list.Items(), func(item value.Value) bool {
		return item.IsNumber() || slices.ContainsFunc(item.Fields(), func(field value.Field) bool { return input.NamesAmount(field.Name) })
	})
}

// settleDoubts takes the fields for those of a page. Beside a cursor or the like, even a `total` of priced entries counts them.
func (e envelope) settleDoubts(mayBeSum bool) {
	isPaged := slices.ContainsFunc(e, func(n neighbour) bool { return n.sign != noSign && n.sign != totalSign })
	for i, n := range e {
		if isPaged || !mayBeSum || !strings.Contains(n.name, "total") {
			e[i].doubtful = false
		}
	}
}
