package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

// question is a REASON or a JUDGE.
type question struct {
	*ast.Reason
	using  []*expr.Ref
	fields []produced
}

type produced struct {
	*ast.Produced
	judgment      int
	otherwise     *expr.Expr
	slots         []program.Slot
	p, confidence program.Slot
}

func (a *agent) question(s *ast.Reason) *question {
	p, q := a.family.program, &question{Reason: s, using: a.distinctRefs(s.Using)}
	p.needs.Oracle, a.questions[s] = true, q
	for _, written := range s.Fields {
		name := written.Name.Text
		if _, known := p.judgments[name]; !known {
			p.judgments[name] = len(p.judgments)
		}
		f := produced{Produced: written, judgment: p.judgments[name], otherwise: a.exprs.Value(written.Default)}
		for _, path := range program.AnswerPaths(name, written.Question != nil) {
			f.slots = append(f.slots, a.exprs.Slot(path))
		}
		if written.Question != nil {
			f.p, f.confidence = a.exprs.Slot("judge."+name+".p"), a.exprs.Slot("judge."+name+".confidence")
			p.needs.Probabilities = p.needs.Probabilities || written.Question.AbstainBelow.Written
		}
		q.fields = append(q.fields, f)
	}
	return q
}

// request builds what the oracle is sent. Beside it come the fields' defaults, which the request may withhold.
func (r *run) request(q *question) (*Request, []value.Labelled) {
	request := &Request{Agent: r.agent.tree.Name.Text, Task: q.Task, Fields: make([]Field, len(q.fields)), Context: r.context(q.using)}
	defaults := make([]value.Labelled, len(q.fields))
	for i := range q.fields {
		f := &q.fields[i]
		defaults[i] = r.defaultOf(f)
		request.Fields[i] = Field{f.Name.Text, f.Type, f.Domain, r.options.Known.Redact(expr.Shown(defaults[i])), f.Question}
	}
	return request, defaults
}

func (r *run) defaultOf(f *produced) value.Labelled {
	if f.otherwise == nil {
		return value.Labelled{}
	}
	written, _ := r.eval(f.otherwise)
	v, ok := f.Type.Read(written.Value)
	if !ok {
		v, ok = f.Type.Accept(written.Value)
	}
	if !ok || f.Question == nil && f.Domain.IsRange && !f.Domain.Admits(v) {
		return value.Labelled{}
	}
	return value.Labelled{Value: v, Sources: written.Sources & value.FromSecret}
}

func (r *run) consult(q *question) flow {
	request, defaults := r.request(q)
	reply, err := r.consultUnlessBlinded(q, request)
	if r.halts(err) {
		return stop
	}
	if reply.Fault != "" {
		r.foreseenErrorf(q.Span, "the oracle failed: %s", reply.Fault)
		reply.Answers = nil
	}
	missing, sources := 0, value.FromLLM|r.control
	for i := range q.fields {
		f := &q.fields[i]
		v := settle(&request.Fields[i], reply.answerFor(f.Name.Text, i))
		held := value.Labelled{Value: v.value, Sources: sources}
		if v.missing != "" {
			missing++
			held.Value, held.Sources = defaults[i].Value, sources|defaults[i].Sources
		}
		r.publishField(f, held, v)
		r.keepJudgment(f, Judgment{
			Field: f.Name.Text, Value: r.shown(f.Name.Text, held), P: v.p, Abstained: v.missing == abstained, NoAnswer: v.cause(&reply),
		})
		if r.tracing() {
			r.trace(event.Event{
				Kind: event.Answer, Span: f.Span, Name: f.Name.Text, Value: r.shown(f.Name.Text, held),
				Detail: v.describe(f, held.Value, reply.Silence),
			})
		}
	}
	r.publish(expr.Locals, r.agent.slots.missing, value.Int(int64(missing)), sources)
	r.publish(expr.Locals, r.agent.slots.degraded, value.Bool(missing > 0 && missing == len(q.fields)), sources)
	return proceed
}

// answerFor finds a field's answer, which is usually in the field's own place.
func (reply *Reply) answerFor(field string, place int) Answer {
	if place >= len(reply.Answers) || reply.Answers[place].Field != field {
		place = slices.IndexFunc(reply.Answers, func(a Answer) bool { return a.Field == field })
	}
	if place < 0 {
		return Answer{}
	}
	return reply.Answers[place]
}

// Abstains reports whether the engine will abstain from the reply's answer to the field at a place of the request.
func (reply *Reply) Abstains(request *Request, place int) bool {
	field := &request.Fields[place]
	return reply.Fault == "" && settle(field, reply.answerFor(field.Name, place)).missing == abstained
}

