package layers

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/tally"
	"github.com/agentl-dev/agentl/host/project"
)

// A kill or a death is final, so the way on is a new id for the same program and the same input. That id must not do again
// what the earlier ones did. Its forebears are the agents of the same AGENT name that had ended when it was signed or, if it
// needs no signature, first run. Once it has had a real run they are fixed: ids that live side by side,
// such as one for each customer, take nothing from each other when one of them ends.
//
// A payment or a record that a forebear has in doubt is looked up in that forebear's rows, since the owner may resolve it later.

// succeed gives an agent its forebears, and their calls as those now stand.
func succeed(ctx context.Context, s *store.Store, agent string, p *project.Project, beginning bool) error {
	if err := takeForebears(ctx, s, agent, p, beginning); err != nil {
		return err
	}
	return tally.Inherit(ctx, s, agent)
}

// takeForebears gives an agent its forebears, unless they are fixed. With beginning, the agent is being signed or runs unsigned,
// so that they are sought anew as long as it has not run.
func takeForebears(ctx context.Context, s *store.Store, agent string, p *project.Project, beginning bool) error {
	var forebears []string
	var due bool
	err := s.View(ctx, agent, func(tx *store.Tx) (err error) {
		var began time.Time
		if began, due, err = whenToLook(tx, beginning); due {
			forebears, err = findForebears(tx, nameOf(p), began)
		}
		return err
	})
	if err != nil || !due {
		return err
	}
	return s.UpdateInBulk(ctx, append([]string{agent}, forebears...), func(tx *store.Tx) error {
		if err := kill.Check(tx); err != nil {
			return err
		}
		for _, forebear := range forebears {
			// This fails for one whose records were lost, and which must be recovered before it can say what it did.
			if _, err := audit.Last(tx.For(forebear)); err != nil {
				return err
			}
			if err := runs.Inherit(tx, tx.For(forebear)); err != nil {
				return err
			}
		}
		if err := treasury.Succeed(tx, forebears); err != nil || len(forebears) == 0 {
			return err
		}
		_, err := audit.AppendJSON(tx, "inherit", "", struct {
			From []string `json:"from"`
		}{From: forebears})
		return err
	})
}

// findForebears leaves out the agents that ended after began, unless that is zero.
func findForebears(tx *store.Tx, name string, began time.Time) ([]string, error) {
	agents, err := registry.List(tx)
	if err != nil {
		return nil, err
	}
	var forebears []string
	for _, agent := range agents {
		endedSince := !began.IsZero() && agent.Ended.After(began)
		if agent.ID == tx.Agent() || endedSince || !hasEnded(tx.For(agent.ID)) {
			continue
		}
		names, err := namesOf(tx.For(agent.ID))
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) }) {
			forebears = append(forebears, agent.ID)
		}
	}
	return forebears, nil
}

// whenToLook says whether an agent's forebears are to be sought, and as of when. The zero time is now.
func whenToLook(tx *store.Tx, beginning bool) (began time.Time, due bool, err error) {
	terms, err := treasury.CurrentTerms(tx)
	if err != nil || terms.Generation > 0 || terms.ForebearsKnown && !beginning {
		return began, false, err
	}
	hasRun, err := runs.HasRun(tx)
	switch {
	case err != nil:
		return began, false, err
	case beginning && !hasRun:
		return began, true, nil
	case terms.ForebearsKnown:
		return began, false, nil
	}
	// An agent that the first release stored may have begun long ago.
	began, _, err = store.Find[time.Time](tx,
		`SELECT time FROM audit_records WHERE agent = $1 AND kind IN ('sign', 'run') ORDER BY number LIMIT 1`, tx.Agent())
	return began, err == nil, err
}

// hasEnded heeds the flag too, which knows of a kill that a restored database has forgotten.
func hasEnded(tx *store.Tx) bool {
	stopped, isStopped := errors.AsType[*kill.Error](kill.Check(tx))
	return isStopped && (stopped.State == registry.Killed || stopped.State == registry.Dead)
}

// namesOf returns the AGENT names under which an agent is signed or has run.
func namesOf(tx *store.Tx) ([]string, error) {
	sources, err := runs.Sources(tx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, source := range sources {
		if p, err := project.FromFiles(source.Main, source.Files); err == nil {
			names = append(names, nameOf(p))
		}
	}
	stack, err := Load(tx)
	if _, refused := errors.AsType[*Refusal](err); refused {
		return names, nil
	}
	if stack == nil {
		return names, err
	}
	if p, err := stack.Project(); err == nil {
		names = append(names, nameOf(p))
	}
	return names, nil
}
