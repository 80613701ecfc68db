package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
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
	Records []audit.Record
	Damage  error // in the records of this page
	Older   int64
}

func (s *Server) chain(r *http.Request, agent string) (p chainPage, err error) {
	var before int64
	if query := r.URL.Query(); query.Has("before") {
		if before, err = strconv.ParseInt(query.Get("before"), 10, 64); err != nil {
			return p, notFound{fmt.Errorf("`%s` is not the number of a record", query.Get("before"))}
		}
	}
	if p.HeadStatus, err = audit.CheckHead(r.Context(), s.config.Store, agent); err != nil {
		return p, err
	}
	p.Records, err = store.Read(r.Context(), s.config.Store, agent, func(tx *store.Tx) ([]audit.Record, error) {
		return shownRecords(tx, before)
	})
	if errors.Is(err, store.ErrDamaged) {
		p.Damage, err = err, nil
	}
	if last := len(p.Records) - 1; last >= 0 && p.Records[last].Number > 1 {
		p.Older = p.Records[last].Number
	}
	return p, err
}

// shownRecords returns a page of records as an export has them.
func shownRecords(tx *store.Tx, before int64) ([]audit.Record, error) {
	records, err := audit.Recent(tx, before, recordsOnPage)
	if err != nil {
		return nil, err
	}
	censor := journal.NewCensor()
	for i := range records {
		if err := censor.Apply(tx, &records[i]); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// verify is the one reading of a whole chain. It changes nothing, so it stops when the browser goes.
func (s *Server) verify(_ context.Context, r *http.Request) (receipt, error) {
	agent, err := s.agentOf(r.Context(), r)
	if err != nil {
		return receipt{}, err
	}
	verdict, err := s.admin.Verify(r.Context(), agent.ID, admin.Pins{})
	if err == nil && verdict.Fault != nil {
		err = fmt.Errorf("the chain is broken: %w", verdict.Fault)
	}
	return receipt{Text: "Sound: " + diag.Plural(int(verdict.Records), "record") + " checked."}, err
}

func (s *Server) agentOf(ctx context.Context, r *http.Request) (registry.Agent, error) {
	return store.Read(ctx, s.config.Store, "", func(tx *store.Tx) (registry.Agent, error) { return findAgent(tx, r.PathValue("agent")) })
}
