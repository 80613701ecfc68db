package audit

import (
	"bytes"
	"encoding/json"
	"slices"
)

// link is what a walk needs to know of a record, whether that comes from the store or from an export.
type link struct {
	format     int
	number     int64
	prev, hash Hash
	intact     bool // its content has the hash that it claims
	erasedBy   int64
	censored   bool
	line       []byte
	kind, run  []byte // parts of the line, which the walk finds once for all who look at it
}

// parseLink reads the fields at the two ends of a record's line, and checks its hash. It decodes no body.
func parseLink(line []byte) (l link, ok bool) {
	cut := lastIndex(line, hashField)
	if cut < 0 {
		return link{}, false
	}
	hashed := line[:cut]
	if !l.parseStart(hashed) || !l.parseEnd(line[cut+len(hashField):]) {
		return link{}, false
	}
	l.line = line
	switch {
	case l.erasedBy != 0 && l.format == 1:
		l.intact = true // only its erasure can vouch for it
	case endsInField(hashed, digestField, hexLength):
		// Anybody can take the text out of a line. That must not pass without an erasure or a checkpoint to answer for it.
		l.intact = (l.erasedBy != 0 || l.censored) && erasedLineHas(l.hash, hashed)
	case l.censored:
		l.intact = false // it would end in a digest
	case l.erasedBy == 0 && endsInSalt(hashed):
		l.intact = wholeLineHas(l.hash, hashed)
	default:
		l.intact = sumLine(hashed, layout{}) == l.hash
	}
	return l, true
}

// bodyOf decodes the body of a record, if that is of the kind and has not been erased.
func bodyOf[Body any](l link, kind string) (body Body, ok bool) {
	if l.erasedBy != 0 || string(l.kind) != kind {
		return body, false
	}
	var record struct{ Body Body }
	err := json.Unmarshal(l.line, &record)
	return record.Body, err == nil
}

func (l *link) parseStart(line []byte) bool {
	rest, starts := bytes.CutPrefix(line, []byte(lineStart))
	version, rest, _ := bytes.Cut(rest, []byte(numberField))
	digits, rest, _ := bytes.Cut(rest, []byte(prevField))
	l.format, l.number = int(parseCount(version)), parseCount(digits)
	if !starts || l.format == 0 || l.format > Format || l.number == 0 || len(rest) < hexLength {
		return false
	}
	return l.prev.UnmarshalText(rest[:hexLength]) == nil
}

// parseKind reads the kind and the run, which stand before the body and hold nothing that JSON would escape.
func (l *link) parseKind() {
	_, rest, _ := bytes.Cut(l.line, []byte(`,"kind":"`))
	l.kind, rest, _ = bytes.Cut(rest, []byte(`"`))
	if rest, named := bytes.CutPrefix(rest, []byte(`,"run":"`)); named {
		l.run, _, _ = bytes.Cut(rest, []byte(`"`))
	}
}

// parseEnd reads from the hash on. The hash does not cover that, so it has to be spelled as an export spells it.
func (l *link) parseEnd(end []byte) bool {
	claimed, rest, _ := bytes.Cut(end, []byte(`"`))
	rest, closed := bytes.CutSuffix(rest, []byte(`}`))
	if digits, erased := bytes.CutPrefix(rest, []byte(erasedByField)); erased {
		l.erasedBy = parseCount(digits)
	}
	l.censored = string(rest) == censoredField
	isKnownEnd := len(rest) == 0 || l.erasedBy != 0 || l.censored
	return closed && isKnownEnd && l.hash.UnmarshalText(claimed) == nil && !slices.ContainsFunc(claimed, isCapital)
}

func isCapital(c byte) bool { return 'A' <= c && c <= 'Z' }

// lastIndex finds a field near the end of a line. There it takes a fraction of the time of bytes.LastIndex, which hashes.
func lastIndex(line []byte, field string) int {
	for i := len(line) - len(field); i >= 0; i-- {
		if line[i] == field[0] && string(line[i:i+len(field)]) == field {
			return i
		}
	}
	return -1
}

// parseCount returns 0 for anything but a whole number above it.
func parseCount(digits []byte) (n int64) {
	const longest = 18
	if len(digits) > longest {
		return 0
	}
	for _, digit := range digits {
		if digit < '0' || digit > '9' {
			return 0
		}
		n = 10*n + int64(digit-'0')
	}
	return n
}

func endsInSalt(line []byte) bool { return endsInField(line, saltField, 2*saltSize) }

// endsInField is never true of a line that ends with its body, which is one JSON value.
func endsInField(line []byte, field string, length int) bool {
	start := len(line) - len(field) - length - len(`"`)
	return start >= 0 && bytes.HasPrefix(line[start:], []byte(field)) && line[len(line)-1] == '"'
}

// wholeLineHas checks a line that still holds its outside text, given up to its hash.
func wholeLineHas(hash Hash, line []byte) bool {
	var room [16]Span
	rest, text := cutSpans(line[:len(line)-len(saltField)-2*saltSize-len(`"`)], textField, room[:0])
	at, ok := layoutOf(rest)
	at.whole, at.text = true, text
	return ok && len(text)+len(at.amounts) > 0 && fits(text, line[at.bodyStart:at.bodyEnd]) && sumLine(line, at) == hash
}

// erasedLineHas checks a line that ends in a digest.
func erasedLineHas(hash Hash, line []byte) bool {
	at, ok := layoutOf(line[:len(line)-len(digestField)-hexLength-len(`"`)])
	return ok && sumLine(line, at) == hash
}

// layoutOf reads a line that ends with its body, or with the list of its amounts.
func layoutOf(line []byte) (at layout, ok bool) {
	line, at.amounts = cutSpans(line, amountsField, nil)
	head := bytes.Index(line, []byte(bodyField))
	at.bodyStart, at.bodyEnd = head+len(bodyField), len(line)
	return at, head >= 0
}

// cutSpans takes a field that appendSpans has spelled off the end of a line, if it stands there, and appends its spans.
// An offset that is no number reads as 0, which fits no body.
func cutSpans(line []byte, field string, spans []Span) (rest []byte, _ []Span) {
	named := bytes.TrimRight(line, "[],0123456789")
	rest, found := bytes.CutSuffix(named, []byte(field))
	if !found {
		return line, nil
	}
	pairs := bytes.Trim(line[len(named):], "[]")
	if len(pairs) == 0 {
		return rest, nil
	}
	for pair := range bytes.SplitSeq(pairs, []byte("],[")) {
		start, end, _ := bytes.Cut(pair, []byte(","))
		spans = append(spans, Span{Start: int(parseCount(start)), End: int(parseCount(end))})
	}
	return rest, spans
}
