package syntax

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// scanner cuts a file into tokens. Where it meets a mistake, it reports it and emits what was most likely meant.
type scanner struct {
	*reporter
	dialect
	text     string
	at       int
	tokens   []Token
	comments []source.Span
	respelt  map[int32]string // what the parser reads in place of a token such as `&&`, by its start

	// A string that spans lines and ends right before a word has probably lost its closing quote.
	sawRunaway bool
}

// dialect says how strings are read.
type dialect struct {
	cutRunaways  bool // one that has probably lost its closing quote ends with its line
	plainStrings bool // `${` is only two characters
}

func span(start, end int) source.Span { return source.Span{Start: int32(start), End: int32(end)} }

func (s *scanner) scan() {
	s.tokens = make([]Token, 0, len(s.text)/5+1)
	if !utf8.ValidString(s.text) || strings.IndexByte(s.text, 0) >= 0 {
		s.refuseEncoding()
	}
	for s.at < len(s.text) && !s.stopped {
		rest := s.text[s.at:]
		switch c := rest[0]; {
		case c == ' ' || c == '\n' || c == '\t':
			s.at++
		case isLetter(c):
			s.word(rest)
		case isDigit(c):
			s.emit(numeral(rest))
		case c == '"':
			s.quoted(rest)
		case c == '$':
			s.money(rest)
		case c == '#' || strings.HasPrefix(rest, "//"):
			s.comment(len(firstLine(rest)))
		case strings.HasPrefix(rest, "/*"):
			s.blockComment(rest)
		default:
			s.punctuation(rest)
		}
	}
}

func (s *scanner) emit(kind Kind, length int) {
	s.tokens = append(s.tokens, Token{Span: s.ahead(length), Kind: kind})
	s.at += length
}

func (s *scanner) emitAs(kind Kind, length int, spelling string) {
	if s.respelt == nil {
		s.respelt = map[int32]string{}
	}
	s.respelt[int32(s.at)] = spelling
	s.emit(kind, length)
}

func (s *scanner) ahead(length int) source.Span { return span(s.at, s.at+length) }

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func (s *scanner) refuseEncoding() {
	for i, r := range s.text {
		if r == 0 {
			s.stop(span(i, i+1), "the file holds a NUL byte, so it is not UTF-8 text").
				help("save it as UTF-8; UTF-16 is read only when it starts with a byte-order mark")
			return
		}
		if r == utf8.RuneError && !strings.HasPrefix(s.text[i:], "\uFFFD") {
			s.stop(span(i, i+1), "the byte 0x%02X is not valid UTF-8", s.text[i]).help("save the file as UTF-8")
			return
		}
	}
}

func (s *scanner) word(rest string) {
	switch n := wordLength(rest); {
	case n < len(rest) && rest[n] >= utf8.RuneSelf && foreignLength(rest) > n:
		s.foreignWord(rest)
	case Reserved(rest[:n]):
		s.emit(Keyword, n)
	default:
		s.emit(Ident, n)
	}
}

// foreignLength measures a word in any script.
func foreignLength(text string) int {
	return len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '_' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
	}))
}

func (s *scanner) foreignWord(rest string) {
	word := rest[:foreignLength(rest)]
	at := strings.IndexFunc(word, func(r rune) bool { return r >= utf8.RuneSelf })
	r, size := utf8.DecodeRuneInString(word[at:])
	s.fault(span(s.at+at, s.at+at+size), "the name %s holds `%c` (%U), but names are ASCII", quote(word), r, r).
		help("use the letters A to Z, digits and `_`; other characters may stand in strings and comments")
	s.emit(Ident, len(word))
}

// numeral measures the date, percentage, duration or number at the start of text.
func numeral(text string) (Kind, int) {
	for _, shape := range [...]string{"0000-00-00T00:00:00", "0000-00-00T00:00", "0000-00-00"} {
		if hasShape(text, shape) {
			return Date, len(shape)
		}
	}
	n := numberLength(text)
	if strings.HasPrefix(text[n:], "%") {
		return Percent, n + 1
	}
	switch unit := text[n : n+wordLength(text[n:])]; unit {
	case "ms", "s", "sec", "m", "min", "h", "d":
		return Duration, n + len(unit)
	}
	return Number, n
}

