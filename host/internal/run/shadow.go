package run

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/tracing"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/runtime/engine"
)

const (
	// mostShadows bounds the shadow's requests in flight. Past it they are left out, since waiting would slow the runs.
	mostShadows = 1024
	// shadowGrace is how long a finished batch waits for the shadow's last answers.
	shadowGrace = 2 * time.Second
)

// shadows are the requests to the shadow oracle that are under way.
type shadows struct {
	group  errgroup.Group
	ctx    context.Context
	cancel context.CancelFunc
}

func (s *shadows) start(ctx context.Context) {
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.group.SetLimit(mostShadows)
}

func (s *shadows) finish() error {
	defer s.cancel()
	defer time.AfterFunc(shadowGrace, s.cancel).Stop()
	return s.group.Wait()
}

// shadow puts a request to the second oracle, off the run's own path.
func (r *liveRun) shadow(query oracles.Query, reply engine.Reply) {
	oracle, session, agent := r.agent.oracles.shadow, r.session, r.agent
	if oracle.Oracle == nil {
		return
	}
	request := *query.Request
	request.Fields, request.Context = slices.Clone(request.Fields), slices.Clone(request.Context)
	log, then := r.log.Fork(), newPlayback(r.version, r.started, nil)
	query.Request, query.Read = &request, then.keptValue
	ctx := tracing.Of(r.ctx).Into(session.shadows.ctx)
	started := session.shadows.group.TryGo(func() error {
		exchange, err := session.exchange(ctx, oracle, query)
		session.tally.shadowed(&request, reply, exchange, err == nil && !exchange.Outage)
		if err != nil {
			return nil //nolint:nilerr // a shadow that was cut off is counted, and stops nothing
		}
		log.Add(&journal.Shadowed{Exchange: sealExchange(&log.Redactor, oracle.Name(), &request, exchange)})
		return agent.store.Update(context.WithoutCancel(session.shadows.ctx), agent.id, func(tx *store.Tx) error {
			// The run may have ended and been erased since it asked, and no later erasure would look for this answer.
			erased, err := audit.RunIsErased(tx, log.Run)
			if err != nil || erased {
				return err
			}
			return log.Flush(tx)
		})
	})
	if !started {
		session.tally.shadowed(&request, reply, oracles.Exchange{}, false)
	}
}
