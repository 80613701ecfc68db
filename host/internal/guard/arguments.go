package guard

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file reads a client's arguments.

// MaxArguments is the size of the largest arguments, in bytes of JSON.
const MaxArguments = 4 << 20

// readArguments returns the arguments as a record. If they cannot be judged as they are written, it is empty and fault says why.
func readArguments(text []byte) (args value.Value, fault string) {
	none := value.Record()
	if len(text) > MaxArguments {
		return none, fmt.Sprintf("the arguments are larger than the limit of %d MiB", MaxArguments>>20)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return none, ""
	}
	args, err := value.ParseJSON(text)
	switch {
	case err != nil:
		return none, "the arguments cannot be read: " + err.Error()
	case args.Kind() == value.KindNull:
		return none, ""
	case args.Kind() != value.KindRecord:
		return none, "the arguments must be a JSON object"
	case !holdsReal(args):
		return args, ""
	}
	written, _ := value.ParseVerbatim(text) // it takes all that ParseJSON does
	for i, arg := range args.Fields() {
		if isRounded(arg.Value, written.Fields()[i].Value) { // the number is not quoted, since it may be a secret
			return none, fmt.Sprintf("a number in `%s` cannot be judged without rounding it", source.Shorten(arg.Name, longestName))
		}
	}
	return args, ""
}

func holdsReal(v value.Value) bool {
	return v.Kind() == value.KindReal || slices.ContainsFunc(v.Items(), holdsReal) ||
		slices.ContainsFunc(v.Fields(), func(field value.Field) bool { return holdsReal(field.Value) })
}

// isRounded reports whether some numeral stands for another number than the one that was read from it.
func isRounded(read, written value.Value) bool {
	for i, item := range read.Items() {
		if isRounded(item, written.Items()[i]) {
			return true
		}
	}
	for i, field := range read.Fields() {
		if isRounded(field.Value, written.Fields()[i].Value) {
			return true
		}
	}
	return read.Kind() == value.KindReal && !spells(written.Str(), read.Real())
}

// spells reports whether a numeral that was read as x has the digits of x's shortest spelling, as 0.10 and 1e3 do.
// Being the nearest float, x then has the same exponent too.
func spells(numeral string, x float64) bool {
	return !math.IsInf(x, 0) && significantDigits(numeral) == significantDigits(strconv.FormatFloat(x, 'e', -1, 64))
}

func significantDigits(numeral string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(numeral), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}
