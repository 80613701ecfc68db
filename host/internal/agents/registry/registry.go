// Package registry knows which agents a store holds, where they came from and whether they live.
//
// An id keeps the spelling that it was born with, and any other letter case finds the same agent.
// Always go on with the ID that this package returns.
package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// State says whether an agent may act. Only Alive can change.
type State string

// The states. They are also the words of an agent's flag.
const (
	Alive  State = "alive"
	Killed State = "killed"
	Dead   State = "dead"
	Moved  State = audit.Moved // it lives on in another store
)

// Paused is only shown, for an agent that is alive and waits for its owner. No row or flag holds it.
const Paused State = "paused"

// Final reports whether s is one of the states that end an agent.
func (s State) Final() bool { return s == Killed || s == Dead || s == Moved }

// Agent is one agent's entry.
type Agent struct {
	ID     string
	File   string // the absolute path of its program, in the folder that it belongs to; empty if it has none
	Parent string
	Born   time.Time
	State  State
	Ended  time.Time
	Reason string // why it ended
}

// Origin is where an agent came from. It is the body of its first record, and the label on its flag.
type Origin struct {
	ID     string `json:"id"`
	File   string `json:"file,omitempty"`
	Parent string `json:"parent,omitempty"`
}

// Errors to test for with errors.Is.
var (
	ErrUnknown = errors.New("there is no such agent")
	ErrExists  = errors.New("an agent has that id already")
)

const maxIDLength = 128

// CheckID refuses an id that would not be safe as a file name or could be taken for a path or a flag.
func CheckID(id string) error {
	unsafe := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_-.", r)
	}
	if id == "" || len(id) > maxIDLength || strings.ContainsFunc(id, unsafe) || id[0] == '.' || id[0] == '-' ||
		strings.HasSuffix(strings.ToLower(id), ".agent") {
		return fmt.Errorf("%q cannot be an agent's id: use up to %d ASCII letters, digits, `_`, `-` and `.`, "+
			"with no `-` or `.` first and no `.agent` last", id, maxIDLength)
	}
	return nil
}

const selectAgents = `SELECT agent, file, parent, born, state, ended, reason FROM agents `

var entries = store.Hot[Agent]{Load: func(tx *store.Tx) (Agent, error) {
	agent, found, err := store.Find[Agent](tx, selectAgents+`WHERE agent = $1`, tx.Agent())
	if err == nil && !found {
		err = fmt.Errorf("%w: `%s`", ErrUnknown, tx.Agent())
	}
	return agent, err
}}

// Get returns the entry of the transaction's agent, from memory if it can. Its State is the database's:
// kill.State also heeds the flag.
func Get(tx *store.Tx) (Agent, error) { return entries.Get(tx) }

// Find looks an id up in any letter case.
func Find(tx *store.Tx, id string) (Agent, bool, error) {
	if CheckID(id) != nil {
		return Agent{}, false, nil //nolint:nilerr // no agent has such an id
	}
	return store.Find[Agent](tx, selectAgents+`WHERE lower(agent) = $1`, strings.ToLower(id))
}

// List returns every agent, the oldest first.
func List(tx *store.Tx) ([]Agent, error) {
	return store.All[Agent](tx, selectAgents+`ORDER BY born, agent`)
}

// Children returns an agent's children, the oldest first.
func Children(tx *store.Tx, id string) ([]Agent, error) {
	return store.All[Agent](tx, selectAgents+`WHERE parent = $1 ORDER BY born, agent`, id)
}

// Descendants returns an agent's children, then theirs, and so on.
func Descendants(tx *store.Tx, id string) ([]Agent, error) {
	all, err := Children(tx, id)
	for i := 0; i < len(all) && err == nil; i++ {
		var more []Agent
		more, err = Children(tx, all[i].ID)
		all = append(all, more...)
	}
	return all, err
}

// Birth registers the transaction's agent, makes its flag and begins its chain. File and parent may be empty.
func Birth(tx *store.Tx, file, parent string) (Agent, error) {
	agent := Agent{ID: tx.Agent(), File: CanonicalPath(file), Parent: parent, Born: tx.Now(), State: Alive}
	if err := CheckID(agent.ID); err != nil {
		return Agent{}, err
	}
	if other, found, err := Find(tx, agent.ID); err != nil {
		return Agent{}, err
	} else if found {
		return Agent{}, fmt.Errorf("%w: `%s`", ErrExists, other.ID)
	}
	if _, err := audit.AppendJSON(tx, "birth", "", agent.origin()); err != nil {
		return Agent{}, err
	}
	tx.Queue(`INSERT INTO agents (agent, file, parent, born, state, ended, reason) VALUES ($1, $2, $3, $4, $5, 0, '')`,
		agent.ID, agent.File, parent, agent.Born, Alive)
	remember(tx, agent, agent.File)
	return agent, MakeFlag(tx, agent)
}

