package input

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/lang/value"
)

// Proofs assume that a value from outside which equals a number or an amount is also ordered as that one.
func TestACellThatEqualsAFigureIsOrderedAsIt(t *testing.T) {
	figures := []value.Value{value.Int(5), value.Int(-5), value.Real(5.5), value.Amount(5 * value.Dollar)}
	rapid.Check(t, func(t *rapid.T) {
		typ := rapid.SampledFrom([]value.Type{value.TypeSymbol, value.TypeString, value.TypeAny}).Draw(t, "type")
		text := rapid.StringMatching(` ?[-$]?0?5(\.5|\.00)?[a ]?`).Draw(t, "text")
		given := rapid.SampledFrom(append([]value.Value{value.String(text), value.String(text)}, figures[:3]...)).Draw(t, "cell")
		none := &habits{columns: make([]habit, 1)}
		cells := &cellReader{
			layout: Layout{Columns: []Column{{Name: "code", Type: typ}}}, convention: alwaysPoint, habits: func() *habits { return none },
		}
		record, err := cells.record(row{cells: []value.Value{given}})
		if err != nil {
			t.Skip(err)
		}
		for _, figure := range figures {
			cell := record.Field("code")
			if order, ordered := value.Compare(cell, figure); value.Equal(cell, figure) && (!ordered || order != 0) {
				t.Fatalf("the %s %s equals %s, and is not ordered as it", cell.Kind(), cell, figure)
			}
		}
	})
}
