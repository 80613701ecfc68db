package bind

// Arguments are written as JSON in the form that the tool's schema asks for. Only the spelling of a value ever changes,
// since the gate has judged the value. Errors quote none, as it may be a secret.

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
)

func (t RemoteTool) encode(args value.Value) ([]byte, error) {
	return appendArgument(nil, args, t.forms, "")
}

// appendArgument writes the value that stands at path.
func appendArgument(out []byte, v value.Value, f forms, path string) ([]byte, error) {
	switch kind := v.Kind(); {
	case kind == value.KindRecord:
		return appendRecord(out, v, f.fitting(v), path)
	case kind == value.KindList:
		return appendList(out, v, f, path)
	case kind == value.KindMoney:
		return appendAmount(out, v.Money(), f, path)
	case v.IsText() && isWideInteger(v.Str()) && !f.takesText(v.Str()) && (f.takes("integer") || f.takes("number")):
		return append(out, v.Str()...), nil
	case kind == value.KindSymbol && f.takes("boolean") && !f.takesText(v.Str()):
		// The contract has done this for an input of type Bool, and cannot for a `yes` inside a record.
		if truth, isTruth := value.TypeBool.Accept(v); isTruth {
			return value.AppendJSON(out, truth), nil
		}
	}
	return value.AppendJSON(out, v), nil
}

// appendRecord leaves out a field that is absent, unless the schema requires it and takes null.
func appendRecord(out []byte, record value.Value, f forms, path string) (_ []byte, err error) {
	fields := slices.DeleteFunc(slices.Clone(record.Fields()), func(field value.Field) bool { return !field.Value.Defined() })
	for _, name := range f.required() {
		if !record.Field(name).Defined() && f.field(name).takes("null") {
			fields = append(fields, value.Field{Name: name, Value: value.Null()})
		}
	}
	out = append(out, '{')
	for i, field := range fields {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(value.AppendJSONString(out, field.Name), ':')
		out, err = appendArgument(out, field.Value, f.field(field.Name), strings.TrimPrefix(path+"."+field.Name, "."))
		if err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

func appendList(out []byte, list value.Value, f forms, path string) (_ []byte, err error) {
	out = append(out, '[')
	for i, item := range list.Items() {
		if i > 0 {
			out = append(out, ',')
		}
		out, err = appendArgument(out, item, f.element(i), path+"["+strconv.Itoa(i)+"]")
		if err != nil {
			return nil, err
		}
	}
	return append(out, ']'), nil
}

// appendAmount writes dollars: as text, which is exact, unless the schema takes only a number.
func appendAmount(out []byte, amount value.Money, f forms, path string) ([]byte, error) {
	const askForCents = "say so in the binding's `json`, with a placeholder such as \"{amount:cents}\""
	takesFraction := f.takes("number")
	switch text := amount.Decimal(); {
	case f.takesText(text) || !takesFraction && !f.takes("integer"):
		return value.AppendJSONString(out, text), nil
	case namesCents.MatchString(path) || !takesFraction && f.isDescribedAsCents():
		return nil, fmt.Errorf("`%s` seems to count cents, and an amount is sent in dollars; to send cents, %s", path, askForCents)
	case takesFraction:
		return append(out, text...), nil
	case amount%value.Dollar != 0:
		return nil, fmt.Errorf("`%s` takes an integer, and the amount is not in whole dollars; if it counts cents, %s", path, askForCents)
	}
	return strconv.AppendInt(out, int64(amount/value.Dollar), 10), nil
}

var (
	namesCents     = regexp.MustCompile(`((^|[._-])cents|Cents|(?i:minor_?units?))(\[\d+\])*$`)
	describesCents = regexp.MustCompile(`(?i)\bcents\b|\b(minor|smallest)( \w+){0,2} units?\b`)
)

// isDescribedAsCents is the one use of a description. That is text from outside, and all it can do here is stop a call.
func (f forms) isDescribedAsCents() bool {
	return slices.ContainsFunc(f.schemas, func(schema value.Value) bool {
		description := strings.ToLower(schema.Field("description").Str())
		isDenied := strings.Contains(description, "whole dollars") || strings.Contains(description, "in dollars")
		return describesCents.MatchString(description) && !isDenied
	})
}

// takesText reports whether a form is a string that may hold text. A pattern that RE2 cannot read is left to the server.
func (f forms) takesText(text string) bool {
	return slices.ContainsFunc(f.schemas, func(schema value.Value) bool {
		if !slices.Contains(typesOf(schema), "string") {
			return false
		}
		if members := membersOf(schema); len(members) > 0 {
			return slices.ContainsFunc(members, func(member value.Value) bool { return member.Str() == text })
		}
		matches, err := regexp.MatchString(schema.Field("pattern").Str(), text)
		return matches || err != nil
	})
}

var numeral = regexp.MustCompile(`^-?[1-9]\d{18,}$`)

// isWideInteger reports whether text is how value.ParseJSON keeps an integer that an Int cannot hold, such as an unsigned id.
func isWideInteger(text string) bool {
	if !numeral.MatchString(text) {
		return false
	}
	_, err := strconv.ParseInt(text, 10, 64)
	return err != nil
}