func (a Agent) origin() Origin { return Origin{a.ID, a.File, a.Parent} }

// MakeFlag gives the agent a flag that shows its state, unless it has one.
func MakeFlag(tx *store.Tx, agent Agent) error {
	label, err := json.Marshal(agent.origin())
	if err != nil {
		return err
	}
	return tx.MakeFlag(string(agent.State), string(label)+"\n")
}

func remember(tx *store.Tx, agent Agent, file string) {
	if file != "" {
		tx.Queue(`INSERT INTO agent_files (file, agent) VALUES ($1, $2) ON CONFLICT DO NOTHING`, file, agent.ID)
	}
	entries.Set(tx, agent)
}

// Enroll returns the agent with this id, which is born if it is new, and notes that it is run from file.
// The agent may be killed or dead.
func Enroll(ctx context.Context, s *store.Store, id, file string) (Agent, error) {
	return EnrollIf(ctx, s, id, file, func(Agent) (bool, error) { return true, nil })
}

// EnrollIf is Enroll with a check, which is shown an agent that has another file. The check refuses the new file,
// or says whether it becomes the agent's own or is only noted as one that the agent was run from.
func EnrollIf(ctx context.Context, s *store.Store, id, file string, check func(Agent) (moves bool, err error)) (agent Agent, err error) {
	if err := CheckID(id); err != nil {
		return Agent{}, err
	}
	file = CanonicalPath(file)
	for respelled := true; respelled && err == nil; id = agent.ID {
		err = s.Update(ctx, id, func(tx *store.Tx) (err error) {
			var found bool
			agent, found, err = Find(tx, id)
			respelled = found && agent.ID != id
			switch {
			case err != nil || respelled:
			case !found:
				agent, err = Birth(tx, file, "")
			case file != "" && file != agent.File:
				moves, err := check(agent)
				if err != nil {
					return err
				}
				if moves {
					agent.File = file
					tx.Queue(`UPDATE agents SET file = $2 WHERE agent = $1`, id, file)
				}
				remember(tx, agent, file)
			}
			return err
		})
	}
	return agent, err
}

// End takes a living agent to a final state, with a record of that kind. It reports whether the agent lived.
// Use kill.Kill and kill.Die, which also stop the processes that run it.
func End(tx *store.Tx, state State, reason string) (bool, error) {
	agent, err := Get(tx)
	if err != nil || agent.State != Alive {
		return false, err
	}
	body := struct {
		Reason string `json:"reason"`
	}{reason}
	if _, err := audit.AppendJSON(tx, string(state), "", body); err != nil {
		return false, err
	}
	agent.State, agent.Ended, agent.Reason = state, tx.Now(), reason
	return true, setState(tx, agent)
}

func setState(tx *store.Tx, agent Agent) error {
	tx.Queue(`UPDATE agents SET state = $2, ended = $3, reason = $4 WHERE agent = $1`, agent.ID, agent.State, agent.Ended, agent.Reason)
	entries.Set(tx, agent)
	if agent.State == Alive {
		return audit.SetEnded(tx, "")
	}
	return audit.SetEnded(tx, string(agent.State))
}

// Arrive takes in an agent whose rows were just copied from another store, whose checkpoints had the given key.
func Arrive(tx *store.Tx, formerKey string) error {
	agent, err := Get(tx)
	if err != nil {
		return err
	}
	if agent.State == Moved {
		agent.State, agent.Ended, agent.Reason = Alive, time.Time{}, ""
		if err := setState(tx, agent); err != nil {
			return err
		}
	}
	key, err := audit.PublicKey(tx)
	if err != nil {
		return err
	}
	body := struct {
		FormerKey string `json:"former_key"`
		Key       string `json:"key"`
	}{formerKey, key}
	if _, err := audit.AppendJSON(tx, "arrived", "", body); err != nil {
		return err
	}
	return MakeFlag(tx, agent)
}

// CanonicalPath gives a file one name, whichever folder or link it is reached through. The file need not exist.
func CanonicalPath(file string) string {
	if file == "" {
		return ""
	}
	if absolute, err := filepath.Abs(file); err == nil {
		file = absolute
	}
	if real, err := filepath.EvalSymlinks(file); err == nil {
		return real
	}
	if folder, err := filepath.EvalSymlinks(filepath.Dir(file)); err == nil {
		return filepath.Join(folder, filepath.Base(file))
	}
	return file
}
