package books

import (
	"errors"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

// storeWith has an agent that was given a dollar so many times.
func storeWith(t *testing.T, deposits int) *store.Store {
	s := storetest.Open(t)
	if _, err := registry.Enroll(t.Context(), s, "a", ""); err != nil {
		t.Fatal(err)
	}
	for range deposits {
		storetest.Update(t, s, "a", deposit)
	}
	return s
}

func deposit(tx *store.Tx) error {
	_, err := audit.AppendJSON(tx, "deposit", "", map[string]string{"amount": "1.00", "from": "owner"})
	return errors.Join(err, treasury.Fund(tx, value.Dollar, "owner", ""))
}

func pageOf(t *testing.T, b *Book, q Query) Page {
	t.Helper()
	page, err := store.Read(t.Context(), b.store, b.agent, func(tx *store.Tx) (Page, error) { return b.answer(tx, q) })
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func TestAPageDoesNotWaitForALongChainWithFewPayments(t *testing.T) {
	s := storeWith(t, 1)
	err := s.UpdateInBulk(t.Context(), []string{"a"}, func(tx *store.Tx) error {
		for range recordsInStep * 5 / 4 {
			if _, err := audit.Append(tx, "note", "", []byte("{}")); err != nil {
				return err
			}
		}
		return deposit(tx)
	})
	if err != nil {
		t.Fatal(err)
	}
	b := New(s, "a")
	if first := pageOf(t, b, Query{Limit: 5}); !first.Reading || first.Share < 0.79 || first.Share > 0.81 {
		t.Errorf("the first page is %+v", first)
	}
	if second := pageOf(t, b, Query{Limit: 5}); second.Reading || second.Count != 2 || second.Faults.Count > 0 {
		t.Errorf("the second page is %+v", second)
	}
}

func TestARunIsNotReadAgainForEachSecretThatItLearns(t *testing.T) {
	allocationsAt := func(secrets int) float64 {
		s := storeWith(t, 1)
		for range secrets {
			storetest.Update(t, s, "a", func(tx *store.Tx) error { return journal.Write(tx, "r1", journal.Learned{Lost: true}) })
		}
		return testing.AllocsPerRun(1, func() { storetest.Read(t, s, "a", Check) })
	}
	if few, many := allocationsAt(20), allocationsAt(200); many > 20*few {
		t.Errorf("ten times the secrets take %.0f times the allocations", many/few)
	}
}

func TestABookStartsAfreshAfterARestore(t *testing.T) {
	b, expenses := New(storeWith(t, 3), "a"), Query{Models: true, Limit: 5} // this shows no row that could tell of the loss
	pageOf(t, b, expenses)
	b.store = storeWith(t, 2)
	if page := pageOf(t, b, expenses); page.Faults.Count > 0 {
		t.Errorf("an older, honest store has the faults %+v", page.Faults)
	}
}
