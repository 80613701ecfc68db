package limits

import (
	"maps"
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
	"github.com/agentl-dev/agentl/lang/syntax"
)

// This file finds an agent's rules, and what its latest calls were decided on.

// recordsRead keeps a page that refreshes each second cheap.
const recordsRead = 256

// eachRecent gives visit the latest records of some kinds, the newest first, until it has had enough.
func eachRecent(tx *store.Tx, kinds []string, visit func(record audit.Record, body journal.Body) (enough bool)) error {
	const pageSize = 16 // what is wanted is mostly in the last run
	var before int64
	for range recordsRead / pageSize {
		page, err := audit.Recent(tx, before, pageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, record := range page {
			if !slices.Contains(kinds, record.Kind) || record.ErasedWhole() {
				continue
			}
			body, err := journal.Decode(tx, record)
			if err != nil || visit(record, body) {
				return err
			}
		}
		before = page[len(page)-1].Number
	}
	return nil
}

// latestSource returns the one that a run last started or resumed under.
func latestSource(tx *store.Tx) (latest journal.Resumed, err error) {
	err = eachRecent(tx, []string{journal.Started{}.Kind(), journal.Resumed{}.Kind()}, func(_ audit.Record, body journal.Body) bool {
		switch body := body.(type) {
		case *journal.Resumed:
			latest = *body
		case *journal.Started:
			if !body.DryRun {
				latest = body.InForce()
			}
		}
		return latest.Source != ""
	})
	if err != nil || latest.Source != "" {
		return latest, err
	}
	return sourceOfLatestRun(tx)
}

func sourceOfLatestRun(tx *store.Tx) (journal.Resumed, error) {
	latest, err := runs.Latest(tx, runs.Range{}, 1)
	if len(latest) == 0 {
		return journal.Resumed{}, err
	}
	started, err := runs.StartOf(tx, latest[0].ID)
	return started.InForce(), err
}

// recorded is a figure that a call was decided on, with the run that asked for it.
type recorded struct {
	history.Figure
	run string
}

// latestFigures returns the last figure that was recorded for each question, if a recent decision has one.
func latestFigures(tx *store.Tx, questions []history.Question) (map[*ast.Tally]recorded, error) {
	figures := map[*ast.Tally]recorded{}
	if len(questions) == 0 {
		return figures, nil
	}
	exposures, err := audit.ExposuresOf(tx)
	if err != nil {
		return nil, err
	}
	err = eachRecent(tx, []string{journal.Decided{}.Kind()}, func(record audit.Record, body journal.Body) bool {
		for t, figure := range body.(*journal.Decided).Tallies.Find(questions) {
			if _, known := figures[t]; !known {
				figure.Secret = figure.Secret || t.Kind == ast.Total && exposures.Cover(record.Number)
				figures[t] = recorded{Figure: figure, run: record.Run}
			}
		}
		return len(figures) == len(questions)
	})
	return figures, err
}

type rule struct {
	*ast.Rule
	source *source.File
}

// rulesInForce lists the rules with a tally, of the constitution, the agent and its delegates.
func rulesInForce(tx *store.Tx) (rules []rule, err error) {
	loaded, err := projectInForce(tx)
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

// projectInForce returns what is signed, or else the files of the last run. It is nil if there are none, or none with a tally.
func projectInForce(tx *store.Tx) (*project.Project, error) {
	stack, err := layers.Load(tx)
	switch {
	case err != nil:
		return nil, err
	case stack != nil && slices.ContainsFunc(stack.Layers, func(l layers.Layer) bool { return syntax.MayHoldTally(l.Content) }):
		return stack.Project()
	case stack != nil:
		return nil, nil
	}
	lastRun, err := latestSource(tx)
	if err != nil || lastRun.Source == "" {
		return nil, err
	}
	stored, err := runs.LoadSource(tx, lastRun.Source)
	if err != nil || !slices.ContainsFunc(slices.Collect(maps.Values(stored.Files)), syntax.MayHoldTally) {
		return nil, err
	}
	return project.FromStored(stored.Main, stored.Files, lastRun.Language)
}
