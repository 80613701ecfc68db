package planner

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// world is a set of predictions, with what the goals and the operators make of it.
type world struct {
	predictions []*prediction // by slot
	class       *class
	unmet       int // how many goals are false
	utility     float64
	moves       []move // by operator; nil until a node that holds the world is expanded
}

// class stands for the worlds that agree on every value, whatever its provenance. A node merges them.
type class struct {
	id uint32
	// These say where the class stands among the shares of the successor that is being built.
	stamp, place int
}

// prediction is one value at one path. Equal predictions are one object.
type prediction struct {
	slot program.Slot
	value.Labelled
	id      uint32
	content uint32 // the same for equal values at this path, and 0 for the present one
}

type predictionKey struct {
	slot    program.Slot
	content value.Value
	sources value.Sources
}

// move is what an operator does in one world.
type move struct {
	forbidden, fires, needsApproval bool
	args                            []policy.Arg
	next                            []*world // by outcome
}

// model examines worlds, each once.
type model struct {
	*Planner
	budget
	env         expr.Env
	decide      Decider
	predictions map[predictionKey]*prediction
	contents    map[predictionKey]uint32
	worlds      map[string]*world
	classes     map[string]*class
	key         []byte
}

func newModel(p *Planner, env expr.Env, decide Decider) *model {
	m := &model{
		Planner: p, env: env, decide: decide, predictions: map[predictionKey]*prediction{},
		contents: map[predictionKey]uint32{}, worlds: map[string]*world{}, classes: map[string]*class{},
	}
	for _, op := range p.operators {
		for _, outcome := range op.outcomes {
			for _, f := range outcome.facts {
				m.contents[predictionKey{slot: f.target.Slot, content: contentOf(f.target.Stored(env).Value)}] = 0
			}
		}
	}
	return m
}

// contentOf gives values that agree one form, which can be a key.
func contentOf(v value.Value) value.Value {
	switch v.Kind() {
	case value.KindSymbol:
		return value.String(v.Str())
	case value.KindList, value.KindRecord:
		return value.Symbol(string(value.AppendExact(nil, v)))
	}
	return v
}

func (m *model) predict(slot program.Slot, v value.Labelled) *prediction {
	plain := predictionKey{slot: slot, content: contentOf(v.Value)}
	key := predictionKey{slot, plain.content, v.Sources}
	if known, ok := m.predictions[key]; ok {
		return known
	}
	id := uint32(len(m.predictions) + 1)
	m.bytes += predictionBytes + len(plain.content.Str())
	content, ok := m.contents[plain]
	if !ok {
		content, m.contents[plain] = id, id
	}
	m.predictions[key] = &prediction{slot, v, id, content}
	return m.predictions[key]
}

// suppose lays a world over the state.
func (m *model) suppose(w *world) {
	m.env.State.Forget()
	for _, p := range w.predictions {
		m.env.State.Set(expr.Supposed, p.slot, p.Value, p.Sources)
	}
}

// worldOf returns the world of these predictions, which it may keep. It changes what the state supposes.
func (m *model) worldOf(predictions []*prediction) *world {
	m.key = m.key[:0]
	for _, p := range predictions {
		m.key = binary.LittleEndian.AppendUint32(m.key, p.id)
	}
	if known, ok := m.worlds[string(m.key)]; ok {
		return known
	}
	w := &world{predictions: predictions}
	m.worlds[string(m.key)] = w
	m.bytes += worldBytes
	w.class = m.classOf(predictions)
	m.suppose(w)
	for _, goal := range m.goals {
		if holds, _ := goal.Holds(m.env); !holds {
			w.unmet++
		}
	}
	for _, term := range m.utility {
		if holds, _ := term.cond.Holds(m.env); holds {
			w.utility += term.worth
		}
	}
	return w
}

func (m *model) classOf(predictions []*prediction) *class {
	m.key = m.key[:0]
	for _, p := range predictions {
		if p.content != 0 {
			m.key = binary.LittleEndian.AppendUint32(m.key, p.content)
		}
	}
	c, ok := m.classes[string(m.key)]
	if !ok {
		c = &class{id: uint32(len(m.classes))}
		m.classes[string(m.key)] = c
	}
	return c
}

// examine works out what each operator does in a world. It fails if the budget runs out on the way.
func (m *model) examine(w *world) bool {
	if w.moves != nil {
		return true
	}
	w.moves = make([]move, len(m.operators))
	after := make([][][]*prediction, len(m.operators))
	m.suppose(w)
	for i, op := range m.operators {
		if w.moves[i] = m.try(op); !m.charge(1, moveBytes+argumentBytes*len(w.moves[i].args)) {
			return false
		}
		if !w.moves[i].fires {
			continue
		}
		for _, outcome := range op.outcomes {
			if !m.charge(1, partBytes*(len(w.predictions)+len(outcome.facts))) {
				return false
			}
			after[i] = append(after[i], m.apply(w, outcome.facts))
		}
	}
	for i := range after {
		for _, predictions := range after[i] {
			w.moves[i].next = append(w.moves[i].next, m.worldOf(predictions))
		}
	}
	return true
}

// try binds an operator's parameters in the supposed world, tests its REQUIRES, and asks the policy.
func (m *model) try(op *operator) move {
	if holds, _ := op.requires.Holds(m.env); !holds {
		return move{}
	}
	args := make([]policy.Arg, len(op.inputs))
	for i, input := range op.inputs {
		args[i] = policy.Arg{Name: op.tool.Inputs[i].Name.Text, Labelled: input.Read(m.env), From: input.Name}
		if !args[i].Value.Defined() && !op.tool.Inputs[i].Optional {
			return move{}
		}
	}
	decision := m.decide(op.tool, args)
	if decision.Verdict == policy.Denied {
		return move{forbidden: decision.Rule != nil && decision.Rule.Kind == ast.Never}
	}
	return move{fires: true, needsApproval: decision.Verdict == policy.NeedsApproval, args: args}
}

// apply returns the predictions of w after an outcome, all of whose values are taken in w.
func (m *model) apply(w *world, facts []fact) []*prediction {
	predictions := append(make([]*prediction, 0, len(w.predictions)+len(facts)), w.predictions...)
	for _, f := range facts {
		v, fault := f.value.Eval(m.env)
		if fault != nil {
			continue
		}
		v.Sources |= value.FromEffect
		p := m.predict(f.target.Slot, v)
		if i, found := slices.BinarySearchFunc(predictions, p, func(a, b *prediction) int { return cmp.Compare(a.slot, b.slot) }); found {
			predictions[i] = p
		} else {
			predictions = slices.Insert(predictions, i, p)
		}
	}
	return predictions
}
