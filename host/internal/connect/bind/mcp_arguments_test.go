package bind

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentl-dev/agentl/lang/value"
)

// toolTaking has one input, `x`.
func toolTaking(schema string) RemoteTool {
	return describe(&mcp.Tool{InputSchema: json.RawMessage(`{"type":"object","properties":{"x":` + schema + `},"$defs":{
		"a/b": {"type":"number"},
		"Line": {"type":"object","properties":{"price":{"$ref":"#/$defs/a~1b"},"parts":{"type":"array","items":{"$ref":"#/$defs/Line"}}}}
	}}`)}, false)
}

// sentAs returns the JSON of `x`, or why it is not sent.
func sentAs(tool RemoteTool, x value.Value) string {
	arguments, err := tool.encode(value.Record(value.Field{Name: "x", Value: x}))
	if err == nil {
		err = tool.accepts(arguments)
	}
	if err != nil {
		return "refused: " + err.Error()
	}
	return strings.TrimSuffix(strings.TrimPrefix(string(arguments), `{"x":`), "}")
}

func TestArgumentsGoAsTheSchemaAsks(t *testing.T) {
	const cents, whole, wide = `{"$money":"19.99"}`, `{"$money":"12"}`, `"18446744073709551615"`
	tagged := `{"oneOf":[{"properties":{"kind":{"const":"a"},"n":{"type":"string"}}},
		{"properties":{"kind":{"const":"b"},"n":{"type":"number"}}}]}`
	for _, c := range []struct{ schema, given, want string }{
		{`{}`, cents, `"19.99"`},
		{`{"type":"string"}`, cents, `"19.99"`},
		{`{"type":"number","multipleOf":0.01}`, cents, `19.99`},
		{`{"type":"number","multipleOf":5}`, whole, `refused: validating`},
		{`{"type":"integer"}`, whole, `12`},
		{`{"type":"integer"}`, cents, "refused: `x` takes an integer, and the amount is not in whole dollars"},
		{`{"type":"integer","description":"The amount, in cents."}`, whole, "refused: `x` seems to count cents"},
		{`{"type":"integer","description":"In the smallest currency unit"}`, whole, "refused: `x` seems to count cents"},
		{`{"type":"integer","description":"Such as 1000 for $10.00"}`, whole, "refused: `x` seems to count cents"},
		{`{"type":"integer","description":"In USD ($10 = 1000)"}`, whole, "refused: `x` seems to count cents"},
		{`{"type":"integer","description":"In the lowest denomination"}`, whole, "refused: `x` seems to count cents"},
		{`{"type":"integer","description":"In currency subunits"}`, whole, "refused: `x` seems to count cents"},
		{`{"properties":{"bidMicros":{"type":"integer"}}}`, `{"bidMicros":` + whole + `}`, "refused: `x.bidMicros` seems"},
		{`{"type":"integer","description":"At most $500, of which 5 per cent is kept"}`, whole, `12`},
		{`{"properties":{"n":{"type":"integer","title":"In USD"},"currency":{}}}`, `{"n":` + whole + `}`, `{"n":12}`},
		{`{"type":"integer","description":"In whole dollars, with no cents"}`, whole, `12`},
		{`{"properties":{"totalCents":{"type":"number"}}}`, `{"totalCents":` + whole + `}`, "refused: `x.totalCents` seems to count cents"},
		{`{"type":"number","description":"Amount in cents, so 1000 is 10 in dollars"}`, cents, "refused: `x` seems to count cents"},
		{`{"type":"number","description":"In dollars and cents"}`, cents, `19.99`},
		{`{"type":"number","description":"In US dollars, not in cents"}`, cents, `19.99`},
		{`{"type":"string","title":"Price (cents)"}`, whole, "refused: `x` seems to count cents"},
		{`{"properties":{"amount_minor":{"type":"string"}}}`, `{"amount_minor":` + whole + `}`, "refused: `x.amount_minor` seems"},
		{`{"description":"Prices in cents","items":{"type":"integer"}}`, `[` + whole + `]`, "refused: `x[0]` seems to count cents"},
		{`{"properties":{"n":{"type":"integer"},"currency":{}}}`, `{"n":` + whole + `}`, "refused: `x.n` seems to count cents"},
		{`{"properties":{"n":{"type":"number"},"currency":{}}}`, `{"n":` + whole + `}`, `{"n":12.00}`},
		{`{"properties":{"dollars":{"type":"integer"},"currency":{}}}`, `{"dollars":` + whole + `}`, `{"dollars":12}`},
		{`{"type":["number","null"]}`, cents, `19.99`},
		{`{"type":["integer","string"]}`, cents, `"19.99"`},
		{`{"anyOf":[{"type":"integer"},{"type":"number"}]}`, cents, `19.99`},
		{`{"anyOf":[{"type":"number"},{"type":"string"}]}`, cents, `"19.99"`},
		{`{"oneOf":[{"type":"string","enum":["all"]},{"type":"number"}]}`, cents, `19.99`},
		{`{"anyOf":[{"type":"string","pattern":"^\\d+%$"},{"type":"number"}]}`, cents, `19.99`},
		{`{"allOf":[{"$ref":"#/$defs/a~1b"},{"minimum":0}]}`, cents, `19.99`},
		{`{"enum":[12,24]}`, whole, `12`},
		{`{"$ref":"#/$defs/Line"}`, `{"parts":[{"price":` + cents + `}]}`, `{"parts":[{"price":19.99}]}`},
		{`{"additionalProperties":{"type":"number"}}`, `{"tax":` + cents + `}`, `{"tax":19.99}`},
		{`{"prefixItems":[{"type":"string"}],"items":{"type":"number"}}`, `[` + cents + `,` + cents + `]`, `["19.99",19.99]`},
		{`{"items":{"type":"integer"}}`, `[` + whole + `,` + cents + `]`, "refused: `x[1]` takes an integer"},
		{tagged, `{"kind":"a","n":` + cents + `}`, `{"kind":"a","n":"19.99"}`},
		{tagged, `{"kind":"b","n":` + cents + `}`, `{"kind":"b","n":19.99}`},
		{`{"type":"integer"}`, `9223372036854775807`, `9223372036854775807`},
		{`{"type":"integer"}`, wide, `18446744073709551615`},
		{`{"type":"string"}`, wide, wide},
		{`{"type":"integer"}`, `"12"`, `refused: validating`},
		{`{"items":{"type":"boolean"}}`, `[{"$symbol":"yes"},{"$symbol":"no"}]`, `[true,false]`},
		{`{"required":["a"],"properties":{"a":{"type":["string","null"]}}}`, `{"b":{"$undefined":true}}`, `{"a":null}`},
	} {
		given, err := value.ParseExact([]byte(c.given))
		if err != nil {
			t.Fatal(err)
		}
		got := sentAs(toolTaking(c.schema), given)
		refusedAsWanted := strings.HasPrefix(c.want, "refused") && strings.HasPrefix(got, c.want)
		if got != c.want && !refusedAsWanted {
			t.Errorf("%s to %s: got %s, want %s", c.given, c.schema, got, c.want)
		}
	}
}

