package sanctions

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agentl-dev/agentl/host/gate"
)

// doubt says why a match is no proof that a payee is a listed party. Ships bear everyday names, and OFAC itself marks an alias
// as weak when it fits many people, so such a match waits for a human.
type doubt string

const (
	sure       doubt = ""
	vessel     doubt = "a vessel"
	aircraft   doubt = "an aircraft"
	weakAlias  doubt = "a weak alias"
	partOfName doubt = "a part of a name"
)

// add lists a name or an address, and counts it.
func (l *List) add(entry string, d doubt, place string) error {
	folded := gate.Fold(entry)
	if len(folded) > maxEntrySize {
		return fmt.Errorf("%s: an entry is longer than %d bytes", place, maxEntrySize)
	}
	if digits, isHex := strings.CutPrefix(folded, "0x"); isHex && !gate.IsHexAddress(digits) {
		l.Warnings = append(l.Warnings, fmt.Sprintf("%s: %q is not 0x and 40 hexadecimal digits", place, entry))
	}
	if l.addSpelling(entry, d) {
		l.Entries++
	}
	return nil
}

// addSpelling lists one way to write an entry, and reports whether it is new. A sure key stays so, whatever else has that name.
func (l *List) addSpelling(spelling string, d doubt) (isNew bool) {
	for _, key := range gate.ScreeningKeys(spelling) {
		_, known := l.keys[key]
		if key != "" && (!known || d == sure) {
			l.keys[key] = d
			isNew = isNew || !known
		}
	}
	return isNew
}

// addFirstGivenName lists a person without their middle names, which an invoice seldom has.
func (l *List) addFirstGivenName(given, surname string, d doubt) {
	if names := strings.Fields(given); len(names) > 0 && gate.Fold(surname) != "" {
		l.addSpelling(names[0]+" "+surname, d)
		l.addSpelling(surname+" "+names[0], d)
		for _, key := range gate.ScreeningKeys(names[0] + " " + surname) {
			l.keys[personPrefix+key] = partOfName
		}
	}
}

// personPrefix marks the key of a person's first given name and surname. No other key has a space in it.
// Only these are compared with a payee that has lost its middle words: `Tin Roof Works` is not `Tin Works`.
const personPrefix = "person "

// personKeys returns the keys that a payee has without its middle names, for each surname of up to three words that it may have.
func personKeys(payee string) (keys []string) {
	const longestSurname = 3
	if surname, given, inverted := strings.Cut(payee, ","); inverted {
		payee = given + " " + surname
	}
	words := strings.Fields(payee)
	for start := max(2, len(words)-longestSurname); start < len(words); start++ {
		for _, key := range gate.ScreeningKeys(words[0] + " " + strings.Join(words[start:], " ")) {
			keys = append(keys, personPrefix+key)
		}
	}
	return slices.Compact(keys)
}

// withoutInitials turns `Ann M. Smith` into `Ann Smith`, and reports whether that has left a shorter name of several words.
func withoutInitials(name string) (string, bool) {
	words := strings.Fields(name)
	count := len(words)
	words = slices.DeleteFunc(words, isInitial)
	return strings.Join(words, " "), len(words) > 1 && len(words) < count
}

func isInitial(word string) bool {
	letters := []rune(strings.TrimSuffix(word, "."))
	return len(letters) == 1 && unicode.IsLetter(letters[0])
}
