package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// ErrPaused says that an agent may not act until its owner resumes it.
var ErrPaused = kill.ErrPaused

// PauseOptions says why and how far to pause.
type PauseOptions struct {
	// Reason goes into the audit record.
	Reason string
	// Descendants also pauses the agent's living children, and theirs.
	Descendants bool
}

// PauseReport says what Pause or Resume did to one agent.
type PauseReport struct {
	Agent string         `json:"agent"`
	State registry.State `json:"state"`
	// Already says that the agent was in that state before.
	Already bool `json:"already"`
	// InFlight describes the actions that had left before the pause, and have no result yet.
	InFlight []string `json:"in_flight,omitempty"`
	// Others are the living descendants that are not in the same state.
	Others []string `json:"other_descendants,omitempty"`
}

// Tell puts the report into words: what became of the agent, and all else that its owner should know.
func (r *PauseReport) Tell() (headline string, notes []string) {
	others := "descendants that are not paused, which --descendants pauses too: "
	switch {
	case r.State == Paused && r.Already:
		headline = r.Agent + " was paused already"
	case r.State == Paused:
		headline = r.Agent + " is paused"
	case r.Already:
		headline = r.Agent + " is not paused"
	default:
		headline = r.Agent + " is resumed"
	}
	if r.State != Paused {
		others = "descendants that are still paused, which --descendants resumes too: "
	}
	for _, action := range r.InFlight {
		notes = append(notes, "left before the pause, and is not cut off: "+action)
	}
	if len(r.Others) > 0 {
		notes = append(notes, others+strings.Join(r.Others, ", "))
	}
	return headline, notes
}

// pauseTimeout outlasts the lock of a frozen worker on PostgreSQL. A frozen process keeps a folder's lock for good.
const pauseTimeout = 8 * time.Second

var errLocked = errors.New("the store is locked by another process, or does not answer")

// Pause keeps an agent from acting until its owner resumes it. It needs no key, and cuts no call that is in flight.
// A file means every living agent that was run from it. There is a report for each agent that is paused, even beside an error.
func (s *State) Pause(ctx context.Context, name string, options PauseOptions) ([]PauseReport, error) {
	return s.eachLiving(ctx, name, options.Descendants, func(agent string) (PauseReport, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, pauseTimeout, errLocked)
		defer cancel()
		report := PauseReport{Agent: agent, State: Paused}
		err := s.store.Update(ctx, agent, func(tx *store.Tx) error {
			// A flag that cannot be read stops the agent only for as long as that lasts.
			if err := kill.Check(tx); kill.Final(err) {
				return err
			}
			recorded, err := kill.RecordPause(tx, tx.Now(), options.Reason)
			report.Already = !recorded
			return err
		})
		if err != nil && !kill.Final(err) {
			return report, fmt.Errorf("`%s` may not be paused, and `agentl kill` stops it even so: %w", agent, err)
		}
		return report, err
	})
}

// Resume lets a paused agent act again, under its owner's signature. It covers the same agents as Pause.
func (s *State) Resume(ctx context.Context, name string, descendants bool) ([]PauseReport, error) {
	keys := keyring{state: s}
	return s.eachLiving(ctx, name, descendants, func(agent string) (PauseReport, error) {
		report := PauseReport{Agent: agent, State: Alive, Already: true}
		if state, err := store.Read(ctx, s.store, agent, kill.ShownState); err != nil {
			return report, err
		} else if state.Final() {
			return report, s.store.View(ctx, agent, kill.Check)
		}
		// This is an Update, because only a writer holds the chain against its checkpoint.
		var pause *kill.Pause
		err := s.store.Update(ctx, agent, func(tx *store.Tx) (err error) {
			pause, err = kill.PauseOf(tx)
			return err
		})
		if err != nil || pause == nil {
			return report, err
		}
		key, err := keys.keyFor(ctx, agent)
		if err != nil {
			return report, err
		}
		err = s.store.Update(ctx, agent, func(tx *store.Tx) error {
			resumed, err := kill.Resume(tx, key)
			report.Already = !resumed
			return err
		})
		return report, err
	})
}

// eachLiving gives act the agents that a name covers. It passes over those that have ended, unless all have.
func (s *State) eachLiving(
	ctx context.Context, name string, descendants bool, act func(agent string) (PauseReport, error),
) ([]PauseReport, error) {
	agents, err := store.Read(ctx, s.store, "", targetOf(name).Agents)
	if err != nil {
		return nil, err
	}
	var reports []PauseReport
	var failures []error
	var ended error
	due := registry.IDs(agents)
	for i := 0; i < len(due); i++ {
		switch report, err := act(due[i]); {
		case err == nil:
			reports = append(reports, report)
		case kill.Final(err):
			ended = err
		default:
			failures = append(failures, err)
		}
		if !descendants {
			continue
		}
		// A parent may give birth until it is paused, so its children are looked for only now.
		children, err := store.Read(ctx, s.store, "", func(tx *store.Tx) ([]Agent, error) { return registry.Children(tx, due[i]) })
		failures = append(failures, err)
		for _, child := range children {
			if !slices.Contains(due, child.ID) {
				due = append(due, child.ID)
			}
		}
	}
	for i := range reports {
		failures = append(failures, s.store.View(ctx, reports[i].Agent, reports[i].complete))
	}
	if err := errors.Join(failures...); err != nil || len(reports) > 0 {
		return reports, err
	}
	return nil, ended
}

// complete adds what the act has left as it was.
func (r *PauseReport) complete(tx *store.Tx) error {
	family, err := registry.Descendants(tx, r.Agent)
	if err != nil {
		return err
	}
	for _, member := range family {
		state, err := kill.ShownState(tx.For(member.ID))
		if err != nil {
			return err
		}
		if !state.Final() && state != r.State {
			r.Others = append(r.Others, member.ID)
		}
	}
	if r.State == Paused {
		var open []kill.OpenCall
		open, err = unrecalled(tx)
		r.InFlight = make([]string, len(open))
		for i, call := range open {
			r.InFlight[i] = call.Description
		}
	}
	return err
}
