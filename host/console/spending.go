package console

import (
	"net/http"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/lineage"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/limits"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/constitution"
)

const (
	chartSlots  = 30
	entriesRead = 200
	entriesTold = 25
	dayLayout   = "2 Jan"
)

type spendingPage struct {
	lineage.Status
	Days, Life, Payments chart
	Entries              []treasury.Entry // the newest first
	// Withheld says that Entries have no payees and references: the ledger keeps them whole, and one could be a secret.
	Withheld bool
	Limits   []limits.Use
	// LimitsFault leaves the rest of the page standing.
	LimitsFault error
}

func (s *Server) spending(r *http.Request, agent string) (spendingPage, error) {
	return store.Read(r.Context(), s.config.Store, agent, func(tx *store.Tx) (p spendingPage, err error) {
		if p.Status, err = lineage.StatusOf(tx); err != nil {
			return p, err
		}
		if p.Days, p.Life, err = dailyCharts(tx, p.Caps); err != nil {
			return p, err
		}
		if p.Withheld, err = audit.Withholds(tx); err != nil {
			return p, err
		}
		p.Limits, p.LimitsFault = limits.Of(tx)
		entries, err := treasury.Latest(tx, entriesRead)
		p.Payments = paymentsChart(entries, p.Caps)
		for _, e := range slices.Backward(entries) {
			if p.Withheld {
				e.Party, e.Reference = "", ""
			}
			if e.Amount > 0 && len(p.Entries) < entriesTold {
				p.Entries = append(p.Entries, e)
			}
		}
		return p, err
	})
}

// dailyCharts draws each calendar day against the day's cap, and the sum at its end against the cap for life.
func dailyCharts(tx *store.Tx, caps constitution.Caps) (days, life chart, err error) {
	year, month, today := tx.Now().Local().Date()
	midnights := make([]time.Time, chartSlots+1)
	for i := range midnights {
		midnights[i] = time.Date(year, month, today+1-chartSlots+i, 0, 0, 0, 0, time.Local)
	}
	sums, err := treasury.SpentBefore(tx, midnights)
	if err != nil {
		return days, life, err
	}
	daily, running := make([]bar, chartSlots), make([]bar, chartSlots)
	for i := range chartSlots {
		label := midnights[i].Format(dayLayout)
		daily[i], running[i] = bar{Label: label, Amount: sums[i+1] - sums[i]}, bar{Label: label, Amount: sums[i+1]}
	}
	days = newChart("Spent each day", chartSlots, daily, line{Label: "cap", Amount: caps.Day})
	life = newChart("Spent in all, day by day", chartSlots, running, line{Label: "cap", Amount: caps.Lifetime})
	days.From, days.To = daily[0].Label, "today"
	life.From, life.To = days.From, days.To
	return days, life, nil
}

func paymentsChart(entries []treasury.Entry, caps constitution.Caps) chart {
	var bars []bar
	for _, e := range entries {
		if e.Kind == treasury.KindSettle {
			bars = append(bars, bar{Label: e.Time.Local().Format(dayLayout + ", 15:04"), Amount: e.Amount})
		}
	}
	c := newChart("The latest payments", chartSlots, bars[max(len(bars)-chartSlots, 0):],
		line{Label: "cap", Amount: caps.Action}, line{Label: "you decide above", Amount: caps.Approval})
	c.From, c.To = "earlier", "latest"
	return c
}
