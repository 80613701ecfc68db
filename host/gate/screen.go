package gate

import (
	"cmp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/agentl-dev/agentl/lang/text"
)

// ScreeningKeys returns the forms in which a payee is compared with a sanctions list. Two names match if they share one.
//
// A key is looser than [Fold], which tells payments apart: it also has no accents and no punctuation. A list in plain letters
// writes Müller as MULLER or as MUELLER, so the first key drops such marks and the second spells them out.
func ScreeningKeys(name string) [2]string {
	if text.IsASCII(name) && !strings.Contains(name, "&") {
		// Most names have no letter that is written in two ways.
		folded := Fold(name)
		key := cmp.Or(strings.Map(significant, folded), folded)
		return [2]string{key, key}
	}
	folded := Fold(tradeMarks.Replace(name))
	dropped, spelledOut := plainLetters(folded), plainLetters(digraphs.Replace(folded))
	// A name of nothing but signs keeps them, or all such names would be one.
	return [2]string{cmp.Or(dropped, folded), cmp.Or(spelledOut, folded)}
}

var (
	// Fold would turn these signs into letters.
	tradeMarks = strings.NewReplacer("™", "", "℠", "")
	digraphs   = strings.NewReplacer("ä", "ae", "ö", "oe", "ü", "ue", "å", "aa", "ø", "oe", "đ", "dj", "ə", "e", "&", "and")
	// Unicode does not take these letters apart into a plain one and a mark.
	ligaturesAndStrokes = strings.NewReplacer(
		"æ", "ae", "œ", "oe", "þ", "th", "ø", "o", "ł", "l", "đ", "d", "ð", "d", "ħ", "h", "ŧ", "t", "ŋ", "n", "ə", "a")
)

func plainLetters(folded string) string {
	return ligaturesAndStrokes.Replace(strings.Map(significant, norm.NFD.String(folded)))
}

// significant drops punctuation and accents. It keeps the marks that are vowels or sounds in their script, as in Thai and Japanese.
func significant(r rune) rune {
	if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
		return r
	}
	const arabicStretch = '\u0640'
	isApostrophe := r >= '\u02b0' && r <= '\u02ff' // these count as letters: the ʻ of Saʻid
	isVoicing := r == '\u3099' || r == '\u309a'
	isAccent := unicode.Is(unicode.Inherited, r) && !isVoicing
	if isApostrophe || isAccent || r == arabicStretch || !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) {
		return -1
	}
	return r
}
