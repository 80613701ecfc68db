package model

import "github.com/agentl-dev/agentl/lang/ast"

func retriesOf(handler []ast.Stmt) int {
	for _, stmt := range handler {
		if retry, ok := stmt.(*ast.Retry); ok {
			return retry.Times
		}
	}
	return 0
}

func (x *executor) mostRetries(body []ast.Stmt, endsInVerify bool) int {
	most := 0
	for stmt := range ast.Statements(body) {
		if check, ok := stmt.(*ast.Verify); ok {
			most, endsInVerify = max(most, retriesOf(check.OnFail)), endsInVerify || len(check.OnFail) == 0
		}
	}
	if endsInVerify {
		most = max(most, retriesOf(x.frame.OnVerifyFail))
	}
	return most
}

// retry runs a plan, and again while a VERIFY fails and replays remain. Then it runs the handler.
func (x *executor) retry(node ast.Node, most int, run func()) {
	var met, final []failure
	x.iterate(node, most+1, func(replays int) formula {
		failures, failed := x.attempt(run), never
		for i := range failures {
			if len(failures[i].onFail) == 0 {
				failures[i].onFail, failures[i].control = x.frame.OnVerifyFail, taint{}
			}
			failed = x.Or(failed, failures[i].when)
		}
		met = append(met, failures...)
		again := never
		for _, f := range met {
			if replays >= 0 && retriesOf(f.onFail) > replays {
				again = x.Or(again, f.when)
			}
		}
		if replays < 0 {
			again = x.And(failed, x.Choice())
			x.branch(again.Not(), func() { x.giveUp(failures) })
			return again
		}
		for _, f := range failures {
			f.when = x.And(f.when, again.Not())
			final = append(final, f)
		}
		return x.And(failed, again)
	})
	x.giveUp(final)
}

func (x *executor) giveUp(failures []failure) {
	failed := never
	for _, f := range failures {
		failed = x.Or(failed, f.when)
	}
	x.flag(locals, "still_failed", failed, always)
	x.recover(failures)
}
