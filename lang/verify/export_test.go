package verify

import "github.com/agentl-dev/agentl/lang/verify/internal/solver"

// Observing returns options under which observe is told of each query to the solver.
// It lets the tests outside this package, which alone may load a project, see what the verifier asks.
func Observing(observe func(*solver.Builder, []solver.Formula, solver.Answer)) Options {
	return Options{observer: observe}
}
