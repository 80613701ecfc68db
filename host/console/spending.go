package console

import (
	"net/http"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/lineage"
	"github.com/agentl-dev/agentl/host/internal/money/books"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/limits"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/constitution"
)

const (
	chartSlots = 30
	rowsOnPage = 25
	dayLayout  = "2 Jan"
)

// shelf holds a Book for each agent whose spending has been looked at.
type shelf struct {
	mutex   sync.Mutex
	byAgent map[string]*books.Book
}

func (s *Server) bookOf(agent string) *books.Book {
	s.books.mutex.Lock()
	defer s.books.mutex.Unlock()
	if s.books.byAgent == nil {
		s.books.byAgent = map[string]*books.Book{}
	}
	if s.books.byAgent[agent] == nil {
		s.books.byAgent[agent] = books.New(s.config.Store, agent)
	}
	return s.books.byAgent[agent]
}

type spendingPage struct {
	lineage.Status
	Days, Life, Payments chart
	Limits               []limits.Use
	View                 spendingView
	Book                 books.Page
	// LimitsFault and BookFault leave the rest of the page standing.
	LimitsFault, BookFault error
}

func (s *Server) spending(r *http.Request, agent string) (p spendingPage, err error) {
	err = s.config.Store.View(r.Context(), agent, func(tx *store.Tx) (err error) {
		if p.View, err = readSpendingView(r.URL.Query(), agent, tx.Now()); err != nil {
			return err
		}
		if p.Status, err = lineage.StatusOf(tx); err != nil {
			return err
		}
		p.Limits, p.LimitsFault = limits.Of(tx)
		p.Days, p.Life, err = dailyCharts(tx, p.Caps)
		return err
	})
	if err != nil {
		return p, err
	}
	p.Book, p.BookFault = s.bookOf(agent).Page(r.Context(), p.View.Query)
	p.Payments = paymentsChart(p.Book.Latest, p.Caps)
	return p, nil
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

func paymentsChart(payments []books.Payment, caps constitution.Caps) chart {
	var bars []bar
	for _, payment := range payments {
		bars = append(bars, bar{Label: payment.Time.Local().Format(dayLayout + ", 15:04 MST"), Amount: payment.Amount})
	}
	c := newChart("The latest payments", chartSlots, bars[max(len(bars)-chartSlots, 0):],
		line{Label: "cap", Amount: caps.Action}, line{Label: "you decide above", Amount: caps.Approval})
	c.From, c.To = "earlier", "latest"
	return c
}
