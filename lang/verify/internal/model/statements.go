package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// Entry is a way into a body.
type Entry struct {
	Node  ast.Node
	Label string
}

// Way is an entry, and the condition under which it led to the present body.
type Way struct {
	Entry
	Taken formula
}

// cause is what led to an entry point.
type cause struct {
	control taint
	origin  symbolic.Value
}

// entry is what belongs to the entry point that is running.
type entry struct {
	cause
	decided bool // the control set is not empty
	ways    []Way
	windows []window  // of the WHEN and the IFs around the present statement
	forks   []formula // each IF around it is reached

	abandoned formula // a VERIFY has failed
	failures  []failure
	done      []success
	looped    bool // a summarised loop may have made calls that done lacks
}

// failure is a VERIFY that may have failed.
type failure struct {
	when    formula
	onFail  []ast.Stmt
	control taint
}

// Assignment is a SET that may run.
type Assignment struct {
	Stmt    *ast.Assign
	Reached formula
	State   symbolic.Scope
}

func (x *executor) block(body []ast.Stmt) {
	for _, stmt := range body {
		if x.here() == never && !x.ghostly() {
			return
		}
		x.step()
		before := x.frame.entry.abandoned
		x.statement(stmt)
		x.watchState()
		if abandoned := x.frame.entry.abandoned; abandoned != before {
			x.narrow(abandoned.Not())
		}
	}
}

func (x *executor) statement(stmt ast.Stmt) {
	switch s := stmt.(type) {
	case *ast.Call:
		x.call(s)
	case *ast.Assign:
		x.assign(s)
	case *ast.Queue:
		from := x.frame.entry
		x.enqueue(x.frame.PlanNamed[s.Plan.Text], always, Entry{s, "queued at " + x.line(s)}, from.cause)
	case *ast.Then:
		x.branch(always, func() { x.block(s.Body) })
	case *ast.If:
		truth := x.test(s.Cond)
		x.noteFault(truth.Reported)
		// Such a run ends here. The model lets it go on past both branches, which can only add to what it may do.
		if !program.OnlyActs(s) || truth.Unknown != never && x.frame.SetsFlag(s) {
			x.avoid(truth.Unknown)
		}
		forks := x.frame.entry.forks
		x.frame.entry.forks = append(slices.Clip(forks), x.here())
		x.under(truth.Taint, func() {
			x.branch(truth.True, func() { x.arm(program.Arm{If: s, Then: true}, s.Then) })
			x.branch(x.Or(truth.True, truth.Unknown).Not(), func() { x.arm(program.Arm{If: s, Then: false}, s.Else) })
		})
		x.frame.entry.forks = forks
	case *ast.Loop:
		x.loop(s)
	case *ast.Foreach:
		x.foreach(s)
	case *ast.Verify:
		x.verify(s.Cond, s.OnFail)
	case *ast.Escalate:
		x.Notices = append(x.Notices, Notice{s, x.here()})
	case *ast.Ask:
		x.Notices = append(x.Notices, Notice{s, x.here()})
		x.askOperator(s)
	case *ast.Reason:
		x.consult(s)
	case *ast.Delegate:
		x.delegate(s)
	case *ast.Rollback:
		x.rollBack(s)
	case *ast.Phase:
		const maxNesting = 8
		x.frame.phases++
		if x.frame.phases > maxNesting {
			panic(beyond("its phases run one another"))
		}
		x.phase(s.Kind)
		x.frame.phases--
	case *ast.Message, *ast.Retry:
		// A MESSAGE changes nothing in this agent, and retry.go reads a RETRY before its handler runs.
	default:
		panic(beyond("it has a kind of statement that the verifier does not know"))
	}
}

func (x *executor) arm(arm program.Arm, body []ast.Stmt) {
	if len(body) > 0 {
		x.ifReady(x.frame.latches.Arms[arm], func() { x.inWindows(arm.If.Cond, arm.Then, body) })
	}
}

// under executes body with a decision added to the control set.
func (x *executor) under(decision taint, body func()) {
	e := &x.frame.entry
	control, decided := e.control, e.decided
	e.control, e.decided = x.decidedBy(control, decision), true
	body()
	e.control, e.decided = control, decided
}

// decidedBy adds a decision to a control set. The set is kept only if something can read it.
func (x *executor) decidedBy(control, decision taint) taint {
	if !x.tracksControl {
		return taint{}
	}
	return x.Join(control, decision.Control())
}

// controlled is the provenance of a value that is stored under the present control set.
func (x *executor) controlled(t taint) taint { return x.Join(t, x.frame.entry.control) }

