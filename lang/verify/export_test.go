package verify

import "github.com/agentl-dev/agentl/lang/verify/internal/solver"

// Observing returns options under which observe is told of each query to the solver.
// It lets the tests outside this package, which alone may load a project, see what the verifier asks.
func Observing(observer func(*solver.Builder, []solver.Formula, solver.Answer)) Options {
	return Options{adjust: func(b *solver.Builder) {
		b.Watch = func(query []solver.Formula, answer solver.Answer) { observer(b, query, answer) }
	}}
}

// Starved returns the options under which a query may do only so much work.
func Starved(work int) Options {
	return Options{adjust: func(b *solver.Builder) { b.QueryLimit = work }}
}