// hasShape reports whether text begins like shape, in which 0 stands for any digit.
func hasShape(text, shape string) bool {
	if len(text) < len(shape) {
		return false
	}
	for i := range len(shape) {
		if text[i] != shape[i] && (shape[i] != '0' || !isDigit(text[i])) {
			return false
		}
	}
	return true
}

func numberLength(text string) int {
	n := digitsLength(text)
	if n > 0 && hasShape(text[n:], ".0") {
		n += 1 + digitsLength(text[n+1:])
	}
	return n
}

func (s *scanner) money(rest string) {
	n := 1 + numberLength(rest[1:])
	plain := n
	for n > 1 && hasShape(rest[n:], ",000") && !hasShape(rest[n:], ",0000") {
		n += 1 + numberLength(rest[n+1:])
	}
	switch suffix := wordLength(rest[n:]); {
	case n == 1:
		n = len(rest) - len(strings.TrimLeft(rest[1:], " -."))
		n += wordLength(rest[n:])
		s.fault(s.ahead(n), "`$` must be followed directly by an amount").help("write it like `$12.50`, `$0.25` or `-$3`")
	case n > plain:
		s.fault(s.ahead(n), "an amount is written without separators").replace(strings.ReplaceAll(rest[:n], ",", ""))
	case suffix > 0:
		n += suffix
		s.fault(s.ahead(n), "%s is not an amount", quote(rest[:n])).help("write out all the digits, as in `$5000`")
	default:
		if _, err := value.ParseMoney(rest[:n]); err != nil {
			s.fault(s.ahead(n), "%v", err)
			break
		}
		s.emit(Money, n)
		return
	}
	s.emitAs(Money, n, "$0")
}

func (s *scanner) quoted(rest string) {
	// A quote inside a value does not end the string.
	last, closed := 0, false
	if !s.plainStrings {
		last, closed = closingQuote(rest, 0, 0)
	}
	end := 1
	for ; end < len(rest) && (rest[end] != '"' || closed && end < last); end++ {
		if rest[end] != '\\' {
			continue
		}
		if end++; end < len(rest) && rest[end] == '\n' {
			s.fault(span(s.at+end-1, s.at+end), "a backslash cannot stand before a line break").
				help("remove it: a string may span lines as it is")
		}
	}
	runaway := end+1 < len(rest) && wordLength(rest[end+1:]) > 0 && strings.Contains(rest[:end], "\n")
	s.sawRunaway = s.sawRunaway || runaway
	if end >= len(rest) || runaway && s.cutRunaways {
		s.unclosedString(firstLine(rest))
		return
	}
	if s.plainStrings && strings.Contains(rest[:end], valueOpener) {
		s.emitAs(String, end+1, ast.Quote(plainEscapes.Replace(rest[1:end])))
		return
	}
	s.emit(String, end+1)
}

func (s *scanner) unclosedString(line string) {
	if at := strings.LastIndex(line, "”"); at > 0 {
		s.fault(span(s.at+at, s.at+at+len("”")), "this string ends in a curly quote").replace(`"`)
		s.emitAs(String, at+len("”"), line[:at]+`"`)
		return
	}
	text := strings.TrimRight(line, " \t,{}])")
	s.fault(s.ahead(len(text)), "this string is never closed").label("no closing `\"`")
	s.emitAs(String, len(text), text+`"`)
}

func (s *scanner) comment(length int) {
	s.comments = append(s.comments, s.ahead(length))
	s.at += length
}

func (s *scanner) blockComment(rest string) {
	if end := strings.Index(rest[2:], "*/"); end >= 0 {
		s.comment(end + len("/**/"))
		return
	}
	s.stop(s.ahead(2), "this comment is never closed").label("no `*/` follows")
}

