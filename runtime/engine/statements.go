package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

const defaultIterations = 100

type statement struct {
	span source.Span
	run  func(*run) flow
}

type block []statement

func (a *agent) block(body []ast.Stmt) block {
	compiled := make(block, len(body))
	for i, s := range body {
		compiled[i] = statement{s.Where(), a.statement(s)}
		if a.tree.IsGuard {
			compiled[i].run = a.refusingUnordered(s, compiled[i].run)
		}
	}
	return compiled
}

func (r *run) exec(body block) flow {
	for i := range body {
		if r.step(body[i].span) == stop {
			return stop
		}
		f := body[i].run(r)
		if f == stop {
			return stop
		}
		r.sample(body[i].span)
		if f == abandon {
			return abandon
		}
	}
	return proceed
}

// step gives the World its chance to halt the run, and counts toward the tick's limit.
func (r *run) step(span source.Span) flow {
	if r.statements++; r.statements > MaxStatements {
		return r.fatalf(span, "one tick ran more than the limit of %d statements, as happens when a plan queues itself for ever",
			MaxStatements)
	}
	if r.halts(r.world.Step()) {
		return stop
	}
	return proceed
}

func (a *agent) statement(s ast.Stmt) func(*run) flow {
	switch s := s.(type) {
	case *ast.Call:
		return a.call(s)
	case *ast.Assign:
		return a.assign(s)
	case *ast.Queue:
		return a.queueStatement(s)
	case *ast.Then:
		body := a.block(s.Body)
		return func(r *run) flow { return r.exec(body) }
	case *ast.If:
		return a.branch(s)
	case *ast.Loop:
		return a.repeat(s)
	case *ast.Foreach:
		return a.foreach(s)
	case *ast.Verify:
		return a.verify(s)
	case *ast.Ask:
		return a.ask(s)
	case *ast.Reason:
		q := a.question(s)
		return func(r *run) flow { return r.consult(q) }
	case *ast.Delegate:
		return a.delegate(s)
	case *ast.Message:
		return a.send(s)
	case *ast.Rollback:
		a.rollsBack = true
		return func(r *run) flow { return r.rollBack(s.Span) }
	case *ast.Escalate:
		return func(r *run) flow { return r.escalate(s.Span, a.escalation(s)) }
	case *ast.Phase:
		return func(r *run) flow { return r.nestedPhase(s) }
	case *ast.Retry:
		return func(*run) flow { return proceed } // it acts when a VERIFY fails, and not where it stands
	}
	// To skip a statement might be to skip the one that holds an action back.
	return func(r *run) flow { return r.fatalf(s.Where(), "the engine cannot run a statement of the type %T", s) }
}

func (r *run) nestedPhase(s *ast.Phase) flow {
	if r.phaseDepth == MaxPhaseDepth {
		return r.fatalf(s.Span, "phases run one another more than the limit of %d levels deep", MaxPhaseDepth)
	}
	r.phaseDepth++
	f := r.phase(s.Kind)
	r.phaseDepth--
	return f
}

func (a *agent) assign(s *ast.Assign) func(*run) flow {
	path := s.Target.Name
	slot, e := a.exprs.Slot(path), a.exprs.Value(s.Value)
	a.assigned[path] = append(a.assigned[path], s.Value)
	formula := a.valueOf(e, s.Value)
	return func(r *run) flow {
		v, fault := e.Eval(r.env)
		if fault != nil && errors.Is(fault.Cause, expr.ErrUnknownMembership) {
			return r.cannotDecide(s.Value, &e.Mentions)
		}
		if fault != nil {
			r.reportFault(fault)
			return proceed
		}
		r.learn(path, s.Value, v)
		v.Sources |= r.control
		r.noteAssignment(path, formula, v.Value)
		if belief, believed := r.env.State.Belief(slot); believed {
			r.env.State.Believe(slot, expr.Belief{Labelled: v, Confidence: belief.Confidence, Source: assigned})
		} else {
			r.publish(expr.Locals, slot, v.Value, v.Sources)
		}
		if r.tracing() {
			r.trace(event.Event{Kind: event.Set, Span: s.Span, Name: path, Value: r.shown(path, v)})
		}
		return proceed
	}
}

func (a *agent) branch(s *ast.If) func(*run) flow {
	cond, then, otherwise := a.exprs.Ordinary(s.Cond), a.block(s.Then), a.block(s.Else)
	condition := a.conditionOf(cond, s.Cond)
	// Only the branches of a rule of DECIDE have latches.
	onThen, onElse := a.latches.Arms[program.Arm{If: s, Then: true}], a.latches.Arms[program.Arm{If: s, Then: false}]
	onlyActs, skippable := program.OnlyActs(s), a.skippable(s, s.Cond)
	return func(r *run) flow {
		truth, fault := cond.Decide(r.env)
		r.reportFault(fault)
		if truth == value.Unknown && !onlyActs {
			return r.cannotDecide(s.Cond, &cond.Mentions)
		}
		r.noteTruth(skippable, cond, truth)
		holds, body, latch := truth == value.True, otherwise, onElse
		if holds {
			body, latch = then, onThen
		}
		if r.tracing() {
			r.trace(event.Event{
				Kind: event.Branch, Span: s.Span, Name: a.excerpt(s.Cond), Value: value.Bool(holds), Detail: r.witnesses(cond),
			})
		}
		if len(body) == 0 || !r.ready(latch) {
			return proceed
		}
		if latch != nil {
			r.noteStart(latch)
		}
		before, grounds := r.under(cond.Sources(r.env)), r.grounds
		r.grounds = r.decided(condition, holds)
		f := r.exec(body)
		r.control, r.grounds = before, grounds
		return f
	}
}

