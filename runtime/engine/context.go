package engine

import (
	"errors"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// context gathers what the oracle may see: the USING paths, or without any the agent's whole picture.
// Every value passes through shown, which applies NEVER SEND.
func (r *run) context(using []*expr.Ref) []Datum {
	context := append(make([]Datum, 0, 1+len(using)), Datum{Path: "tick", Value: value.Int(int64(r.ticks))})
	for _, ref := range using {
		context = append(context, r.datum(ref.Name, ref.Stored(r.env)))
	}
	if len(using) > 0 {
		return context
	}
	var goals, beliefs, tools []value.Field
	for i := range r.agent.goals {
		g, mode := &r.agent.goals[i], "MAINTAIN"
		if g.Achieve {
			mode = "ACHIEVE"
		}
		goals = append(goals, pair(g.Name.Text, "mode", value.Symbol(mode), "score", value.Real(r.quietScore(g))))
	}
	context = append(context, Datum{Path: "goals", Value: value.Record(goals...)})
	for slot, belief := range r.env.State.Beliefs() {
		path := r.agent.exprs.Name(slot)
		context = append(context, r.datum(path, belief.Labelled))
		beliefs = append(beliefs, pair(path, "confidence", value.Real(belief.Confidence), "source", value.String(belief.Source)))
	}
	for _, t := range r.agent.tree.Tools {
		inputs := make([]value.Field, len(t.Inputs))
		for i, input := range t.Inputs {
			inputs[i] = value.Field{Name: input.Name.Text, Value: value.Symbol(input.TypeText())}
		}
		tools = append(tools, pair(t.Name.Text, "risk", value.Symbol(t.Risk.Text), "inputs", value.Record(inputs...)))
	}
	return append(context,
		Datum{Path: "beliefs", Value: value.Record(beliefs...)},
		Datum{Path: "tools", Value: value.Record(tools...)},
		Datum{Path: "plans", Value: value.List(r.agent.planNames()...)})
}

func (r *run) datum(path string, stored value.Labelled) Datum {
	return Datum{
		Path: path, Value: r.shown(path, stored), WhyWithheld: r.whyWithheld(path, stored),
		Untrusted: stored.Value.Defined() && stored.Sources.Untrusted(),
	}
}

func pair(name, firstKey string, first value.Value, secondKey string, second value.Value) value.Field {
	return value.Field{
		Name: name, Value: value.Record(value.Field{Name: firstKey, Value: first}, value.Field{Name: secondKey, Value: second}),
	}
}

func (a *agent) planNames() []value.Value {
	names := make([]value.Value, len(a.plans))
	for i, p := range a.plans {
		names[i] = value.Symbol(p.name)
	}
	return names
}

// Pose returns the request that a REASON or JUDGE of the program would send at the first tick,
// if each given path held its value as an untrusted reading. It asks no World anything.
func (p *Program) Pose(statement *ast.Reason, given []value.Field) (*Request, error) {
	for _, root := range p.agents {
		for _, a := range root.family.members {
			if q, ok := a.questions[statement]; ok {
				return a.pose(p.newSession(nil, Options{Known: new(secret.Set)}), q, given), nil
			}
		}
	}
	return nil, errors.New("the statement is not part of this program")
}

func (a *agent) pose(s *session, q *question, given []value.Field) *Request {
	r := a.startAlone(s)
	defer r.release()
	r.begin()
	r.ticks = 1
	for _, field := range given {
		a.family.secrets.Teach(s.options.Known, field.Name, field.Value)
		if slot, ok := a.exprs.Lookup(field.Name); ok {
			reading := value.Labelled{Value: field.Value, Sources: value.FromObserved | value.FromExternal}
			r.env.State.Set(expr.World, slot, reading.Value, reading.Sources)
			r.env.State.Believe(slot, expr.Belief{Labelled: reading, Confidence: observedConfidence, Source: observation})
		}
	}
	request, _ := r.request(q)
	return request
}
