package value

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Why a value is no amount. The errors of ParseMoney and MoneyOf wrap one of these.
var (
	ErrNotMoney       = errors.New("is not an amount of money")
	ErrMoneyTooFine   = errors.New("is finer than a millionth of a dollar")
	ErrMoneyTooLarge  = errors.New("is too large for an amount of money")
	ErrMoneyCurrency  = errors.New("is not in US dollars")
	ErrMoneyAmbiguous = errors.New("is ambiguous")
)

const moneyDecimals = 6

// MoneyOf converts an amount, a number or text that spells an exact amount. It never rounds.
func MoneyOf(v Value) (Money, error) {
	switch v.Kind() {
	case KindMoney:
		return v.Money(), nil
	case KindInt:
		return ParseMoney(strconv.FormatInt(v.Int(), 10))
	case KindReal:
		return ParseMoney(strconv.FormatFloat(v.Real(), 'f', -1, 64))
	case KindString:
		return ParseMoney(v.Str())
	default:
		return 0, fmt.Errorf("a value of kind %s %w", v.Kind(), ErrNotMoney)
	}
}

// ParseMoney reads an exact amount of dollars that has a decimal point or no decimals:
// 12.50, $1,200.00, -$3, (4.00), 1 200.50 USD.
func ParseMoney(text string) (Money, error) {
	amount, err := readMoney(text, '.', ',')
	if errors.Is(err, ErrNotMoney) {
		if other, otherErr := readMoney(text, ',', '.'); otherErr == nil {
			err = fmt.Errorf("%w: if the comma marks decimals, write %s", ErrMoneyAmbiguous, other.Decimal())
		}
	}
	return amount, aboutText(text, err)
}

// ParseMoneyDecimalComma reads an amount from a file that may use decimal commas. It accepts
// what has one reading, such as 12,50 or 1.200,00 or 12.50, and refuses 1,200 and 1.200.
func ParseMoneyDecimalComma(text string) (Money, error) {
	comma, commaErr := readMoney(text, ',', '.')
	point, pointErr := readMoney(text, '.', ',')
	switch {
	case errors.Is(commaErr, ErrNotMoney):
		return point, aboutText(text, pointErr)
	case commaErr == nil && pointErr == nil && comma != point:
		return 0, aboutText(text, fmt.Errorf("%w: it is %s with a decimal comma and %s with a decimal point",
			ErrMoneyAmbiguous, comma, point))
	default:
		return comma, aboutText(text, commaErr)
	}
}

func aboutText(text string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%.40q %w", text, err)
}

func readMoney(text string, decimalMark, groupMark rune) (Money, error) {
	digits, negative := bareAmount(text)
	whole, fraction, _ := strings.Cut(digits, string(decimalMark))
	whole = ungrouped(whole, groupMark)
	if whole == "" && fraction == "" || !allDigits(whole) || !allDigits(fraction) {
		if namesOtherCurrency(digits) {
			return 0, ErrMoneyCurrency
		}
		return 0, ErrNotMoney
	}
	fraction = strings.TrimRight(fraction, "0")
	if len(fraction) > moneyDecimals {
		return 0, ErrMoneyTooFine
	}
	size, err := strconv.ParseUint(whole+fraction+"000000"[len(fraction):], 10, 64)
	if err != nil || size > math.MaxInt64 {
		return 0, ErrMoneyTooLarge
	}
	if negative {
		return -Money(size), nil
	}
	return Money(size), nil
}

// bareAmount takes off one sign, or an accountant's brackets, and one mark of the dollar.
func bareAmount(text string) (digits string, negative bool) {
	digits, negative, signed := cutSign(strings.TrimSpace(text))
	digits = cutDollarMark(digits)
	if !signed {
		digits, negative, _ = cutSign(digits)
	}
	return digits, negative
}

func cutSign(text string) (rest string, negative, found bool) {
	if strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")") {
		return strings.TrimSpace(text[1 : len(text)-1]), true, true
	}
	for _, sign := range [...]string{"-", "\u2212", "+"} {
		if rest, found := strings.CutPrefix(text, sign); found {
			return strings.TrimSpace(rest), sign != "+", true
		}
	}
	return text, false, false
}

func cutDollarMark(text string) string {
	for _, mark := range [...]string{"USD", "US$", "$"} {
		switch rest := len(text) - len(mark); {
		case rest < 0:
		case strings.EqualFold(text[:len(mark)], mark):
			return strings.TrimSpace(text[len(mark):])
		case strings.EqualFold(text[rest:], mark):
			// "$12 USD" says the same thing twice.
			return strings.TrimSpace(strings.TrimPrefix(text[:rest], "$"))
		}
	}
	return text
}

// ungrouped takes the marks out of 1,234,567. Anything but regular groups of three stays as it is, and so is no number.
func ungrouped(whole string, groupMark rune) string {
	for _, mark := range [...]rune{groupMark, ' ', '\u00a0', '\u202f', '\'', '\u2019'} {
		if !strings.ContainsRune(whole, mark) {
			continue
		}
		first := true
		for group := range strings.SplitSeq(whole, string(mark)) {
			if first && (group == "" || len(group) > 3 || group[0] == '0') || !first && len(group) != 3 {
				return whole
			}
			first = false
		}
		return strings.ReplaceAll(whole, string(mark), "")
	}
	return whole
}

func allDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// namesOtherCurrency recognises a figure beside a currency's sign or its three-letter code.
func namesOtherCurrency(text string) bool {
	if !strings.ContainsAny(text, "0123456789") {
		return false
	}
	mark := strings.Trim(text, "0123456789.,+- \u00a0")
	isCode := len(mark) == 3 && strings.Trim(mark, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" && mark != "USD"
	return isCode || mark != "$" && strings.ContainsFunc(mark, func(r rune) bool { return unicode.Is(unicode.Sc, r) })
}
