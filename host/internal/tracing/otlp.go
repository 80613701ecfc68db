package tracing

import (
	"encoding/binary"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// This file holds the messages of OTLP, as far as our spans need them. The tags give the JSON form, and each method proto
// gives the binary one, with the field numbers of opentelemetry-proto.

type exportRequest struct {
	ResourceSpans [1]resourceSpans `json:"resourceSpans"`
}

func (r exportRequest) proto() message { return message{}.bytes(1, r.ResourceSpans[0].proto()) }

type resourceSpans struct {
	Resource struct {
		Attributes []keyValue `json:"attributes"`
	} `json:"resource"`
	ScopeSpans [1]scopeSpans `json:"scopeSpans"`
}

func (r resourceSpans) proto() message {
	return message{}.bytes(1, message{}.attributes(1, r.Resource.Attributes)).bytes(2, r.ScopeSpans[0].proto())
}

type scopeSpans struct {
	Scope struct {
		Name string `json:"name"`
	} `json:"scope"`
	Spans []span `json:"spans"`
}

func (s scopeSpans) proto() message {
	m := message{}.bytes(1, message{}.text(1, s.Scope.Name))
	for _, one := range s.Spans {
		m = m.bytes(2, one.proto())
	}
	return m
}

// span relies on the ids of the API, whose JSON is the hex that OTLP wants.
type span struct {
	TraceID    trace.TraceID `json:"traceId"`
	SpanID     trace.SpanID  `json:"spanId"`
	ParentID   trace.SpanID  `json:"parentSpanId,omitzero"`
	Name       string        `json:"name"`
	Kind       uint64        `json:"kind"`
	Start      uint64        `json:"startTimeUnixNano,string"`
	End        uint64        `json:"endTimeUnixNano,string"`
	Attributes []keyValue    `json:"attributes"`
	Status     struct {
		Code uint64 `json:"code"`
	} `json:"status"`
}

const statusCodeError = 2

func (s span) proto() message {
	m := message{}.bytes(1, s.TraceID[:]).bytes(2, s.SpanID[:])
	if s.ParentID.IsValid() {
		m = m.bytes(4, s.ParentID[:])
	}
	m = m.text(5, s.Name).varint(6, s.Kind)
	m = m.fixed64(7, s.Start).fixed64(8, s.End)
	m = m.attributes(9, s.Attributes)
	return m.bytes(15, message{}.varint(3, s.Status.Code))
}

type keyValue struct {
	Key   string   `json:"key"`
	Value anyValue `json:"value"`
}

// anyValue has one of its fields set.
type anyValue struct {
	Text *string `json:"stringValue,omitempty"`
	Bool *bool   `json:"boolValue,omitempty"`
	Int  *int64  `json:"intValue,omitempty,string"`
}

func (v anyValue) proto() message {
	switch {
	case v.Text != nil:
		return message{}.text(1, *v.Text)
	case v.Int != nil:
		return message{}.varint(3, uint64(*v.Int)) //nolint:gosec // protobuf writes a negative number in two's complement
	case *v.Bool:
		return message{}.varint(2, 1)
	}
	return message{}.varint(2, 0)
}

// requestOf takes spans of one provider, which share their resource.
func requestOf(spans []sdk.ReadOnlySpan) exportRequest {
	var request exportRequest
	ofResource := &request.ResourceSpans[0]
	ofResource.Resource.Attributes = keyValuesOf(spans[0].Resource().Attributes())
	ofScope := &ofResource.ScopeSpans[0]
	ofScope.Scope.Name = scope
	for _, ended := range spans {
		ofScope.Spans = append(ofScope.Spans, spanOf(ended))
	}
	return request
}

func spanOf(ended sdk.ReadOnlySpan) span {
	//nolint:gosec // neither a kind nor a time is negative
	s := span{
		TraceID: ended.SpanContext().TraceID(), SpanID: ended.SpanContext().SpanID(), ParentID: ended.Parent().SpanID(),
		Name: ended.Name(), Attributes: keyValuesOf(ended.Attributes()),
		Kind:  uint64(ended.SpanKind()), // the API numbers the kinds as OTLP does, but not the statuses
		Start: uint64(ended.StartTime().UnixNano()), End: uint64(ended.EndTime().UnixNano()),
	}
	if ended.Status().Code == codes.Error {
		s.Status.Code = statusCodeError
	}
	return s
}

func keyValuesOf(attributes []attribute.KeyValue) []keyValue {
	pairs := make([]keyValue, len(attributes))
	for i, given := range attributes {
		pairs[i].Key = string(given.Key)
		switch given.Value.Type() { //nolint:exhaustive // we make no other type but text
		case attribute.BOOL:
			pairs[i].Value.Bool = new(given.Value.AsBool())
		case attribute.INT64:
			pairs[i].Value.Int = new(given.Value.AsInt64())
		default:
			pairs[i].Value.Text = new(given.Value.String())
		}
	}
	return pairs
}

// message is protobuf's wire format. Each method appends one field.
type message []byte

const (
	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
)

func (m message) tag(field, wireType uint64) message {
	return binary.AppendUvarint(m, field<<3|wireType)
}

func (m message) varint(field, n uint64) message {
	return binary.AppendUvarint(m.tag(field, wireVarint), n)
}

func (m message) fixed64(field, n uint64) message {
	return binary.LittleEndian.AppendUint64(m.tag(field, wireFixed64), n)
}

func (m message) bytes(field uint64, content []byte) message {
	m = binary.AppendUvarint(m.tag(field, wireBytes), uint64(len(content)))
	return append(m, content...)
}

// text mends what is not UTF-8, for which a collector may refuse the whole batch.
func (m message) text(field uint64, text string) message {
	return m.bytes(field, []byte(strings.ToValidUTF8(text, "\uFFFD")))
}

func (m message) attributes(field uint64, pairs []keyValue) message {
	for _, pair := range pairs {
		m = m.bytes(field, message{}.text(1, pair.Key).bytes(2, pair.Value.proto()))
	}
	return m
}
