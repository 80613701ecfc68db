package bind

// Arguments are written as JSON in the form that the tool's schema asks for. Only the spelling of a value ever changes,
// since the gate has judged the value. Errors quote none, as it may be a secret.

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

func (t RemoteTool) encode(args value.Value) ([]byte, error) {
	return appendArgument(nil, args, place{forms: t.forms, around: t.amounts})
}

// place is where a value stands in the arguments.
type place struct {
	forms
	path   string
	around unit // what the tool, and the records and lists that hold the value, say of amounts
}

func appendArgument(out []byte, v value.Value, at place) ([]byte, error) {
	switch kind := v.Kind(); {
	case kind == value.KindRecord:
		return appendRecord(out, v, at)
	case kind == value.KindList:
		return appendList(out, v, at)
	case kind == value.KindMoney:
		return appendAmount(out, v.Money(), at)
	case v.IsText() && isWideInteger(v.Str()) && !at.takesText(v.Str()) && (at.takes("integer") || at.takes("number")):
		return append(out, v.Str()...), nil
	case kind == value.KindSymbol && at.takes("boolean") && !at.takesText(v.Str()):
		// The contract has done this for an input of type Bool, and cannot for a `yes` inside a record.
		if truth, isTruth := value.TypeBool.Accept(v); isTruth {
			return value.AppendJSON(out, truth), nil
		}
	}
	return value.AppendJSON(out, v), nil
}

// appendRecord leaves out a field that is absent, unless the schema requires it and takes null.
func appendRecord(out []byte, record value.Value, at place) (_ []byte, err error) {
	at.forms = at.fitting(record)
	fields := slices.DeleteFunc(slices.Clone(record.Fields()), func(field value.Field) bool { return !field.Value.Defined() })
	for _, name := range at.required() {
		if !record.Field(name).Defined() && at.field(name).takes("null") {
			fields = append(fields, value.Field{Name: name, Value: value.Null()})
		}
	}
	out = append(out, '{')
	for i, field := range fields {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(value.AppendJSONString(out, field.Name), ':')
		path := strings.TrimPrefix(at.path+"."+field.Name, ".")
		out, err = appendArgument(out, field.Value, place{forms: at.field(field.Name), path: path, around: at.unitWithin()})
		if err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

func appendList(out []byte, list value.Value, at place) (_ []byte, err error) {
	out = append(out, '[')
	for i, item := range list.Items() {
		if i > 0 {
			out = append(out, ',')
		}
		path := at.path + "[" + strconv.Itoa(i) + "]"
		out, err = appendArgument(out, item, place{forms: at.element(i), path: path, around: at.unitWithin()})
		if err != nil {
			return nil, err
		}
	}
	return append(out, ']'), nil
}

// appendAmount writes dollars: as text, which is exact, unless the schema takes only a number.
func appendAmount(out []byte, amount value.Money, at place) ([]byte, error) {
	takesFraction := at.takes("number")
	switch text := amount.Decimal(); {
	case at.countsCents():
		const message = "`%s` seems to count cents, and an amount is sent in dollars; " +
			"write \"{NAME:cents}\" in the binding's `json`, or \"{NAME:dollars}\" if it counts whole dollars"
		return nil, unitError{fmt.Errorf(message, at.path)}
	case at.takesText(text) || !takesFraction && !at.takes("integer"):
		return value.AppendJSONString(out, text), nil
	case takesFraction:
		return append(out, text...), nil
	case amount%value.Dollar != 0:
		const message = "`%s` takes an integer, and the amount is not in whole dollars; " +
			"if it counts cents, write \"{NAME:cents}\" in the binding's `json`"
		return nil, fmt.Errorf(message, at.path)
	}
	return strconv.AppendInt(out, int64(amount/value.Dollar), 10), nil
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

var numeral = text.LazyRegexp(`^-?[1-9]\d{18,}$`)

// isWideInteger reports whether text is how value.ParseJSON keeps an integer that an Int cannot hold, such as an unsigned id.
func isWideInteger(text string) bool {
	if !numeral().MatchString(text) {
		return false
	}
	_, err := strconv.ParseInt(text, 10, 64)
	return err != nil
}
