package value

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
)

func FuzzVerbatim(f *testing.F) {
	f.Add([]byte(`{"a": [1.10, -0, 1E+400, 18446744073709551615, "1.10"], "b\n": {"c": null, "d": true}}`))
	decode := func(t *testing.T, text []byte) (decoded any) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&decoded); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		return decoded
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := ParseVerbatim(text)
		if err != nil {
			return
		}
		written := AppendVerbatim(nil, v)
		if !reflect.DeepEqual(decode(t, text), decode(t, written)) || bytes.ContainsAny(written, "\r\n") {
			t.Fatalf("%s comes out as %s", text, written)
		}
	})
}
