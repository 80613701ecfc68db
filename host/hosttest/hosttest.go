// Package hosttest gives tests and benchmarks what they need around a host: a scratch state, in a folder or on a
// private PostgreSQL server, and a fair way to time two jobs against each other.
package hosttest

import "testing"

// Place is where a state is, so that it can be opened more than once, as several processes would.
type Place struct {
	Location string // for --state, AGENTL_STATE or Config.State
	LocalDir string // for AGENTL_LOCAL_STATE
}

// Folder returns a place for a SQLite store, which is removed when the test ends.
func Folder(t testing.TB) Place { return Place{Location: t.TempDir()} }

// Env is what a child process needs in its environment to use the state.
func (p Place) Env() []string {
	return []string{"AGENTL_STATE=" + p.Location, "AGENTL_LOCAL_STATE=" + p.LocalDir}
}