func (x *executor) assign(s *ast.Assign) {
	path := s.Target.Name
	if x.frame == x.root {
		x.Assignments = append(x.Assignments, &Assignment{s, x.here(), view{x, x.frame, x.time}})
	}
	if !x.reads(path) && !x.frame.IsGuard {
		return
	}
	v, believed := x.evaluate(s.Value), x.read(x.cell(beliefs, path), now).bound
	held := bound(v.Value, x.controlled(v.Taint))
	x.avoid(v.Fault)
	x.noteFault(v.Fault)
	x.reckon(s.Value, func() {
		x.believe(path, x.And(v.Fault.Not(), believed), held, symbolic.Value{}, false)
		x.put(x.cell(locals, path), x.And(v.Fault.Not(), believed.Not()), held)
	})
}

func (x *executor) loop(s *ast.Loop) {
	const usualLimit = 100
	e := &x.frame.entry
	control, decided := e.control, e.decided
	x.iterate(s, cmp.Or(s.Max, usualLimit), func(iteration int) formula {
		if s.Until != nil {
			e.control, e.decided = x.decidedBy(e.control, x.test(s.Until).Taint), true
			if iteration < 0 {
				e.control = x.decidedBy(e.control, x.anyTaint())
			}
		}
		x.block(s.Body)
		if s.Until == nil {
			return always
		}
		truth := x.test(s.Until)
		x.avoid(truth.Unknown)
		return x.Or(truth.True, truth.Unknown).Not()
	})
	e.control, e.decided = control, decided
}

func (x *executor) foreach(s *ast.Foreach) {
	const usualLimit, shortList = 200, 8
	source, limit := x.evaluate(s.Source), cmp.Or(s.Max, usualLimit)
	_, some := x.Element(source.Value, 0)
	runs := x.And(source.Fault.Not(), some)
	count, counted := x.Count(source.Value)
	if s.Max == 0 && (!counted || count > usualLimit) {
		tooMany, _ := x.Order(ast.Gt, x.Length(source.Value), x.integer(usualLimit))
		runs = x.And(runs, tooMany.Not())
	}
	x.avoid(x.Or(source.Fault, x.Is(source.Value, symbolic.KindsOf(value.KindList, value.KindRecord)).Not()))
	// If each turn runs under the same condition, a sum keeps one case and does not gain one in every turn.
	full := x.Alike && !counted
	if full {
		_, last := x.Element(source.Value, limit-1)
		x.admissible = x.And(x.admissible, x.Implies(x.And(x.here(), runs), last))
	}
	body := func(i int) formula {
		element, index, more := x.AnyElement(source.Value), x.Quantity(value.KindInt, value.Int(0), value.Int(int64(limit-1))), always
		if i >= 0 {
			element, _ = x.Element(source.Value, i)
			_, more = x.Element(source.Value, i+1)
			index = x.integer(i)
		}
		if full {
			element, _ = x.Element(source.Value, 0)
			more = always
		}
		x.withElement(s, element, index, x.controlled(source.Taint))
		return x.And(more, x.frame.entry.abandoned.Not())
	}
	x.frame.iterating = append(x.frame.iterating, s)
	x.under(source.Taint, func() {
		x.branch(runs, func() {
			if counted && count <= shortList && x.frame.nesting == 0 {
				x.frame.nesting++
				x.unroll(min(count, limit), shortList, body)
				x.frame.nesting--
			} else {
				x.iterate(s, limit, body)
			}
		})
	})
	x.frame.iterating = x.frame.iterating[:len(x.frame.iterating)-1]
}

// withElement projects an element into locals, runs the body, and deletes them again.
func (x *executor) withElement(s *ast.Foreach, element, index symbolic.Value, sources taint) {
	name, holders := s.Var.Text, symbolic.KindsOf(value.KindList, value.KindRecord)
	var cells []*cell
	var conds []formula
	bind := func(path string, cond formula, v symbolic.Value) {
		c := x.cell(locals, path)
		cells, conds = append(cells, c), append(conds, cond)
		x.put(c, cond, bound(x.Symbolised(v), sources))
	}
	bind(name+".index", always, index)
	bind(name, always, element)
	for _, p := range x.frame.below[rootOf(name)] {
		rest, within := strings.CutPrefix(p.name, name+".")
		_, isGuarded := x.frame.protections[p.name]
		if !within || rest == "index" && isGuarded {
			continue
		}
		// Which dots of a path are inside the name of a field is not known, so each path has a field of its own.
		field := x.At(element, rest)
		if strings.Count(rest, ".") > 1 {
			field = x.Only(x.Choice(), field)
		}
		bind(p.name, x.And(field.Defined, x.Is(field, holders).Not()), field.Certain())
		if list, counts := strings.CutSuffix(rest, ".count"); counts {
			items := x.At(element, list)
			bind(p.name, x.Is(items, symbolic.KindsOf(value.KindList)), x.Length(items).Certain())
		}
		// A record that the program stored may hold a field that is undefined, which gives a blank.
		bind(p.name, x.All(x.MayBeHollow(element), field.Defined.Not(), x.inProof()), symbolic.Value{})
	}
	x.branch(always, func() { x.block(s.Body) })
	for i, c := range cells {
		x.put(c, conds[i], binding{})
	}
}

