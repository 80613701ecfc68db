package bind

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
	"github.com/agentl-dev/agentl/lang/value"
)

type boundTool struct {
	Tool
	binding *hostfile.Binding // nil for a function
	timeout time.Duration
	target  target
}

func (s *Set) bindTool(b *hostfile.Binding) error {
	target, err := s.targetOf(b)
	target = withOutputs(withVerdict(target, b), b.Outputs)
	target = refusingMisreads(target, s.usage.OfTool(s.program, b.Name).Before(b.Outputs).WrittenAs(b.Cells.Conventions))
	tool := Tool{
		Idempotent: b.Idempotent,
		Local:      b.Kind == hostfile.KindAppend || b.Kind == hostfile.KindBuiltin,
		Model:      s.host.LendsModelTo(b),
		Builtin:    b.Builtin,
		Sets:       b.Sets,
		Queue:      s.queueOf(b),
	}
	if isGet(b) {
		tool.Idempotent, tool.Safe = true, true
	} else if !tool.Local {
		// The last attempt must arrive in time, and not only leave in time.
		tool.KeyLifetime = max(b.KeyLifetime-b.Timeout, time.Nanosecond)
	}
	s.tools[b.Name] = &boundTool{Tool: tool, binding: b, timeout: b.Timeout, target: target}
	return err
}

// isGet reports whether a binding makes a GET, which HTTP defines as safe to repeat.
func isGet(b *hostfile.Binding) bool { return b.Endpoint != nil && b.Endpoint.Method == http.MethodGet }

// Tool describes the binding of a tool, or of the function behind a DELEGATE, if it has one.
func (s *Set) Tool(name string) (Tool, bool) {
	tool, bound := s.tools[name]
	if !bound {
		return Tool{}, false
	}
	return tool.Tool, true
}

// Carry uses up the permit and carries out its order once. Senses fills the placeholders that are no argument.
//
// A success always has a record as its outputs, and has a Detail if the reply could not be read.
// A retry that does not succeed is Unknown, since it says nothing of the attempt before.
func (s *Set) Carry(ctx context.Context, permit gate.Permit, senses *Senses) gate.Result {
	order, err := permit.Redeem()
	if err != nil {
		return neverLeft(err)
	}
	return s.carry(ctx, order, senses)
}

func (s *Set) carry(ctx context.Context, order gate.Order, senses *Senses) gate.Result {
	report := s.dispatch(ctx, order, senses)
	senses.Forget()
	if report.Ending != gate.Done && order.Retry {
		report.Ending = gate.Unknown
	}
	return report
}

// callForRecord gives each success of a tool a record as its outputs.
func (t *boundTool) callForRecord(ctx context.Context, r *request) gate.Result {
	report := t.target(ctx, r)
	if report.Ending != gate.Done || report.Outputs.Kind() == value.KindRecord {
		return report
	}
	if report.Outputs.Kind() > value.KindNull {
		r.discarded = report.Outputs
		report.Detail, report.Said = "the reply is not a JSON object", strconv.Quote(report.Outputs.Text())
	}
	report.Outputs = value.Record()
	return report
}

func (s *Set) dispatch(ctx context.Context, order gate.Order, senses *Senses) gate.Result {
	tool := s.tools[order.Tool]
	if tool == nil {
		return neverLeft(fmt.Errorf("the tool `%s` has no binding", order.Tool))
	}
	r := &request{Order: order, secrets: senses.secrets()}
	if r.Args.Kind() != value.KindRecord {
		r.Args = value.Record()
	}
	if tool.binding != nil {
		sense := func(name string) (value.Value, error) { return senses.placeholder(ctx, name) }
		err := r.fillTool(tool.binding, s.inputs[order.Tool], sense)
		if err != nil {
			return unfilled(err)
		}
		if tool.Model && r.filledSecret != "" { // the gate has seen only the arguments, and `json` may name a sensor
			return malformed(fmt.Errorf("it has `model = true`, and its `json` holds %s", r.filledSecret))
		}
	}
	if senses != nil && senses.Relay != nil {
		r.relay = senses.Relay
		if err := r.spell(tool.binding); err != nil {
			return malformed(err)
		}
	}
	if !s.depart(&order) {
		return neverLeft(sandbox.ErrCut)
	}
	defer s.arrive(&order)
	return s.attempt(ctx, tool.callForRecord, tool.timeout, r)
}

// depart lists an order for Cut, which therefore either reports it or has already stopped it.
func (s *Set) depart(order *gate.Order) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.cut {
		s.inFlight[order] = true
	}
	return !s.cut
}

func (s *Set) arrive(order *gate.Order) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.inFlight, order)
}

// ToolFunc is a tool written in Go. It returns its outputs as a record, or the zero Value if it has none.
// An error that wraps neither ErrRefused nor ErrNotAttempted, a panic and a time-out all leave the effect in doubt.
type ToolFunc func(ctx context.Context, order gate.Order) (value.Value, error)

// SensorFunc is a sensor written in Go. A record also answers the paths below the sensor's name,
// and the zero Value is silence. Read gives the run's other sensors, facts and input.
type SensorFunc func(ctx context.Context, read func(path string) value.Value) (value.Value, error)

// A function wraps one of these to say that nothing happened: for good, or for a cause that may pass.
var (
	ErrRefused      = errors.New("refused")
	ErrNotAttempted = errors.New("not attempted")
)

func (f ToolFunc) call(ctx context.Context, r *request) gate.Result {
	return r.resultOfFunction(detached(ctx, func() (value.Value, error) { return f(ctx, r.Order) }))
}

func (r *request) resultOfFunction(outputs value.Value, err error) gate.Result {
	r.discarded = outputs
	switch {
	case err == nil:
		return gate.Result{Ending: gate.Done, Outputs: outputs}
	case errors.Is(err, ErrRefused):
		return gate.Result{Ending: gate.Declined, Said: err.Error()}
	case errors.Is(err, ErrNotAttempted):
		return gate.Result{Ending: gate.Unavailable, Said: err.Error()}
	}
	return gate.Result{Ending: gate.Unknown, Said: err.Error()}
}

// detached runs code that is not ours, so that it can neither outstay ctx nor bring the host down.
func detached[Result any](ctx context.Context, job func() (Result, error)) (Result, error) {
	var result, none Result
	done := make(chan error, 1)
	go func() {
		err := errors.New("the function ended its goroutine")
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("the function panicked: %v", cause)
			}
			done <- err
		}()
		result, err = job()
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
