package engine

import (
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// Effect is an entry of the EFFECT of a call that has succeeded.
type Effect struct {
	Tool, Path string
	// Labelled has the provenance of what the value was made from. A World that answers with it later must pass that on.
	value.Labelled
}

func (r *run) announceEffect(t *tool, entry int, v value.Labelled) {
	if r.options.Effects != nil && r.parent == nil {
		r.options.Effects(Effect{Tool: t.name, Path: t.Effect[entry].Path.Name, Labelled: v})
	}
}

// announceRootEffects is for a delegate's call, whose effects on the World are those that the root agent declares.
// Were they the delegate's own, it could set a fact that a rule above it reads. The root's beliefs stay as they are.
func (r *run) announceRootEffects(action *Action, figures *policy.Figures) {
	root := r.root()
	t := root.agent.tools[action.Name]
	if r.options.Effects == nil || t == nil {
		return
	}
	env := expr.Env{State: root.env.State, Call: root.view(action, root.agent.tree), Figures: figures}
	defer env.State.Forget()
	for i, effect := range t.effects {
		if v, fault := effect.value.Eval(env); fault == nil && v.Value.Defined() {
			env.State.Set(expr.Supposed, effect.slot, v.Value, v.Sources) // for the entries after it
			root.announceEffect(t, i, v)
		}
	}
}
