package secret

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// shortestLong is the length from which a secret is found anywhere. A shorter one would turn up by chance,
// as 12 does in 2012, so it counts only as a whole word.
const shortestLong = 8

func isShort(text string) bool {
	return len(text) < shortestLong*utf8.UTFMax && utf8.RuneCountInString(text) < shortestLong
}

// index finds any number of secrets in one pass over a text.
type index struct {
	// anyCase holds the secrets in small letters, and exact those that are plain words.
	anyCase, exact finder
	// figures holds those that are numbers, each in its plainest spelling.
	figures origins
}

// finder finds texts as they are spelled.
type finder struct {
	short words
	long  substrings
	// bare holds only the letters and digits of the long ones, which are the same however the rest is quoted or spaced.
	bare substrings
}

// match is a secret at text[start:end].
type match struct {
	start, end int
	origin     *Origin
}

// add also enters each layer of the secret itself, since taking the escapes out of a text changes a secret that looks escaped.
func (x *index) add(text string, origin *Origin) {
	for layer := range layersOf(text, false) {
		x.addSpelling(layer.text, origin)
	}
	if !origin.OnlyInMessages {
		for _, encoded := range encodings(text) {
			x.addSpelling(encoded, origin)
		}
	}
}

func (x *index) addSpelling(text string, origin *Origin) {
	if isPlainWord(text) {
		x.exact.add(text, origin)
	} else {
		x.anyCase.add(lowerCase(text), origin)
	}
}

// isPlainWord reports whether a text may be an everyday word in another letter case, as the state OR and the project PLATFORM are.
func isPlainWord(text string) bool {
	const longest = 11
	isNoLetter := func(r rune) bool { return !unicode.IsLetter(r) }
	return !strings.ContainsFunc(text, isNoLetter) && utf8.RuneCountInString(text) <= longest
}

// lowerCase leaves each character in its place, so that a match in its result is one in the text.
func lowerCase(text string) string {
	lower := []byte(text)
	for i, r := range text {
		switch {
		case 'A' <= r && r <= 'Z':
			lower[i] += 'a' - 'A'
		case r >= utf8.RuneSelf:
			small := unicode.ToLower(unicode.ToUpper(r)) // Greek has two small forms of one capital
			if small != r && utf8.RuneLen(small) == utf8.RuneLen(r) {
				utf8.EncodeRune(lower[i:], small)
			}
		}
	}
	return string(lower)
}

func (f *finder) add(text string, origin *Origin) {
	bare := lettersAndDigits(text)
	switch {
	case isShort(text) && bare == "":
	case isShort(text):
		f.short.add(text, origin)
	case text != bare: // the bare index finds any other
		f.long.add(text, origin)
	}
	if !isShort(bare) {
		f.bare.add(bare, origin)
	}
}

// encodings spells a text in base64 and in hex. The bare index makes the two alphabets of base64 the same.
func encodings(text string) []string {
	const shortestEncoded = 4
	if len(text) < shortestEncoded {
		return nil
	}
	all := []string{base64.RawStdEncoding.EncodeToString([]byte(text))}
	if isShort(text) {
		return all
	}
	all = append(all, hex.EncodeToString([]byte(text)))
	// Base64 takes three bytes at a time, so inside a longer text a secret has one of three spellings.
	for before := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, before), text...))
		const bitsOfByte, bitsOfDigit = 8, 6
		first := (before*bitsOfByte + bitsOfDigit - 1) / bitsOfDigit
		end := (before + len(text)) * bitsOfByte / bitsOfDigit
		all = append(all, encoded[first:end])
	}
	return all
}

// search appends what it finds. A nil index finds nothing.
func (x *index) search(text string, found []match) []match {
	if x == nil {
		return found
	}
	found = x.searchFigures(text, found)
	return x.anyCase.search(lowerCase(text), x.exact.search(text, found))
}

func (f *finder) search(text string, found []match) []match {
	found = f.short.search(text, found)
	found = f.long.search(text, found)
	if f.bare.origins == nil || len(text) < shortestLong {
		return found
	}
	inBare := f.bare.search(lettersAndDigits(text), nil)
	if inBare == nil {
		return found
	}
	var offsets []int
	for i := range bareOffsets(text) {
		offsets = append(offsets, i)
	}
	for _, m := range inBare {
		found = append(found, match{start: offsets[m.start], end: offsets[m.end-1] + 1, origin: m.origin})
	}
	return found
}

func isBare(b byte) bool { return isDigit(b) || 'a' <= b|0x20 && b|0x20 <= 'z' || b >= utf8.RuneSelf }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// bareOffsets yields the place of each byte that is no space and no punctuation. A word processor or a web page
// parts a card number with no-break spaces or dashes that ASCII lacks.
func bareOffsets(text string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < len(text); i++ {
			if text[i] >= utf8.RuneSelf {
				r, size := utf8.DecodeRuneInString(text[i:])
				if unicode.In(r, unicode.Z, unicode.P, unicode.Cf) {
					i += size - 1
					continue
				}
			}
			if isBare(text[i]) && !yield(i) {
				return
			}
		}
	}
}