func (x *executor) verify(cond ast.Expr, onFail []ast.Stmt) {
	x.perceiveAgain(x.frame.sensorsIn(false, cond))
	e := &x.frame.entry
	if failed := x.And(x.here(), x.Test(x.state(), symbolic.Strict, cond).True.Not()); failed != never || x.ghostly() {
		e.abandoned, e.failures = x.Or(e.abandoned, failed), append(e.failures, failure{failed, onFail, e.control})
	}
}

// attempt runs a body until a VERIFY fails, and returns the failures.
func (x *executor) attempt(body func()) []failure {
	e := &x.frame.entry
	e.abandoned, e.failures = never, nil
	x.branch(always, body)
	failures := e.failures
	e.abandoned, e.failures = never, nil
	return failures
}

// recover runs the handlers of failures, one of which at most has happened. A failure inside a handler only ends it.
func (x *executor) recover(failures []failure) {
	var handlers []failure
	for _, f := range failures {
		i := slices.IndexFunc(handlers, func(h failure) bool { return len(f.onFail) > 0 && &h.onFail[0] == &f.onFail[0] })
		if i >= 0 {
			h := &handlers[i]
			h.when, h.control = x.Or(h.when, f.when), x.ChooseTaint(f.when, f.control, h.control)
		} else if len(f.onFail) > 0 {
			handlers = append(handlers, f)
		}
	}
	for _, h := range handlers {
		x.branch(h.when, func() {
			x.under(h.control, func() { x.attempt(func() { x.block(h.onFail) }) })
		})
	}
}

// enter runs an entry point that is no plan.
func (x *executor) enter(by Entry, body []ast.Stmt, decision *taint, origin symbolic.Value) {
	outer := x.frame.entry
	x.frame.entry = entry{cause: cause{outer.control, origin}, decided: outer.decided, ways: []Way{{by, always}}}
	if decision != nil {
		x.frame.entry.control, x.frame.entry.decided = x.decidedBy(outer.control, *decision), true
	}
	x.recover(x.attempt(func() { x.block(body) }))
	x.frame.entry = outer
}

func (x *executor) enterEach(body []ast.Stmt, label string) {
	for i, stmt := range body {
		x.enter(Entry{stmt, label}, body[i:i+1], nil, x.frame.entry.origin)
	}
}

func (x *executor) askOperator(s *ast.Ask) {
	const noAnswer = "no_answer"
	reply := x.Only(x.Choice(), x.Unknown(symbolic.AnyKind&^symbolic.KindsOf(value.KindNull)))
	x.ask("operator.answer", reply)
	x.put(x.waited, always, binding{bound: always})
	otherwise, ofDefault := x.symbol(noAnswer), taint{}
	if s.Default != nil {
		v := x.evaluate(s.Default)
		otherwise, ofDefault = x.Choose(v.Fault, otherwise, v.Value), x.ChooseTaint(v.Fault, taint{}, v.Taint)
	}
	replied := x.And(reply.Defined, x.Equals(reply, x.symbol(noAnswer)).Not())
	answer, sources := x.Choose(replied, reply.Certain(), otherwise), x.ChooseTaint(replied, taint{}, ofDefault)
	x.set(locals, "answer", answer, sources)
	x.set(locals, "answer."+s.Who.Text, answer, sources)
}

// assigned returns the expressions that a path is SET to.
func assigned(agent *program.Agent, path string) []ast.Expr {
	var values []ast.Expr
	if known := agent.Paths.Find(path); known != nil && known.Written&program.Assigned != 0 {
		for _, writer := range known.Writers {
			if writer.Kind == program.Assigned {
				values = append(values, writer.Value)
			}
		}
	}
	return values
}
