package bind

// The MCP library decodes each message several times over, which would cost a guard more than its policy does. So a guard's
// calls to a process pass the library by: they are written straight to the pipe, and their answers are taken out of what the
// library reads. The handshake, the list of tools and all else stay with the library.

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/internal/tracing"
	"github.com/agentl-dev/agentl/lang/value"
)

const (
	// firstDirectID keeps our ids apart from the library's, which count from 1.
	firstDirectID = 1_000_000
	// mostNotices is how many notifications may wait for a slow client. Further ones are dropped.
	mostNotices = 256
)

var errMessageTooLarge = fmt.Errorf("a message is larger than the limit of %d MiB", maxMessage>>20)

// directLine stands between a process and the library, to which it is both pipes. An agent's calls pass through it as they are.
type directLine struct {
	output io.Closer
	lines  *bufio.Scanner
	unread []byte // what the library has yet to read of the current line

	writing sync.Mutex
	input   io.WriteCloser

	// changed is set when the server says that its tools have changed. The library would tell of that only after the next call.
	changed *atomic.Bool
	// board is given the server's questions. It is nil for an agent, whose server the library refuses.
	board *switchboard

	mutex   sync.Mutex
	lastID  int64
	waiting map[int64]*directCall

	ended chan struct{}
	err   error // why, once ended is closed
	end   sync.Once
}

type directCall struct {
	answer  chan gjson.Result
	notices chan gjson.Result // nil if nobody listens
}

func newDirectLine(output io.ReadCloser, input io.WriteCloser, changed *atomic.Bool) *directLine {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, maxMessage)
	return &directLine{
		output: output, lines: lines, input: input, changed: changed,
		lastID: firstDirectID, waiting: map[int64]*directCall{}, ended: make(chan struct{}),
	}
}