// verdict is what became of a raw answer.
type verdict struct {
	value         value.Value
	p, confidence *float64
	missing       string // why there is no value
	clamped       bool
}

const (
	unanswered = "no answer"
	abstained  = "abstained"
	unusable   = "the answer is unreadable or not an option"
)

func settle(f *Field, answer Answer) verdict {
	var v verdict
	if f.Question != nil {
		v.p, v.confidence = probability(answer.P), probability(answer.Confidence)
	}
	settled, usable := f.Settle(answer.Value)
	switch {
	case !answer.Value.Defined():
		return verdict{missing: unanswered}
	case f.Question != nil && f.Question.AbstainBelow.Written && (v.p == nil || *v.p < f.Question.AbstainBelow.Value):
		v.missing = abstained
	case !usable:
		v.missing = unusable
	default:
		v.value = settled
		if f.Domain.IsRange {
			read, _ := f.Type.Read(answer.Value)
			v.clamped = !f.Domain.Admits(read)
		}
	}
	return v
}

func probability(p *float64) *float64 {
	if p != nil && *p >= 0 && *p <= 1 {
		return p
	}
	return nil
}

func (r *run) publishField(f *produced, held value.Labelled, v verdict) {
	for _, slot := range f.slots {
		r.publish(expr.Locals, slot, held.Value, held.Sources)
	}
	if f.Question != nil {
		// The figures describe only an answer that was kept as given. Otherwise they are blank.
		figure := func(p *float64) value.Value {
			if p == nil || v.missing != "" || v.clamped {
				return value.Value{}
			}
			return value.Real(*p)
		}
		r.publish(expr.Locals, f.p, figure(v.p), held.Sources)
		r.publish(expr.Locals, f.confidence, figure(cmp.Or(v.confidence, v.p)), held.Sources)
	}
}

// keepJudgment reports a field's latest judgment, in the place of its first.
func (r *run) keepJudgment(f *produced, judgment Judgment) {
	if r.judgmentAt[f.judgment] == 0 {
		r.report.Judgments = append(r.report.Judgments, Judgment{})
		r.judgmentAt[f.judgment] = int32(len(r.report.Judgments))
	}
	r.report.Judgments[r.judgmentAt[f.judgment]-1] = judgment
}

// cause says why a reply holds no answer that could be used. It is empty if there is one, even one that was abstained from.
func (v verdict) cause(reply *Reply) string {
	switch v.missing {
	case unanswered:
		return cmp.Or(reply.Fault, reply.Silence, "the reply leaves it out")
	case unusable:
		return unusable
	}
	return ""
}

func (v verdict) describe(f *produced, held value.Value, silence string) string {
	text := v.missing
	switch {
	case v.missing == unanswered && silence != "":
		text += " (" + silence + ")"
	case v.missing == abstained && v.p == nil:
		text += ", as the oracle gave no probability"
	case v.missing == abstained:
		text += fmt.Sprintf(" at p %g, below %g", *v.p, f.Question.AbstainBelow.Value)
	case v.clamped:
		return "moved into its range"
	case v.missing == "" && v.p != nil:
		return fmt.Sprintf("p %g", *v.p)
	case v.missing == "":
		return ""
	}
	if held.Defined() {
		return text + "; this is the default"
	}
	return text + "; it is blank"
}

// askForPlan is the last resort of SELECT_PLAN: the REASON of DECIDE, and then the oracle's choice of a plan.
func (r *run) askForPlan() flow {
	q := r.agent.chooser
	if f := r.consult(q); f == stop || len(r.agent.plans) == 0 {
		return f
	}
	field := Field{Name: "plan", Type: value.TypeSymbol, Domain: value.Domain{Members: r.agent.planNames()}}
	reply, err := r.world.Consult(&Request{
		Agent: r.agent.tree.Name.Text, Task: q.Task, Fields: []Field{field}, Context: r.context(nil), ChoosesPlan: true,
	})
	if r.halts(err) {
		return stop
	}
	choice := reply.answerFor(field.Name, 0).Value
	switch p := r.agent.planNamed[choice.Text()]; {
	case reply.Fault != "":
		r.errorf(q.Span, "the oracle failed to choose a plan: %s", reply.Fault)
	case p != nil && choice.Defined():
		if r.ready(p.latch) {
			r.enqueue(p, value.FromLLM, policy.OriginLLM)
		}
	case r.tracing():
		r.trace(event.Event{Kind: event.Answer, Span: q.Span, Name: field.Name, Detail: "the oracle named no plan of this agent"})
	}
	return proceed
}
