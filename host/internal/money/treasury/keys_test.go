package treasury

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/constitution"
)

// hookedBooks are books whose next commit can be replaced, and a second handle on them, as another process would have.
type hookedBooks struct {
	*books
	other      *books
	nextCommit func(commit func() error) error
}

func newHookedBooks(t *testing.T) *hookedBooks {
	place := storetest.New(t)
	h := &hookedBooks{other: &books{t: t, store: place.Open(t), agent: "a"}}
	hook := store.WithCommitHook(func(commit func() error) error {
		replacement := h.nextCommit
		h.nextCommit = nil
		if replacement == nil {
			return commit()
		}
		return replacement(commit)
	})
	h.books = &books{t: t, store: place.Open(t, hook), agent: "a"}
	h.start(constitution.HardCaps(), 100*dollar)
	return h
}

func (b *books) expectTaken(want ...string) {
	b.t.Helper()
	if got := storetest.Read(b.t, b.store, b.agent, readKeyNotes).taken(); !slices.Equal(got, want) {
		b.t.Errorf("the file shows %v as taken, want %v", got, want)
	}
}

func TestAKeyIsFreeOnlyOnceItsReleaseIsCommitted(t *testing.T) {
	b := newHookedBooks(t)
	key, _ := b.reserve(payment(dollar))
	release := func(tx *store.Tx) error { return Release(tx, key) }
	failure := errors.New("it failed")

	b.nextCommit = func(func() error) error { return failure }
	if err := b.store.Update(t.Context(), b.agent, release); !errors.Is(err, failure) {
		t.Fatalf("a commit that fails: %v", err)
	}
	b.expectTaken(key)

	err := b.store.Update(t.Context(), b.agent, func(tx *store.Tx) error { return errors.Join(release(tx), failure) })
	if !errors.Is(err, failure) {
		t.Fatalf("a function that fails: %v", err)
	}
	b.expectTaken(key)

	b.update(release)
	b.expectTaken()
}

func TestAKeyTakenAgainInTheSameCommitStaysTaken(t *testing.T) {
	b := newHookedBooks(t)
	p := payment(dollar)
	key, _ := b.reserve(p)
	b.update(func(tx *store.Tx) error {
		if err := Release(tx, key); err != nil {
			return err
		}
		_, err := Reserve(tx, p)
		return err
	})
	b.expectTaken(key)

	b.update(func(tx *store.Tx) error { return Release(tx, key) })
	b.expectTaken()
}

func TestAKeyTakenByAnotherProcessBeforeItsReleaseIsNotedStaysTaken(t *testing.T) {
	b := newHookedBooks(t)
	p := payment(dollar)
	key, _ := b.reserve(p)
	b.nextCommit = func(commit func() error) error {
		err := commit()
		if again, refused := b.other.reserve(p); again != key {
			t.Errorf("the other process was refused by %q", refused)
		}
		return err
	}
	b.update(func(tx *store.Tx) error { return Release(tx, key) })
	b.expectTaken(key)
}

func TestTheFileOfKeysIsReadWithOldAndCutLines(t *testing.T) {
	key := strings.Repeat("a", keyLength)
	for lines, want := range map[string][]string{
		"+KEY":                  {key},
		"+KEY|-KEY":             nil,
		"+KEY|-KEY|+KEY":        {key},
		"+KEY|-3 KEY":           nil,
		"+3 KEY|-|-3|-3 |-3 aa": {key},
		"+3 aa|+5 KEY|-5 KEY":   nil,
	} {
		t.Run(lines, func(t *testing.T) {
			b := newBooks(t, dollar)
			text := strings.NewReplacer("KEY", key, "|", "\n").Replace("|" + lines)
			if err := os.WriteFile(b.store.AgentFile(b.agent, "payments"), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			b.expectTaken(want...)
		})
	}
}
