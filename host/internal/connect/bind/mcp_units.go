package bind

// A schema has no word for the unit of an amount, and a tool that counts cents would take $12 for 12 cents. So this file looks for
// signs of cents. It is the one use of descriptions. They are text from outside, and never change the figure that is sent.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

// unit is what is known of how a tool counts an amount.
type unit uint8

const (
	unstated unit = iota
	inDollars
	inCents
	// besideCurrency is the form of payment services, in which an integer counts the currency's smallest unit.
	besideCurrency
)

var (
	namesCents = text.LazyRegexp(`(?i:(^|[._-])(cents?|minor|pence|pennies|subunits?|micros)($|[._\[-])|(minor|smallest)_?unit)|` +
		`[a-z](Cents?|Minor|Pence|Pennies|Subunits?|Micros)($|[A-Z\[])`)
	namesDollars = text.LazyRegexp(`(?i)(dollars|usd)(\[\d+\])*$`)
	saysCents    = text.LazyRegexp(`(?i)\b(cents|in cent|pence|pennies|hundredths|micros|sub-?units?)\b|` +
		`\b(minor|smallest|lowest|fractional)([ -]\w+){0,2}[ -](units?|denomination)\b|` +
		// An example gives the unit away too: "1000 for $10.00", "$10 = 1000".
		`(^|[^$\d.,])\d{3,} ?(=|is|for|means|equals|to charge) ?\$\d|\$[\d.]+ ?(=|is|as|would be) ?\d{3,}\b`)
	saysDollars = text.LazyRegexp(`(?i)\b(in|whole) ([\w.]+ )?(dollars|usd)\b|\((dollars|usd)\)`)
	otherCents  = text.LazyRegexp(`(?i)\b(not( in| as)?|no|instead of|and|with|without|\d+) cents\b`)
)

func unitIn(description string) unit {
	description = otherCents().ReplaceAllString(description, "") // "dollars and cents" and "a fee of 30 cents" name no unit
	switch {
	case saysCents().MatchString(description):
		return inCents
	case saysDollars().MatchString(description):
		return inDollars
	}
	return unstated
}

// ownUnit goes by the name, the titles and the descriptions of the place itself.
func (at place) ownUnit() unit {
	name := at.path[strings.LastIndexByte(at.path, '.')+1:]
	if namesCents().MatchString(name) {
		return inCents
	}
	found := unstated
	if namesDollars().MatchString(name) {
		found = inDollars
	}
	for _, schema := range at.schemas {
		found = max(found, unitIn(schema.Field("title").Str()), unitIn(schema.Field("description").Str()))
	}
	return found
}

// unitWithin is what a record or a list says of the amounts that it holds.
func (at place) unitWithin() unit {
	stated := cmp.Or(at.ownUnit(), at.around)
	hasCurrency := func(schema value.Value) bool {
		return slices.ContainsFunc(schema.Field("properties").Fields(), func(property value.Field) bool {
			return strings.HasPrefix(strings.ToLower(property.Name), "currency")
		})
	}
	if stated == unstated && slices.ContainsFunc(at.schemas, hasCurrency) {
		return besideCurrency
	}
	return stated
}

func (at place) countsCents() bool {
	found := cmp.Or(at.ownUnit(), at.around)
	onlyInteger := at.takes("integer") && !at.takes("number") && !at.takes("string")
	return found == inCents || found == besideCurrency && onlyInteger
}

// unitError says that only the binding can settle how a tool counts an amount. No record is to blame for that.
type unitError struct{ error }
