package bind

// A schema has no word for the unit of an amount, and a tool that counts cents would take $12 for 12 cents. So this file looks for
// signs of a unit. It is the one use of descriptions. They are text from outside, and never change the figure that is sent.

import (
	"cmp"
	"strings"

	"github.com/agentl-dev/agentl/lang/text"
)

// unit is what is known of how a tool counts an amount.
type unit uint8

const (
	unstated unit = iota
	inDollars
	inCents
)

var (
	namesCents   = text.LazyRegexp(`(?i:(^|[._-])(cents|minor)($|[._\[-])|minor_?unit)|[a-z](Cents|Minor)($|[A-Z\[])`)
	namesDollars = text.LazyRegexp(`(?i)(dollars|usd)(\[\d+\])*$`)
	saysCents    = text.LazyRegexp(`(?i)\b(cents|pence|pennies)\b|\b(minor|smallest)( \w+){0,2} units?\b`)
	saysDollars  = text.LazyRegexp(`(?i)\b(in|whole) ([\w.]+ )?(dollars|usd)\b|\((dollars|usd)\)`)
	otherCents   = text.LazyRegexp(`(?i)\b(not( in| as)?|no|instead of|and|with|without|\d+) cents\b`)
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

// unit is what is said of the amounts at a place, or else of those around it.
func (at place) unit() unit { return cmp.Or(at.ownUnit(), at.around) }

// unitError says that only the binding can settle how a tool counts an amount. No record is to blame for that.
type unitError struct{ error }
