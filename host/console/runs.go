package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

const (
	runsOnPage = 25
	callsInRow = 3
	mostCalls  = 200
	mostLines  = 2000
)

type runsPage struct {
	Runs []toldRun
	runs.Filter
	Outcomes []journal.Ending
	Older    string // the run before which the next page starts
}

// toldRun is an account that holds only its last calls.
type toldRun struct {
	journal.Account
	Began        time.Time
	EarlierCalls int
}

func tell(tx *store.Tx, run runs.Run, calls int) (toldRun, error) {
	entries, err := journal.Read(tx, run.ID)
	if err != nil || len(entries) == 0 {
		return toldRun{Account: journal.NewAccount(run.ID)}, err
	}
	account, err := runs.AccountOf(tx, run)
	told := toldRun{Account: account, Began: entries[0].Time}
	told.EarlierCalls = max(len(told.Calls)-calls, 0)
	told.Calls = told.Calls[told.EarlierCalls:]
	return told, err
}

func (s *Server) runs(r *http.Request, agent string) (runsPage, error) {
	query := r.URL.Query()
	return store.Read(r.Context(), s.config.Store, agent, func(tx *store.Tx) (runsPage, error) {
		p := runsPage{Outcomes: journal.Endings, Filter: runs.Filter{
			Limit: runsOnPage + 1, Before: query.Get("before"), Key: query.Get("key"), Unfinished: query.Has("unfinished"),
			Outcome: journal.Ending(query.Get("outcome")), Search: query.Get("search"),
		}}
		chosen, err := runs.List(tx, p.Filter)
		if len(chosen) > runsOnPage {
			chosen, p.Older = chosen[:runsOnPage], chosen[runsOnPage-1].ID
		}
		p.Runs = make([]toldRun, len(chosen))
		for i := 0; i < len(chosen) && err == nil; i++ {
			p.Runs[i], err = tell(tx, chosen[i], callsInRow)
		}
		return p, err
	})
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
		if p.Ready, err = run.Ready(tx); err == nil {
			p.toldRun, err = tell(tx, run, mostCalls)
		}
		return p, err
	})
	if err != nil || p.ErasedBy != 0 {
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
