package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/run/search"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/secret"
)

const (
	runsOnPage = 25
	callsInRow = 3
	mostCalls  = 200
	mostLines  = 2000
)

type runsPage struct {
	Runs    []toldRun
	Filter  runFilter
	Refusal error // of the filter

	Counts     *search.Counts
	IndexFault error
	Facets     []facet
	// Newest and Older are the addresses of other pages of the same list, or empty.
	Newest, Older string
}

// toldRun is an account that holds only its last calls.
type toldRun struct {
	*search.Told
	Began        time.Time
	EarlierCalls int
	// Marks are the outcomes that neither the run's status nor its calls show.
	Marks []journal.Ending
}

// shorten drops all but the last calls of a run.
func shorten(told *search.Told, calls int) toldRun {
	run := toldRun{Told: told, Began: runs.Began(told.Run), EarlierCalls: max(len(told.Calls)-calls, 0)}
	for _, outcome := range []journal.Ending{journal.EndedHeld, journal.EndedAbstained, journal.EndedUnmet} {
		if told.Damage == nil && told.Has(outcome) {
			run.Marks = append(run.Marks, outcome)
		}
	}
	told.Calls = slices.Clone(told.Calls[run.EarlierCalls:])
	return run
}

// LacksAnswer reports whether the model left some field without one.
func (r toldRun) LacksAnswer() bool {
	return slices.ContainsFunc(r.Judgments, func(j journal.Judgment) bool { return j.NoAnswer != "" })
}

// ShowsKey reports whether the run has a key that is neither secret nor erased.
func (r toldRun) ShowsKey() bool { return r.Key != "" && r.Key != secret.Withheld && r.ErasedBy == 0 }

// Fault says which of the run's records is damaged, without the address of the store.
func (r toldRun) Fault() error {
	if failure, ok := errors.AsType[*store.Error](r.Damage); ok {
		return failure.Cause
	}
	return r.Damage
}

func (s *Server) runs(r *http.Request, agent string) (runsPage, error) {
	p := runsPage{Filter: readRunFilter(agent, r.URL.Query())}
	before := r.URL.Query().Get("before")
	query, err := p.Filter.query(before)
	if err != nil {
		p.Refusal = err
		return p, nil //nolint:nilerr // the page shows it under the form, where it can be mended
	}
	found, err := search.ReadPage(r.Context(), s.config.Store, agent, query, func(told *search.Told) {
		p.Runs = append(p.Runs, shorten(told, callsInRow))
	})
	p.Counts, p.IndexFault, p.Facets = found.Counts, found.IndexFault, p.Filter.facets(found.Counts)
	if before != "" {
		p.Newest = p.Filter.with("before", "")
	}
	if found.Older != "" {
		p.Older = p.Filter.with("before", found.Older)
	}
	return p, err
}

type runPage struct {
	toldRun
	WaitsFor   runs.Wait
	Ready      bool // nothing holds it up, and no process has taken it yet
	IsCall     bool // to a guard
	Trace      []string
	LaterLines int
	Unreplayed error
}

func (s *Server) run(r *http.Request, agent string) (runPage, error) {
	p, err := store.Read(r.Context(), s.config.Store, agent, func(tx *store.Tx) (p runPage, err error) {
		run, err := runs.Find(tx, r.PathValue("run"))
		if errors.As(err, new(*store.Error)) {
			return p, err
		} else if err != nil || run.Agent != agent {
			return p, notFound{fmt.Errorf("`%s` has no run `%s`", agent, r.PathValue("run"))}
		}
		p.WaitsFor, p.IsCall = run.WaitsFor, run.IsCall()
		told, err := search.Tell(tx, run)
		p.toldRun = shorten(told, mostCalls)
		if err == nil && told.Damage == nil {
			p.Ready, err = run.Ready(tx)
		}
		return p, err
	})
	if err != nil || p.ErasedBy != 0 || p.Damage != nil {
		return p, err
	}
	_, p.Unreplayed = s.config.Replay(r.Context(), s.config.Store, p.Run, func(line string) {
		if len(p.Trace) < mostLines {
			p.Trace = append(p.Trace, line)
		} else {
			p.LaterLines++
		}
	})
	return p, nil
}

func (s *Server) cancel(ctx context.Context, r *http.Request) (receipt, error) {
	return receipt{Text: "Cancelled."}, s.admin.Cancel(ctx, r.PathValue("run"))
}
