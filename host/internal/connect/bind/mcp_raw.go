package bind

// The MCP library reads every number as a float, which rounds a 64-bit id, and drops the fields that it does not know.
// So the results of requests are also taken from the wire, before the library sees them.

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// rawResults are those of the requests that were made under one context, in order.
type rawResults struct {
	mutex   sync.Mutex
	results []json.RawMessage
	// notify is told of the notifications in the HTTP answers to those requests. It may be nil.
	notify func(notice gjson.Result)
}

type rawResultsKey struct{}

func watchResults(ctx context.Context) (context.Context, *rawResults) {
	raw := &rawResults{}
	return context.WithValue(ctx, rawResultsKey{}, raw), raw
}

// rawResultsOf returns nil if nobody watches.
func rawResultsOf(ctx context.Context) *rawResults {
	raw, _ := ctx.Value(rawResultsKey{}).(*rawResults)
	return raw
}

func (r *rawResults) add(result json.RawMessage) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.results = append(r.results, result)
}

// take returns the results that have come since it was last called.
func (r *rawResults) take() []json.RawMessage {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	taken := r.results
	r.results = nil
	return taken
}

// watchedPipes is the transport to a process. On its one stream, a result is matched with its request by the id.
type watchedPipes struct{ mcp.Transport }

func (t watchedPipes) Connect(ctx context.Context) (mcp.Connection, error) {
	connection, err := t.Transport.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &watchedConnection{Connection: connection, waiting: map[jsonrpc.ID]*rawResults{}}, nil
}

type watchedConnection struct {
	mcp.Connection
	mutex sync.Mutex
	// waiting cannot grow, since a request that gets no answer ends its session.
	waiting map[jsonrpc.ID]*rawResults
}

func (c *watchedConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	if request, isRequest := message.(*jsonrpc.Request); isRequest && request.IsCall() {
		c.mutex.Lock()
		c.waiting[request.ID] = rawResultsOf(ctx)
		c.mutex.Unlock()
	}
	return c.Connection.Write(ctx, message)
}

func (c *watchedConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	if response, isResponse := message.(*jsonrpc.Response); isResponse {
		c.mutex.Lock()
		raw := c.waiting[response.ID]
		delete(c.waiting, response.ID)
		c.mutex.Unlock()
		if raw != nil {
			raw.add(response.Result)
		}
	}
	return message, err
}

// watchedBody is the HTTP answer to one request: a message, or a stream of events that ends with one. The library's HTTP
// connection cannot be wrapped as that of a process is, since it has private methods. The library bounds each message.
type watchedBody struct {
	io.ReadCloser
	raw      *rawResults
	isStream bool
	line     []byte // what has come of the current line of a stream
	message  []byte // what has come of the current message
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.isStream {
		b.scan(p[:n])
	} else {
		b.message = append(b.message, p[:n]...)
	}
	if err != nil {
		b.endLine()
		b.endMessage()
	}
	return n, err
}

func (b *watchedBody) scan(piece []byte) {
	for part := range bytes.Lines(piece) {
		b.line = append(b.line, part...)
		if bytes.HasSuffix(part, []byte("\n")) {
			b.endLine()
		}
	}
}

func (b *watchedBody) endLine() {
	if data, isData := bytes.CutPrefix(b.line, []byte("data:")); isData {
		b.message = append(b.message, data...)
	} else if len(bytes.TrimRight(b.line, "\r\n")) == 0 {
		b.endMessage()
	}
	b.line = b.line[:0]
}

func (b *watchedBody) endMessage() {
	message, _ := jsonrpc.DecodeMessage(b.message) // the library reports what cannot be read
	if response, isResponse := message.(*jsonrpc.Response); isResponse {
		b.raw.add(response.Result)
	} else if message != nil && b.raw.notify != nil {
		b.raw.notify(gjson.ParseBytes(b.message))
	}
	b.message = nil
}