func TestAToolsDescriptionCanSayThatItCountsCents(t *testing.T) {
	schema := json.RawMessage(`{"properties":{"x":{"type":"integer"}}}`)
	tool := describe(&mcp.Tool{Description: "Refunds a charge. Amounts are in cents.", InputSchema: schema}, false)
	if got := sentAs(tool, value.Amount(12*value.Dollar)); !strings.HasPrefix(got, "refused: `x` seems to count cents") {
		t.Errorf("got %s", got)
	}
}

func TestAnAmountIsSentExactlyOrNotAtAll(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, jsonType := range []string{"integer", "number", "string"} {
		tool := toolTaking(fmt.Sprintf(`{"anyOf":[{"type":%q},{"type":"null"}]}`, jsonType))
		for range 300 {
			unit := []value.Money{1, value.Cent, value.Dollar}[random.IntN(3)]
			amount := value.Money(random.Int64()>>random.IntN(60)) / unit * unit
			got := sentAs(tool, value.Amount(amount))
			sent, wasSent := new(big.Rat).SetString(strings.Trim(got, `"`))
			mayBeSent := jsonType != "integer" || amount%value.Dollar == 0
			if wasSent != mayBeSent || wasSent && sent.Cmp(big.NewRat(int64(amount), int64(value.Dollar))) != 0 {
				t.Errorf("%s to %s: got %s", amount, jsonType, got)
			}
		}
	}
}

func TestASchemaThatIsACircleEnds(t *testing.T) {
	schema := `{"properties":{"x":{"$ref":"#/$defs/A"}},"$defs":{"A":{"anyOf":[{"$ref":"#/$defs/A"},{"type":"number"}]}}}`
	tool := describe(&mcp.Tool{InputSchema: json.RawMessage(schema)}, false)
	if got := sentAs(tool, value.Amount(value.Dollar)); got != "1.00" {
		t.Errorf("got %s", got)
	}
}
