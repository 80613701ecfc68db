// Package storetest gives tests a store: SQLite, or PostgreSQL when they are built with the tag integration.
package storetest

import (
	"testing"

	"github.com/agentl-dev/agentl/host/hosttest"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Open returns a new store, which is closed when the test ends.
func Open(t testing.TB, options ...store.Option) *store.Store {
	t.Helper()
	return New(t).Open(t, options...)
}

// Place is where a store is, so that it can be opened more than once, as several processes would.
type Place hosttest.Place

// Folder returns a place for a SQLite store, whatever the build tags.
func Folder(t testing.TB) Place { return Place(hosttest.Folder(t)) }

// Open opens the store, which is closed when the test ends.
func (p Place) Open(t testing.TB, options ...store.Option) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), p.Location, append(options, store.WithLocalDir(p.LocalDir))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Env is what a child process needs in its environment to use the store.
func (p Place) Env() []string { return hosttest.Place(p).Env() }

// Update runs fn for the agent, and fails the test if that fails.
func Update(t testing.TB, s *store.Store, agent string, fn func(*store.Tx) error) {
	t.Helper()
	if err := s.Update(t.Context(), agent, fn); err != nil {
		t.Fatal(err)
	}
}

// Read returns what fn finds in a view, and fails the test if that fails.
func Read[T any](t testing.TB, s *store.Store, agent string, fn func(*store.Tx) (T, error)) T {
	t.Helper()
	result, err := store.Read(t.Context(), s, agent, fn)
	if err != nil {
		t.Fatal(err)
	}
	return result
}
