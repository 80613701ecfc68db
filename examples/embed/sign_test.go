package main

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/hosttest"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
)

// An agent whose tools are functions is signed with the public packages alone, as docs/embedding.md says.
func TestAnAgentOfFunctionsIsSignedAndKilledFromOutside(t *testing.T) {
	ctx := t.Context()
	opened, storeErr := host.OpenStore(ctx, hosttest.Folder(t).Location)
	key, keyErr := admin.OpenKey(filepath.Join(t.TempDir(), "owner"))
	loaded, loadErr := project.FromFiles("a.agent", map[string][]byte{
		"a.agent":     []byte(`AGENT a { TOOL ring { } LOOP MAX 1 { ring() } SCENARIO rings { EXPECT CALL ring } }`),
		"a.host.toml": []byte("[tools]\n"),
	})
	if err := errors.Join(storeErr, keyErr, loadErr); err != nil {
		t.Fatal(err)
	}
	defer opened.Close()

	if _, err := layers.Sign(ctx, opened, key, "", "", loaded, layers.Provided{}); !admin.IsRefused(err) {
		t.Fatalf("signing with no binding for the tool gave %v", err)
	}
	provided := layers.Provided{Tools: []string{"ring"}}
	signing, err := layers.Sign(ctx, opened, key, "", "", loaded, provided)
	if err != nil || signing.After.Serial != 1 {
		t.Fatalf("%+v, %v", signing, err)
	}

	reports, err := admin.Kill(ctx, admin.Config{Store: opened}, "A", admin.KillOptions{})
	if err != nil || len(reports) != 1 || reports[0].State != admin.Killed {
		t.Fatalf("%+v, %v", reports, err)
	}
	if _, err := layers.Sign(ctx, opened, key, "", "", loaded, provided); !admin.HasEnded(err) {
		t.Fatalf("signing for a killed agent gave %v", err)
	}
}
