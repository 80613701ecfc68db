package input

// A report ends each group of rows with its sum. Run as a record, that row would pay everything again.
// But Total Wine and Cafe Total are honest payees, so the more a label could be a name, the more else must show that it is none.

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/agentl-dev/agentl/lang/value"
)

var errTotals = errors.New("this looks like a row of totals, which is no record; take it out of the file")

var (
	totalWords = []string{
		"total", "totals", "subtotal", "subtotals", "sub-total", "sum", "summe", "zwischensumme", "gesamt", "gesamtsumme", "ergebnis",
		"gesamtergebnis", "totale", "totaal", "subtotaal", "eindtotaal", "sous-total", "totaux", "somme", "totales", "subtotale", "razem",
		"итог", "итого", "всего", "合計", "小計", "総計", "集計", "合计", "小计", "总计", "汇总", "합계", "소계", "총합계",
	}
	// summaryWords follow a group's name where a spreadsheet does not say that it adds.
	summaryWords = []string{"result", "average", "count"}
	// plainWords may stand beside one of those without making a name.
	plainWords = []string{
		"grand", "sub", "report", "page", "overall", "net", "gross", "amount", "due", "paid", "payable", "outstanding", "balance", "usd",
		"general", "général", "geral", "complessivo", "общий",
	}
)

// label is what a cell says of its row.
type label uint8

const (
	noTotal label = iota
	// sureTotal is "Total", "Grand total" or "Total for Acme".
	sureTotal
	// likelyTotal is "Acme Total", as a spreadsheet writes it.
	likelyTotal
	// perhapsTotal is "Total Acme", as an accounting program writes it, or "Acme total".
	perhapsTotal
	// summary is "Acme Average", which counts only below Acme's rows.
	summary
)

// labelOf also returns the name of the group that a label may be the total of.
func labelOf(cell string) (_ label, group string) {
	const longest = 200
	if len(cell) > longest {
		return noTotal, ""
	}
	words := wordsOf(cell)
	isTotal := func(word string) bool { return among(strings.TrimSuffix(word, ":"), totalWords...) }
	isName := func(word string) bool { return !isTotal(word) && !among(strings.Trim(word, "()"), plainWords...) }
	// Dim Sum is a dish, and "wrong total" a complaint.
	isLabel := func(word string) bool {
		return isTotal(word) && !among(word, "sum") && !unicode.IsLower([]rune(word)[0])
	}
	first, last := slices.IndexFunc(words, isTotal), len(words)-1
	switch {
	case first < 0 && last > 0 && among(words[last], summaryWords...):
		return summary, strings.Join(words[:last], " ")
	case first < 0:
		return noTotal, ""
	case !slices.ContainsFunc(words, isName):
		return sureTotal, ""
	case first < last && strings.HasSuffix(words[first], ":") && (first == 0 || isLabel(words[first])):
		return sureTotal, ""
	case first == 0 && among(words[1], "for", "für", "pour", "-", ":"):
		return sureTotal, ""
	case among(words[0], "subtotal", "sub-total") || first == 1 && among(words[0], "sub", "grand"):
		return sureTotal, ""
	case isTotal(words[last]):
		group = strings.TrimRight(strings.Join(words[:last], " "), " -:")
		if isLabel(words[last]) {
			return likelyTotal, group
		}
		return perhapsTotal, group
	case isTotal(words[0]):
		return perhapsTotal, strings.Join(words[1:], " ")
	}
	return noTotal, ""
}

// wordsOf leaves out the marks that set a label off.
func wordsOf(label string) []string {
	words := strings.Fields(strings.Trim(label, ":*= "))
	for i, word := range words {
		if among(word, "(total)", "(subtotal)") {
			words[i] = strings.Trim(word, "()")
		}
	}
	return words
}

// totals finds the rows of totals in a table, and must be shown every row.
type totals struct {
	// kinds holds what each column of the file is read as.
	kinds []cellKind
	// above is the latest row that was a record, and headings the latest rows of one cell, which open a group.
	above, headings []string
}

type cellKind uint8

const (
	unknownCell cellKind = iota
	textCell             // the program reads it as text, or it is named like an id or is part of the key
	figureCell
	currencyCell
)

