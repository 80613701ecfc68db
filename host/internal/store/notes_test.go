package store_test

import (
	"os"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

func TestNotesAreWrittenOnTheirSideOfTheCommit(t *testing.T) {
	var s *store.Store
	written := func() string {
		text, _ := os.ReadFile(s.AgentFile("a", "topic")) // a missing file holds no notes
		return strings.Join(strings.Fields(string(text)), " ")
	}
	var atCommit string
	s, err := store.Open(t.Context(), t.TempDir(), store.WithCommitHook(func(commit func() error) error {
		if s != nil {
			atCommit = written()
		}
		return commit()
	}))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	storetest.Update(t, s, "a", func(tx *store.Tx) error {
		notes := tx.Notes("topic")
		tx.AfterCommit(func() {
			if err := notes.Add("after"); err != nil {
				t.Error(err)
			}
		})
		return notes.Add("before")
	})
	if atCommit != "before" || written() != "before after" {
		t.Errorf("the file held %q at the commit, and %q at the end", atCommit, written())
	}
}
