// Package admin holds what an owner does to agents: sign, fund, approve, resolve, pause, kill, recover, inspect and export.
// The agentl command and the console call these verbs, and so may any Go program:
//
//	state, err := admin.Open(ctx, admin.Config{})
//	defer state.Close()
//	funded, err := state.Fund(ctx, "payer", admin.Deposit{Amount: 25 * value.Dollar})
//
// Each verb opens its own transactions, and is safe to call while agents run, in this process or in others.
// A verb names an agent as the command line does: by its id, in any letter case, or by the path of its file.
// A verb that signs asks for the owner's key only once it has found its subject. Looking, pausing and killing need no key.
package admin

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/lineage"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
)

// Config says which state to open. The zero Config is what the agentl command does with no flag.
type Config struct {
	// State is a folder or a postgres:// URL. It defaults to AGENTL_STATE, and then to the user's state folder.
	State string
	// Store is used in place of State, and is left open.
	Store *host.Store
	// Now replaces the clock of the store that State names, for a simulation.
	Now func() time.Time
	// OwnerKey is called by each verb that signs. It defaults to the user's own key,
	// which is made if there is none and the agent has no owner yet.
	OwnerKey func() (*host.OwnerKey, error)
	// KeyMade is given a sentence for the owner when that happens.
	KeyMade func(notice string)
	// Warn is told of what goes wrong without stopping a verb, such as a wallet that cannot be reached.
	Warn func(string)
}

// State is an opened store, as its owner sees it. It is safe for concurrent use.
type State struct {
	store    *host.Store
	borrowed bool                           // the store is the caller's to close
	ownerKey func() (*host.OwnerKey, error) // nil for the user's own
	keyMade  func(string)
	warn     func(string)
}

// Open opens a state, and makes it if it is new.
func Open(ctx context.Context, config Config) (*State, error) {
	s := &State{store: config.Store, borrowed: config.Store != nil, ownerKey: config.OwnerKey, keyMade: config.KeyMade, warn: config.Warn}
	if s.warn == nil {
		s.warn = func(string) {}
	}
	if s.borrowed {
		return s, nil
	}
	var options []store.Option
	if config.Now != nil {
		options = append(options, store.WithClock(config.Now))
	}
	opened, err := store.Open(ctx, config.State, options...)
	if err != nil {
		return nil, err
	}
	s.store = opened
	return s, nil
}

// Close closes the store, unless it came from Config.Store.
func (s *State) Close() error {
	if s.borrowed {
		return nil
	}
	return s.store.Close()
}

// Store returns the store for host.Config, so that agents run on the same connections and the same clock.
func (s *State) Store() *host.Store { return s.store }

// String says where the state is, without any password.
func (s *State) String() string { return s.store.String() }

// LoadKey returns the user's own key, and makes it if there is none.
func LoadKey() (*host.OwnerKey, error) { return owner.Load() }

// OpenKey returns the key in a file, and makes it if there is none.
func OpenKey(path string) (*host.OwnerKey, error) { return owner.Open(path) }

// HasKey reports whether LoadKey would find a key, and not make one.
func HasKey() bool {
	path, err := owner.Path()
	if err != nil {
		return false
	}
	_, err = os.Stat(path)
	return err == nil
}

// Errors that a caller may want to tell from the rest.
var (
	// ErrUnknownAgent says that the store holds no agent of that name.
	ErrUnknownAgent = registry.ErrUnknown
	// ErrDamaged says that the store holds something that cannot be read.
	ErrDamaged = store.ErrDamaged
)

// IsRefused reports whether a program or an act was examined and refused, as when it fails check, test or verify.
func IsRefused(err error) bool {
	return errors.As(err, new(*layers.Unfit)) || errors.As(err, new(*lineage.Refusal))
}

// IsStopped reports whether the kill switch stood in the way. It does so too while an agent's flag cannot be read.
func IsStopped(err error) bool { return errors.As(err, new(*kill.Error)) }

// HasEnded reports whether the kill switch stood in the way for good: the agent is killed, dead or moved.
func HasEnded(err error) bool { return kill.Final(err) }

// IsBehind reports whether the store has lost records that its checkpoint vouches for. Recover makes it usable again.
func IsBehind(err error) bool { return errors.As(err, new(*audit.BehindError)) }

// IsBroken reports whether an audit chain is behind its checkpoint or holds a bad record.
func IsBroken(err error) bool { return IsBehind(err) || errors.As(err, new(*audit.Fault)) }