func newTotals(names []string, layout Layout, at, key []int) totals {
	kinds := make([]cellKind, len(names))
	for i, column := range layout.Columns {
		switch {
		case at[i] < 0:
		case slices.Contains(key, i) || column.Date || column.Type == value.TypeString || column.Type == value.TypeSymbol:
			kinds[at[i]] = textCell
		case isFigure(column.Type):
			kinds[at[i]] = figureCell
		}
	}
	for i, name := range names {
		_, isCurrency := cutCurrencyWord(name)
		if isCurrency {
			kinds[i] = currencyCell
		} else if kinds[i] == unknownCell && idName().MatchString(name) {
			kinds[i] = textCell
		}
	}
	return totals{kinds: kinds}
}

// isTotal recognises a label beside nothing but figures.
func (t *totals) isTotal(cells []string) bool {
	cells = cells[:len(t.kinds)]
	if t.closesGroupAbove(cells) {
		return true
	}
	for at, cell := range cells {
		if isFilling(cell) || t.kinds[at] == figureCell && isAnyNumeral(cell) {
			continue
		}
		if t.labels(cells, at) {
			return true
		}
		if t.kinds[at] != currencyCell {
			break
		}
	}
	t.remember(cells)
	return false
}

// closesGroupAbove recognises "Total for Acme" right below "Acme", in a row that lacks a cell of that one.
// That is sure enough whatever else the row repeats, such as a date or a running number.
func (t *totals) closesGroupAbove(cells []string) bool {
	isLabelled, lacksCell := false, false
	for at, above := range t.above {
		before, after, found := strings.Cut(cells[at], above)
		switch {
		case above == "":
		case cells[at] == "":
			lacksCell = true
		case found && strings.ContainsFunc(before+after, unicode.IsUpper):
			kind, _ := labelOf(before + after)
			isLabelled = isLabelled || kind == sureTotal
		}
	}
	return isLabelled && lacksCell
}

func (t *totals) labels(cells []string, at int) bool {
	kind, group := labelOf(cells[at])
	if kind == noTotal {
		return false
	}
	figures, texts, lost := 0, 0, 0
	for i, cell := range cells {
		switch {
		case i == at || t.kinds[i] == currencyCell:
		case cell == "" && t.above != nil && t.above[i] != "":
			lost++
		case isFilling(cell):
		case !isSum(cell):
			return false
		case t.kinds[i] == textCell: // such as an invoice's number
			texts++
		default:
			figures++
		}
	}
	isGroup := func(cell string) bool { return strings.EqualFold(cell, group) }
	switch {
	case figures+texts == 0:
		return false
	case kind == sureTotal || slices.ContainsFunc(t.above, isGroup) || slices.ContainsFunc(t.headings, isGroup):
		return true
	}
	return texts == 0 && (kind == likelyTotal || kind == perhapsTotal && lost >= 2)
}

func (t *totals) remember(cells []string) {
	const mostHeadings = 64
	first := slices.IndexFunc(cells, func(cell string) bool { return cell != "" })
	if filled(cells) != first+1 {
		t.above = append(t.above[:0], cells...)
		return
	}
	if len(t.headings) == mostHeadings {
		t.headings = slices.Delete(t.headings, 0, 1)
	}
	t.headings = append(t.headings, strings.Clone(cells[first]))
}

func isAnyNumeral(cell string) bool { return isNumeral(cell, '.') || isNumeral(cell, ',') }

// isSum recognises what a column adds up to: a number, an amount in any currency, or hours and minutes.
func isSum(cell string) bool {
	return isAnyNumeral(strings.Replace(strings.TrimFunc(cell, isSpaceOrCurrencySign), ":", ".", 1))
}

// isFilling recognises what stands where there is nothing to show, such as the `$ -` of an accountant's zero.
func isFilling(cell string) bool {
	isDash := func(r rune) bool { return unicode.Is(unicode.Pd, r) }
	return strings.TrimFunc(strings.TrimFunc(cell, isSpaceOrCurrencySign), isDash) == "" || saysNothing(cell) || isSheetFault(cell)
}

func isSpaceOrCurrencySign(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Sc, r) }
