package bind

// A guard stands between a client and a tool, and should change neither what the one asks nor what the other answers.
// This file forwards the arguments, and relay_reply.go brings the result back.

import (
	"errors"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

// Relay is what a binding needs to know of a call from a guard's client.
type Relay struct {
	// Arguments are the client's JSON. What is sent is still the permit's, and only the spelling of numbers is taken from here.
	Arguments []byte
	Listener  Listener
	// A tool can ask nothing unless both of these are set.
	Client  Client
	Witness Witness
}

var errNotAsJudged = errors.New("a number is not the one that was judged")

// spell writes the arguments as the client has, unless the owner has given the binding a body of another shape.
func (r *request) spell(b *hostfile.Binding) error {
	if b == nil || b.Body != nil {
		return nil
	}
	var written value.Value
	if len(r.relay.Arguments) > 0 {
		var err error
		written, err = value.ParseVerbatim(r.relay.Arguments)
		if err != nil {
			return fmt.Errorf("the arguments cannot be read: %w", err)
		}
	}
	spelt, err := respell(r.Args, written)
	if err != nil {
		return err
	}
	r.spelt = spelt
	return nil
}

// argumentsOf writes the arguments of a request for an MCP tool.
func (t RemoteTool) argumentsOf(r *request) ([]byte, error) {
	if !r.spelt.Defined() {
		return t.encode(r.Args)
	}
	// The gate has taken a null for an absent input. A tool may not, so it gets one only where nothing else can say "absent".
	fields := slices.Clip(r.spelt.Fields())
	for _, name := range t.forms.required() {
		if !r.spelt.Field(name).Defined() && t.forms.field(name).takes("null") {
			fields = append(fields, value.Field{Name: name, Value: value.Null()})
		}
	}
	return value.AppendVerbatim(nil, value.Record(fields...)), nil
}

// respell returns the judged value for AppendVerbatim, with each number as it is written in the same place.
func respell(judged, written value.Value) (value.Value, error) {
	switch {
	case judged.Kind() == value.KindRecord:
		return respellRecord(judged, written)
	case judged.Kind() == value.KindList:
		return respellList(judged, written)
	case written.Kind() == value.KindSymbol:
		number, _ := value.ParseJSON([]byte(written.Str())) // it is a numeral
		if !value.Equal(number, judged) {
			return value.Value{}, errNotAsJudged
		}
		return written, nil
	case judged.Kind() == value.KindMoney:
		// A tool might read "1,200" otherwise than the gate did, so only a plain numeral stays as it is written.
		number, err := value.ParseJSON([]byte(written.Str()))
		if err == nil && number.IsNumber() && value.Equal(number, judged) {
			return written, nil
		}
	case judged.IsText():
		return value.String(judged.Str()), nil
	}
	return judged, nil
}

// respellRecord leaves out an input that is absent.
func respellRecord(judged, written value.Value) (value.Value, error) {
	writtenAt := make(map[string]value.Value, len(written.Fields()))
	for _, field := range written.Fields() {
		writtenAt[field.Name] = field.Value
	}
	fields := make([]value.Field, 0, len(judged.Fields()))
	for _, field := range judged.Fields() {
		if !field.Value.Defined() {
			continue
		}
		spelt, err := respell(field.Value, writtenAt[field.Name])
		if err != nil {
			return value.Value{}, err
		}
		fields = append(fields, value.Field{Name: field.Name, Value: spelt})
	}
	return value.Record(fields...), nil
}

func respellList(judged, written value.Value) (value.Value, error) {
	items := slices.Clone(judged.Items())
	for i, item := range items {
		var writtenItem value.Value
		if i < len(written.Items()) {
			writtenItem = written.Items()[i]
		}
		var err error
		items[i], err = respell(item, writtenItem)
		if err != nil {
			return value.Value{}, err
		}
	}
	return value.List(items...), nil
}
