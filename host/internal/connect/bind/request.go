package bind

// A request is made whole before anything is sent, so a value that cannot be sent never leaves.

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

// fill shapes the request as its binding says. Lookup gives the values of the binding's placeholders.
func (r *request) fill(b *hostfile.Binding, lookup hostfile.Lookup) (err error) {
	lookup = r.noteSecrets(lookup)
	if b.Body != nil {
		r.Args, err = fillBody(b, lookup)
		if err != nil {
			return err
		}
	}
	if b.Endpoint == nil {
		return nil
	}
	r.url, err = fillURL(b.Endpoint, lookup)
	if err != nil {
		return err
	}
	r.header, err = fillHeaders(b.Endpoint.FilledHeaders, lookup)
	return err
}

// fillTool shapes a tool's request. Inputs are those that the program declares, and sense gives any other placeholder.
func (r *request) fillTool(b *hostfile.Binding, inputs []string, sense hostfile.Lookup) (err error) {
	args := r.Args
	given := fieldNames(args)
	// `check` has seen to this, but a parked run may have begun under a program with other inputs.
	if dropped := b.Dropped(given); len(dropped) > 0 {
		return fmt.Errorf("the binding would drop the argument `%s`", dropped[0])
	}
	inputs = slices.Concat(inputs, given)
	lookup := func(name string) (value.Value, error) {
		argument := args.At(name)
		// An optional input that is absent stays so, even if a sensor has its name.
		if argument.Defined() || slices.ContainsFunc(inputs, func(input string) bool { return value.Under(name, input) }) {
			return argument, nil
		}
		return sense(name)
	}
	if len(b.Unsent) > 0 {
		isUnsent := func(arg value.Field) bool { return slices.Contains(b.Unsent, arg.Name) }
		r.Args = value.Record(slices.DeleteFunc(slices.Clone(args.Fields()), isUnsent)...)
	}
	r.command, err = b.CommandFor(inputs, lookup)
	if err != nil {
		return err
	}
	return r.fill(b, lookup)
}

// fillSensor shapes a sensor's request. Its command can name the entries of its `args`.
func (r *request) fillSensor(b *hostfile.Binding, sense hostfile.Lookup) error {
	r.Args = value.Record()
	err := r.fill(b, sense)
	if err != nil {
		return err
	}
	r.command, err = b.CommandFor(b.ArgumentNames(), func(name string) (value.Value, error) { return r.Args.At(name), nil })
	return err
}

func fieldNames(record value.Value) []string {
	names := make([]string, len(record.Fields()))
	for i, field := range record.Fields() {
		names[i] = field.Name
	}
	return names
}

// noteSecrets looks at each value before it is shaped, since no search would find $12.50 in the 1250 that is sent.
func (r *request) noteSecrets(lookup hostfile.Lookup) hostfile.Lookup {
	return func(name string) (value.Value, error) {
		v, err := lookup(name)
		origin, found := r.secrets.Known.FindIn(v)
		if !found && r.secrets.Paths.Hides(name, v) {
			origin, found = "`"+name+"`", true
		}
		if found {
			r.filledSecret = cmp.Or(r.filledSecret, origin)
		}
		return v, err
	}
}

func fillBody(b *hostfile.Binding, lookup hostfile.Lookup) (value.Value, error) {
	body, err := b.Body.Value(lookup)
	switch {
	case err != nil:
		return value.Value{}, err
	case !body.Defined():
		return value.Value{}, errors.New("`json` stands for an input that has no value")
	case body.Kind() != value.KindRecord && (b.Kind == hostfile.KindAppend || b.Kind == hostfile.KindMCP):
		return value.Value{}, fmt.Errorf("`json` must be a record here, and it is of kind %s", body.Kind())
	}
	return body, nil
}

// fillURL escapes each value, so that it stays one segment of the path or one value of the query.
func fillURL(e *hostfile.Endpoint, lookup hostfile.Lookup) (string, error) {
	address, err := e.URL.Fill(func(placeholder hostfile.Placeholder, before string) (string, error) {
		text, err := placeholder.Text(lookup)
		if err == nil && !strings.Contains(before, "?") && (text == "" || text == "." || text == "..") {
			err = fmt.Errorf("`%s` is %q, which would name another path", placeholder, text)
		}
		return escape(text), err
	})
	address = escapeStrays(address)
	if err != nil || e.Query == nil {
		return address, err
	}
	parameters, err := e.Query.Value(lookup)
	if err != nil {
		return "", err
	}
	query, err := encodeQuery(parameters)
	if err != nil || query == "" {
		return address, err
	}
	address, _, _ = strings.Cut(address, "#")
	if strings.Contains(address, "?") {
		return address + "&" + query, nil
	}
	return address + "?" + query, nil
}

// escape writes a space as %20, which is read alike in a path, a query and a form.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// escapeStrays escapes what people write in a URL and no URL may hold, such as a space or `é`. net/url would send it raw in a query.
// In a path it would escape all anew, and so turn the %2F of a value back into a slash.
func escapeStrays(address string) string {
	var escaped strings.Builder
	for _, b := range []byte(address) {
		if b > unicode.MaxASCII || strings.IndexByte(" \"<>\\^`{|}", b) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

// fillHeaders leaves out a header that is nothing but an optional input which is absent.
func fillHeaders(headers []hostfile.Header, lookup hostfile.Lookup) (http.Header, error) {
	if len(headers) == 0 {
		return nil, nil
	}
	filled := http.Header{}
	for _, header := range headers {
		content, err := header.Content.Value(lookup)
		if err != nil {
			return nil, err
		}
		switch text, isText := hostfile.AsText(content); {
		case !content.Defined():
		case !isText:
			return nil, fmt.Errorf("the header `%s` would be of kind %s, and must be a text", header.Name, content.Kind())
		case strings.ContainsFunc(text, unicode.IsControl):
			return nil, fmt.Errorf("the header `%s` would hold a line break or another character that a header cannot", header.Name)
		default:
			filled.Set(header.Name, text)
		}
	}
	return filled, nil
}
