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
		"gesamtergebnis", "totale", "totaal", "subtotaal", "eindtotaal", "sous-total", "合計", "小計", "総計", "集計",
	}
	// plainWords may stand beside one of those without making a name.
	plainWords = []string{
		"grand", "sub", "report", "page", "overall", "net", "gross", "amount", "due", "paid", "payable", "outstanding", "balance", "usd",
		"general", "général", "geral", "complessivo",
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
)

// labelOf also returns the name of the group that a label may be the total of.
func labelOf(cell string) (_ label, group string) {
	const longest = 200
	if len(cell) > longest {
		return noTotal, ""
	}
	words := strings.Fields(strings.Trim(cell, ":*= "))
	isTotal := func(word string) bool { return among(strings.TrimSuffix(word, ":"), totalWords...) }
	isName := func(word string) bool { return !isTotal(word) && !among(strings.Trim(word, "()"), plainWords...) }
	// Dim Sum is a dish, and "wrong total" a complaint.
	isLabel := func(word string) bool {
		return isTotal(word) && !among(word, "sum") && !unicode.IsLower([]rune(word)[0])
	}
	switch last := len(words) - 1; {
	case !slices.ContainsFunc(words, isTotal):
		return noTotal, ""
	case !slices.ContainsFunc(words, isName):
		return sureTotal, ""
	case isTotal(words[0]) && (strings.HasSuffix(words[0], ":") || among(words[1], "for", "für", "pour", "-", ":")):
		return sureTotal, ""
	case among(words[0], "subtotal", "sub-total"):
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
	textCell             // the program reads it as text, or it is part of the key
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
		if _, isCurrency := cutCurrencyWord(name); isCurrency {
			kinds[i] = currencyCell
		}
	}
	return totals{kinds: kinds}
}

// isTotal recognises a label beside nothing but figures.
func (t *totals) isTotal(cells []string) bool {
	cells = cells[:len(t.kinds)]
	for at, cell := range cells {
		if cell == "" || t.kinds[at] == figureCell && isAnyNumeral(cell) {
			continue
		}
		if t.labels(cells, at) {
			return true
		}
		break
	}
	t.remember(cells)
	return false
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
		case cell == "" || cell == "-":
		case !isAnyNumeral(cell):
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
	return texts == 0 && (kind == likelyTotal || lost >= 2)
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
