package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/metrics"
	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/internal/run/deliveries"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/tracing"
)

// mostBodyBytes bounds what a stranger can make the process read before a signature is checked.
const mostBodyBytes = 1 << 20

// storeTimeout is how long a delivery waits for a store that is away. GitHub, which never retries, waits 10 seconds for the answer.
const storeTimeout = 8 * time.Second

// answer is what a sender is told. Its text never quotes a record.
type answer struct {
	status int
	text   string
}

var (
	stored   = answer{http.StatusOK, "stored\n"}
	noHook   = answer{http.StatusNotFound, "no agent of that name takes webhooks here\n"}
	tooLarge = answer{http.StatusRequestEntityTooLarge, "the body is larger than the limit of 1 MiB\n"}
	// tryLater is the one status that every sender which retries at all does retry.
	tryLater = answer{http.StatusServiceUnavailable, "the delivery was not stored; send it again\n"}
	gone     = answer{http.StatusGone, "the agent has ended, and takes no more deliveries\n"}
)

var errStoreAway = fmt.Errorf("the store did not take it within %s", storeTimeout)

func (s *Server) hook(w http.ResponseWriter, r *http.Request) {
	reply := noHook
	if a := s.agents[strings.ToLower(r.PathValue("agent"))]; a != nil {
		reply = a.receive(w, r)
		s.requests.count(a.id, reply.status)
	}
	header := w.Header()
	header.Set("Content-Type", "text/plain; charset=utf-8")
	header.Set("X-Content-Type-Options", "nosniff")
	switch reply.status {
	case http.StatusServiceUnavailable:
		header.Set("Retry-After", "5") // Zendesk retries only if this is short
	case http.StatusGone:
		header.Set("X-Slack-No-Retry", "1")
	case http.StatusMethodNotAllowed:
		header.Set("Allow", http.MethodPost)
	}
	w.WriteHeader(reply.status)
	_, _ = io.WriteString(w, reply.text) // a sender that has left sends the delivery again
}

// receive checks a request, from what costs least to what costs most.
func (a *agent) receive(w http.ResponseWriter, r *http.Request) answer {
	if end := a.ended.Load(); end != nil {
		return afterEnd(end)
	}
	in := a.intake.Load()
	switch {
	case in.verifier == nil:
		return noHook
	case r.Method != http.MethodPost:
		return answer{http.StatusMethodNotAllowed, "a delivery is a POST\n"}
	case r.ContentLength > mostBodyBytes:
		return tooLarge
	}
	claim, err := in.verifier.Claim(r.Header, a.server.store.Now())
	if err != nil {
		return unauthorized(err)
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, mostBodyBytes))
	if errors.As(err, new(*http.MaxBytesError)) {
		return tooLarge
	} else if err != nil {
		return tryLater
	}
	id, err := in.verifier.Verify(claim, body)
	if err != nil {
		return unauthorized(err)
	}
	if text, isGreeting := in.verifier.Greeting(body); isGreeting {
		return answer{http.StatusOK, text}
	}
	traceparent := tracing.Clean(r.Header.Get(tracing.ParentKey))
	ctx, cancel := context.WithTimeoutCause(r.Context(), storeTimeout, errStoreAway)
	defer cancel()
	return a.accept(ctx, in.service, deliveries.Delivery{ID: id, Body: body, Traceparent: traceparent})
}

func unauthorized(cause error) answer { return answer{http.StatusUnauthorized, cause.Error() + "\n"} }

// afterEnd keeps the sender of a moved agent trying, since the same address may soon lead to the new store.
func afterEnd(end *kill.Error) answer {
	if end.State == registry.Moved {
		return tryLater
	}
	return gone
}

// accept answers 200 only once the delivery is on disk.
func (a *agent) accept(ctx context.Context, service *run.Service, delivery deliveries.Delivery) answer {
	record := service.Read(delivery)
	if record.Err != nil {
		return a.refuse(ctx, record)
	}
	err := a.server.store.Update(ctx, a.id, func(tx *store.Tx) error {
		// In this transaction, so that no delivery is acknowledged after a kill, or left behind by a move.
		if err := kill.Check(tx); err != nil {
			return err
		}
		deliveries.Add(tx, delivery, record.Key)
		return nil
	})
	if err != nil {
		return a.notStored(ctx, err)
	}
	signal(a.arrived)
	return stored
}

// refuse leaves a record that cannot be read with its sender, who can send it again once the host file is mended.
// The owner finds the cause in a failed run.
func (a *agent) refuse(ctx context.Context, record run.Record) answer {
	service := a.service.Load()
	if service == nil {
		return tryLater
	}
	progress, err := service.Run(ctx, record, "")
	if err != nil {
		return a.notStored(ctx, err)
	}
	a.log.Warn("a delivery was refused, since its record cannot be read", "run", progress.Run)
	text := fmt.Sprintf("the body is no record that the agent can read; run %s says why\n", progress.Run)
	return answer{http.StatusUnprocessableEntity, text}
}

func (a *agent) notStored(ctx context.Context, err error) answer {
	if a.noteEnd(err) {
		return afterEnd(a.ended.Load())
	}
	if senderLeft := errors.Is(ctx.Err(), context.Canceled); !senderLeft {
		a.log.Error("a delivery could not be stored", "error", err)
	}
	return tryLater
}

// requestCounts counts the requests to each agent's hook. The refused ones are not logged, or a stranger could fill the disk.
type requestCounts struct {
	mu     sync.Mutex
	counts map[requestKind]int64
}

type requestKind struct {
	agent  string
	status int
}

func (c *requestCounts) count(agent string, status int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[requestKind]int64{}
	}
	c.counts[requestKind{agent, status}]++
}

func (c *requestCounts) write(w io.Writer) {
	c.mu.Lock()
	counts := maps.Clone(c.counts)
	c.mu.Unlock()
	samples := metrics.Samples{}
	for kind, count := range counts {
		samples[metrics.Labels("agent", kind.agent, "status", strconv.Itoa(kind.status))] = float64(count)
	}
	metrics.Write(w, "agentl_hook_requests_total", "counter", "Requests to an agent's hook, by the status of the answer.", samples)
}
