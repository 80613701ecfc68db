package console

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/agentl-dev/agentl/host/internal/money/books"
)

// spendingView is what an address asks of the books. Its methods make the addresses of the views beside it.
type spendingView struct {
	books.Query
	// Chosen says that the address names a period.
	Chosen bool
	agent  string
	today  time.Time
}

// readSpendingView takes the last 30 days if the address has neither `from` nor `to`. An empty one leaves that end open.
func readSpendingView(query url.Values, agent string, now time.Time) (v spendingView, err error) {
	year, month, day := now.Local().Date()
	v = spendingView{agent: agent, today: time.Date(year, month, day, noon, 0, 0, 0, time.Local)}
	v.Limit, v.Models = rowsOnPage, query.Get("rows") == "models"
	if v.From, err = readDate(query.Get("from")); err != nil {
		return v, err
	}
	if v.To, err = readDate(query.Get("to")); err != nil {
		return v, err
	}
	v.Chosen = query.Has("from") || query.Has("to")
	if !v.Chosen {
		v.From = v.lastDays(chartSlots).From
	}
	if !v.To.IsZero() && v.To.Before(v.From) {
		return v, notFound{errors.New("the period ends before it begins")}
	}
	if query.Has("before") {
		if v.Before, err = strconv.ParseInt(query.Get("before"), 10, 64); err != nil {
			return v, notFound{fmt.Errorf("`%s` is not the number of an entry", query.Get("before"))}
		}
	}
	return v, nil
}

// noon stands for a day, since some zones skip midnight when their clocks change.
const noon = 12

func readDate(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	date, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return time.Time{}, notFound{fmt.Errorf("`%s` is not a date such as 2027-03-31", text)}
	}
	return time.Date(date.Year(), date.Month(), date.Day(), noon, 0, 0, 0, time.Local), nil
}

func spellDate(date time.Time) string {
	if date.IsZero() {
		return ""
	}
	return date.Format(time.DateOnly)
}

func (v spendingView) FromText() string { return spellDate(v.From) }

func (v spendingView) ToText() string { return spellDate(v.To) }

func (v spendingView) lastDays(n int) books.Period {
	return books.Period{From: v.today.AddDate(0, 0, 1-n)}
}

func (v spendingView) address(file string) string {
	query := url.Values{"from": {v.FromText()}, "to": {v.ToText()}}
	if v.Models {
		query.Set("rows", "models")
	}
	if v.Before > 0 {
		query.Set("before", strconv.FormatInt(v.Before, 10))
	}
	return "/agents/" + v.agent + file + "?" + query.Encode()
}

func (v spendingView) Older(before int64) string {
	v.Before = before
	return v.address("")
}

func (v spendingView) OfModels(models bool) string {
	v.Models = models
	return v.Older(0)
}

func (v spendingView) CSV() string {
	v.Before = 0
	return v.address("/spending.csv")
}

type periodLink struct {
	Label, Address string
	Chosen         bool
}

func (v spendingView) Presets() []periodLink {
	link := func(label string, period books.Period) periodLink {
		other := v
		other.Period = period
		return periodLink{Label: label, Address: other.Older(0), Chosen: v.From.Equal(period.From) && v.To.Equal(period.To)}
	}
	firstOfMonth := v.today.AddDate(0, 0, 1-v.today.Day())
	return []periodLink{
		link("Today", v.lastDays(1)),
		link("7 days", v.lastDays(7)),
		link("30 days", v.lastDays(chartSlots)),
		link("Last month", books.Period{From: firstOfMonth.AddDate(0, -1, 0), To: firstOfMonth.AddDate(0, 0, -1)}),
		link("All", books.Period{}),
	}
}
