package calls

import (
	"maps"

	"github.com/agentl-dev/agentl/runtime/engine"
)

// Breakers holds the tools whose latest call has got no answer, for a live guard and for a scenario alike.
// A change returns a copy, since a transaction that fails must leave the value as it was.
type Breakers map[string]failing

type failing struct {
	Failures int `json:"failures"` // in a row
	// Ticks counts those since the last failure, for as long as that matters.
	Ticks int `json:"ticks"`
}

// IsOpen reports whether a tool is to be refused.
func (b Breakers) IsOpen(tool string, limits engine.Breaker) bool {
	return limits.IsOpen(b[tool].Failures, b[tool].Ticks)
}

// Tick brings each open breaker one call nearer to closing. A tick is one new call to the guard, of any tool.
func (b Breakers) Tick(limits engine.Breaker) (next Breakers, changed bool) {
	next = b
	for name, tool := range b {
		if !b.IsOpen(name, limits) {
			continue
		}
		if !changed {
			next, changed = maps.Clone(b), true
		}
		tool.Ticks++
		next[name] = tool
	}
	return next, changed
}

// Count notes whether a call that was sent got an answer from its tool.
func (b Breakers) Count(tool string, answered bool) (next Breakers, changed bool) {
	before, wasFailing := b[tool]
	if answered && !wasFailing {
		return b, false
	}
	next = Breakers{}
	maps.Copy(next, b)
	if answered {
		delete(next, tool)
	} else {
		next[tool] = failing{Failures: before.Failures + 1}
	}
	return next, true
}
