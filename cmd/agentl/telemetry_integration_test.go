//go:build integration && unix

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentl-dev/agentl/host/hosttest"
)

func init() { lintMetrics = promtool }

func promtool(page []byte) error {
	check := exec.Command("promtool", "check", "metrics")
	check.Stdin = bytes.NewReader(page)
	if findings, err := check.CombinedOutput(); err != nil {
		return fmt.Errorf("promtool: %w: %s", err, findings)
	}
	return nil
}

func TestPromtoolNoticesAFault(t *testing.T) {
	err := promtool([]byte("# HELP calls Calls.\n# TYPE calls counter\ncalls 1\n"))
	if err == nil || !strings.Contains(err.Error(), "_total") {
		t.Errorf("a counter without its suffix got %v", err)
	}
}

func TestTelemetryOfAWorker(t *testing.T) {
	server, err := hosttest.StartPostgres("fsync=off")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	params := scriptParams()
	params.Files = []string{"testdata/worker_telemetry.txtar"}
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		url, err := server.NewDatabase(t.Context())
		err = errors.Join(err, setup(env))
		env.Setenv("AGENTL_LOCAL_STATE", env.Getenv("AGENTL_STATE"))
		env.Setenv("AGENTL_STATE", url)
		return err
	}
	testscript.Run(t, params)
}
