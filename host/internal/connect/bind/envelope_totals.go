package bind

// A blocklist with a name and a `total` of 40 has the very shape of an order that costs $40. A list beside such a figure passes
// for whole only if something shows that the figure does not count its entries. Otherwise the host file must say which it is.

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/lang/value"
)

var (
	// billWords name a thing whose total is an amount. They are singular, since the total of `orders` counts them.
	billWords = []string{"order", "invoice", "bill", "cart", "basket", "receipt", "quote", "purchase", "checkout", "claim", "expense"}
	// chargeFields stand beside the total of a bill.
	chargeFields = []string{"subtotal", "tax", "vat", "shipping", "discount", "tip"}
	// goodsLists hold the lines of a bill, and also the entries of a catalogue.
	goodsLists = []string{"items", "products", "articles", "goods", "skus", "positions"}
	// traitLists describe the thing that has them, and are not what it counts.
	traitLists = []string{"tags", "labels", "flags", "categories", "notes"}
)

// checkTotals refuses a list beside a figure that is larger than it, and could as well count its entries as be an amount.
func (e envelope) checkTotals(reply value.Value, list, sensor string) error {
	entries, longest := reply.At(list), e.longestList()
	steps := strings.Split(list, ".")
	prefix, holder := "", sensor[strings.LastIndexByte(sensor, '.')+1:]
	for i, record := range recordsAround(reply, list) {
		path := e.find(func(n neighbour) bool {
			return n.doubtful && n.total() > longest && n.isFigureOf(record, prefix) && !n.isSumOf(entries, nameOf(steps[len(steps)-1]))
		})
		if path != "" && !isBill(record, holder) && !isAboutOtherThings(record, steps[i:]) {
			return fmt.Errorf("the reply's `%s` is larger than the length of `%s`, and nothing shows whether it counts the entries; "+
				"if it does, ask for all of them at once, or over HTTP %s; if it is an amount or the like, give the sensor %s",
				path, list, pagingAdvice, notPagingKey(path))
		}
		prefix += steps[i] + "."
		if !nameOf(steps[i]).hasOnly(entryWords) { // `data` only wraps what the name above it says
			holder = steps[i]
		}
	}
	return nil
}

// isFigureOf reports whether the field is one of the record at the prefix. The metadata of a thing with an id is its user's own.
func (n neighbour) isFigureOf(record value.Value, prefix string) bool {
	rest, isBelow := strings.CutPrefix(n.path, prefix)
	if !isBelow {
		return false
	}
	isOwn := slices.ContainsFunc(record.Fields(), func(field value.Field) bool { return field.Name == rest })
	holder, _, _ := strings.Cut(rest, ".")
	return isOwn || nameOf(holder).describesPage() && !hasID(record)
}

// isSumOf reports whether the entries add up to the figure, by their amounts, quantities or sizes, or by price times quantity.
func (n neighbour) isSumOf(list value.Value, name fieldName) bool {
	sums := map[string]float64{}
	for _, item := range list.Items() {
		if item.IsNumber() && !name.has("ids") {
			sums[""] += item.Float()
		}
		for _, field := range item.Fields() {
			if input.NamesAmount(field.Name) || isQuantity(field) || plainName(field.Name) == "size" {
				sums[field.Name] += figureOf(field.Value)
				sums[field.Name+" times the quantity"] += figureOf(field.Value) * quantityOf(item)
			}
		}
	}
	const halfACent = 0.005
	for _, sum := range sums {
		if math.Abs(sum-float64(n.total())) < halfACent {
			return true
		}
	}
	return false
}

// figureOf is 0 for what is no number, in JSON or in a text.
func figureOf(v value.Value) float64 {
	figure, _ := strconv.ParseFloat(v.Text(), 64)
	return figure
}

func isQuantity(field value.Field) bool {
	return slices.Contains(quantityFields, plainName(field.Name))
}

func quantityOf(item value.Value) float64 {
	i := slices.IndexFunc(item.Fields(), isQuantity)
	if i < 0 {
		return 1
	}
	return figureOf(item.Fields()[i].Value)
}

// isBill recognises an order or the like. Holder is the name of the sensor or the field that holds the record.
func isBill(record value.Value, holder string) bool {
	if words := nameOf(holder); len(words) > 0 && slices.Contains(billWords, words[len(words)-1]) {
		return true
	}
	namesBill := slices.ContainsFunc(record.Fields(), func(field value.Field) bool { return nameOf(field.Name).has(billWords...) })
	hasBuyer := record.Field("customer").Defined() || record.Field("customer_id").Defined()
	return slices.ContainsFunc(record.Fields(), func(field value.Field) bool {
		name, entries := nameOf(field.Name), field.Value.Items()
		switch {
		case field.Value.Kind() != value.KindList:
			isKind := name.is("object", "type", "kind") && slices.Contains(billWords, plainName(field.Value.Str()))
			return isKind && hasID(record) || slices.Contains(chargeFields, plainName(field.Name)) && figureOf(field.Value) != 0
		case name.has("line", "lines") || name.has(goodsLists...) && name.has(billWords...):
			return hasID(record) || namesBill || hasBuyer || slices.ContainsFunc(entries, isPriced)
		case name.is(goodsLists...):
			return namesBill || (hasID(record) || hasBuyer) && slices.ContainsFunc(entries, isPriced)
		}
		return false
	})
}

func isPriced(item value.Value) bool {
	return slices.ContainsFunc(item.Fields(), func(field value.Field) bool { return input.NamesAmount(field.Name) || isQuantity(field) })
}

// isAboutOtherThings reports whether the list that the steps lead to is too slight a part of a thing to be what its total counts,
// as its tags are, or the addresses of its customer.
func isAboutOtherThings(record value.Value, steps []string) bool {
	isInAnother := len(steps) > 1 && !nameOf(steps[0]).hasOnly(entryWords) && hasID(record.Field(steps[0]))
	return hasID(record) && (isInAnother || nameOf(steps[len(steps)-1]).has(traitLists...))
}

func hasID(record value.Value) bool { return idOf(record).Kind() > value.KindNull }

func idOf(record value.Value) value.Value {
	i := slices.IndexFunc(record.Fields(), func(field value.Field) bool { return plainName(field.Name) == "id" })
	if i < 0 {
		return value.Value{}
	}
	return record.Fields()[i].Value
}
