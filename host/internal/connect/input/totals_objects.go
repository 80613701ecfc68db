package input

// A report that is saved as JSON has its rows of totals too. An object is laid out as a row below the one before it,
// and is then judged as that of a table is.

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/value"
)

// isTotal must be shown every object.
func (o *objects) isTotal(object value.Value) bool {
	isTotal := o.marksItselfTotal(object) || hasLabel(object) && o.isRowOfTotals(object)
	if !isTotal {
		o.above = object
	}
	return isTotal
}

// marksItselfTotal recognises {"type": "subtotal"} and {"is_total": true}. A program that reads such a field decides for itself.
func (o *objects) marksItselfTotal(object value.Value) bool {
	return slices.ContainsFunc(object.Fields(), func(field value.Field) bool {
		isFlag := field.Value.Kind() == value.KindBool && field.Value.Bool()
		isFlag = isFlag && among(fold(field.Name), "istotal", "issubtotal", "isgrandtotal", "total", "subtotal", "totalrow")
		isKind := among(field.Value.Str(), "total", "totals", "subtotal", "grand total", "grand_total", "grandtotal")
		isKind = isKind && among(fold(field.Name), "type", "kind", "rowtype", "recordtype", "linetype")
		return (isFlag || isKind) && !o.layout.usage.reads(field.Name)
	})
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
