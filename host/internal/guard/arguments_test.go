package guard

import (
	"math/big"
	"regexp"
	"strconv"
	"testing"
)

// FuzzNumbers holds the test for rounding against exact arithmetic.
func FuzzNumbers(f *testing.F) {
	seeds := []string{"0.1", "1.10", "-0.0", "1e3", "100e-2", "0.30000000000000004", "0.10000000000000001", "3e-324", "1e309"}
	for _, seed := range seeds {
		f.Add(seed)
	}
	isReal := regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+|(\.\d+)?[eE][-+]?\d{1,3})$`)
	f.Fuzz(func(t *testing.T, numeral string) {
		args, fault := readArguments([]byte(`{"x":[` + numeral + `]}`))
		if !isReal.MatchString(numeral) {
			return
		}
		written, _ := new(big.Rat).SetString(numeral)
		nearest, _ := strconv.ParseFloat(numeral, 64)
		shortest, finite := new(big.Rat).SetString(strconv.FormatFloat(nearest, 'e', -1, 64))
		if exact := finite && shortest.Cmp(written) == 0; exact != (fault == "") {
			t.Fatalf("%s was read as %s, with the fault %q", numeral, args, fault)
		}
	})
}
