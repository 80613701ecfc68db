package guard

import (
	"context"
	"time"
)

// SetHold shortens or lengthens LongestHold. It must come before the first call.
func (g *Guard) SetHold(hold time.Duration) { g.hold = hold }

// Tidy does now what the guard does from time to time.
func (g *Guard) Tidy(ctx context.Context) error { return g.tidy(ctx) }
