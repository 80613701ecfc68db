package guard

import (
	"context"
	"time"
)

// SetHold shortens or lengthens LongestHold. It must come before the first call.
func (g *Guard) SetHold(hold time.Duration) { g.hold = hold }

// SetDeliveryWait is SetHold for the wait to hear whether another sending has had its result.
func (g *Guard) SetDeliveryWait(wait time.Duration) { g.deliveryWait = wait }

// Tidy does now what the guard does from time to time.
func (g *Guard) Tidy(ctx context.Context) error { return g.tidy(ctx) }
