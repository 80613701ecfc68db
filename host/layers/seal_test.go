package layers

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newKey(t testing.TB) *owner.Key { return must(owner.Open(filepath.Join(t.TempDir(), "key"))) }

func sample(agent string, serial int) *Stack {
	return &Stack{agent, serial, "3", []Layer{
		{Constitution, "c.constitution", []byte("rules")},
		{HostFile, "a.host.toml", []byte("bindings")},
		{Program, "a.agent", []byte("code")},
		{Lessons, "mother", []byte("buy low")},
	}}
}

func TestEachKindOfTamperingIsRefusedByName(t *testing.T) {
	key := newKey(t)
	sibling, older := must(sample("b", 2).Seal(key)), must(sample("a", 1).Seal(key))
	longer := must(sample("a", 1).With(Layer{Amendment, "1", []byte("more")}).Seal(key))
	for want, tamper := range map[string]func(*Sealed){
		"program `a.agent` is changed":                         func(s *Sealed) { s.Layers[2].Content = []byte("evil") },
		"program `a.agent` is changed: it does not bear":       func(s *Sealed) { s.Layers[2].Claim.Version = "4" },
		"lessons `mother` is missing":                          func(s *Sealed) { s.Layers = s.Layers[:3] },
		"constitution `c.constitution` is missing":             func(s *Sealed) { s.Layers = s.Layers[1:] },
		"amendment `1` is extra":                               func(s *Sealed) { s.Layers = append(s.Layers, longer.Layers[4]) },
		"lessons `mother` is extra":                            func(s *Sealed) { s.Layers = append(s.Layers, s.Layers[3]) },
		"host file `a.host.toml` is out of order":              func(s *Sealed) { slices.Reverse(s.Layers[1:3]) },
		"`a.agent` is replayed: it was signed for agent `b`":   func(s *Sealed) { s.Layers[2] = sibling.Layers[2] },
		"`a.agent` is replayed: it belongs to stack 1":         func(s *Sealed) { s.Layers[2] = older.Layers[2] },
		"the stack is replayed: it was signed for agent `b`":   func(s *Sealed) { *s = *sibling },
		"the stack is replayed: it belongs to stack 1":         func(s *Sealed) { *s = *older },
		"the stack is changed: it does not bear the owner's s": func(s *Sealed) { s.Head.Claim.Length-- },
		"the stack is changed: it does not bear the owner's":   func(s *Sealed) { *s = *must(sample("a", 2).Seal(newKey(t))) },
	} {
		sealed := must(sample("a", 2).Seal(key))
		tamper(sealed)
		_, err := sealed.Open(key.Public(), "a", 2)
		if refusal, ok := errors.AsType[*Refusal](err); !ok || len(refusal.Faults) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("want only %q, got %v", want, err)
		}
	}
}

func TestOlderOrDeletedStackIsRefusedByTheChain(t *testing.T) {
	s, key := storetest.Open(t), newKey(t)
	first := must(sample("a", 1).Seal(key))
	install := func(sealed *Sealed) error {
		return s.Update(t.Context(), "a", func(tx *store.Tx) error {
			if err := owner.Pin(tx, key.Public()); err != nil {
				return err
			}
			_, err := Install(tx, sealed)
			return err
		})
	}
	if err := errors.Join(install(first), install(must(sample("a", 2).Seal(key)))); err != nil {
		t.Fatal(err)
	}
	if got := storetest.Read(t, s, "a", Load); !reflect.DeepEqual(got, sample("a", 2)) {
		t.Errorf("loaded %v", got)
	}
	if err := install(first); err == nil {
		t.Error("an older stack was installed again")
	}
	for _, step := range []struct {
		sql  string
		arg  any
		want string
	}{
		{`UPDATE layers_stacks SET sealed = $1`, must(json.Marshal(first)), "the stack is replayed"},
		{`DELETE FROM layers_stacks WHERE agent = $1`, "a", "the stack is missing"},
	} {
		storetest.Update(t, s, "a", func(tx *store.Tx) error { tx.Queue(step.sql, step.arg); return nil })
		if _, err := store.Read(t.Context(), s, "a", Load); err == nil || !strings.Contains(err.Error(), step.want) {
			t.Errorf("want %q, got %v", step.want, err)
		}
	}
}

func FuzzOpen(f *testing.F) {
	key := newKey(f)
	f.Add(must(json.Marshal(must(sample("a", 1).Seal(key)))))
	f.Fuzz(func(t *testing.T, text []byte) {
		var sealed Sealed
		if json.Unmarshal(text, &sealed) != nil {
			return
		}
		if stack, err := sealed.Open(key.Public(), "a", 1); err == nil && !reflect.DeepEqual(stack, sample("a", 1)) {
			t.Fatalf("a stack that was never signed opened: %v", stack)
		}
	})
}
