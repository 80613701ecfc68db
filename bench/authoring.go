package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/agentl-dev/agentl/host/dev/lsp"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/format"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
)

func init() { suites["authoring"] = authoring }

func authoring(s *session) error {
	example, err := os.ReadFile("../examples/damage_claims.agent")
	if err != nil {
		return err
	}
	for _, copies := range []int{1, 100} {
		var text []byte
		for i := range copies {
			text = append(text, bytes.Replace(example, []byte("AGENT "), fmt.Appendf(nil, "AGENT n%d_", i), 1)...)
		}
		file, err := source.New("desk.agent", text)
		if err != nil {
			return err
		}
		if err := errors.Join(formatting(s, file), editing(s, file)); err != nil {
			return err
		}
	}
	return nil
}

func formatting(s *session, file *source.File) error {
	untidy := source.OfText(file.Name, strings.ReplaceAll(file.Text, "\n  ", "\n"))
	failed := func(faults diag.List) error {
		if len(faults) > 0 {
			return errors.New(faults[0].Message)
		}
		return nil
	}
	times, err := sideBySide(
		func() error { _, faults := syntax.Parse(untidy); return failed(faults) },
		func() error { _, faults := format.Source(untidy); return failed(faults) },
		func() error { result, _ := format.Source(untidy); return result.Verify() },
	)
	if err != nil {
		return err
	}
	const wantedRate = 200_000
	size, rate := fmt.Sprintf(", %d lines", file.Lines()), float64(file.Lines())/times[0].Seconds()
	s.row("parse"+size, brief(times[0]), "", fmt.Sprintf("%.0f lines/s", rate), fmt.Sprintf("≥ %d", wantedRate), rate >= wantedRate)
	s.within("fmt"+size, times[1], "parse", times[0], 2)
	s.within("fmt, and the second parse before a write"+size, times[2], "two parses", 2*times[0], 2)
	return nil
}

// editing times a keystroke until its diagnostics are back over the wire, beside checking the file and printing the report.
func editing(s *session, file *source.File) error {
	path, err := s.write(file.Name, file.Text)
	if err != nil {
		return err
	}
	type object = map[string]any
	ctx, published := context.Background(), make(chan struct{})
	ours, theirs := net.Pipe()
	go lsp.Serve(ctx, theirs, "bench") //nolint:errcheck // it ends when the connection is closed
	conn := jsonrpc2.NewConn(ctx, jsonrpc2.NewBufferedStream(ours, jsonrpc2.VSCodeObjectCodec{}),
		jsonrpc2.HandlerWithError(func(context.Context, *jsonrpc2.Conn, *jsonrpc2.Request) (any, error) {
			published <- struct{}{}
			return nil, nil
		}))
	defer conn.Close()
	send := func(method string, params object) error {
		err := conn.Notify(ctx, "textDocument/"+method, params)
		if err == nil {
			<-published
		}
		return err
	}
	uri, start := "file://"+filepath.ToSlash(path), object{"line": 0, "character": 2}
	if err := send("didOpen", object{"textDocument": object{"uri": uri, "text": file.Text}}); err != nil {
		return err
	}
	keystroke := object{"range": object{"start": start, "end": object{"line": 0, "character": 3}}, "text": " "}
	times, err := sideBySide(
		func() error {
			return send("didChange", object{"textDocument": object{"uri": uri}, "contentChanges": []object{keystroke}})
		},
		func() error {
			found, _, err := project.CheckAll([]string{path})
			return errors.Join(err, diag.WriteText(io.Discard, found))
		},
	)
	if err == nil {
		measure := fmt.Sprintf("the editor's diagnostics after a keystroke, %d lines", file.Lines())
		s.within(measure, times[0], "check in process", times[1], 1)
	}
	return err
}
