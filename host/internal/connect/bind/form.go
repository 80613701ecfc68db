package bind

// A form and a query are flat, so depth goes into the names, as Stripe, Rails and PHP read it: metadata[ticket]=7, items[0][price]=p.
// url.Values is of no use here: it sorts the names, and items[10] would come before items[2].

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

func encodeForm(record value.Value) (string, error) { return (&flattener{}).encode(record) }

// encodeQuery differs in a list of single values at the top, which repeats its name as most services expect: tag=a&tag=b.
func encodeQuery(record value.Value) (string, error) {
	return (&flattener{repeatsNames: true}).encode(record)
}

type flattener struct {
	repeatsNames bool
	pairs        []string
	size         int
}

func (f *flattener) encode(record value.Value) (string, error) {
	for _, field := range record.Fields() {
		values := []value.Value{field.Value}
		isPlainList := field.Value.Kind() == value.KindList && !slices.ContainsFunc(field.Value.Items(), hasParts)
		if isPlainList && (f.repeatsNames || strings.HasSuffix(field.Name, "[]")) {
			values = field.Value.Items()
		}
		for _, v := range values {
			if err := f.add(escape(field.Name), v); err != nil {
				return "", fmt.Errorf("`%s` cannot be sent: %w", field.Name, err)
			}
		}
	}
	return strings.Join(f.pairs, "&"), nil
}

// add takes a name that is escaped already.
func (f *flattener) add(name string, v value.Value) error {
	const opening, closing = "%5B", "%5D"
	for i, item := range v.Items() {
		if err := f.add(name+opening+strconv.Itoa(i)+closing, item); err != nil {
			return err
		}
	}
	for _, field := range v.Fields() {
		if field.Name == "" || strings.ContainsAny(field.Name, "[]") {
			return errBracketedName
		}
		if err := f.add(name+opening+escape(field.Name)+closing, field.Value); err != nil {
			return err
		}
	}
	if hasParts(v) || !v.Defined() {
		return nil
	}
	text, _ := hostfile.AsText(v) // null is sent as the empty text
	pair := name + "=" + escape(text)
	// Each pair repeats the names above it, so the whole can be far larger than the value.
	f.pairs, f.size = append(f.pairs, pair), f.size+len(pair)
	if f.size > value.MaxBytes {
		return value.ErrTooLarge
	}
	return nil
}

var errBracketedName = errors.New("the name of one of its fields is empty or holds a bracket, and would be read as another field")
