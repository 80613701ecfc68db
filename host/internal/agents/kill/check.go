// Package kill is the kill switch: an agent's flag, the watchers that heed it, and the acts of killing and of pausing (pause.go).
//
// A kill sets the flag first, which in a folder needs no database, and then records itself in the agent's chain.
// Either of the two stops the agent, because the transaction that permits an action calls Check, which reads both.
// A flag that cannot be read stops the agent too. Watchers only make it quick, by cutting what is already in flight.
package kill

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Error says that an agent may not act. Its exit status is 4.
type Error struct {
	Agent string
	// State is empty if the flag is missing or unreadable, which stops the agent only for as long as it lasts.
	State registry.State
	Cause error // why the flag could not be read
}

func (e *Error) Error() string {
	if e.State == "" {
		return fmt.Sprintf("agent `%s` is stopped, because its kill flag cannot be read: %v", e.Agent, e.Cause)
	}
	if e.State == registry.Moved {
		return fmt.Sprintf("agent `%s` was moved to another store, and cannot act from this one", e.Agent)
	}
	return fmt.Sprintf("agent `%s` is %s", e.Agent, e.State)
}

func (e *Error) Unwrap() error { return e.Cause }

// Final reports whether err says that an agent will never act again.
func Final(err error) bool {
	stopped, ok := errors.AsType[*Error](err)
	return ok && stopped.State != ""
}

// Died reports whether err says that an agent has ended for want of money.
func Died(err error) bool {
	stopped, ok := errors.AsType[*Error](err)
	return ok && stopped.State == registry.Dead
}

// heed turns the reading of a flag into nil or an *Error.
func heed(agent, flag string, err error) error {
	if err != nil {
		return &Error{Agent: agent, Cause: err}
	}
	switch state := registry.State(flag); {
	case state == registry.Alive:
		return nil
	case state.Final():
		return &Error{Agent: agent, State: state}
	}
	return &Error{Agent: agent, Cause: fmt.Errorf("it says %q", flag)}
}

// Check returns an *Error if the transaction's agent may not act. Call it in the transaction that records
// an action: then no action follows the kill in the chain. It costs a shared commit one reading of the flag.
func Check(tx *store.Tx) error {
	agent, err := registry.Get(tx)
	if err != nil {
		return err
	}
	if agent.State != registry.Alive {
		return &Error{Agent: agent.ID, State: agent.State}
	}
	flag, err := tx.Flag()
	return heed(agent.ID, flag, err)
}

// State returns the state to show for the transaction's agent. One whose flag cannot be read counts as killed.
func State(tx *store.Tx) (registry.State, error) {
	err := Check(tx)
	stopped, ok := errors.AsType[*Error](err)
	switch {
	case !ok:
		return registry.Alive, err
	case stopped.State == "":
		return registry.Killed, nil
	}
	return stopped.State, nil
}

// Die ends the transaction's agent for want of money, with a record. Its watchers stop once that is committed.
func Die(tx *store.Tx, reason string) error { return end(tx, registry.Dead, reason) }

func end(tx *store.Tx, state registry.State, reason string) error {
	lived, err := registry.End(tx, state, reason)
	if lived && err == nil {
		s, agent := tx.Store(), tx.Agent()
		// Check refuses the agent whether or not the flag can be written.
		tx.AfterCommit(func() { _ = s.SetFlag(context.Background(), agent, string(state)) })
	}
	return err
}