// Read gives the library each line that is not for a call of ours.
func (d *directLine) Read(p []byte) (int, error) {
	for len(d.unread) == 0 {
		if !d.lines.Scan() {
			err := d.lines.Err()
			if errors.Is(err, bufio.ErrTooLong) {
				err = errMessageTooLarge
			} else if err == nil {
				err = io.EOF
			}
			d.fail(err)
			return 0, err
		}
		if !isChatter(d.lines.Bytes()) && !d.take(d.lines.Bytes()) {
			d.unread = []byte(d.lines.Text() + "\n")
		}
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

// isChatter reports whether a line is not meant as a message. Servers print banners and traces, and the usual clients pass over them.
func isChatter(line []byte) bool {
	return !bytes.Contains(line, []byte(`"jsonrpc"`))
}

// take reports whether a line was for us. One that is no JSON is left to the library, which ends the session over it.
func (d *directLine) take(line []byte) bool {
	if !json.Valid(line) {
		return false
	}
	message := gjson.ParseBytes(line)
	id, method := message.Get("id"), message.Get("method")
	d.mutex.Lock()
	defer d.mutex.Unlock()
	switch {
	case !method.Exists():
		call := d.waiting[id.Int()]
		if call == nil {
			return false
		}
		delete(d.waiting, id.Int())
		call.answer <- message
	case method.Str == MethodProgress:
		d.waiting[message.Get("params.progressToken").Int()].offer(message)
	case method.Str == MethodLog && len(d.waiting) == 1:
		// A log message names no call, so it is passed on only where it can belong to no other.
		for _, call := range d.waiting {
			call.offer(message)
		}
	case d.board != nil && isQuestion(message):
		d.board.route(serverRequest{message: message, send: d.send}, nil)
	case method.Str == "notifications/tools/list_changed":
		d.changed.Store(true)
		return false // the library has a list of its own to forget
	default:
		return false
	}
	return true
}

func (c *directCall) offer(notice gjson.Result) {
	if c == nil {
		return
	}
	select {
	case c.notices <- notice:
	default:
	}
}

// Write takes one whole message, as the library writes them.
func (d *directLine) Write(message []byte) (int, error) {
	d.writing.Lock()
	defer d.writing.Unlock()
	return d.input.Write(message)
}

func (d *directLine) send(message []byte) {
	if _, err := d.Write(message); err != nil {
		d.fail(err)
	}
}

// Close is called by the library when its session ends.
func (d *directLine) Close() error {
	d.fail(mcp.ErrConnectionClosed)
	return errors.Join(d.input.Close(), d.output.Close())
}

func (d *directLine) fail(err error) {
	d.end.Do(func() {
		d.err = err
		close(d.ended)
	})
}

// call returns the result of a tool as it came. An error of the server's is a *jsonrpc.Error.
func (d *directLine) call(ctx context.Context, params callParams, notify func(notice gjson.Result)) (json.RawMessage, error) {
	call := &directCall{answer: make(chan gjson.Result, 1)}
	if notify != nil {
		call.notices = make(chan gjson.Result, mostNotices)
	}
	d.mutex.Lock()
	d.lastID++
	id := d.lastID
	d.waiting[id] = call // one that gets no answer ends its session, so none is left behind
	d.mutex.Unlock()

	go d.send(params.message(id)) // the write blocks if the server has stopped reading
	for {
		select {
		case notice := <-call.notices:
			notify(notice)
		case answer := <-call.answer:
			for len(call.notices) > 0 {
				notify(<-call.notices)
			}
			return resultIn(answer)
		case <-d.ended:
			if len(call.answer) == 0 {
				return nil, d.err
			}
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func resultIn(answer gjson.Result) (json.RawMessage, error) {
	if failure := answer.Get("error"); failure.IsObject() {
		data := json.RawMessage(failure.Get("data").Raw)
		return nil, &jsonrpc.Error{Code: failure.Get("code").Int(), Message: failure.Get("message").Str, Data: data}
	}
	result := answer.Get("result")
	if !result.IsObject() {
		return nil, errors.New("its answer has neither a result nor an error")
	}
	return json.RawMessage(result.Raw), nil
}

// callParams are those of one call of a tool.
type callParams struct {
	tool      string
	arguments []byte
	key       string // the idempotency key
	// version is set if the protocol has each request name it.
	version  string
	progress bool
	logLevel string
	// traceparent is empty if tracing is off.
	traceparent string
	// capabilities are the client's, for a protocol that has each request name them.
	capabilities value.Value
	// answers and state continue a call after `input_required`.
	answers value.Value
	state   string
}

// meta returns the entries of _meta that the library does not add by itself.
func (p callParams) meta(progressToken int64) []value.Field {
	var entries []value.Field
	if p.key != "" {
		entries = append(entries, value.Field{Name: keyMeta, Value: value.String(p.key)})
	}
	if p.traceparent != "" {
		entries = append(entries, value.Field{Name: tracing.ParentKey, Value: value.String(p.traceparent)})
	}
	if p.progress {
		entries = append(entries, value.Field{Name: "progressToken", Value: value.Int(progressToken)})
	}
	if p.logLevel != "" && p.version != "" {
		entries = append(entries, value.Field{Name: LogLevelMeta, Value: value.String(p.logLevel)})
	}
	return entries
}

func (p callParams) message(id int64) []byte {
	meta := p.meta(id)
	if p.version != "" {
		client := value.Record(
			value.Field{Name: "name", Value: value.String(clientName)}, value.Field{Name: "version", Value: value.String(clientVersion)})
		meta = append(meta,
			value.Field{Name: mcp.MetaKeyProtocolVersion, Value: value.String(p.version)},
			value.Field{Name: mcp.MetaKeyClientInfo, Value: client},
			value.Field{Name: mcp.MetaKeyClientCapabilities, Value: p.capabilities})
	}
	const envelope = 512
	line := append(make([]byte, 0, envelope+len(p.arguments)), `{"jsonrpc":"2.0","id":`...)
	line = strconv.AppendInt(line, id, 10)
	line = append(line, `,"method":"tools/call","params":{"name":`...)
	line = value.AppendJSONString(line, p.tool)
	line = append(line, `,"arguments":`...)
	line = append(line, p.arguments...)
	if p.answers.Defined() {
		line = value.AppendVerbatim(append(line, `,"inputResponses":`...), p.answers)
	}
	if p.state != "" {
		line = value.AppendJSONString(append(line, `,"requestState":`...), p.state)
	}
	line = append(line, `,"_meta":`...)
	line = value.AppendJSON(line, value.Record(meta...))
	return append(line, "}}\n"...)
}
