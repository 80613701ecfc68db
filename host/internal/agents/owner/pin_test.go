package owner_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

// recordUnchecked writes what owner.Record does, under any key.
func recordUnchecked[Act any](tx *store.Tx, key *owner.Key, kind string, act Act) error {
	head, headErr := audit.Preceding(tx)
	text, textErr := json.Marshal(act)
	signature, signErr := key.Sign(owner.Domain(kind), fmt.Appendf(nil, "%s\n%s\n%s", tx.Agent(), head.Hash, text))
	_, err := audit.Append(tx, kind, "", fmt.Appendf(nil, `{"act":%s,"signature":%q}`, text, signature))
	return errors.Join(headErr, textErr, signErr, err)
}

func TestOnlyTheOwnerCanAnswerForAnErasure(t *testing.T) {
	key, keyErr := owner.Open(filepath.Join(t.TempDir(), "owner"))
	other, otherErr := owner.Open(filepath.Join(t.TempDir(), "other"))
	if err := errors.Join(keyErr, otherErr); err != nil {
		t.Fatal(err)
	}
	for _, signer := range []*owner.Key{key, other} {
		s := storetest.Open(t)
		storetest.Update(t, s, "a", func(tx *store.Tx) error {
			name := audit.Removable{Text: []audit.Span{{Start: 1, End: 6}}}
			_, err := audit.AppendWithText(tx, "notice", "run", []byte(`["ann"]`), name)
			return errors.Join(err, owner.Pin(tx, key.Public()))
		})
		storetest.Update(t, s, "a", func(tx *store.Tx) error {
			records, readErr := audit.OfRun(tx, "run")
			eraser, startErr := audit.NewEraser(tx)
			eraser.Erase(records[0], nil, nil)
			erasure, err := eraser.Finish()
			return errors.Join(readErr, startErr, err, recordUnchecked(tx, signer, audit.ErasureKind, erasure))
		})
		verdict, err := audit.Verify(t.Context(), s, "a", "")
		owner.CheckErasures(&verdict)
		if sound := verdict.Fault == nil; err != nil || sound != (signer == key) {
			t.Errorf("signed by the owner: %t; got %+v, %v", signer == key, verdict.Fault, err)
		}
	}
}
