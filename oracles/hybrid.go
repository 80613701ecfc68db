package oracles

import (
	"context"
	"slices"

	"github.com/agentl-dev/agentl/oracles/internal/jev"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// hybrid divides the fields before it asks anyone. What Jev fails to answer stays missing:
// handing it to the writer would give a generative model exactly the inputs that were planted to confuse.
type hybrid struct{ judge, writer oracle.Provider }

func (h hybrid) Consult(ctx context.Context, query Query) Exchange {
	routes := jev.Route(query.Request.Fields)
	switch {
	case len(routes.Open) == 0:
		return h.judge.Consult(ctx, query)
	case len(routes.Closed) == 0:
		return h.writer.Consult(ctx, query)
	}
	written := make(chan Exchange)
	go func() { written <- h.writer.Consult(ctx, narrow(query, routes.Open)) }()
	judged := h.judge.Consult(ctx, narrow(query, slices.Concat(routes.Closed, routes.Derived)))
	return merge(judged, <-written)
}

func narrow(query Query, fields []engine.Field) Query {
	request := *query.Request
	request.Fields = fields
	query.Request = &request
	return query
}

// merge lets a half that failed lose only its own fields.
func merge(a, b Exchange) Exchange {
	reply := engine.Reply{Answers: slices.Concat(a.Reply.Answers, b.Reply.Answers)}
	if a.Reply.Fault != "" && b.Reply.Fault != "" {
		reply.Fault = oracle.Join(a.Reply.Fault, b.Reply.Fault)
	} else {
		reply.Silence = oracle.Join(a.Reply.Fault, a.Reply.Silence, b.Reply.Fault, b.Reply.Silence)
	}
	return Exchange{
		Reply: reply, Model: a.Model + " + " + b.Model, Usage: a.Add(b.Usage),
		Outage: a.Outage || b.Outage, Rejected: a.Rejected || b.Rejected,
	}
}