// cannotDecide ends the run at a statement that needs the answer of an unknown IN. To go on would be to take it for false.
func (r *run) cannotDecide(e ast.Expr, mentions *expr.Mentions) flow {
	return r.fatalf(e.Where(), "%s", r.whyUndecided(e, mentions))
}

func (r *run) whyUndecided(e ast.Expr, mentions *expr.Mentions) string {
	var missing []string
	for _, witness := range mentions.Witnesses(r.env) {
		if !witness.Value.Defined() {
			missing = append(missing, witness.String())
		}
	}
	why := expr.ErrUnknownMembership.Error()
	if len(missing) > 0 {
		why += " (" + strings.Join(missing, ", ") + ")"
	}
	return "cannot decide `" + r.agent.excerpt(e) + "`: " + why
}

func (a *agent) repeat(s *ast.Loop) func(*run) flow {
	until, body, limit := a.optional(s.Until), a.block(s.Body), cmp.Or(s.Max, defaultIterations)
	condition := a.conditionOf(until, s.Until)
	return func(r *run) flow {
		before, grounds, f := r.control, r.grounds, proceed
		for i := 0; i < limit && f == proceed; i++ {
			if until != nil {
				r.under(until.Sources(r.env))
			}
			f = r.iterate(s.Span, body)
			if f == proceed && until != nil {
				truth, fault := until.Decide(r.env)
				r.reportFault(fault)
				if truth == value.True {
					break
				}
				if truth == value.Unknown {
					f = r.cannotDecide(s.Until, &until.Mentions)
				}
			}
			r.grounds = grounds // the turn before has no say in the next
			r.grounds = r.decided(condition, false)
		}
		r.control, r.grounds = before, grounds
		return f
	}
}

// iterate runs a loop's body once. An empty body counts as a statement, so that no loop escapes the limit.
func (r *run) iterate(span source.Span, body block) flow {
	if len(body) == 0 {
		return r.step(span)
	}
	return r.exec(body)
}

func (a *agent) ask(s *ast.Ask) func(*run) flow {
	const noAnswer = "no_answer"
	path := "answer." + s.Who.Text
	slot, otherwise := a.exprs.Slot(path), a.exprs.Value(s.Default)
	timeout := time.Duration(min(s.Timeout*float64(time.Second), math.MaxInt64/2))
	question := Question{Who: s.Who.Text, Text: s.Question, Reason: s.Reason, Timeout: timeout}
	if s.Default != nil {
		question.Default = ast.Format(s.Default)
	}
	return func(r *run) flow {
		reply, err := r.world.Ask(question)
		if r.halts(err) {
			return stop
		}
		answer, detail := value.Labelled{Value: reply.Value, Sources: value.FromHuman}, ""
		if reply.Fault != "" {
			r.errorf(s.Span, "asking `%s` failed: %s", s.Who.Text, reply.Fault)
		}
		if reply.Fault != "" || reply.Value.Kind() <= value.KindNull || reply.Value.IsText() && reply.Value.Str() == noAnswer {
			answer.Value, detail = value.Symbol(noAnswer), "no reply"
			if otherwise != nil {
				if v, ok := r.eval(otherwise); ok {
					if reply.FirstRelease {
						v.Sources &= value.FromSecret
					}
					answer.Value, answer.Sources = v.Value, answer.Sources|v.Sources
				}
			}
		} else if !reply.FirstRelease && !r.isAnswer(answer) {
			r.answers = append(r.answers, answer.Value)
		}
		r.publish(expr.Locals, a.slots.answer, answer.Value, answer.Sources)
		r.publish(expr.Locals, slot, answer.Value, answer.Sources)
		if r.tracing() {
			r.trace(event.Event{Kind: event.Asked, Span: s.Span, Name: path, Value: r.shown(path, answer), Detail: detail})
		}
		return proceed
	}
}

func (r *run) escalate(span source.Span, cause string) flow {
	if r.tracing() {
		r.trace(event.Event{Kind: event.Escalated, Span: span, Detail: cause})
	}
	if r.halts(r.world.Notify(fmt.Sprintf("%s: %s", r.name, cause))) {
		return stop
	}
	return proceed
}

// escalation words a notice. It leaves out the file's name, which may differ between a run and its replay.
func (a *agent) escalation(s *ast.Escalate) string {
	return fmt.Sprintf("the program escalates at line %d", a.tree.Source.LineOf(s.Start))
}