// lettersAndDigits drops the spaces and the punctuation.
func lettersAndDigits(text string) string {
	var bare strings.Builder
	bare.Grow(len(text))
	for i := range bareOffsets(text) {
		bare.WriteByte(text[i])
	}
	return bare.String()
}

// origins says which secret a spelling belongs to.
type origins map[string]*Origin

// put keeps the first origin of a spelling, unless a later one guards more.
func (o *origins) put(spelling string, origin *Origin) {
	if *o == nil {
		*o = origins{}
	}
	if held := (*o)[spelling]; held == nil || held.OnlyInMessages && !origin.OnlyInMessages {
		(*o)[spelling] = origin
	}
}

// substrings finds texts of at least eight bytes, by their first eight.
type substrings struct {
	origins origins
	// usual has, for each start, a bit for each length under 64 bytes, and longer lists the others.
	// Most secrets thus cost no memory that the collector must follow.
	usual  map[uint64]uint64
	longer map[uint64][]int
	// filter has a bit for the hash of each such start, which spares most places in a text the look into the map.
	filter [32]uint64
}

func startOf(text string) uint64 { return binary.LittleEndian.Uint64([]byte(text[:8])) }

func filterBit(start uint64) (word int, bit uint64) {
	hash := start * 0x9e3779b97f4a7c15 >> (64 - 11)
	return int(hash / 64), 1 << (hash % 64)
}

func (s *substrings) add(text string, origin *Origin) {
	if s.usual == nil {
		s.usual, s.longer = map[uint64]uint64{}, map[uint64][]int{}
	}
	s.origins.put(text, origin)
	start := startOf(text)
	if len(text) < 64 {
		s.usual[start] |= 1 << len(text)
	} else if !slices.Contains(s.longer[start], len(text)) {
		s.longer[start] = append(s.longer[start], len(text))
	}
	word, bit := filterBit(start)
	s.filter[word] |= bit
}

// lengthsOf yields the lengths of the texts that have a start.
func (s *substrings) lengthsOf(start uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for lengths := s.usual[start]; lengths != 0; lengths &= lengths - 1 {
			if !yield(bits.TrailingZeros64(lengths)) {
				return
			}
		}
		slices.Values(s.longer[start])(yield)
	}
}

// longestRescanned bounds the search inside a match, where a secret that repeats itself would match again at every byte.
const longestRescanned = 256

func (s *substrings) search(text string, found []match) []match {
	for i := 0; s.origins != nil && i+shortestLong <= len(text); i++ {
		start := startOf(text[i:])
		word, bit := filterBit(start)
		if s.filter[word]&bit == 0 {
			continue
		}
		next := i
		for length := range s.lengthsOf(start) {
			end := i + length
			if end > len(text) || s.origins[text[i:end]] == nil {
				continue
			}
			found = append(found, match{start: i, end: end, origin: s.origins[text[i:end]]})
			if length > longestRescanned {
				next = max(next, end-longestRescanned)
			}
		}
		i = next
	}
	return found
}

// words finds short texts where they stand as whole words.
type words struct {
	origins origins
	lengths uint32 // a bit for each length in bytes
	firsts  [256]bool
}

func (w *words) add(text string, origin *Origin) {
	w.origins.put(text, origin)
	w.lengths |= 1 << len(text)
	w.firsts[text[0]] = true
}

func (w *words) search(text string, found []match) []match {
	for i := 0; w.origins != nil && i < len(text); i++ {
		if !w.firsts[text[i]] || insideWord(text, i) {
			continue
		}
		for lengths := w.lengths; lengths != 0; lengths &= lengths - 1 {
			end := i + bits.TrailingZeros32(lengths)
			if end <= len(text) && w.origins[text[i:end]] != nil && !insideWord(text, end) {
				found = append(found, match{start: i, end: end, origin: w.origins[text[i:end]]})
			}
		}
	}
	return found
}

// insideWord reports whether a cut before text[i] would part a word, or a number at its decimal point.
func insideWord(text string, i int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:i])
	after, _ := utf8.DecodeRuneInString(text[i:])
	return joins(before) && joins(after) || isDecimalPoint(text, i) || isDecimalPoint(text, i-1)
}

func isDecimalPoint(text string, i int) bool {
	return i > 0 && i+1 < len(text) && text[i] == '.' && isDigit(text[i-1]) && isDigit(text[i+1])
}

// joins is false for the scripts that put no spaces between words, where any character may begin one.
func joins(r rune) bool {
	if r < utf8.RuneSelf {
		return isBare(byte(r))
	}
	return unicode.In(r, unicode.Letter, unicode.Digit) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}
