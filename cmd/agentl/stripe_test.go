//go:build integration

package main

import (
	"bufio"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestStripeMock runs testdata/stripe/*.txtar and the refund desk against stripe-mock, which holds each request to Stripe's own schema.
// `make bin/stripe-mock` installs it. It ignores idempotency keys, so replays are tested with `processor`.
func TestStripeMock(t *testing.T) {
	address := startStripeMock(t)
	params := scriptParams()
	scripts, err := filepath.Glob("testdata/stripe/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	params.Files = append([]string{"testdata/script/examples/refund_desk.txtar"}, scripts...)
	setUp := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("STRIPE_URL", address)
		env.Setenv("STRIPE_KEY", "sk_test_123")
		return setUp(env)
	}
	testscript.Run(t, params)
}

// startStripeMock returns the server's URL. Both listeners are named, since each would otherwise be on every interface.
func startStripeMock(t *testing.T) string {
	t.Helper()
	server := exec.CommandContext(t.Context(), "stripe-mock", "-http-addr", "127.0.0.1:0", "-https-addr", "127.0.0.1:0")
	output, err := server.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // it ends by being killed

	listening := regexp.MustCompile(`Listening for HTTP .*(127\.0\.0\.1:\d+)`)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }() // it logs each request, and would block on a full pipe
			return "http://" + match[1]
		}
	}
	t.Fatal("stripe-mock ended before it was listening")
	return ""
}
