package audit

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

func TestWithholdsReadsNoPrecaution(t *testing.T) {
	type step struct {
		ID, Parent, Unused int64
		Detail             string
	}
	plan := storetest.Read(t, storetest.Folder(t).Open(t), "", func(tx *store.Tx) ([]step, error) {
		return store.All[step](tx, "EXPLAIN QUERY PLAN "+hasSecret, "desk")
	})
	usesIndex := func(s step) bool { return strings.Contains(s.Detail, "INDEX audit_withheld_secrets") }
	if !slices.ContainsFunc(plan, usesIndex) {
		t.Errorf("the plan is %v", plan)
	}
}

func TestSumsStayWithheldAfterARestore(t *testing.T) {
	s := storetest.Folder(t).Open(t)
	storetest.Update(t, s, "desk", WithholdSums)
	storetest.Update(t, s, "desk", func(tx *store.Tx) error {
		tx.Queue(`DELETE FROM audit_withheld`)
		return nil
	})
	if storetest.Read(t, s, "desk", WithholdsSums) {
		t.Fatal("the mark was not lost")
	}
	storetest.Update(t, s, "desk", RestoreWithholding)
	if !storetest.Read(t, s, "desk", WithholdsSums) {
		t.Error("the mark did not come back")
	}
	if storetest.Read(t, s, "desk", AmountsOf).Withheld {
		t.Error("the totals are withheld too")
	}
}
