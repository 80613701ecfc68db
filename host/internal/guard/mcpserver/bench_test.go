package mcpserver

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/internal/guard"
	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/project"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "echo" {
		serveEcho()
		return
	}
	os.Exit(m.Run())
}

// serveEcho is an MCP server that costs next to nothing.
func serveEcho() {
	results := map[string]string{
		methodInitialize:  `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"echo"}}`,
		"tools/list":      `"result":{"tools":[{"name":"echo","inputSchema":{"type":"object","properties":{"n":{"type":"integer"}}}}]}`,
		methodCall:        `"result":{"content":[{"type":"text","text":"said"}]}`,
		"server/discover": `"error":{"code":-32601,"message":"no such method"}`,
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if result, known := results[gjson.Get(lines.Text(), "method").Str]; known {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", gjson.Get(lines.Text(), "id").Raw, result)
		}
	}
}

// BenchmarkCall is for profiles of a call's whole way, over HTTP to a process. Set -cpu to the number of callers.
func BenchmarkCall(b *testing.B) {
	address := serveHTTP(b, openEchoGuard(b))
	var calls atomic.Int64
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(turns *testing.PB) {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			b.Error(err)
			return
		}
		defer connection.Close()
		const head = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + testToken + "\r\n"
		for answers := bufio.NewReader(connection); turns.Next(); {
			body := callOf(1, fmt.Sprintf(`{"n":%d}`, calls.Add(1)))
			fmt.Fprintf(connection, head+"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
			response, err := http.ReadResponse(answers, nil)
			if err != nil {
				b.Error(err)
				return
			}
			answer, _ := io.ReadAll(response.Body)
			response.Body.Close()
			if !strings.Contains(string(answer), `"said"`) {
				b.Errorf("the answer is %s", answer)
				return
			}
		}
	})
}

func openEchoGuard(b *testing.B) *guard.Guard {
	dir := b.TempDir()
	const program = "GUARD echo { TOOL echo { INPUT { n: Int } RISK MEDIUM } POLICY { DEFAULT DENY ALLOW echo WHEN n > 0 } }"
	const host = "[mcp.e]\ncommand = [%q, 'echo']\nconfine = false\nconcurrency = 0\n[tools]\necho = { mcp = 'e' }"
	for name, text := range map[string]string{"echo.agent": program, "echo.host.toml": fmt.Sprintf(host, os.Args[0])} {
		must(b, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	loaded, err := project.Load(filepath.Join(dir, "echo.agent"))
	must(b, err)
	agent, err := run.Open(context.Background(), loaded, run.Config{State: b.TempDir()})
	must(b, err)
	b.Cleanup(func() { must(b, agent.Close()) })
	g, err := guard.Open(context.Background(), agent)
	must(b, err)
	b.Cleanup(func() { must(b, g.Close()) })
	return g
}
