package verify

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// effectsAreObserved is T9.
func (v *verifier) effectsAreObserved(t *Theorem) {
	observers, state, effects := map[string][]*ast.Sensor{}, v.freeScope(), 0
	for _, sensor := range v.Agent.Sensors {
		observers[sensor.Path.Name] = append(observers[sensor.Path.Name], sensor)
	}
	for _, tool := range v.Agent.Tools {
		seen := map[string]bool{}
		for fact := range program.Effects(tool) {
			if !fact.Internal && !seen[fact.Path.Name] {
				seen[fact.Path.Name], effects = true, effects+1
				v.examineEffect(t, tool, fact.Path, observers, state)
			}
		}
	}
	if effects == 0 {
		t.notApplicable("no tool claims an effect on the world")
		return
	}
	if t.Verdict == Proved {
		t.inform("V151", v.Agent.Name, "a sensor watches every effect on the world")
	}
	t.conclude("a sensor watches every effect on the world", "some effect would be believed whether or not it happened")
}

func (v *verifier) examineEffect(t *Theorem, tool *ast.Tool, path *ast.Path, observers map[string][]*ast.Sensor, state *freeScope) {
	var sensors []*ast.Sensor
	for prefix := range expr.Prefixes(path.Name) {
		sensors = observers[prefix]
		if sensors != nil {
			break
		}
	}
	// A sensor is skipped when its WHEN is not true, and that may be only because the WHEN reads something unknown.
	skipped, refused := always, always
	for _, sensor := range sensors {
		skipped = v.And(skipped, v.Test(state, symbolic.Ordinary, sensor.When).True.Not())
		refused = v.And(refused, v.Test(state, symbolic.ThreeValued, sensor.When).False)
	}
	name := tool.Name.Text
	switch {
	case sensors == nil:
		t.find("V150", diag.Warning, Refuted, path, "`%s` claims to set `%s`, and no sensor could contradict it", name, path.Name).
			help("observe `%s`, or mark the effect INTERNAL if it is only bookkeeping", path.Name)
	case v.can(t, path, false, skipped, refused):
		t.find("V152", diag.Warning, Refuted, path, "`%s` claims to set `%s`, which is observed only under a condition", name, path.Name).
			note(t.source, sensors[0].When, "while this is false, the claim stands unchecked")
	case v.can(t, path, false, skipped):
		t.find("V156", diag.Warning, Undecided, path,
			"`%s` claims to set `%s`, whose sensor is skipped while what its WHEN reads is unknown", name, path.Name)
	case sensors[0].Path.Name != path.Name && len(tool.Outcomes) == 0:
		t.find("V156", diag.Warning, Undecided, path,
			"`%s` claims to set `%s`; a sensor reads the record `%s`, but the belief that the effect leaves hides that field", name,
			path.Name, sensors[0].Path.Name).
			help("observe `%s` itself", path.Name)
	}
}
