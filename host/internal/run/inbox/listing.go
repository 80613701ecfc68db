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
	list := func(batch []row) error {
		batch, err := rowsThatPass(batch, keep)
		if err != nil {
			return err
		}
		found, err := searchRows(tx, batch, search)
		if err != nil {
			return err
		}
		for i, r := range batch {
			tool := strings.Clone(gjson.GetBytes(r.Details, "tool").Str)
			headings = append(headings, Heading{ID: r.ID, Run: r.Run, Kind: r.Kind, State: r.State, Asked: r.Asked, Tool: tool, IsFound: found[i]})
		}
		return nil
	}
	for _, kind := range []Kind{Approval, Question, Notice} {
		if err := inBatches(tx, Pending, kind, list); err != nil {
			return nil, err
		}
	}
	err := inBatches(tx, Approved, Approval, list)
	return headings, err
}

// inBatches keeps only a few hundred rows in memory at a time. It leaves out a question whose time has run out.
func inBatches(tx *store.Tx, state State, kind Kind, visit func([]row) error) error {
	const (
		batchSize = 500
		next      = `WHERE agent = $1 AND state = $2 AND kind = $3 AND asked >= $4 AND (asked > $4 OR id > $5)
			AND (deadline = $6 OR deadline > $7) ORDER BY asked, id LIMIT $8`
	)
	var last row
	for {
		batch, err := store.All[row](tx, selectRows+next, tx.Agent(), state, kind, last.Asked, last.ID, time.Time{}, tx.Now(), batchSize)
		if err != nil || len(batch) == 0 {
			return err
		}
		last = batch[len(batch)-1]
		if err := visit(batch); err != nil || len(batch) < batchSize {
			return err
		}
	}
}

func rowsThatPass(rows []row, keep func(*Details) bool) ([]row, error) {
	if keep == nil {
		return rows, nil
	}
	var kept []row
	for _, r := range rows {
		var asked struct {
			Reasons []Reason `json:"reasons"`
		}
		if err := json.Unmarshal(r.Details, &asked); err != nil {
			return nil, fmt.Errorf("request %s is damaged: %w", r.ID, err)
		}
		if keep(&Details{Reasons: asked.Reasons}) {
			kept = append(kept, r)
		}
	}
	return kept, nil
}

// searchRows says of each row whether it shows a text. It looks at the View, so a search tells nothing of a secret.
func searchRows(tx *store.Tx, rows []row, search string) ([]bool, error) {
	found := slices.Repeat([]bool{true}, len(rows))
	if search == "" {
		return found, nil
	}
	requests, err := withoutVotes(tx, rows)
	if err != nil {
		return nil, err
	}
	for i, request := range requests {
		view := request.View(false)
		found[i] = Mentions(search, view.Args, append(view.Reasons, view.ID, view.Key, view.Tool, view.Who, view.Text)...)
	}
	return found, nil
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
	var promised Promised
	err := inBatches(tx, Approved, Approval, func(batch []row) error {
		requests, err := withoutVotes(tx, batch)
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
		return err
	})
	return promised, err
}
