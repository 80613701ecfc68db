package input

// A spreadsheet takes an id of digits for a number, and saves 4500123456789012 as 4.50012E+15. That would pass for a new key and
// a new reference, so the bill would be paid twice, and it would be the same for many bills. The digits are lost: it is refused.

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/value"
)

// idRole says how sure it is that a field holds an id.
type idRole uint8

const (
	noID idRole = iota
	// perhapsID is text that is passed on, in which only a long number is suspect.
	perhapsID
	surelyID
)

var (
	// exponentPattern needs one digit and then a decimal mark or a plus sign, as every spreadsheet writes it. So 12E45 is an honest id.
	exponentPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?\d(?:[.,]\d+[eE][+-]?|[eE]\+)\d{1,3}$`) })
	// formattedPattern matches 1001.0 and 1,234,567. It leaves out what may be honest, as the code 250.00 and the list 101,102 are.
	formattedPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:[1-9]\d{3,}[.,]0+|(?:[1-9]\d?|\d{3}(?:,\d{3}){2})(?:,\d{3})+(?:\.0+)?)$`)
	})
	// idName matches a name whose last word is that of an id.
	idName = sync.OnceValue(func() *regexp.Regexp {
		const words = `ids?|no|nr|num|number|ref|reference|code|key|account|iban|sku|invoice|order|phone`
		return regexp.MustCompile(`(?i:(?:^|\PL)(?:` + words + `)\.?|#)$|\p{Ll}(?:I[dD]|No|Number|Ref|Reference|Code)$`)
	})
)

var (
	errShortened = errors.New("is a number that a spreadsheet has shortened, so its digits are lost; " +
		"export the file again, and open it only with that column as text")
	errFormatted  = errors.New("is an id that has been formatted as a number, and would pass for another; save it as plain digits")
	errSheetFault = errors.New("is a spreadsheet's mark of a fault, and no id")
	errGarbled    = errors.New("has letters that were garbled when UTF-8 was opened as Windows-1252; export the file again")
	errNotDigits  = errors.New("is a long number with an exponent, a point or more digits than JSON keeps; write the id in quotes")
)

// longNumber is the least that a spreadsheet shortens in a column of ordinary width.
const longNumber = 1e11

func hasExponent(text string) bool {
	return strings.ContainsAny(text, "eE") && (isDigit(rune(text[0])) || text[0] == '-') && exponentPattern().MatchString(text)
}

// roleOf says what a field is to the program. One that is passed on as part of its record counts only if it is named like an id.
func (u Usage) roleOf(field string) idRole {
	isInPassed := slices.ContainsFunc(u.passed, func(path string) bool { return path == "" || value.Under(fold(field), fold(path)) })
	switch {
	case !isInPassed:
		return noID
	case holds(u.references, field) || idName().MatchString(field):
		return surelyID
	case holds(u.passed, field):
		return perhapsID
	}
	return noID
}

// checkID words its error to follow the cell's text.
func checkID(cell value.Value, role idRole) error {
	if role == surelyID && cell.Kind() == value.KindReal && math.Abs(cell.Real()) >= longNumber {
		return errNotDigits
	}
	if role == noID || !cell.IsText() {
		return nil
	}
	text := strings.TrimSpace(cell.Str())
	if role == surelyID && isSheetFault(text) {
		return errSheetFault
	}
	if role == surelyID && isGarbled(text) {
		return errGarbled
	}
	if role == surelyID && strings.ContainsAny(text, ".,") && formattedPattern().MatchString(text) {
		return errFormatted
	}
	if !hasExponent(text) {
		return nil
	}
	number, _ := value.ParseNumber(strings.Replace(text, ",", ".", 1))
	if role == surelyID || math.Abs(number.Float()) >= longNumber {
		return errShortened
	}
	return nil
}

// isSheetFault recognises what a formula leaves when it fails, and the ##### of a column that is too narrow.
func isSheetFault(text string) bool {
	return strings.HasPrefix(text, "#") && (len(text) > 2 && strings.Trim(text, "#") == "" ||
		among(text, "#N/A", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#DIV/0!", "#NULL!", "#ERROR!", "#SPILL!"))
}

// checkIDs looks at every field that is passed on, at any depth.
func (u Usage) checkIDs(record value.Value) error {
	for _, path := range u.passed {
		role := u.roleOf(path)
		err := eachAt(record, path, func(found value.Value, _ []step) error { return checkPassed(path, found, role) })
		if err != nil {
			return err
		}
	}
	return nil
}

func checkPassed(path string, passed value.Value, role idRole) error {
	err := checkID(passed, role)
	if err != nil {
		return fmt.Errorf("%s %w", describeField(path), err)
	}
	for _, field := range passed.Fields() {
		if !field.Value.IsText() || !idName().MatchString(field.Name) {
			continue
		}
		err := checkID(field.Value, surelyID)
		if err != nil {
			return fmt.Errorf("`%s` %w", strings.TrimPrefix(path+"."+field.Name, "."), err)
		}
	}
	return nil
}
