package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// onlySession names the one client of a pair of pipes.
const onlySession = "stdio"

// pipes is the connection to that client. To the library it is a transport that carries no well-formed call.
type pipes struct {
	server *Server

	writing sync.Mutex
	output  io.Writer
	// broken is closed once a write has failed.
	broken     chan struct{}
	breakOnce  sync.Once
	inputEnded atomic.Bool

	toLibrary chan jsonrpc.Message
	closed    chan struct{}
	closeOnce sync.Once

	// turns and backlog bound the calls: see stdio_turns.go. Those that wait for a turn are not made once signalled is closed.
	turns     chan struct{}
	backlog   atomic.Int64
	signalled <-chan struct{}

	// work counts the requests that have yet to be answered. None is added once draining is set.
	work     sync.WaitGroup
	mutex    sync.Mutex
	draining bool
	asked    map[jsonrpc.ID]bool // the library's part of them
}

// ServePipes serves one client until its input ends, its output is closed, ctx ends or the guard cannot go on.
// The calls in flight then finish. A read of input may outlast it.
func (s *Server) ServePipes(ctx context.Context, input io.Reader, output io.Writer) error {
	p := &pipes{
		server: s, output: output, broken: make(chan struct{}), toLibrary: make(chan jsonrpc.Message), closed: make(chan struct{}),
		turns: make(chan struct{}, mostPipedCalls), signalled: ctx.Done(), asked: map[jsonrpc.ID]bool{},
	}
	lasting := context.WithoutCancel(ctx)
	session, err := s.library.Connect(lasting, p, nil)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- p.readAll(lasting, bufio.NewReaderSize(input, 64<<10)) }()
	select {
	case err = <-ended:
	case <-ctx.Done():
	case <-p.broken:
	case <-s.failed:
	case <-s.guard.Stopped():
	}

	p.mutex.Lock()
	p.draining = true
	p.mutex.Unlock()
	close(s.stopping)
	p.work.Wait()
	s.dialogues.Wait()
	_ = p.Close()
	_ = session.Wait() // it ends with the end of our input, which is no fault
	return errors.Join(s.err(), err)
}

func (p *pipes) readAll(ctx context.Context, input *bufio.Reader) error {
	defer p.inputEnded.Store(true)
	for {
		line, tooLong, err := readLine(input)
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		switch {
		case tooLong != nil:
			why := fmt.Sprintf("the message is larger than the limit of %d MiB", maxRequest>>20)
			p.refuse(tooLong.message(), jsonrpc.CodeInvalidRequest, why)
		case len(line) > 0:
			p.dispatch(ctx, line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("standard input: %w", err)
		}
	}
}

// readLine passes over a line that is too long, so that the next one can be read, and returns only its outline.
func readLine(input *bufio.Reader) (line []byte, tooLong *outline, err error) {
	for {
		piece, err := input.ReadSlice('\n')
		if tooLong == nil && len(line)+len(piece) > maxRequest {
			tooLong = &outline{}
			tooLong.add(line)
			line = nil
		}
		if tooLong != nil {
			tooLong.add(piece)
		} else {
			line = append(line, piece...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, tooLong, err
		}
	}
}

func (p *pipes) dispatch(ctx context.Context, line []byte) {
	m := readMessage(line)
	if call := readCall(m); call != nil {
		p.startCall(ctx, call, len(line))
		return
	}
	if p.server.takeResponse(onlySession, m) {
		return
	}
	p.server.observe(onlySession, m)
	if id, err := jsonrpc.MakeID(m.params.Get("requestId").Value()); m.method == methodCancelled && err == nil {
		p.settle(id) // the library need not answer it
	}
	decoded, err := jsonrpc.DecodeMessage(line)
	switch {
	case !json.Valid(line):
		p.refuse(outlineOf(line), jsonrpc.CodeParseError, "the line is not JSON, or is nested too deeply")
	case err != nil:
		p.refuse(outlineOf(line), jsonrpc.CodeInvalidRequest, "the line is not one JSON-RPC message")
	case p.admit(decoded):
		select {
		case p.toLibrary <- decoded:
		case <-p.closed:
		}
	}
}

// admit counts a request that the library is sure to answer soon.
func (p *pipes) admit(decoded jsonrpc.Message) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	request, isRequest := decoded.(*jsonrpc.Request)
	if !p.draining && isRequest && request.IsCall() && request.Method != methodListen && !p.asked[request.ID] {
		p.asked[request.ID] = true
		p.work.Add(1)
	}
	return !p.draining
}

// settle stops counting such a request.
func (p *pipes) settle(id jsonrpc.ID) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.asked[id] {
		delete(p.asked, id)
		p.work.Done()
	}
}

// refuse answers a line that cannot be read, by its outline. An error without the request's id would leave the client waiting.
func (p *pipes) refuse(outlined message, code int, why string) {
	if p.server.takeResponse(onlySession, outlined) { // it has no answer in it, and so fails its question
		return
	}
	id := "null"
	if outlined.method != "" && isID(outlined.id) {
		id = outlined.id.Raw
	}
	p.send(errorResponse(id, code, why, nil))
}

func (p *pipes) send(message []byte) (written bool) {
	p.writing.Lock()
	defer p.writing.Unlock()
	_, err := p.output.Write(append(message, '\n'))
	if err != nil {
		p.breakOnce.Do(func() { close(p.broken) })
	}
	return err == nil
}

func (p *pipes) notify(message []byte) { p.send(message) }

// answer does not count on a client that has closed our input, since that is how the protocol says goodbye.
func (p *pipes) answer(message []byte) bool {
	present := !p.inputEnded.Load()
	return p.send(message) && present
}

func (p *pipes) reject(message []byte) bool { return p.answer(message) }

// The methods below make pipes the library's transport and connection.

func (p *pipes) Connect(context.Context) (mcp.Connection, error) { return p, nil }

func (p *pipes) SessionID() string { return "" }

func (p *pipes) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-p.toLibrary:
		return message, nil
	case <-p.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Write hides a failure from the library, which would otherwise stop answering and leave its requests counted.
func (p *pipes) Write(_ context.Context, message jsonrpc.Message) error {
	if text, err := jsonrpc.EncodeMessage(message); err == nil {
		p.send(text)
	}
	if response, isResponse := message.(*jsonrpc.Response); isResponse {
		p.settle(response.ID)
	}
	return nil
}

func (p *pipes) Close() error {
	p.closeOnce.Do(func() { close(p.closed) })
	return nil
}
