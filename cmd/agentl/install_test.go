//go:build integration && unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// shell runs a script as a new user would type it, outside the checkout, and returns what it printed.
func shell(t *testing.T, script string) string {
	t.Helper()
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), "sh", "-euc", script)
	command.Dir = t.TempDir()
	command.Env = append(os.Environ(), "CHECKOUT="+checkout, "AGENTL_STATE="+filepath.Join(command.Dir, "state"))
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

func wantPrinted(t *testing.T, output string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in:\n%s", want, output)
		}
	}
}

func TestAnArchiveInstalls(t *testing.T) {
	wantPrinted(t, shell(t, `
		git clone -q "file://$CHECKOUT" clone
		make -s -C clone dist VERSION=9.9 PLATFORMS=`+runtime.GOOS+"/"+runtime.GOARCH+`
		(cd clone/dist && shasum -a 256 -c SHA256SUMS)
		tar -xzf clone/dist/*.tar.gz
		rm -rf clone
		agentl=$(echo "$PWD"/agentl-9.9-*/agentl)
		"$agentl" --version
		"$agentl" init mine
		"$agentl" run mine/*.agent
	`), "agentl version 9.9", "triage: 5 runs (5 done)")
}

func TestACloneInstalls(t *testing.T) {
	wantPrinted(t, shell(t, `
		git clone -q "file://$CHECKOUT" clone
		(cd clone && go run ./cmd/agentl run examples/mention_triage.agent && GOBIN="$PWD/../bin" go install ./cmd/agentl)
		bin/agentl init mine
		bin/agentl run mine/*.agent
	`), "mention_triage: 12 runs (12 done)", "triage: 5 runs (5 done)")
}

func TestAnotherModuleEmbedsTheHost(t *testing.T) {
	wantPrinted(t, shell(t, `
		cp "$CHECKOUT"/examples/embed/main.go "$CHECKOUT"/examples/embed/thermostat.agent .
		go mod init example.com/heater
		go mod edit -require github.com/agentl-dev/agentl@v0.0.0 -replace github.com/agentl-dev/agentl="$CHECKOUT"
		go mod tidy
		go run . thermostat.agent
	`), "the room is at 19 °C")
}
