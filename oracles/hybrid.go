package oracles

import (
	"context"
	"slices"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/closed"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// hybrid divides the fields before it asks anyone. A closed question that fails is never handed to the writer:
// that would give a generative model exactly the inputs that were planted to confuse.
type hybrid struct{ judge, writer oracle.Provider }

func (h hybrid) Consult(ctx context.Context, query Query) Exchange {
	toJudge, toWriter := divide(query)
	switch {
	case len(toWriter.Request.Fields) == 0:
		return h.judge.Consult(ctx, query)
	case len(toJudge.Request.Fields) == 0:
		return h.writer.Consult(ctx, query)
	}
	written := make(chan Exchange)
	go func() { written <- h.writer.Consult(ctx, toWriter) }()
	judged := h.judge.Consult(ctx, toJudge)
	return merge(judged, <-written)
}

func (h hybrid) MostCost(query Query) value.Money {
	toJudge, toWriter := divide(query)
	cost := h.judge.MostCost(toJudge)
	if len(toWriter.Request.Fields) > 0 {
		cost += h.writer.MostCost(toWriter)
	}
	return cost
}

func divide(query Query) (toJudge, toWriter Query) {
	routes := closed.Route(query.Request.Fields)
	return narrow(query, slices.Concat(routes.Closed, routes.Derived)), narrow(query, routes.Open)
}

func narrow(query Query, fields []engine.Field) Query {
	request := *query.Request
	request.Fields = fields
	query.Request = &request
	return query
}

// merge makes an outage in either half an outage of the whole.
func merge(judged, written Exchange) Exchange {
	whole := judged
	whole.Include(written)
	if judged.Model != "" && written.Model != "" && judged.Model != written.Model {
		whole.Model = judged.Model + " + " + written.Model
	}
	// A run without a record goes on after an outage, and a fault would cost it the answers of the other half.
	if judged.Reply.Fault == "" || written.Reply.Fault == "" {
		whole.Reply.Silence, whole.Reply.Fault = whole.Cause(), ""
	}
	return whole
}
