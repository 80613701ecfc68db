package limits

import (
	"slices"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/source"
)

// This file finds an agent's rules, and what its latest calls were decided on.

// recordsRead keeps a page that refreshes each second cheap.
const recordsRead = 256

// recent is what the end of the chain tells.
type recent struct {
	// source is the one that a run last started or resumed under.
	source    journal.Resumed
	decisions []decision // the newest first
}

type decision struct {
	run     string
	tallies journal.Tallies
}

func readRecent(tx *store.Tx) (r recent, err error) {
	records, err := audit.Recent(tx, 0, recordsRead)
	if err != nil {
		return r, err
	}
	sourceKinds := []string{journal.Started{}.Kind(), journal.Resumed{}.Kind()}
	for _, record := range records {
		isWanted := record.Kind == journal.Decided{}.Kind() || r.source.Source == "" && slices.Contains(sourceKinds, record.Kind)
		if !isWanted || record.ErasedWhole() {
			continue
		}
		body, err := journal.Decode(tx, record)
		if err != nil {
			return r, err
		}
		switch body := body.(type) {
		case *journal.Decided:
			r.decisions = append(r.decisions, decision{run: record.Run, tallies: body.Tallies})
		case *journal.Resumed:
			r.source = *body
		case *journal.Started:
			if !body.DryRun {
				r.source = body.InForce()
			}
		}
	}
	if r.source.Source == "" {
		r.source, err = sourceOfLatestRun(tx)
	}
	return r, err
}

func sourceOfLatestRun(tx *store.Tx) (journal.Resumed, error) {
	latest, err := runs.List(tx, runs.Filter{Limit: 1})
	if len(latest) == 0 {
		return journal.Resumed{}, err
	}
	started, err := runs.StartOf(tx, latest[0].ID)
	return started.InForce(), err
}

// figureOf returns the last figure that was recorded for a tally, and the run that asked for it.
func (r recent) figureOf(t *ast.Tally) (_ history.Figure, run string) {
	for _, d := range r.decisions {
		if figure, found := d.tallies.Find([]history.Question{{Tally: t}})[t]; found {
			return figure, d.run
		}
	}
	return history.Figure{}, ""
}

type rule struct {
	*ast.Rule
	source *source.File
}

// rulesInForce lists the rules with a tally, of the constitution, the agent and its delegates.
func rulesInForce(tx *store.Tx, lastRun journal.Resumed) (rules []rule, err error) {
	loaded, err := projectInForce(tx, lastRun)
	if loaded == nil || loaded.Program == nil {
		return nil, err
	}
	add := func(r *ast.Rule, file *source.File) {
		isKnown := slices.ContainsFunc(rules, func(known rule) bool { return known.source.Name == file.Name && known.Span == r.Span })
		if r.Guard != nil && ast.HasTally(r.Guard) && !isKnown {
			rules = append(rules, rule{Rule: r, source: file})
		}
	}
	for _, agent := range loaded.Program.Agents {
		law := loaded.Constitution(agent)
		for _, r := range law.Rules {
			add(r.Rule, law.Source)
		}
	}
	for _, agent := range hostfile.Agents(loaded.Program) {
		for _, r := range agent.Policy.Rules {
			add(r, agent.Source)
		}
	}
	return rules, nil
}

// projectInForce returns what is signed, or else the files of the last run. It is nil for an agent with neither.
func projectInForce(tx *store.Tx, lastRun journal.Resumed) (*project.Project, error) {
	stack, err := layers.Load(tx)
	switch {
	case err != nil:
		return nil, err
	case stack != nil:
		return stack.Project()
	case lastRun.Source == "":
		return nil, nil
	}
	stored, err := runs.LoadSource(tx, lastRun.Source)
	if err != nil {
		return nil, err
	}
	return project.FromStored(stored.Main, stored.Files, lastRun.Language)
}
