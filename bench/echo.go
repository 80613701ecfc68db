package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
)

// echoFlag makes this program the MCP server that the suite `guard` puts behind each proxy.
const echoFlag = "--echo-server"

const (
	echoGreeting = `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}`
	echoTools    = `{"tools":[{"name":"echo","description":"Returns its text.","inputSchema":{"type":"object",` +
		`"properties":{"to":{"type":"string"},"text":{"type":"string"},"amount":{"type":"integer"}},"required":["to","text","amount"]}}]}`
)

// serveEcho answers MCP requests, one a line. It uses no SDK, so that its own cost hides as little of a proxy's as it can.
func serveEcho(in io.Reader, out io.Writer) error {
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct {
				Arguments struct{ Text json.RawMessage }
			}
		}
		if err := json.Unmarshal(lines.Bytes(), &request); err != nil {
			return err
		}
		if request.ID == nil {
			continue // a notification
		}
		answer := `"error":{"code":-32601,"message":"no such method"}`
		switch request.Method {
		case "initialize":
			answer = `"result":` + echoGreeting
		case "ping":
			answer = `"result":{}`
		case "tools/list":
			answer = `"result":` + echoTools
		case "tools/call":
			answer = fmt.Sprintf(`"result":{"content":[{"type":"text","text":%s}]}`, request.Params.Arguments.Text)
		}
		if _, err := fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.ID, answer); err != nil {
			return err
		}
	}
	return lines.Err()
}
