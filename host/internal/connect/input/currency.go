package input

// Money is US dollars. Exports and APIs give the currency in a field of its own, so a program that reads an amount and
// never looks at that field would pay 3 yen as $3. Such a record is refused. A program that reads the field decides for itself.

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agentl-dev/agentl/lang/value"
)

var (
	// currencyWords name a currency field, alone or beside a word that says whose it is. Longer ones come first.
	currencyWords = []string{
		"isocurrencycode", "currencyisocode", "currencysymbol", "currencycode", "currencyname", "currencyiso", "currencyref", "currencyid",
		"currency", "ccy", "währung", "waehrung", "devise", "divisa", "moneda", "moeda", "valuta", "waluta", "通貨", "币种",
		"monnaie", "valuutta", "валюта", "货币", "币别", "幣別", "통화",
	}
	// shortCurrencyNames name one only if they stand alone.
	shortCurrencyNames = []string{"cur", "curr", "curcode", "currcode", "crcy", "crncy", "wkz", "whg", "währg", "munt", "měna"}
	// amountWords show that a field holds an amount.
	amountWords = []string{"amount", "total", "price", "fee", "tax", "net", "gross", "balance", "cost", "value", "betrag", "montant"}
	// dollarNames are spelled as lettersOf spells them.
	dollarNames = []string{"usd", "dollar", "usdollar", "unitedstatesdollar", "dollarus", "dólarestadounidense"}
)

