package input

// A report that is saved as JSON has its rows of totals too. An object is laid out as a row below the one before it,
// and is then judged as that of a table is.

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

// isTotal must be shown every object.
func (o *objects) isTotal(object value.Value) bool {
	isTotal := o.marksItselfTotal(object) || hasLabel(object) && o.isRowOfTotals(object)
	if !isTotal {
		o.above = object
	}
	o.kinds.note(object, isTotal)
	return isTotal
}

// marksItselfTotal recognises {"type": "subtotal"} and {"is_total": true}. A program that reads such a field decides for itself.
func (o *objects) marksItselfTotal(object value.Value) bool {
	return slices.ContainsFunc(object.Fields(), func(field value.Field) bool {
		isFlag := field.Value.Kind() == value.KindBool && field.Value.Bool()
		isFlag = isFlag && among(fold(field.Name), "istotal", "issubtotal", "isgrandtotal", "total", "subtotal", "totalrow")
		isKind := among(field.Value.Str(), "total", "totals", "subtotal", "grand total", "grand_total", "grandtotal")
		isKind = isKind && namesKind(field) && !o.isOfKindTotal(object, field)
		return (isFlag || isKind) && !o.layout.usage.reads(field.Name)
	})
}

func namesKind(field value.Field) bool {
	return field.Value.IsText() && among(fold(field.Name), "type", "kind", "rowtype", "recordtype", "linetype")
}

// isOfKindTotal tells a refund whose type is "total", as others are "partial", from the sum of a report.
// Such a record has an id of its own and every field of the one above, and does not add up those before it.
func (o *objects) isOfKindTotal(object value.Value, kind value.Field) bool {
	if !among(kind.Value.Str(), "total") || !among(fold(kind.Name), "type", "kind") || o.kinds.isReport {
		return false
	}
	hasOwnID := slices.ContainsFunc(object.Fields(), func(field value.Field) bool {
		isID := fold(field.Name) == "id" || slices.Contains(o.key, o.layout.index(field.Name))
		isLabel := slices.ContainsFunc(text.Words(field.Value.Text()), func(word string) bool { return among(word, totalWords...) })
		return isID && field.Value.Truthy() && !isLabel && !value.Identical(field.Value, o.above.Field(field.Name))
	})
	lacksField := slices.ContainsFunc(o.above.Fields(), func(field value.Field) bool {
		return !isBlank(field.Value) && isBlank(object.Field(field.Name))
	})
	isLabelled := slices.ContainsFunc(object.Fields(), func(field value.Field) bool {
		return field.Name != kind.Name && hasLabel(field.Value)
	})
	return hasOwnID && !lacksField && !isLabelled && !o.kinds.addUpTo(object)
}

// kindsAbove remembers what the objects so far say of one whose type is "total".
type kindsAbove struct {
	// isReport says that an object has called itself a line or the like, beside which a total is their sum.
	isReport bool
	// all and group hold the sum of each amount: of every record, and of those since the last row of totals.
	all, group map[string]float64
}

func (k *kindsAbove) note(object value.Value, isTotal bool) {
	if isTotal {
		clear(k.group)
		return
	}
	kind := slices.IndexFunc(object.Fields(), namesKind)
	if kind < 0 {
		return
	}
	k.isReport = k.isReport || among(object.Fields()[kind].Value.Str(), "line", "line_item", "item", "detail", "row", "data", "entry")
	if k.all == nil {
		k.all, k.group = map[string]float64{}, map[string]float64{}
	}
	const mostNames = 64
	for _, field := range object.Fields() {
		_, isKnown := k.all[field.Name]
		if figure := amountIn(field); figure != 0 && (isKnown || len(k.all) < mostNames) {
			k.all[field.Name] += figure
			k.group[field.Name] += figure
		}
	}
}

func (k *kindsAbove) addUpTo(object value.Value) bool {
	const halfACent = 0.005
	return slices.ContainsFunc(object.Fields(), func(field value.Field) bool {
		figure := amountIn(field)
		return figure != 0 && (math.Abs(figure-k.all[field.Name]) < halfACent || math.Abs(figure-k.group[field.Name]) < halfACent)
	})
}

// amountIn is 0 for an id, and for a field that holds no figure.
func amountIn(field value.Field) float64 {
	written := strings.TrimFunc(field.Value.Text(), isSpaceOrCurrencySign)
	if written == "" || !isDigit(rune(written[len(written)-1])) {
		return 0
	}
	figure, err := strconv.ParseFloat(strings.ReplaceAll(written, ",", ""), 64)
	if err != nil || idName().MatchString(field.Name) {
		return 0
	}
	return figure
}

// hasLabel spares most objects the work of laying them out. In JSON a bare "sum" is more often an operation than a label.
func hasLabel(v value.Value) bool {
	if v.IsText() {
		kind, _ := labelOf(v.Str())
		return kind != noTotal && v.Str() != "sum"
	}
	return slices.ContainsFunc(v.Fields(), func(field value.Field) bool { return hasLabel(field.Value) })
}

func (o *objects) isRowOfTotals(object value.Value) bool {
	var names []string
	position := map[string]int{}
	fieldsAbove, fields := leavesOf(o.above, ""), leavesOf(object, "")
	for _, field := range slices.Concat(fieldsAbove, fields) {
		if _, listed := position[fold(field.Name)]; !listed {
			position[fold(field.Name)], names = len(names), append(names, field.Name)
		}
	}
	rowOf := func(fields []value.Field) []string {
		row := make([]string, len(names))
		for _, field := range fields {
			row[position[fold(field.Name)]] = field.Value.Text()
		}
		return row
	}
	at := make([]int, len(o.layout.Columns))
	for i, column := range o.layout.Columns {
		place, found := position[fold(column.Name)]
		if !found {
			place = -1
		}
		at[i] = place
	}
	judge, row := newTotals(names, o.layout, at, o.key), rowOf(fields)
	judge.above = rowOf(fieldsAbove)
	// The order of an object's fields means nothing, so a figure of any name may stand before the label.
	hasID, lacksField := false, false
	for i, cell := range row {
		if judge.kinds[i] == unknownCell && isSum(cell) {
			judge.kinds[i] = figureCell
		}
		hasID = hasID || judge.kinds[i] == textCell && isSum(cell)
		lacksField = lacksField || cell == "" && judge.above[i] != ""
	}
	return (lacksField || !hasID) && judge.isTotal(row)
}

// leavesOf lists the fields of a record and of those inside it, without the ones that say nothing.
func leavesOf(record value.Value, prefix string) (leaves []value.Field) {
	for _, field := range record.Fields() {
		switch {
		case field.Value.Kind() == value.KindRecord:
			leaves = append(leaves, leavesOf(field.Value, prefix+field.Name+".")...)
		case field.Value.Truthy() || field.Value.IsNumber():
			leaves = append(leaves, value.Field{Name: prefix + field.Name, Value: field.Value})
		}
	}
	return leaves
}
