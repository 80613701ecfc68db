package input

// Many exports have no field for the currency, and name it once: in a column's header, or in a title or a note.

import (
	"bufio"
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/agentl-dev/agentl/lang/text"
)

var (
	// plainCodes are codes of ISO 4217 that mean nothing else.
	plainCodes = strings.Fields(`aed afn ars aud azn bdt bgn bhd bnd brl bwp byn chf clp cny czk dkk dzd egp etb eur fjd gbp ghs gtq hkd
		hnl hrk huf idr ils inr iqd isk jmd jod jpy kes khr krw kwd kzt lbp lkr mmk mnt mxn myr ngn nok npr nzd omr pgk pkr pln pyg qar
		rmb rsd rwf sek sgd thb tnd twd tzs uah ugx uyu uzs vnd xaf xcd xof xpf zar zmw`)
	// wordlikeCodes are also words or common abbreviations, and count only where a currency is expected.
	wordlikeCodes = strings.Fields(`amd bam bob cad cop crc dop gel irr mad mdl mop mur nad pen php ron rub sar try ttd ves`)
	currencyNames = strings.Fields(`euro euros yen yuan sterling francs rupees pesos kronor kroner zloty rubles reais`)
	// groupWords show that the word before them is a name, as in "EUR desk" and "PHP team".
	groupWords = strings.Fields(`desk team office department dept clinic patients project ltd inc llc`)
	// exchangeWords show that a factor turns one currency into another.
	exchangeWords = []string{"fx", "exchange", "forex", "conversion", "rates", "usd"}
)

// foreignSign finds €, £ and their like, and the letters of C$ and R$.
var foreignSign = text.LazyRegexp(`[^$¢\P{Sc}]|\b(?:A|AU|C|CA|HK|MX|NT|NZ|R|S|SG)\$|[(（]円[)）]|` +
	`(?i:\b(?:australian|canadian|hong kong|new zealand|singapore) dollars?\b)`)

// currencyInName returns the currency other than dollars that `amount_eur`, `Amount (JPY)` or `Price €` names, or "".
func currencyInName(name string) string {
	words := text.Words(name)
	for i, word := range words {
		before := words[:i]
		isSource := i > 0 && words[i-1] == "from" && slices.Contains(before, "usd") // `amount_usd_from_eur`
		if isSource || i+1 < len(words) && slices.Contains(groupWords, words[i+1]) {
			continue
		}
		endsAmount := i > 0 && i == len(words)-1 && NamesAmount(name) && !among(words[i-1], "per", "of") // `cost_per_pen`
		if slices.Contains(plainCodes, word) || endsAmount && slices.Contains(wordlikeCodes, word) {
			return strings.ToUpper(word)
		}
		if slices.Contains(currencyNames, word) {
			return word
		}
	}
	if strings.ContainsFunc(name, func(r rune) bool { return r == '$' || r == ' ' || r > unicode.MaxASCII }) {
		return foreignSign().FindString(name)
	}
	return ""
}

// statedCurrency finds the word that stands where a title gives its currency: "in EUR", "(EUR)", "Currency: EUR".
var statedCurrency = sync.OnceValue(func() *regexp.Regexp {
	const preposition = `\b(?:in|en|em)\s+(?:(?:thousands|millions) of\s+)?`
	return regexp.MustCompile(`(?i)(?:` + preposition + `|[(\[]|(?:` + strings.Join(currencyWords, "|") + `)\PL*)(\pL+)`)
})

