package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/value"
)

var errLater = errors.New("it was left for later")

func (s *runScreen) canAsk() bool {
	return s.terminal && s.c.String("input") != "-" && term.IsTerminal(int(os.Stdin.Fd()))
}

// ask puts a request to the person at the terminal. Nothing else is printed meanwhile.
func (s *runScreen) ask(ctx context.Context, request host.Request) (host.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return host.Response{}, err
	}
	s.clearBarFor(os.Stderr)
	writeRequest(os.Stderr, &request)
	defer fmt.Fprintln(os.Stderr)
	if request.Kind == admin.Question {
		line, err := s.typed.line(ctx, "Your answer (or nothing, for later): ")
		if err == nil && line == "" {
			err = errLater
		}
		return host.Response{Approve: true, Reply: replyValue(line)}, err
	}
	for {
		line, err := s.typed.line(ctx, "Approve? [y]es, [n]o, [l]ater: ")
		line = strings.ToLower(line)
		switch {
		case err != nil:
			return host.Response{}, err
		case value.String(line).Approves():
			return host.Response{Approve: true}, nil
		case line == "n", line == "no":
			return host.Response{}, nil
		case line == "l", line == "later":
			return host.Response{}, errLater
		}
	}
}

// replyValue reads a typed answer. It is a number only if no character is lost that way, so 007 and 1.50 stay as they were typed.
func replyValue(text string) value.Value {
	text = strings.TrimSpace(text)
	if number, ok := value.ParseNumber(text); ok && number.Text() == text {
		return number
	}
	return value.String(text)
}

// keyboard reads lines without holding up a prompt that has run out of time.
type keyboard struct {
	input   *bufio.Reader
	pending chan string // closed at the end of the input
}

func (k *keyboard) line(ctx context.Context, prompt string) (string, error) {
	select {
	case <-k.pending: // it was typed for an earlier prompt, and must not answer this one
		k.pending = nil
	default:
	}
	fmt.Fprint(os.Stderr, prompt)
	if k.pending == nil {
		k.read()
	}
	select {
	case line, more := <-k.pending:
		k.pending = nil
		if !more {
			return "", io.EOF
		}
		return line, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (k *keyboard) read() {
	if k.input == nil {
		k.input = bufio.NewReader(os.Stdin)
	}
	pending := make(chan string, 1)
	k.pending = pending
	go func() {
		defer close(pending)
		if line, err := k.input.ReadString('\n'); err == nil {
			pending <- strings.TrimSpace(line)
		}
	}()
}
