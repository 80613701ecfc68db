//go:build unix

package audit_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

func TestNoCheckpointIsSignedForRecordsThatMayNotBeOnDisk(t *testing.T) {
	place := closedChain(t, storetest.Folder(t), 1)
	guard, auditor := place.Open(t), place.Open(t)
	if err := guard.UpdateUnsynced(t.Context(), agent, appendOne); err != nil {
		t.Fatal(err)
	}
	if _, err := audit.Sign(t.Context(), auditor, agent); err != nil {
		t.Fatal(err)
	}
	if err := guard.Close(); err != nil {
		t.Fatal(err)
	}

	// A sync shows only when it fails. Under another name, the log can still be read by those who have it open.
	log := filepath.Join(auditor.String(), store.DatabaseFile+"-wal")
	if err := os.Rename(log, log+".away"); err != nil {
		t.Fatal(err)
	}
	if _, err := audit.Sign(t.Context(), auditor, agent); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with a log that cannot be synced, signing gave %v", err)
	}
	if err := os.Rename(log+".away", log); err != nil {
		t.Fatal(err)
	}
}
