package bind

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
)

// plainServer speaks the protocol by hand, in JSON bodies. It lists one tool, `do`, and gives each call the same answer.
func plainServer(t *testing.T, ofTool, answer string) string {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if json.NewDecoder(r.Body).Decode(&request) != nil {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		if request.ID == nil {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, request.ID, map[string]string{
			"server/discover": `"error":{"code":-32601,"message":"no such method"}`,
			"initialize":      `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s"}}`,
			"tools/list":      `"result":{"tools":[{"name":"do","inputSchema":{"type":"object"}` + ofTool + `}]}`,
			"tools/call":      answer,
		}[request.Method])
	}))
	t.Cleanup(web.Close)
	return fmt.Sprintf("mcp.s.url = %q\ntools.do.mcp = 's'", web.URL)
}

func TestWhatAServerNeedsIsTold(t *testing.T) {
	const lacks = `"error":{"code":-32021,"message":"no","data":{"requiredCapabilities":`
	for answer, want := range map[string]string{
		`"result":{"content":[],"structuredContent":{"id":812345678901234567}}`: `succeeded {"id":812345678901234567}`,
		`"result":{"task":{"taskId":"1","status":"working"}}`:                   "unknown | has started a task",
		`"result":{"resultType":"task","taskId":"1"}`:                           "unknown | has started a task",
		lacks + `{"extensions":{"io.modelcontextprotocol/tasks":{}}}}}`:         "never left | use a tool that answers directly",
		lacks + `{"sampling":{}}}}`:                                             "never left | use a tool that asks nothing",
		`"error":{"code":-32042,"message":"sign in"}`:                           "never left | from an interactive MCP client",
	} {
		expectReport(t, open(t, Config{Host: resolve(t, plainServer(t, "", answer), nil)}), order("do", `{}`), want)
	}
	_, err := Open(Config{Host: resolve(t, plainServer(t, `,"execution":{"taskSupport":"required"}`, ""), nil)})
	if err == nil || !strings.Contains(err.Error(), "runs `do` only as a task") {
		t.Errorf("a tool that needs a task gives %v", err)
	}
}

func TestAServerThatWantsASignIn(t *testing.T) {
	for _, c := range []struct {
		status                   int
		challenge, headers, want string
	}{
		{401, `Bearer resource_metadata="/.well-known/oauth-protected-resource"`, "", "agentl does not sign in; get a token"},
		{401, "", "", "it needs a key or an OAuth token in `headers`"},
		{401, `Bearer error="invalid_token"`, "Authorization = 'Bearer old'", "replace one that has expired"},
		{403, `Bearer error="insufficient_scope"`, "Authorization = 'Bearer weak'", "lacks a scope"},
	} {
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("WWW-Authenticate", c.challenge)
			w.WriteHeader(c.status)
		}))
		t.Cleanup(web.Close)
		host := resolve(t, fmt.Sprintf("mcp.s = { url = %q, headers = { %s } }\ntools.do.mcp = 's'", web.URL, c.headers), nil)
		if _, err := ListTools(context.Background(), Config{Host: host}, "s"); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%d %s gives %v", c.status, c.challenge, err)
		}
		expectReport(t, open(t, Config{Host: host}), order("do", `{}`), "never left | "+c.want)
	}
}

func TestALauncherThatCannotDownload(t *testing.T) {
	if !sandbox.Probe().Confines() {
		t.Skip("this system cannot confine")
	}
	for launcher, want := range map[string]string{"npx": "`npm install`", "uvx": "in a virtual environment"} {
		path := filepath.Join(t.TempDir(), launcher)
		if err := os.WriteFile(path, []byte("#!/bin/sh\necho cannot download >&2; exit 1\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		_, err := Open(Config{Host: resolve(t, fmt.Sprintf("mcp.s.command = [%q, '-y', 'server']\ntools.do.mcp = 's'", path), nil)})
		if err == nil || strings.Count(err.Error(), want) != 1 || !strings.Contains(err.Error(), "cannot download") {
			t.Errorf("%s gives %v", launcher, err)
		}
	}
}

func TestAResultIsFoundInAStreamHoweverItIsCut(t *testing.T) {
	const stream = ": hello\r\n\r\nid: 1\r\ndata:\r\n\r\ndata: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/progress\"}\n\n" +
		"event: message\ndata: {\"jsonrpc\":\"2.0\",\ndata:\"id\":1,\"result\":{\"n\":1}}"
	for _, end := range []string{"", "\n", "\n\n", "\r\n\r\n"} {
		for _, cut := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
			raw := &rawResults{}
			passed, _ := io.ReadAll(&watchedBody{ReadCloser: io.NopCloser(cut(strings.NewReader(stream + end))), raw: raw, isStream: true})
			if got := fmt.Sprintf("%s", raw.take()); got != `[{"n":1}]` || string(passed) != stream+end {
				t.Errorf("with the end %q: got %s", end, got)
			}
		}
	}
}
