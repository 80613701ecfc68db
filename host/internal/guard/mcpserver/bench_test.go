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
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/internal/guard"
	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/project"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "echo" {
		lines, _ := strconv.Atoi(os.Args[2])
		serveEcho(lines)
		return
	}
	os.Exit(m.Run())
}

// serveEcho is an MCP server that costs next to nothing. Each result has so many further lines of 64 bytes.
func serveEcho(lines int) {
	text := "said" + strings.Repeat(strings.Repeat("word ", 12)+`ab\n`, lines)
	const inputs = `{"to":{"type":"string"},"n":{"type":"integer"}}`
	results := map[string]string{
		methodInitialize:  `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"echo"}}`,
		"tools/list":      `"result":{"tools":[{"name":"echo","inputSchema":{"type":"object","properties":` + inputs + `}}]}`,
		methodCall:        `"result":{"content":[{"type":"text","text":"` + text + `"}]}`,
		"server/discover": `"error":{"code":-32601,"message":"no such method"}`,
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if result, known := results[gjson.Get(lines.Text(), "method").Str]; known {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", gjson.Get(lines.Text(), "id").Raw, result)
		}
	}
}

// BenchmarkCall is for profiles of a call's whole way, over HTTP to a process.
func BenchmarkCall(b *testing.B) {
	b.Run("alone", func(b *testing.B) { benchmarkCalls(b, 1, 0) })
	b.Run("64 callers", func(b *testing.B) { benchmarkCalls(b, 64, 0) })
	b.Run("1 MB result", func(b *testing.B) { benchmarkCalls(b, 1, 1<<14) })
}

func benchmarkCalls(b *testing.B, callers, lines int) {
	address := serveHTTP(b, openEchoGuard(b, lines))
	var calls atomic.Int64
	b.ReportAllocs()
	b.ResetTimer()
	callInTurn := func() {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			b.Error(err)
			return
		}
		defer connection.Close()
		const head = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + testToken + "\r\n"
		answers := bufio.NewReader(connection)
		for n := calls.Add(1); n <= int64(b.N); n = calls.Add(1) {
			body := callOf(1, fmt.Sprintf(`{"to":"user%d@example.org","n":%d}`, n%100, n))
			fmt.Fprintf(connection, head+"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
			response, err := http.ReadResponse(answers, nil)
			if err != nil {
				b.Error(err)
				return
			}
			answer, _ := io.ReadAll(response.Body)
			response.Body.Close()
			if !strings.Contains(string(answer), `"said`) {
				b.Errorf("the answer is %s", answer)
				return
			}
		}
	}
	var running sync.WaitGroup
	for range callers {
		running.Go(callInTurn)
	}
	running.Wait()
}

func openEchoGuard(b *testing.B, lines int) *guard.Guard {
	dir := b.TempDir()
	const program = `GUARD echo {
	  TOOL echo { INPUT { to: String, n: Int } RISK MEDIUM }
	  POLICY {
	    DEFAULT DENY
	    ALLOW echo WHEN n > 0
	    NEVER echo WHEN matches(to, "(?i).*root.*")
	    REQUIRE APPROVAL FOR echo WHEN domain(to) != "example.org"
	    NEVER echo WHEN CALLS(echo WITHIN 1h) >= 10000000
	    NEVER echo WHEN CALLS(echo(to: to) WITHIN 1h) >= 100000
	    DEFER echo WHEN TOTAL(echo.n WITHIN 24h) + n > 1000000000000
	  }
	}`
	const host = "[mcp.e]\ncommand = [%q, 'echo', '%d']\nconfine = false\nconcurrency = 0\n[tools]\necho = { mcp = 'e' }"
	for name, text := range map[string]string{"echo.agent": program, "echo.host.toml": fmt.Sprintf(host, os.Args[0], lines)} {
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
