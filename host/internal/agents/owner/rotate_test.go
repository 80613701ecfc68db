package owner_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

// rotated returns a store in which the old key has signed an act under the topic "topic", and then handed the agent to the next.
func rotated(t *testing.T) (s *store.Store, old, next *owner.Key) {
	t.Helper()
	old, oldErr := owner.Open(filepath.Join(t.TempDir(), "old"))
	next, nextErr := owner.Open(filepath.Join(t.TempDir(), "next"))
	if err := errors.Join(oldErr, nextErr); err != nil {
		t.Fatal(err)
	}
	s = storetest.Open(t)
	storetest.Update(t, s, "a", func(tx *store.Tx) error {
		recordErr := owner.RecordUnder(tx, old, "act", "topic", "before")
		lasting, err := audit.OfRun(tx, "topic")
		return errors.Join(recordErr, err, owner.Rotate(tx, old, next.Public(), lasting))
	})
	return s, old, next
}

func TestARetiredKeysSignaturesHoldOnlyIfTheRotationKeptThem(t *testing.T) {
	s, old, next := rotated(t)
	storetest.Update(t, s, "a", func(tx *store.Tx) error {
		records, err := audit.OfRun(tx, "topic")
		if act, err := owner.VerifyRecord[string](tx, records[0]); err != nil || act != "before" {
			t.Errorf("the earlier act is %q, %v", act, err)
		}
		for key, want := range map[*owner.Key]error{old: owner.ErrBadSignature, next: nil} {
			signature, _ := key.Sign("act", []byte("dated back"))
			if err := owner.Verify(tx, "act", []byte("dated back"), signature); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
		return err
	})
}

func TestVerifyingFindsWhatARetiredKeyHasAdded(t *testing.T) {
	for want, forge := range map[string]func(*store.Tx, *owner.Key) error{
		"ends a pause": func(tx *store.Tx, old *owner.Key) error { return recordUnchecked(tx, old, audit.ResumptionKind, 1) },
		"changes the owner's key": func(tx *store.Tx, _ *owner.Key) error {
			records, err := audit.OfRun(tx, "rotations")
			if err == nil {
				_, err = audit.Append(tx, audit.RotationKind, "rotations", records[0].Body)
			}
			return err
		},
	} {
		s, old, _ := rotated(t)
		storetest.Update(t, s, "a", func(tx *store.Tx) error { return forge(tx, old) })
		verdict, err := audit.Verify(t.Context(), s, "a", "")
		owner.CheckControl(&verdict)
		if err != nil || verdict.Fault == nil || !strings.HasPrefix(verdict.Fault.Problem, "record 4 "+want) {
			t.Errorf("want %q, got %v, %v", want, verdict.Fault, err)
		}
	}
}

func TestAPublicKeyIsReadAsPeopleSaveIt(t *testing.T) {
	_, old, next := rotated(t)
	line := string(next.Public())
	for text, wanted := range map[string]bool{
		line: true, line + " ann@laptop\r\n": true, "\uFEFF" + line + "\n": true, "# the new key\n\n" + line + "\n\n": true,
		"": false, line + "\n" + string(old.Public()): false,
	} {
		path := filepath.Join(t.TempDir(), "key.pub")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if key, err := owner.ReadPublic(path); (err == nil) != wanted || wanted && key != next.Public() {
			t.Errorf("%q gives %q, %v", text, key, err)
		}
	}
}
