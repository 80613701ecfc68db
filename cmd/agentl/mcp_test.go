package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	scriptCommands["mcp-server"] = mcpServer
	scriptCommands["appears"] = appears
}

// mcpServer runs `mcp-server FILE`, which serves the tools that a JSON file lists at $MCP_URL. Each answers with its arguments.
func mcpServer(ts *testscript.TestScript, _ bool, args []string) {
	var tools []*mcp.Tool
	ts.Check(json.NewDecoder(strings.NewReader(ts.ReadFile(args[0]))).Decode(&tools))
	server := mcp.NewServer(&mcp.Implementation{Name: "script"}, nil)
	for _, tool := range tools {
		server.AddTool(tool, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(r.Params.Arguments)}}}, nil
		})
	}
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	ts.Defer(web.Close)
	ts.Setenv("MCP_URL", web.URL)
}

// appears runs `appears FILE`, which waits until a background command has made the file.
func appears(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("%s never appeared", args[0])
}