// groupName finds "EUR desk", but not "in EUR" or "Currency: EUR" before such a word.
var groupName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(\b(?:in|en|em) |: ?)?\b\pL+ (?:` + strings.Join(groupWords, "|") + `)\b`)
})

func withoutGroupNames(titles string) string {
	return groupName().ReplaceAllStringFunc(titles, func(match string) string {
		if isStated := groupName().FindStringSubmatch(match)[1] != ""; isStated {
			return match
		}
		return ""
	})
}

// currencyInTitles returns the currency other than dollars that the titles and notes of a table give, or "".
// What they state prevails over what they mention, as in "Amounts in USD, at today's EUR rate".
func currencyInTitles(titles []string) string {
	if len(titles) == 0 {
		return ""
	}
	whole := withoutGroupNames(strings.Join(titles, "\n"))
	statesDollars := false
	for _, match := range statedCurrency().FindAllStringSubmatch(whole, -1) {
		word := strings.ToLower(match[1])
		isWordlike := slices.Contains(wordlikeCodes, word) && match[1] == strings.ToUpper(word)
		if isWordlike || slices.Contains(plainCodes, word) || slices.Contains(currencyNames, word) {
			return match[1]
		}
		statesDollars = statesDollars || word == "usd"
	}
	if statesDollars {
		return ""
	}
	for word := range strings.FieldsFuncSeq(whole, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if word == strings.ToUpper(word) && slices.Contains(plainCodes, strings.ToLower(word)) {
			return word
		}
	}
	return foreignSign().FindString(whole)
}

// notesBelow returns what may give a table's currency from below its header: a row of units right there,
// and a note such as "All amounts in EUR" that stands alone in its row.
func notesBelow(sample []byte, h header, kinds []cellKind) (notes []string) {
	split := splitter{lines: lines{text: bufio.NewReader(bytes.NewReader(sample)), end: lineEnd(sample)}, separator: h.separator}
	isFirst := true
	for {
		cells, line, fault, err := split.next()
		if err != nil {
			return notes
		}
		if fault != nil || line <= h.line || filled(cells) == 0 {
			continue
		}
		isUnits := isFirst && !slices.ContainsFunc(cells, func(cell string) bool { return strings.ContainsFunc(cell, isDigit) })
		isNote := filled(cells) == 1 && len(h.names) > 1 && statedCurrency().MatchString(cells[0])
		if isUnits && filled(cells) > 1 {
			cells = withoutNames(cells, h.names, kinds)
		}
		if isUnits || isNote {
			notes = append(notes, strings.Join(cells, " "))
		}
		isFirst = false
	}
}

// properName is several words that each start with a capital.
var properName = text.LazyRegexp(`^\p{Lu}\S*(?: (?:&|\p{Lu}\S*))+$`)

// withoutNames drops a cell such as "SEK Bank", which is no unit, unless it stands in a column of amounts.
// A first record that has no figure yet looks like a row of units.
func withoutNames(cells, columns []string, kinds []cellKind) (kept []string) {
	for i, cell := range cells {
		mayBeUnit := i >= len(kinds) || kinds[i] == figureCell || NamesAmount(columns[i])
		speaksOfAmounts := NamesAmount(cell) || statedCurrency().MatchString(cell) || foreignSign().MatchString(cell)
		if mayBeUnit || speaksOfAmounts || !properName().MatchString(strings.TrimSpace(cell)) {
			kept = append(kept, cell)
		}
	}
	return kept
}

// startsWithAbbreviation recognises `aed_rental` and `nok_payment`, where the code may mean a defibrillator or the next of kin.
func startsWithAbbreviation(name string) bool {
	words := text.Words(name)
	if len(words) < 2 || !among(words[0], "aed", "ars", "chf", "ils", "mnt", "nok", "npr", "omr", "rsd") {
		return false
	}
	rest := strings.Join(words[1:], " ")
	isConverted := slices.ContainsFunc(words, func(word string) bool { return among(word, "equivalent", "equiv", "converted", "local") })
	return !NamesAmount(rest) && !isConverted && currencyInName(rest) == ""
}

// namesExchangeRate recognises `fx.eur`, `usd_per_eur` and a plain `rate`. `tax_rate` is none.
func namesExchangeRate(path string) bool {
	isRate := path == "rate" || strings.HasSuffix(path, ".rate")
	return isRate || slices.ContainsFunc(text.Words(path), func(word string) bool { return slices.Contains(exchangeWords, word) })
}

// NamesAmount reports whether a field's name shows that it holds an amount.
func NamesAmount(name string) bool {
	letters := lettersOf(name)
	return slices.ContainsFunc(amountWords, func(word string) bool { return strings.Contains(letters, word) })
}
