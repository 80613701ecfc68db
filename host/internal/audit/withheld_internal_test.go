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
