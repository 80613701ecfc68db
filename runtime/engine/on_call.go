package engine

// An agent's statement that goes wrong is an error, and the run goes on without it. In an ON CALL that statement may be the one
// which would have held the call back, and the caller chooses the arguments that make it go wrong. So there the call is refused.

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

// runOnCall runs the statements of an entry, and says what went wrong in them, if anything did.
func (r *run) runOnCall(e *entry) (breach string) {
	if len(e.onCall) == 0 {
		return ""
	}
	if r.tracing() {
		r.trace(event.Event{Kind: event.Handled, Span: e.handler, Name: e.tool.name})
	}
	r.firstError = ""
	ended := r.exec(e.onCall)
	switch {
	case r.firstError != "":
		return "ON CALL went wrong: " + r.firstError
	case ended != proceed:
		return "ON CALL did not run to its end"
	}
	return ""
}

// order is a comparison such as `price > 5` in the condition or the value of a statement.
type order struct {
	written        *ast.Binary
	test, ordinary *expr.Cond
}

// refusingUnordered makes it an error for a statement to rest on the order of two values that have none, such as "lots" and 5.
// An ordinary condition takes that for false. An operand that is missing is left to it, since that is how an optional input looks.
func (a *agent) refusingUnordered(s ast.Stmt, plain func(*run) flow) func(*run) flow {
	var e ast.Expr
	if branch, ok := s.(*ast.If); ok {
		e = branch.Cond
	} else if set, ok := s.(*ast.Assign); ok {
		e = set.Value
	}
	var orders []order
	for part := range ast.Subexpressions(e) {
		if test, ok := part.(*ast.Binary); ok && test.Op.Orders() {
			orders = append(orders, order{written: test, test: a.exprs.ThreeValued(test), ordinary: a.exprs.Ordinary(test)})
		}
	}
	if len(orders) == 0 {
		return plain
	}
	whole := a.exprs.ThreeValued(e)
	return func(r *run) flow {
		i := slices.IndexFunc(orders, r.isUnordered)
		if i >= 0 && whole.Truth(r.env) == value.Unknown {
			r.errorf(orders[i].written.Span, "`%s` compares values that have no order: %s", a.excerpt(orders[i].written),
				r.witnesses(orders[i].test))
		}
		return plain(r)
	}
}

func (r *run) isUnordered(o order) bool {
	if o.test.Truth(r.env) != value.Unknown {
		return false
	}
	_, fault := o.ordinary.Holds(r.env) // the statement reports that itself
	isMissing := func(w expr.Witness) bool { return !w.Value.Present() }
	return fault == nil && !slices.ContainsFunc(o.test.Witnesses(r.env), isMissing)
}

// consultUnlessBlinded leaves a guard's question unanswered if a value that it should weigh is withheld for holding a secret.
// The caller could otherwise hide any text from the model, by repeating a part of it in an argument that is under NEVER SEND.
func (r *run) consultUnlessBlinded(q *question, request *Request) (Reply, error) {
	if r.agent.tree.IsGuard {
		for _, ref := range q.using {
			if r.isBlinded(ref) {
				return Reply{Silence: "it is not asked, since `" + ref.Name + "` holds a secret and cannot be shown"}, nil
			}
		}
	}
	return r.world.Consult(request)
}

// isBlinded reports whether more of an untrusted value is withheld than the program's own NEVER SEND names.
func (r *run) isBlinded(ref *expr.Ref) bool {
	stored, secrets := ref.Stored(r.env), r.agent.family.secrets
	if !stored.Value.Defined() || !stored.Sources.Untrusted() {
		return false
	}
	_, repeatsSecret := r.options.Known.FindIn(secrets.Redact(ref.Name, stored.Value))
	return repeatsSecret || stored.Sources.Has(value.FromSecret) && !secrets.Touches(ref.Name)
}
