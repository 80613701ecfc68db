package value

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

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
