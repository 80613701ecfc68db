package registry_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

func enroll(t *testing.T, s *store.Store, id, file string) registry.Agent {
	agent, err := registry.Enroll(t.Context(), s, id, file)
	if err != nil {
		t.Error(err)
	}
	return agent
}

func TestLetterCaseMakesNoSecondAgent(t *testing.T) {
	place := storetest.New(t)
	ids := []string{"Payer", "payer", "PAYER", "pAyEr"}
	var processes sync.WaitGroup
	for i := range ids {
		s := place.Open(t)
		processes.Go(func() { ids[i] = enroll(t, s, ids[i], "").ID })
	}
	processes.Wait()
	if all := storetest.Read(t, place.Open(t), "", registry.List); len(all) != 1 || len(slices.Compact(ids)) != 1 {
		t.Errorf("%v, %v", all, ids)
	}
}

func TestUnsafeIDsAreRefused(t *testing.T) {
	s := storetest.Open(t)
	for _, id := range []string{"", "..", "../x", `a\b`, "a b", "-f", "x.Agent", "\u212aelvin", "a\x00", strings.Repeat("x", 129)} {
		if _, err := registry.Enroll(t.Context(), s, id, ""); err == nil {
			t.Errorf("%q was taken", id)
		}
	}
	enroll(t, s, strings.Repeat("x", 128), "")
}

func TestAFileMeansEveryAgentRunFromIt(t *testing.T) {
	t.Chdir(t.TempDir())
	s := storetest.Open(t)
	if err := os.WriteFile("a.agent", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	enroll(t, s, "one", "a.agent")
	storetest.Update(t, s, "child", func(tx *store.Tx) error {
		_, err := registry.Birth(tx, "a.agent", "one")
		return err
	})
	resolve := func(operand string) (registry.Agent, error) {
		return store.Read(t.Context(), s, "", func(tx *store.Tx) (registry.Agent, error) { return registry.Resolve(tx, operand, "") })
	}
	if agent, err := resolve("./x/../a.agent"); agent.ID != "one" {
		t.Errorf("%v, %v", agent, err)
	}
	enroll(t, s, "two", "a.agent")
	if moved := enroll(t, s, "TWO", "b.agent"); moved.ID != "two" || filepath.Base(moved.File) != "b.agent" {
		t.Errorf("%+v", moved)
	}
	if _, err := resolve("a.agent"); err == nil || !strings.Contains(err.Error(), "one, child, two") {
		t.Errorf("got %v", err)
	}
	if _, err := resolve("three"); !errors.Is(err, registry.ErrUnknown) {
		t.Errorf("got %v", err)
	}
}

// The database is put back to where the agent lived and had spent nothing, or to before its birth.
func TestRecoveryKeepsTheKillAndTheTotals(t *testing.T) {
	for name, restore := range map[string][]string{
		"to its life": {`DELETE FROM audit_records WHERE number > 1`, `UPDATE agents SET state = 'alive'`, `DELETE FROM audit_standing`},
		"to before it": {
			`DELETE FROM audit_records`,
			`DELETE FROM agents`,
			`DELETE FROM audit_standing`,
			`DELETE FROM audit_key`,
			`DELETE FROM store_flags`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			place := storetest.New(t)
			s := place.Open(t)
			enroll(t, s, "a", "")
			totals := audit.Totals{SpentTotal: 9 * value.Dollar, Violations: 1}
			storetest.Update(t, s, "a", func(tx *store.Tx) error {
				_, err := registry.End(tx, registry.Killed, "")
				return errors.Join(err, audit.SetTotals(tx, totals))
			})
			s.Close()
			s = place.Open(t)
			storetest.Update(t, s, "a", func(tx *store.Tx) error {
				for _, sql := range restore {
					tx.Queue(sql)
				}
				return nil
			})

			var settled []audit.Totals
			for range 2 {
				_, err := registry.Recover(t.Context(), s, "a", false, func(tx *store.Tx, r *registry.Recovery) error {
					settled = append(settled, r.Gap.Kept.Totals)
					_, err := audit.AppendJSON(tx, "recovered", "", r)
					return err
				})
				if err != nil {
					t.Fatal(err)
				}
			}
			flag, _ := s.Flag(t.Context(), "a")
			agent := storetest.Read(t, s, "a", registry.Get)
			if agent.State != registry.Killed || flag != "killed" || !slices.Equal(settled, []audit.Totals{totals}) {
				t.Errorf("%+v, flag %q, settled %v", agent, flag, settled)
			}
			if v, err := audit.Verify(t.Context(), s, "a", ""); err != nil || v.Fault != nil || v.Records != 3 {
				t.Errorf("%+v, %+v, %v", v, v.Fault, err)
			}
		})
	}
}
