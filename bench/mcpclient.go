//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"sync/atomic"
	"time"
)

// This file is an MCP client that does as little as it can, since it shares the processor with what it measures.

// An mcpConnection carries one request at a time.
type mcpConnection interface {
	ask(request string) (reply []byte, err error)
	notify(notification string) error
}

func greet(connection mcpConnection) error {
	reply, err := connection.ask(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":` +
		`{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`)
	if err != nil {
		return err
	}
	if !bytes.Contains(reply, []byte(`"serverInfo"`)) {
		return fmt.Errorf("initialize was answered with %s", reply)
	}
	return connection.notify(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
}

// echoes numbers the calls, so that no two have the same id or arguments.
var echoes atomic.Int64

// callEcho fails unless its own text comes back, so a refusal is never timed as a call.
func callEcho(connection mcpConnection) error {
	n := echoes.Add(1)
	reply, err := connection.ask(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":`+
		`{"name":"echo","arguments":{"to":"user%d@example.org","text":"note %d","amount":%d}}}`, n, n%100, n, 1+n%50))
	if err != nil {
		return err
	}
	if !bytes.Contains(reply, fmt.Appendf(nil, `"text":"note %d"`, n)) {
		return fmt.Errorf("call %d was answered with %s", n, reply)
	}
	return nil
}

type stdioConnection struct {
	in  io.Writer
	out *bufio.Reader
}

// pipeTo connects to a server that has yet to be started.
func pipeTo(server *exec.Cmd) (*stdioConnection, error) {
	in, err := server.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := server.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &stdioConnection{in: in, out: bufio.NewReader(out)}, nil
}

func (c *stdioConnection) notify(message string) error {
	_, err := io.WriteString(c.in, message+"\n")
	return err
}

func (c *stdioConnection) ask(request string) ([]byte, error) {
	if err := c.notify(request); err != nil {
		return nil, err
	}
	return c.out.ReadSlice('\n')
}

// An httpConnection is one socket to /mcp.
type httpConnection struct {
	address, token string
	session        string // empty until the server names one

	socket   net.Conn
	replies  *bufio.Reader
	lastUsed time.Time
}

// idleLimit is how long a socket is kept unused. Node closes one after five seconds.
const idleLimit = 2 * time.Second

// another returns a new connection in the same session.
func (c *httpConnection) another() *httpConnection {
	return &httpConnection{address: c.address, token: c.token, session: c.session}
}

func (c *httpConnection) close() {
	if c.socket != nil {
		c.socket.Close()
	}
}

func (c *httpConnection) notify(message string) error {
	_, err := c.ask(message)
	return err
}

func (c *httpConnection) ask(request string) ([]byte, error) {
	if time.Since(c.lastUsed) > idleLimit {
		c.close()
		socket, err := net.Dial("tcp", c.address)
		if err != nil {
			return nil, err
		}
		c.socket, c.replies = socket, bufio.NewReader(socket)
	}
	c.lastUsed = time.Now()
	if err := c.socket.SetDeadline(c.lastUsed.Add(time.Minute)); err != nil {
		return nil, err
	}

	session := ""
	if c.session != "" {
		session = "Mcp-Session-Id: " + c.session + "\r\n"
	}
	_, err := fmt.Fprintf(c.socket, "POST /mcp HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n%sMcp-Protocol-Version: 2025-11-25\r\n"+
		"Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		c.address, c.token, session, len(request), request)
	if err != nil {
		return nil, err
	}

	response, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if named := response.Header.Get("Mcp-Session-Id"); named != "" {
		c.session = named
	}
	return io.ReadAll(response.Body)
}
