package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestJSONKeepsOrderAndDigits(t *testing.T) {
	v, err := ParseJSON([]byte(` {"z": 9007199254740993, "a": [1.0, -2e3, null, true], "id": 12345678901234567890, "t": "\u00e9\n"} `))
	const want = `{"z":9007199254740993,"a":[1.0,-2000.0,null,true],"id":"12345678901234567890","t":"é\n"}`
	if got := string(AppendJSON(nil, v)); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestPlainJSONOfWhatJSONLacks(t *testing.T) {
	got := string(AppendJSON(nil, List(Symbol("red"), Amount(12*Dollar+50*Cent), Value{}, Real(math.NaN()), String("\xff\x1b\u2028"))))
	if want := `["red","12.50",null,null,"\ufffd\u001b\u2028"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBadJSONNamesCauseAndPlace(t *testing.T) {
	var many strings.Builder
	for i := range 40 {
		fmt.Fprintf(&many, `"k%d":0,`, i)
	}
	for text, want := range map[string]string{
		``:                                  "the JSON is cut short at column 1",
		`{"a": [1, 2`:                       "the JSON is cut short at column 12",
		"{\n \"é\": x}":                     "invalid JSON: invalid character 'x' at start of value at line 2, column 7",
		`{"a":1,"a":2}`:                     `the key "a" is repeated at column 8`,
		`{` + many.String() + `"k16":1}`:    `the key "k16" is repeated`,
		`[1,]`:                              "invalid character ',' at start of value at column 3",
		`1 2`:                               "there is more after the JSON value",
		"\"\xff\"":                          "a string is not UTF-8",
		`"\x"`:                              "invalid escape sequence",
		strings.Repeat("[", MaxDepth+1):     "nested deeper than the limit of 200 levels",
		strings.Repeat(" ", MaxBytes) + "1": "larger than the limit of 16 MiB",
	} {
		if _, err := ParseJSON([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
	if v, err := ParseJSON([]byte(strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth))); err != nil || v.Oversized() {
		t.Errorf("the deepest value is refused: %v", err)
	}
}

func anyValue(depth int) *rapid.Generator[Value] {
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"$symbol", "$$", "$:", "\xff", "\ufffd", ""}))
	kinds := []*rapid.Generator[Value]{
		rapid.SampledFrom([]Value{{}, Null(), Bool(true), Bool(false), Real(math.Inf(-1)), Real(math.NaN()), Real(math.Copysign(0, -1))}),
		rapid.Map(rapid.Int64(), Int), rapid.Map(rapid.Float64(), Real), rapid.Map(text, String), rapid.Map(text, Symbol),
		rapid.Map(rapid.Int64Min(-math.MaxInt64), func(n int64) Value { return Amount(Money(n)) }),
	}
	if depth > 0 {
		part := anyValue(depth - 1)
		field := rapid.Custom(func(t *rapid.T) Field { return Field{text.Draw(t, "name"), part.Draw(t, "value")} })
		kinds = append(kinds,
			rapid.Map(rapid.SliceOfN(part, 0, 3), func(items []Value) Value { return List(items...) }),
			rapid.Map(rapid.SliceOfNDistinct(field, 0, 3, func(f Field) string { return f.Name }),
				func(fields []Field) Value { return Record(fields...) }))
	}
	return rapid.OneOf(kinds...)
}

func TestExactJSONLosesNothing(t *testing.T) {
	values := rapid.SliceOf(anyValue(3))
	rapid.Check(t, func(t *rapid.T) {
		v := List(values.Draw(t, "items")...)
		text := AppendExact(nil, v)
		if back, err := ParseExact(text); err != nil || !Identical(v, back) || !json.Valid(text) || !json.Valid(AppendJSON(nil, v)) {
			t.Fatalf("%s came back as %v, %v", text, back, err)
		}
	})
}

// FuzzParseJSON holds the reader against encoding/json, which it may refuse more than only for its stated reasons.
func FuzzParseJSON(f *testing.F) {
	for _, seed := range []string{`{"a":[1,2.5e-3,"x\ud83d\ude00"],"b":null}`, `-0`, `{"$symbol":{"$bytes":"/w=="}}`, `{"$money":"1.50"}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if v, err := ParseExact(data); err == nil && !json.Valid(AppendExact(nil, v)) {
			t.Fatalf("%q is written back as no JSON", data)
		}
		original := bytes.Clone(data)
		v, err := ParseJSON(data)
		if !bytes.Equal(data, original) {
			t.Fatalf("reading %q left %q in its place", original, data)
		}
		if fault, ok := errors.AsType[*JSONError](err); ok {
			stated := strings.Contains(fault.Cause, "repeated") || strings.Contains(fault.Cause, "UTF-8") ||
				strings.Contains(fault.Cause, "limit")
			if !stated && json.Valid(data) {
				t.Fatalf("%q is refused: %v", data, err)
			}
			return
		}
		text := AppendJSON(nil, v)
		if again, err := ParseJSON(text); !json.Valid(data) || err != nil || !bytes.Equal(AppendJSON(nil, again), text) {
			t.Fatalf("%q is read as %s", data, text)
		}
	})
}

func TestEscapesAreReadAsTheStandardLibraryReadsThem(t *testing.T) {
	pieces := strings.Fields(`a é 😀 \n \t \b \f \r \/ \\ \" \ \x \U0041 \u \u00 \u00e9 \u0000 \u+041 \u0_41 \uFFFD \ud83d \uDE00 41 u`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		quoted := `"`
		for range random.IntN(6) {
			quoted += pieces[random.IntN(len(pieces))]
		}
		quoted += `"`
		var want string
		wantErr := json.Unmarshal([]byte(quoted), &want)
		got, err := ParseJSON([]byte(quoted))
		if (err == nil) != (wantErr == nil) || err == nil && got.Str() != want {
			t.Fatalf("%s gives %q and %v, not %q and %v", quoted, got.Str(), err, want, wantErr)
		}
	}
}
