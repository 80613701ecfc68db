package inbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file lists a long inbox: a heading for every request that is not over, and the whole of only those that are to be shown.

// Heading is enough of a request to count it, sort it and choose it.
type Heading struct {
	ID, Run string
	Kind    Kind
	State   State
	Asked   time.Time
	Tool    string
	// IsFound says that the request shows the text that was searched for, or that there was no search.
	IsFound bool
}

// Headings lists the open requests of the transaction's agent, and the approvals that no run has used yet.
// Unless it is nil, keep chooses among them by their Reasons.
func Headings(tx *store.Tx, search string, keep func(*Details) bool) ([]Heading, error) {
	var headings []Heading
	var toSearch []row
	list := func(r row) error {
		if isKept, err := r.passes(keep); !isKept {
			return err
		}
		tool := strings.Clone(gjson.GetBytes(r.Details, "tool").Str)
		heading := Heading{ID: r.ID, Run: r.Run, Kind: r.Kind, State: r.State, Asked: r.Asked, Tool: tool, IsFound: true}
		headings = append(headings, heading)
		if search != "" {
			toSearch = append(toSearch, r)
		}
		return nil
	}
	if err := store.Each(tx, list, selectRows+whereOpen, tx.Agent(), time.Time{}, tx.Now()); err != nil {
		return nil, err
	}
	if err := store.Each(tx, list, selectRows+whereUnused, tx.Agent()); err != nil {
		return nil, err
	}

	// A search looks at the View, so that it tells nothing of a secret.
	requests, err := withoutVotes(tx, toSearch)
	if err != nil {
		return nil, err
	}
	for i, request := range requests {
		view := request.View(false)
		headings[i].IsFound = Mentions(search, view.Args, append(view.Reasons, view.ID, view.Key, view.Tool, view.Who, view.Text)...)
	}
	return headings, nil
}

const (
	// whereOpen leaves out a question whose time has run out.
	whereOpen   = `WHERE agent = $1 AND state = 'pending' AND (deadline = $2 OR deadline > $3)`
	whereUnused = `WHERE agent = $1 AND state = 'approved' AND kind = 'approval'`
)

// passes decodes no more of a row than its reasons.
func (r *row) passes(keep func(*Details) bool) (bool, error) {
	if keep == nil {
		return true, nil
	}
	var asked struct {
		Reasons []Reason `json:"reasons"`
	}
	if err := json.Unmarshal(r.Details, &asked); err != nil {
		return false, fmt.Errorf("request %s is damaged: %w", r.ID, err)
	}
	return keep(&Details{Reasons: asked.Reasons}), nil
}

// Mentions reports whether one of an action's arguments or one of some texts holds what is searched for, in any letter case.
func Mentions(search string, args value.Value, texts ...string) bool {
	search = strings.ToLower(search)
	holds := func(text string) bool { return strings.Contains(strings.ToLower(text), search) }
	return slices.ContainsFunc(texts, holds) ||
		slices.ContainsFunc(args.Fields(), func(arg value.Field) bool { return holds(arg.Value.Text()) })
}

// ReadToShow returns the requests of the transaction's agent that have these ids, in any state. It skips an id that names none.
func ReadToShow(tx *store.Tx, ids []string) ([]*Request, error) {
	var rows []row
	for _, id := range ids {
		found, err := store.All[row](tx, selectRows+`WHERE agent = $1 AND id = $2`, tx.Agent(), id)
		if err != nil {
			return nil, err
		}
		rows = append(rows, found...)
	}
	requests, err := requestsOf(tx, rows)
	if err != nil {
		return nil, err
	}
	for _, request := range requests {
		if err := request.markDefaults(tx); err != nil {
			return nil, err
		}
	}
	return requests, nil
}

// markDefaults finds the judgments that the oracle never gave, which a request of the first release does not say.
func (r *Request) markDefaults(tx *store.Tx) error {
	mayBeDefault := func(judgment journal.Judgment) bool { return judgment.P == nil && judgment.NoAnswer == "" }
	if !slices.ContainsFunc(r.Judgments, mayBeDefault) {
		return nil
	}
	entries, err := journal.Read(tx, r.Run)
	if errors.Is(err, store.ErrDamaged) { // the request can still be rejected, but nothing bears these judgments out
		r.Judgments = slices.DeleteFunc(r.Judgments, mayBeDefault)
		return nil
	}
	account := journal.AccountOf(r.Run, entries)
	r.Judgments = account.WithSilence(r.Judgments)
	return err
}

// Promised is the money in payments that are approved and not yet made.
type Promised struct {
	Total value.Money
	// Secret counts the payments that Total leaves out, since it would give their amounts away.
	Secret int
}

// PromisedBy adds up the approvals that the transaction's agent has not used yet, and still can.
func PromisedBy(tx *store.Tx) (Promised, error) {
	rows, err := store.All[row](tx, selectRows+whereUnused, tx.Agent())
	if err != nil {
		return Promised{}, err
	}
	requests, err := withoutVotes(tx, rows)
	if err != nil {
		return Promised{}, err
	}
	var promised Promised
	for _, request := range requests {
		amount, isShown := request.Amount()
		switch {
		case request.Pays == "" || !members.Fresh(request.Answered(), tx.Now()):
		case isShown:
			promised.Total += amount
		default:
			promised.Secret++
		}
	}
	return promised, nil
}