func (u Usage) checkCurrencies(record value.Value) error {
	for _, amount := range u.amounts {
		err := eachAt(record, amount, func(found value.Value, way []step) error {
			if isBlank(found) || found.Kind() == value.KindBool {
				return nil
			}
			return u.checkCurrency(amount, way)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// checkCurrency goes by the nearest record around an amount that gives a currency.
func (u Usage) checkCurrency(amount string, way []step) error {
	for depth, record := range slices.Backward(way) {
		if namesDollars(record.name) {
			return nil
		}
		given := currenciesOf(record)
		saysDollars := len(given) == 1 && isDollars(currencyIn(given[0].Value))
		isOverruled := u.inDollars || saysDollars && startsWithAbbreviation(record.name)
		if named := currencyInName(record.name); named != "" && !isOverruled {
			return u.checkConverted(amount, "`"+record.prefix+record.name+"` names "+named)
		}
		if slices.ContainsFunc(given, func(field value.Field) bool { return u.reads(record.prefix + field.Name) }) {
			return nil
		}
		for _, field := range given {
			currency := currencyIn(field.Value)
			if !isDollars(currency) && !u.readsAround(currency, way[:depth]) {
				return fmt.Errorf("`%s` is read as US dollars, and `%s` says %s; to take such amounts, test that field in the program",
					amount, record.prefix+field.Name, describeCurrency(currency))
			}
		}
		if len(given) > 0 {
			return nil
		}
	}
	if u.titleCurrency != "" && !u.inDollars {
		return u.checkConverted(amount, "a title or a note of the table names "+u.titleCurrency)
	}
	return nil
}

// checkConverted refuses an amount whose currency stands in no field that the program could test, unless the program converts it.
func (u Usage) checkConverted(amount, evidence string) error {
	if holds(u.converted, amount) {
		return nil
	}
	return fmt.Errorf("`%s` is read as US dollars, and %s; "+
		"to take such amounts, multiply them in the program by a value with a name such as `exchange_rate`; "+
		`if they are dollars, add currency = "USD" to the entry in the host file that they come from`, amount, evidence)
}

// reads reports whether the program reads a field or a part of it.
func (u Usage) reads(field string) bool {
	return slices.ContainsFunc(u.read, func(path string) bool { return value.Under(fold(path), fold(field)) })
}

// readsAround reports whether the program reads the same currency further out, as that of an invoice whose lines repeat it.
func (u Usage) readsAround(currency string, way []step) bool {
	for _, record := range way {
		for _, field := range currenciesOf(record) {
			if u.reads(record.prefix+field.Name) && strings.EqualFold(currencyIn(field.Value), currency) {
				return true
			}
		}
	}
	return false
}

// currenciesOf returns the fields of a record that give the currency of the amount which the step leads to.
// `Converted Amount` has `Converted Currency`. Failing such a field it has `Currency`, and failing that any which is no other amount's.
func currenciesOf(record step) []value.Field {
	var own, plain, loose []value.Field
	for _, field := range record.fields {
		whose, isCurrency := cutCurrencyWord(field.Name)
		if !isCurrency || field.Name == record.name {
			continue
		}
		switch currency := currencyIn(field.Value); {
		case currency == "":
		case whose == "":
			plain = append(plain, field)
		case !looksLikeCurrency(currency): // such as `Currency Rate` or `multi_currency`
		case strings.Contains(lettersOf(record.name), whose):
			own = append(own, field)
		case !namesPreference(whose) && !hasAmountOf(record.fields, whose):
			loose = append(loose, field)
		}
	}
	switch {
	case own != nil:
		return own
	case plain != nil:
		return plain
	}
	return loose
}

// namesPreference recognises `customer_preferred_currency`, which is a setting and the currency of no amount.
func namesPreference(whose string) bool {
	return among(whose, "default", "display") || strings.Contains(whose, "prefer")
}

// cutCurrencyWord returns what the name of a currency field says beside that it is one.
func cutCurrencyWord(name string) (whose string, found bool) {
	letters := lettersOf(name)
	if slices.Contains(shortCurrencyNames, letters) {
		return "", true
	}
	for _, word := range currencyWords {
		before, after, found := strings.Cut(letters, word)
		if found {
			return before + after, true
		}
	}
	return "", false
}

func hasAmountOf(fields []value.Field, whose string) bool {
	return slices.ContainsFunc(fields, func(field value.Field) bool {
		name := lettersOf(field.Name)
		_, isCurrency := cutCurrencyWord(name)
		return NamesAmount(name) && !isCurrency && strings.Contains(name, whose)
	})
}

// currencyIn returns the text of a currency field, or nothing if it gives none. Some services nest it, as in {"code": "EUR"}.
func currencyIn(field value.Value) string {
	for _, part := range field.Fields() {
		if among(lettersOf(part.Name), "code", "isocode", "iso", "currencycode", "value") {
			return currencyIn(part.Value)
		}
	}
	if id := field.At("id").Str(); isCurrencyCode(id) {
		return id
	}
	if name := field.At("name"); name.Defined() {
		return currencyIn(name)
	}
	if isBlank(field) || !field.IsText() && field.Kind() != value.KindInt {
		return ""
	}
	return strings.TrimSpace(field.Text())
}

func isBlank(cell value.Value) bool {
	text := strings.TrimSpace(cell.Str())
	return cell.Kind() <= value.KindNull || cell.IsText() && (text == "" || text == "-" || saysNothing(text))
}

func isDollars(currency string) bool {
	const isoNumber = "840"
	if among(currency, "$", "US$", "$US", isoNumber) {
		return true
	}
	// The code may stand before or after the name.
	letters := lettersOf(currency)
	return slices.ContainsFunc(dollarNames, func(name string) bool {
		return among(letters, name, name+"s", "usd"+name, "usd"+name+"s", name+"usd", name+"susd")
	})
}

// namesDollars recognises `amount_usd` and `Total (USD)`.
func namesDollars(name string) bool {
	letters := lettersOf(name)
	return strings.HasPrefix(letters, "usd") || strings.HasSuffix(letters, "usd")
}

func looksLikeCurrency(text string) bool {
	isSign := func(r rune) bool { return unicode.Is(unicode.Sc, r) }
	return isCurrencyCode(text) || isDollars(text) || strings.ContainsFunc(text, isSign) && !strings.ContainsFunc(text, isDigit)
}

func isCurrencyCode(text string) bool {
	return len(text) == len("EUR") && len(lettersOf(text)) == len(text) && truthOf(text) == value.Unknown
}

func describeCurrency(text string) string {
	if isCurrencyCode(text) {
		return "that its currency is " + strings.ToUpper(text)
	}
	return "that it has another currency"
}

// lettersOf returns the letters of a text, in lower case.
func lettersOf(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}

// WithCurrencyOf gives an item the currency fields of the nearest record around its list, unless it has one of its own.
// Taken out of its reply, an amount in yen would otherwise pass for dollars. The records are given from the outermost in.
func WithCurrencyOf(around []value.Value) func(item value.Value) value.Value {
	var inherited []value.Field
	for _, record := range around {
		if fields := currencyFields(record); len(fields) > 0 {
			inherited = fields
		}
	}
	return func(item value.Value) value.Value {
		if len(inherited) == 0 || item.Kind() != value.KindRecord || len(currencyFields(item)) > 0 {
			return item
		}
		isReplaced := func(own value.Field) bool {
			return slices.ContainsFunc(inherited, func(field value.Field) bool { return field.Name == own.Name })
		}
		return value.Record(append(slices.DeleteFunc(slices.Clone(item.Fields()), isReplaced), inherited...)...)
	}
}

func currencyFields(record value.Value) []value.Field {
	return currenciesOf(step{fields: record.Fields()})
}
