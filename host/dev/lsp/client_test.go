package lsp_test

import (
	"context"
	"encoding/json"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/agentl-dev/agentl/host/dev/lsp"
)

type (
	object   = map[string]any
	position struct{ Line, Character int }
	span     struct{ Start, End position }
	edit     struct {
		Range   span
		NewText string
	}
	report struct {
		URI         string
		Version     int
		Diagnostics []struct {
			Code, Message string
			Range         span
		}
	}
)

// client is an editor with one current buffer.
type client struct {
	*testing.T
	conn      *jsonrpc2.Conn
	reports   chan report
	dir       string
	uri, text string
	version   int
}

func start(t *testing.T) *client {
	ours, theirs := net.Pipe()
	served := make(chan error)
	go func() { served <- lsp.Serve(context.Background(), theirs, "test") }()
	c := &client{T: t, reports: make(chan report, 1<<16), dir: t.TempDir()}
	c.conn = jsonrpc2.NewConn(context.Background(), jsonrpc2.NewBufferedStream(ours, jsonrpc2.VSCodeObjectCodec{}),
		jsonrpc2.HandlerWithError(func(_ context.Context, _ *jsonrpc2.Conn, request *jsonrpc2.Request) (any, error) {
			var r report
			err := json.Unmarshal(*request.Params, &r)
			c.reports <- r
			return nil, err
		}))
	c.must(c.conn.Call(t.Context(), "initialize", object{}, nil))
	t.Cleanup(func() {
		c.must(c.conn.Call(context.Background(), "shutdown", nil, nil))
		c.must(c.conn.Notify(context.Background(), "exit", nil))
		c.must(<-served)
	})
	return c
}

func (c *client) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *client) uriOf(name string) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(filepath.Join(c.dir, name))}).String()
}

func (c *client) open(name, text string) {
	c.uri, c.text, c.version = c.uriOf(name), text, c.version+1
	c.must(c.conn.Notify(c.Context(), "textDocument/didOpen",
		object{"textDocument": object{"uri": c.uri, "version": c.version, "text": text}}))
}

func (c *client) change(text string) {
	c.text, c.version = text, c.version+1
	c.must(c.conn.Notify(c.Context(), "textDocument/didChange", object{
		"textDocument": object{"uri": c.uri, "version": c.version}, "contentChanges": []object{{"text": text}},
	}))
}

// await returns the first report on a file that has exactly these codes.
func (c *client) await(uri string, codes ...string) report {
	for r := range c.reports {
		var got []string
		for _, d := range r.Diagnostics {
			got = append(got, d.Code)
		}
		c.Log(r.URI, got)
		if r.URI == uri && slices.Equal(got, codes) {
			return r
		}
	}
	panic("the channel is never closed")
}

// at finds a place in the buffer, which a bar marks in a piece of its text.
func (c *client) at(marked string) position {
	before, after, _ := strings.Cut(marked, "|")
	i := strings.Index(c.text, before+after)
	if i < 0 {
		c.Fatalf("the buffer does not hold %q", marked)
	}
	return positionAfter(c.text[:i+len(before)])
}

func positionAfter(text string) position {
	return position{strings.Count(text, "\n"), len(utf16.Encode([]rune(text[strings.LastIndex(text, "\n")+1:])))}
}

func ask[Result any](c *client, method string, at position, more object) (result Result, err error) {
	params := object{"textDocument": object{"uri": c.uri}, "position": at, "range": span{at, at}}
	for key, v := range more {
		params[key] = v
	}
	err = c.conn.Call(c.Context(), "textDocument/"+method, params, &result)
	return result, err
}

func (c *client) offset(at position) int {
	lines := strings.SplitAfter(c.text, "\n")
	return len(strings.Join(lines[:at.Line], "")) + len(string(utf16.Decode(utf16.Encode([]rune(lines[at.Line]))[:at.Character])))
}

func (c *client) applied(edits []edit) string {
	text := c.text
	for _, e := range slices.Backward(edits) {
		text = text[:c.offset(e.Range.Start)] + e.NewText + text[c.offset(e.Range.End):]
	}
	return text
}
