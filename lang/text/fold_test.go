package text_test

import (
	"testing"
	"unicode"

	"github.com/agentl-dev/agentl/lang/text"
)

// A letter outside ASCII takes the whole text through Unicode's tables.
func TestFoldTreatsASCIIAlikeBesideOtherLetters(t *testing.T) {
	for c := range rune(unicode.MaxASCII + 1) {
		alone, beside := text.Fold(string(c)), text.Fold(string(c)+"Ж")
		if alone+"ж" != beside {
			t.Errorf("%q folds to %q alone, and to %q before Ж", c, alone, beside)
		}
	}
}
