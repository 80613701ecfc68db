package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/diag"
)

const recordsOnPage = 40

type chainPage struct {
	audit.HeadStatus
	Records []shownRecord
	Damaged bool // a record of this page is
	Older   int64
	// Sought is the record that a link has led to.
	Sought int64
}

// shownRecord is a record, or its number and why it cannot be shown.
type shownRecord struct {
	audit.Record
	Damage error
}

func recordLink(agent string, record int64) string {
	return fmt.Sprintf("/agents/%s/chain?record=%d", agent, record)
}

// recordNumber is 0 if the address has no such parameter.
func recordNumber(query url.Values, name string) (int64, error) {
	if !query.Has(name) {
		return 0, nil
	}
	number, err := strconv.ParseInt(query.Get(name), 10, 63)
	if err != nil {
		return 0, notFound{fmt.Errorf("`%s` is not the number of a record", query.Get(name))}
	}
	return number, nil
}

func (s *Server) chain(r *http.Request, agent string) (p chainPage, err error) {
	before, err := recordNumber(r.URL.Query(), "before")
	if err != nil {
		return p, err
	}
	if p.Sought, err = recordNumber(r.URL.Query(), "record"); err != nil {
		return p, err
	}
	if p.HeadStatus, err = audit.CheckHead(r.Context(), s.config.Store, agent); err != nil {
		return p, err
	}
	newest := p.Number
	if p.Sought > 0 {
		newest = min(newest, p.Sought)
	} else if before > 0 {
		newest = min(newest, before-1)
	}
	p.Records, err = store.Read(r.Context(), s.config.Store, agent, func(tx *store.Tx) ([]shownRecord, error) {
		return shownRecords(tx, newest)
	})
	p.Damaged = slices.ContainsFunc(p.Records, func(r shownRecord) bool { return r.Damage != nil })
	if last := len(p.Records) - 1; last >= 0 && p.Records[last].Number > 1 {
		p.Older = p.Records[last].Number
	}
	return p, err
}

// shownRecords returns a page of records as an export has them. It reads each alone, so that a damaged one hides no other.
func shownRecords(tx *store.Tx, newest int64) ([]shownRecord, error) {
	var records []shownRecord
	censor := journal.NewCensor()
	for number := newest; number > max(newest-recordsOnPage, 0); number-- {
		found, err := audit.Numbered(tx, number)
		if err == nil {
			err = censor.Apply(tx, &found)
		}
		switch {
		case errors.Is(err, store.ErrDamaged):
			records = append(records, shownRecord{Record: audit.Record{Number: number}, Damage: err})
		case err != nil:
			return nil, err
		default:
			records = append(records, shownRecord{Record: found})
		}
	}
	return records, nil
}

// verify reads the whole chain and the whole ledger. It changes neither, so it stops when the browser goes.
func (s *Server) verify(_ context.Context, r *http.Request) (receipt, error) {
	agent, err := s.agentOf(r.Context(), r)
	if err != nil {
		return receipt{}, err
	}
	defer s.bookOf(agent.ID).Forget() // it may have read a row before that was changed, or mended
	verdict, err := s.admin.Verify(r.Context(), agent.ID, admin.Pins{})
	if err != nil {
		return receipt{}, err
	}
	if verdict.Fault != nil {
		return receipt{}, fmt.Errorf("the chain is broken: %w", verdict.Fault)
	}
	if err := s.admin.VerifyLedger(r.Context(), agent.ID); err != nil {
		return receipt{}, err
	}
	return receipt{Text: "Sound: " + diag.Plural(int(verdict.Records), "record") + " checked, and the ledger agrees."}, nil
}

func (s *Server) agentOf(ctx context.Context, r *http.Request) (registry.Agent, error) {
	return store.Read(ctx, s.config.Store, "", func(tx *store.Tx) (registry.Agent, error) { return findAgent(tx, r.PathValue("agent")) })
}