func (s *scanner) punctuation(rest string) {
	switch rest[:min(2, len(rest))] {
	case "==", "!=", ">=", "<=", "->", "=>":
		s.emit(Punct, 2)
		return
	}
	switch rest[0] {
	case '{':
		s.emit(Open, 1)
	case '}':
		s.emit(Close, 1)
	case ':', '=':
		s.emit(Separator, 1)
	case '(', ')', '[', ']', ',', '.', '>', '<', '+', '-', '*', '/', '?':
		s.emit(Punct, 1)
	default:
		s.foreign(rest)
	}
}

// lookalikes are what other languages and word processors put in place of an operator.
var lookalikes = [...]struct{ written, meant string }{
	{"&&", "AND"}, {"&", "AND"}, {"||", "OR"}, {"|", "OR"}, {"!", "NOT"},
	{"≥", ">="}, {"≤", "<="}, {"≠", "!="}, {"−", "-"}, {"–", "-"}, {"—", "-"}, {"×", "*"},
}

// foreign deals with a character that no token holds.
func (s *scanner) foreign(rest string) {
	for _, l := range lookalikes {
		if strings.HasPrefix(rest, l.written) {
			s.lookalike(l.written, l.meant)
			return
		}
	}
	switch r, size := utf8.DecodeRuneInString(rest); {
	case strings.ContainsRune("“”„‘’'`", r):
		s.wrongQuotes(rest, r)
	case unicode.IsLetter(r):
		s.foreignWord(rest)
	case unicode.IsSpace(r) || unicode.Is(unicode.Cf, r):
		s.wrongSpace(rest, r)
	case r == ';':
		s.fault(s.ahead(1), "`;` does not end or separate anything").replace("")
		s.at++
	default:
		s.fault(s.ahead(size), "unexpected character %s (%U)", quote(string(r)), r)
		s.at = len(s.text) - len(strings.TrimLeft(rest, string(r)))
	}
}

func (s *scanner) lookalike(written, meant string) {
	kind, replacement := Punct, meant
	if Reserved(meant) {
		kind = Keyword
		if s.at > 0 && !strings.ContainsRune(" \t\n(", rune(s.text[s.at-1])) {
			replacement = " " + replacement
		}
		if !strings.HasPrefix(s.text[s.at+len(written):], " ") {
			replacement += " "
		}
	}
	s.fault(s.ahead(len(written)), "`%s` is not an operator", written).replace(replacement)
	s.emitAs(kind, len(written), meant)
}

func (s *scanner) wrongQuotes(rest string, opener rune) {
	closers, message := `”“"`, "a string takes straight quotes, not curly quotes"
	switch opener {
	case '‘', '’':
		closers = `’‘'`
	case '\'', '`':
		closers, message = string(opener), "a string takes double quotes"
	}
	size := utf8.RuneLen(opener)
	length := strings.IndexAny(rest[size:], closers+"\n")
	if length < 0 || rest[size+length] == '\n' {
		s.fault(s.ahead(size), "%s", message)
		s.at += size
		return
	}
	_, closerSize := utf8.DecodeRuneInString(rest[size+length:])
	meant := `"` + strings.ReplaceAll(rest[size:size+length], `"`, `\"`) + `"`
	s.fault(s.ahead(size+length+closerSize), "%s", message).replace(meant)
	s.emitAs(String, size+length+closerSize, meant)
}

func (s *scanner) wrongSpace(rest string, r rune) {
	run := rest[:len(rest)-len(strings.TrimLeft(rest, string(r)))]
	what, meant := fmt.Sprintf("an unusual space (%U)", r), strings.Repeat(" ", utf8.RuneCountInString(run))
	switch {
	case r == '\u00A0' || r == '\u202F':
		what = fmt.Sprintf("a no-break space (%U)", r)
	case r == '\uFEFF':
		what, meant = "a byte-order mark after the start of the file", ""
	case !unicode.IsSpace(r):
		what, meant = fmt.Sprintf("an invisible character (%U)", r), ""
	}
	s.fault(s.ahead(len(run)), "%s cannot stand outside a string or comment", what).replace(meant)
	s.at += len(run)
}
