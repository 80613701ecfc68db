package console

import (
	"context"
	"encoding/csv"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/agentl-dev/agentl/host/internal/money/books"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/source"
)

const rowsInRead = 1000

// spendingCSV sends every row of a period, the newest first. A file cannot carry a warning, so a ledger with a fault gives none.
func (s *Server) spendingCSV(w http.ResponseWriter, r *http.Request) {
	agent, err := s.agentOf(r.Context(), r)
	var view spendingView
	if err == nil {
		view, err = readSpendingView(r.URL.Query(), agent.ID, s.config.Store.Now())
	}
	if err != nil {
		http.Error(w, source.Printable(err.Error()), http.StatusNotFound)
		return
	}
	query := books.Query{Period: view.Period, Models: view.Models, Limit: rowsInRead, RowsOnly: true}
	page, err := s.soundPage(r.Context(), agent.ID, query)
	if err != nil {
		http.Error(w, source.Printable(err.Error()), http.StatusConflict)
		return
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	_, _ = w.Write([]byte("\ufeff")) // without this mark Excel does not read the file as UTF-8
	out := csv.NewWriter(w)
	_ = out.Write([]string{"entry", "time", "state", "amount", "party", "reference", "strategy", "tool"}) // the writer keeps its error
	for {
		for _, row := range page.Rows {
			_ = out.Write(cellsOf(row))
		}
		out.Flush()
		if page.Older == 0 || out.Error() != nil {
			return
		}
		query.Before = page.Older
		if page, err = s.soundPage(r.Context(), agent.ID, query); err != nil {
			panic(http.ErrAbortHandler) // this breaks the download off, where a plain end would pass for a whole file
		}
	}
}

// soundPage waits for the book to be read, and fails if the ledger has a fault.
func (s *Server) soundPage(ctx context.Context, agent string, query books.Query) (books.Page, error) {
	for {
		page, err := s.bookOf(agent).Page(ctx, query)
		if page.Faults.Count > 0 {
			err = errors.Join(err, &books.Error{Agent: agent, Faults: page.Faults})
		}
		if err != nil || !page.Reading {
			return page, err
		}
	}
}

func cellsOf(row books.Row) []string {
	amount := row.Amount.Decimal()
	if row.Amount == 0 {
		amount = secret.Withheld
	}
	return []string{
		strconv.FormatInt(row.Entry, 10), row.Time.Local().Format(time.RFC3339), string(row.State), amount,
		source.InertCell(row.Party), source.InertCell(row.Reference), source.InertCell(row.Strategy), source.InertCell(row.Tool),
	}
}
