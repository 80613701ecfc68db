// Package lsp is the language server. Its diagnostics are those of `agentl check`, on the text in the editor.
//
// A view is a checked version of a document. Its index lists each place at which a name is mentioned, and hover, definition,
// references and rename all start from the mention under the cursor.
package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/sourcegraph/jsonrpc2"
)

// Serve speaks the protocol until the client exits or hangs up. It fails unless the client asked for a shutdown first.
func Serve(ctx context.Context, stream io.ReadWriteCloser, version string) error {
	s := &server{version: version, documents: map[string]*document{}, shown: map[string]bool{}, edited: make(chan struct{}, 1)}
	conn := jsonrpc2.NewConn(ctx, jsonrpc2.NewBufferedStream(stream, jsonrpc2.VSCodeObjectCodec{}),
		jsonrpc2.HandlerWithError(s.handle).SuppressErrClosed())
	defer conn.Close()
	for {
		select {
		case <-s.edited:
			s.publish(ctx, conn)
		case <-ctx.Done():
			return ctx.Err()
		case <-conn.DisconnectNotify():
			s.mu.Lock()
			defer s.mu.Unlock()
			if !s.shutDown {
				return errors.New("the editor left without asking for a shutdown")
			}
			return nil
		}
	}
}

// server answers requests in order. Checking runs beside them, so that edits which arrive meanwhile cost one check together.
type server struct {
	version string
	edited  chan struct{}
	shown   map[string]bool // the URIs that have diagnostics in the editor; only publish touches it

	mu        sync.Mutex
	documents map[string]*document // by URI
	shutDown  bool
}

func (s *server) handle(_ context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) (result any, err error) {
	defer survive(&err)
	var p params
	if request.Params != nil && json.Unmarshal(*request.Params, &p) != nil {
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: "the parameters of " + request.Method + " are malformed"}
	}
	switch request.Method {
	case "initialize":
		return map[string]any{
			"capabilities": json.RawMessage(capabilities), "serverInfo": map[string]string{"name": "agentl", "version": s.version},
		}, nil
	case "shutdown":
		s.mu.Lock()
		defer s.mu.Unlock()
		s.shutDown = true
		return nil, nil
	case "exit":
		return nil, conn.Close()
	}
	if request.Notif {
		s.notified(request.Method, &p)
		return nil, nil
	}
	return s.answer(request.Method, &p)
}

// survive turns a bug in one answer into an error, since an editor that loses its server loses every feature.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v", cause)
	}
}

func (s *server) answer(method string, p *params) (any, error) {
	feature, known := features[method]
	if !known {
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: method + " is not supported"}
	}
	d := s.snapshot()[p.TextDocument.URI]
	if d == nil {
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: p.TextDocument.URI + " is not open"}
	}
	v, err := d.view()
	if err != nil {
		return nil, err
	}
	return feature(v, p)
}

var features = map[string]func(*view, *params) (any, error){
	"textDocument/hover":      func(v *view, p *params) (any, error) { return v.hover(p.Position), nil },
	"textDocument/definition": func(v *view, p *params) (any, error) { return v.definitions(p.Position), nil },
	"textDocument/references": func(v *view, p *params) (any, error) {
		return v.references(p.Position, p.Context.IncludeDeclaration), nil
	},
	"textDocument/documentSymbol": func(v *view, _ *params) (any, error) { return v.outline(), nil },
	"textDocument/completion":     func(v *view, p *params) (any, error) { return v.complete(p.Position), nil },
	"textDocument/codeAction":     func(v *view, p *params) (any, error) { return v.quickFixes(p.Range), nil },
	"textDocument/prepareRename":  func(v *view, p *params) (any, error) { return v.prepareRename(p.Position) },
	"textDocument/rename":         func(v *view, p *params) (any, error) { return v.rename(p.Position, p.NewName) },
	"textDocument/formatting":     func(v *view, _ *params) (any, error) { return v.format() },
}
