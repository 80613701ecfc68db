package model

import (
	"cmp"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// This file is the verifier's model of the gate, so a change to the stages in host/gate needs one here. submit takes an action
// through the contract, the constitution, the policies, the treasury and approval, and notes in a Site the condition under
// which it is refused or passes. The theorems ask their questions of those Sites.

// Site is one execution of a call or a delegation.
type Site struct {
	// Node is the statement, or the tool itself when the planner calls it.
	Node ast.Node
	// Agent holds the statement: the subject, or a delegate.
	Agent *program.Agent
	Ways  []Way
	// Supposed says that nothing starts the plan, which is only taken as started. Such a site is in no tick that is spelt out.
	Supposed bool
	// Scope is the call, and the state that the subject's policy sees when it first decides on it.
	Scope *CallScope
	// Prohibitions holds those of the subject's policy and of the constitution.
	Prohibitions []Prohibition
	Unpermitted  formula // no ALLOW holds where one must
	Deferred     formula // a DEFER holds, also after any wait
	OverCap      formula // the payment is above a cap, or above the whole budget of its strategy

	// Forks says, for each IF around the statement, from the outermost inwards, that it is reached.
	Forks []formula

	Reached  formula // the statement runs
	Decided  formula // the call gets past its REQUIRES and its contract
	Breaches formula // its arguments break the contract, or would if the statement ran
	Lapses   formula // it is dropped after a pause, whatever the rules say
	Passes   formula // it reaches the host
	Approved formula // a human approved it
	Demands  Demands // who must approve it
	Succeeds formula
	// Times is how often the loops around the site, that of the ticks included, may execute it in one run.
	Times int64
}

// action is a call on its way through the gate.
type action struct {
	Call
	attempt
	declared   *ast.Tool // by the agent that makes the call
	delegation bool
	barred     bool // the host cannot carry it out for this agent
	site       *Site
	past       *pastCall // in a Scenario with tallies
}

// ruling is how an action ended. The refusals exclude each other, and the rest applies where there is none.
type ruling struct {
	lapsed, breach, denied, unapproved, tripped, refused formula
	by                                                   symbolic.Value
	failed, inDoubt, returned                            formula
	ok                                                   formula
	declined                                             formula // the tool would refuse the call, if it got there
}

// payment is one that a scenario has made, and may not make again.
type payment struct {
	when             formula
	payee, reference symbolic.Value
}

// scopeOf is an action as the policy of one level of delegation sees it.
func (x *executor) scopeOf(a *action, level *frame, time int) *CallScope {
	scope := &CallScope{Algebra: x.Algebra, Call: a.Call, State: view{x, level, time}, Protections: level.protections}
	scope.IsField = level.IsField
	if !level.Treasury {
		scope.Figure = func(path string) (symbolic.Value, bool) {
			if !expr.OfPayment(path) {
				return symbolic.Value{}, false
			}
			return a.Figure(path)
		}
	}
	if declared := level.ToolNamed[a.Name]; declared != nil && (x.frame.parent != nil || x.Employer != nil) {
		scope.Risk = declared.Risk.Text
	}
	if level != x.frame {
		scope.Sureness = x.sureness(level, a.Sureness)
		ordinary := x.Equals(level.entry.origin, x.origin(expr.OriginPlan))
		scope.Origin = x.Choose(ordinary, a.Origin, level.entry.origin)
	}
	return scope
}

// sureness is `action.confidence`: the local of that name, blank or not.
func (x *executor) sureness(f *frame, otherwise Arg) Arg {
	local := view{x, f, now}.read(locals, f.named["confidence"])
	return Arg{"confidence", x.Choose(local.bound, local.Value, otherwise.Value), x.ChooseTaint(local.bound, local.taint, otherwise.Taint)}
}

// gateFigures returns the figures that one decision is made on. Other runs may have changed them since the tick began.
func (x *executor) gateFigures() func(string) (symbolic.Value, bool) {
	var known map[string]symbolic.Value
	root, time := x.root, x.time
	return func(path string) (symbolic.Value, bool) {
		v, ok := known[path]
		switch p := root.named[path]; {
		case ok:
			return v, true
		case path == "action.payee_today":
			v, ok = x.Quantity(value.KindMoney, value.Int(0), value.Value{}), true
		case path == "action.payee_is_new":
			v, ok = x.Boolean(x.Choice().Not()), true
		case p != nil && x.Purpose != Proof && root.cells[p.index][figure] != nil:
			return view{x, root, time}.read(figure, p).Value, true
		case !root.Treasury && slices.Contains([]string{"treasury", "lineage", "strategy"}, rootOf(path)):
			// Only the constitution asks, of an agent that has no treasury.
			v, ok = x.Only(x.Choice(), x.Unknown(symbolic.AnyKind)), true
		default:
			v, ok = AnyFigure(x.Algebra, root.Agent, path)
		}
		if ok {
			if known == nil {
				known = map[string]symbolic.Value{}
			}
			known[path] = v
		}
		return v, ok
	}
}

// applyPolicies applies the constitution and every policy that has a say. It also returns where the constitution refuses.
func (x *executor) applyPolicies(a *action) (all Decision, unconstitutional formula) {
	a.Figure, a.History = x.gateFigures(), x.history()
	if x.discarded() { // it only has to learn what may be written
		return Decision{Denied: x.Choice(), Asks: x.Choice()}, x.Choice()
	}
	all = DecideByConstitution(x.Constitution, &CallScope{Algebra: x.Algebra, Call: a.Call})
	unconstitutional = all.Denied
	for level := x.frame; level != nil && (level == x.frame || !a.delegation); level = level.parent {
		j := level.Policy.Decide(x.scopeOf(a, level, now))
		all.Denied, all.Asks = x.Or(all.Denied, j.Denied), x.Or(all.Asks, j.Asks)
		all.Demands = append(all.Demands, j.Demands...)
		all.Unpermitted, all.Deferred = x.Or(all.Unpermitted, j.Unpermitted), x.Or(all.Deferred, j.Deferred)
		if level == x.root {
			all.Prohibitions = append(all.Prohibitions, j.Prohibitions...)
		}
	}
	return all, unconstitutional
}

// treasury returns where the treasury refuses a payment, and where it wants a human.
func (x *executor) treasury(a *action) (refuses, escalates, suspects formula) {
	if !a.Pays() {
		return never, never, never
	}
	amount, _ := x.Accept(value.TypeMoney, a.Arg(a.Tool.Pays.Amount.Text).Value)
	above := func(limit value.Money) formula {
		holds, _ := x.Order(ast.Gt, amount, x.Constant(value.Amount(limit)))
		return holds
	}
	caps := x.Constitution.Caps
	overCap := above(min(caps.Action, caps.Day, caps.Lifetime))
	refuses, a.site.OverCap = x.Or(overCap, x.freely()), overCap
	if strategy := cmp.Or(x.Employer, x.Agent).StrategyNamed[a.Tool.Strategy.Text]; strategy != nil {
		a.site.OverCap = x.Or(overCap, above(strategy.Budget.Value))
	}
	if x.Purpose == Scenario {
		refuses = a.site.OverCap
		if p := x.root.named["treasury.balance"]; p != nil {
			short, _ := x.Order(ast.Gt, amount, view{x, x.root, now}.read(figure, p).Value)
			refuses = x.Or(refuses, short)
		}
		for _, paid := range x.payments {
			again := x.paymentOf(a)
			refuses = x.Or(refuses, x.All(paid.when, x.Equals(paid.payee, again.payee), x.Equals(paid.reference, again.reference)))
		}
	}
	return refuses, above(caps.Approval), x.freely()
}

func (x *executor) paymentOf(a *action) payment {
	return payment{payee: a.Arg(a.Tool.Pays.Payee.Text).Value, reference: a.Arg(a.Tool.Pays.Reference.Text).Value}
}

// paymentBreach says that a call which pays has no amount above zero, or no payee.
func (x *executor) paymentBreach(a *action) formula {
	if !a.Pays() {
		return never
	}
	amount, converts := x.Accept(value.TypeMoney, a.Arg(a.Tool.Pays.Amount.Text).Value)
	positive, _ := x.Order(ast.Gt, amount, x.integer(0))
	names := symbolic.KindsOf(value.KindString, value.KindSymbol, value.KindInt, value.KindReal)
	return x.All(converts, positive, x.Is(x.paymentOf(a).payee, names)).Not()
}

// submit takes an action through the gate.
func (x *executor) submit(a *action) ruling {
	r := ruling{breach: x.Or(a.breach, x.paymentBreach(a))}
	// A pause before the last judgment stands for every wait that a live run can have.
	paused := x.inProof()
	if x.Purpose != Proof {
		paused = x.read(x.waited, now).bound
		x.put(x.waited, paused, binding{})
	}
	if x.Purpose == Sites && x.mayBeDeferred(a) {
		paused = x.Or(paused, x.Choice())
	}
	unfit, _ := x.refresh(a, paused)
	r.breach = x.Or(r.breach, unfit)
	j, unconstitutional := x.applyPolicies(a)
	a.site.Scope, a.site.Prohibitions, a.site.Unpermitted = x.scopeOf(a, x.root, x.time), j.Prohibitions, j.Unpermitted
	a.site.Decided, a.site.Breaches, a.site.Deferred = x.And(x.here(), r.breach.Not()), r.breach, j.Deferred
	if a.barred {
		r.failed = x.And(r.breach.Not(), j.Denied.Not())
		r.breach, r.by = r.failed.Not(), x.Choose(r.failed, x.symbol("none"), x.symbol("contract"))
		return r
	}
	refuses, escalates, suspects := x.treasury(a)
	asked := x.All(r.breach.Not(), j.Denied.Not(), refuses.Not(), x.Any(j.Asks, escalates, suspects))
	granted := x.Choice()
	x.branch(asked, func() { x.ask("operator.approval", x.answer(granted)) })
	a.site.Approved = x.And(granted, x.Or(asked, x.And(paused, x.inProof())))
	if x.Purpose != Proof {
		var changed bool
		x.avoidably(granted.Not(), func() { unfit, changed = x.refresh(a, a.site.Approved) })
		if changed {
			r.breach = x.Or(r.breach, unfit)
			// Without an approval the two decisions are the same, and the solver is spared finding that out.
			again, forbidden := x.applyPolicies(a)
			// Nobody is asked to approve a call that was denied, so a denial stands.
			j.Denied, j.Asks = x.Or(j.Denied, x.And(a.site.Approved, again.Denied)), x.If(a.site.Approved, again.Asks, j.Asks)
			if j.Demands.NameGroup() || !x.Constitution.EscalateTo.IsOwner() {
				j.Demands = append(j.Demands.only(x.Algebra, a.site.Approved.Not()), again.Demands.only(x.Algebra, a.site.Approved)...)
			}
			unconstitutional = x.If(a.site.Approved, forbidden, unconstitutional)
		}
	}
	a.site.Demands = j.Demands
	if a.Pays() {
		a.site.Demands = append(a.site.Demands, Demand{Quorum: x.Constitution.EscalateTo, Applies: x.Or(escalates, suspects)})
	}
	r.lapsed = x.mayLapse(a)
	a.site.Lapses = r.lapsed
	r.breach = x.And(r.lapsed.Not(), r.breach)
	stopped := x.Or(r.lapsed, r.breach)
	r.denied = x.And(stopped.Not(), x.Or(j.Denied, refuses))
	r.unapproved = x.All(stopped.Not(), r.denied.Not(), x.Any(j.Asks, escalates, suspects), granted.Not())
	cleared := x.Any(stopped, r.denied, r.unapproved).Not()
	if !a.delegation {
		r.tripped = x.And(cleared, x.mayHaveTripped(a))
	}
	x.carryOut(a, &r, x.And(cleared, r.tripped.Not()))
	x.record(a, r)
	if x.reads("tools." + a.Name + ".refused_by") {
		r.by = x.stage(&r, unconstitutional, j, escalates, suspects)
	}
	return r
}

func (x *executor) mayHaveTripped(a *action) formula {
	if x.Purpose == Scenario || a.declared == nil {
		return never
	}
	return x.Choice()
}

// carryOut lets the host answer a call that has passed the gate.
func (x *executor) carryOut(a *action, r *ruling, passes formula) {
	a.site.Passes = x.And(x.here(), passes)
	x.watchCall(a, passes)
	x.watchShares(a, passes)
	refuses, fails := x.Choice(), x.Choice()
	if a.child || x.Alike { // like turns need like answers
		refuses, fails = never, never
	}
	x.branch(passes, func() {
		x.ask("scenario.refuse."+a.Name, x.answer(refuses))
		x.branch(refuses.Not(), func() { x.ask("scenario.fail."+a.Name, x.answer(fails)) })
	})
	r.declined = refuses
	r.refused, r.failed = x.And(passes, refuses), x.All(passes, refuses.Not(), fails)
	r.ok, r.inDoubt = x.All(passes, refuses.Not(), fails.Not()), x.And(r.failed, x.freely())
	// A tool may also return outputs that break its contract.
	r.returned = x.Any(r.ok, r.inDoubt, x.And(r.failed, x.freely()))
	a.site.Succeeds = x.And(x.here(), r.ok)
	if x.Purpose == Scenario && a.Pays() && !x.Steady {
		paid := x.paymentOf(a)
		paid.when = a.site.Succeeds
		x.payments = append(x.payments, paid)
	}
}

// stage is `tools.NAME.refused_by`.
func (x *executor) stage(r *ruling, unconstitutional formula, j Decision, escalates, suspects formula) symbolic.Value {
	var treasury []symbolic.Value
	for _, name := range [...]string{"caps", "duplicate", "sanctions", "balance", "budget"} {
		treasury = append(treasury, x.symbol(name))
	}
	denier := x.Choose(unconstitutional, x.symbol("constitution"), x.Choose(j.Denied, x.symbol("policy"), x.OneOf(treasury...)))
	holder := x.Choose(x.And(escalates, x.Choice()), x.symbol("escalation"),
		x.Choose(x.And(suspects, x.Choice()), x.symbol("anomaly"), x.symbol("approval")))
	by := x.Choose(x.Or(r.tripped, r.refused), x.symbol("tool"), x.symbol("none"))
	by = x.Choose(r.breach, x.symbol("contract"), x.Choose(r.denied, denier, x.Choose(r.unapproved, holder, by)))
	return x.Choose(r.lapsed, x.symbol("lapsed"), by)
}
