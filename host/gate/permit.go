package gate

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/agentl-dev/agentl/lang/value"
)

// Order is exactly what the gate let through.
type Order struct {
	Agent string
	Tool  string
	Args  value.Value // a record, in the order of the tool's inputs
	Key   string      // the idempotency key, the same on every attempt
	// Retry says that an earlier attempt under this key may have taken effect.
	Retry bool

	// These are set when the tool pays.
	Amount value.Money
	Payee  string
}

// Permit is leave to carry out one order, once. Only a Decision can make one that works.
type Permit struct{ order *atomic.Pointer[Order] }

// permit lets a call through. It copies the arguments, so that no later change to the call can reach the order.
func (d *Decision) permit(call *Call) {
	order := &Order{Tool: call.Name, Args: ArgsOf(call)}
	if d.payment != nil {
		order.Amount, order.Payee = d.payment.Amount, d.payment.Payee
	}
	d.Verdict, d.order = Permitted, new(atomic.Pointer[Order])
	d.order.Store(order)
}

// Permit makes the permit for the call that Decide let through, with the arguments that it decided on.
// Any other decision, and a second request, gives one that does not work. Ask for it only once the decision is on disk.
func (d *Decision) Permit(agent, key string, retry bool) Permit {
	order, err := Permit{order: d.order}.Redeem()
	if err != nil {
		return Permit{}
	}
	order.Agent, order.Key, order.Retry = agent, key, retry
	permit := Permit{order: new(atomic.Pointer[Order])}
	permit.order.Store(&order)
	return permit
}

// ArgsOf returns a call's arguments as a record.
func ArgsOf(call *Call) value.Value {
	fields := make([]value.Field, len(call.Args))
	for i, arg := range call.Args {
		fields[i] = value.Field{Name: arg.Name, Value: arg.Value}
	}
	return value.Record(fields...)
}

// ErrNoPermit is the answer to a permit that is used up or was not issued by the gate.
var ErrNoPermit = errors.New("the call has no valid permit from the gate")

// Redeem uses the permit up, along with every copy of it, and returns its order.
func (p Permit) Redeem() (Order, error) {
	if p.order == nil {
		return Order{}, ErrNoPermit
	}
	return held(p.order.Swap(nil))
}

// Peek returns the order and leaves the permit valid, so that a wallet can check a payment that a binding will make.
func (p Permit) Peek() (Order, error) {
	if p.order == nil {
		return Order{}, ErrNoPermit
	}
	return held(p.order.Load())
}

func held(order *Order) (Order, error) {
	if order == nil {
		return Order{}, ErrNoPermit
	}
	return *order, nil
}

// Ending is how an attempt to carry out an order ended. The zero Ending is Unknown, so that doubt is the default.
type Ending uint8

// The endings.
const (
	// Unknown is a time-out, a lost reply, a crash or anything else after which the effect may have happened.
	Unknown Ending = iota
	Done
	// Declined is a refusal on the call's own merits. The same call would be refused again.
	Declined
	// Unavailable is a call that was not carried out, for a cause that may pass: no connection, an expired token, a rate limit.
	Unavailable
)

// Result is what a binding or a wallet says of an attempt.
type Result struct {
	Ending  Ending
	Outputs value.Value // a record, on success
	Detail  string      // the cause, free of secrets
	// Said is what the other side said of a failure, where that must not be exported. The Detail then has a stand-in for it.
	Said string
	// Reply is for a guard's client: a whole MCP CallToolResult as JSON, free of secrets. A success has one,
	// and so has a failure that an MCP tool reported in a result.
	Reply []byte

	// RetryAfter is how long the other side asked to be left alone, if it did.
	RetryAfter time.Duration
	// Lasting says that the cause needs a human, so that trying again at once is of no use.
	Lasting bool
	// Malformed marks a decline that is a mistake in the call. The program sees a fault, and not the other side's no.
	Malformed bool
	// ToolError marks an unknown ending in which the tool itself reported an error. Only an effect makes that a doubt.
	ToolError bool
	// CutShort marks a success whose reply was lost on the way. Where only the reply matters, that is an unknown ending.
	CutShort bool
}
