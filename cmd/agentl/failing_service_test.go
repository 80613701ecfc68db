package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
)

func init() { scriptCommands["failing-service"] = startFailingService }

// startFailingService runs `failing-service`.
// Each address below $SERVICE, and each tool at $SERVICE/mcp, tells a code of its own and fails.
func startFailingService(ts *testscript.TestScript, _ bool, _ []string) {
	server := mcp.NewServer(&mcp.Implementation{Name: "service"}, nil)
	addTool := func(name string, result *mcp.CallToolResult, err error) {
		tool := &mcp.Tool{Name: name, InputSchema: map[string]string{"type": "object"}}
		server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return result, err })
	}
	saying := func(text string) []mcp.Content { return []mcp.Content{&mcp.TextContent{Text: text}} }
	addTool("erring", &mcp.CallToolResult{Content: saying(`sent {"code": "VOUCHER-73"}`), IsError: true}, nil)
	addTool("chatty", &mcp.CallToolResult{Content: saying(`sent {"code": "VOUCHER-74"}`)}, nil)
	addTool("raising", nil, &jsonrpc.Error{Code: -32000, Message: "not sent", Data: json.RawMessage(`{"code": "VOUCHER-75"}`)})
	byStatus := map[string]struct {
		status int
		body   string
	}{
		"rejecting": {http.StatusUnprocessableEntity, `{"code": "VOUCHER-76"}`},
		"breaking":  {http.StatusInternalServerError, `{"jsonrpc": "2.0", "error": {"code": -32000, "data": {"code": "VOUCHER-77"}}}`},
		"busy":      {http.StatusServiceUnavailable, `{"jsonrpc": "2.0", "error": {"message": "sent {\"code\": \"VOUCHER-78\"}"}}`},
	}
	for name := range byStatus {
		addTool(name, nil, nil)
	}

	mux := http.NewServeMux()
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		message, _ := io.ReadAll(r.Body)
		if reply, fails := byStatus[gjson.GetBytes(message, "params.name").Str]; fails {
			http.Error(w, reply.body, reply.status)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(message))
		handler.ServeHTTP(w, r)
	})
	mux.HandleFunc("/declining", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"code": "VOUCHER-71"}`, http.StatusUnprocessableEntity)
	})
	mux.HandleFunc("/short", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "500")
		fmt.Fprint(w, `{"code": "VOUCHER-72", "mo`)
	})
	service := httptest.NewServer(mux)
	ts.Defer(service.Close)
	ts.Setenv("SERVICE", service.URL)
}
