package run

// The facts and the input record need no records of their own: they follow from the run's first record and from the calls
// that have succeeded, in a replay as in a live run.

import (
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// kept answers a path of the input record or of the facts.
func (p *playback) kept(path string) (engine.Reading, bool) {
	if p.isFunction(path) {
		return engine.Reading{}, false
	}
	host := p.version.project.Host
	var reading engine.Reading
	origin := p.version.origin(path)
	switch origin.From {
	case hostfile.FromInput:
		reading = engine.Reading{Value: p.started.Input.Value(), External: !host.Input.Trusted}
	case hostfile.FromFact:
		reading.Value = p.fact(origin.Name)
	case hostfile.FromSensor, hostfile.FromNowhere:
		return reading, false
	}
	if origin.Rest != "" {
		reading.Value = reading.Value.At(origin.Rest)
	}
	if effect, effected := p.effectOn(path); effected {
		reading.Value, reading.Sources = effect.Value, effect.Sources
	}
	return reading, true
}

// isFunction reports whether a function of an embedding program answers a path, whatever the host file says.
func (p *playback) isFunction(path string) bool {
	return slices.ContainsFunc(p.started.Functions, func(name string) bool { return value.Under(path, name) })
}

// lookupSources is the provenance that a sensor takes on from its placeholders, beyond what the host file shows:
// an effect may have copied a model's or a stranger's value into the fact by which it is looked up.
func (p *playback) lookupSources(path string) (sources value.Sources) {
	if p.started.Language < program.Language2 {
		return 0
	}
	for _, key := range p.version.project.Host.LookupKeys(path) {
		reading, _ := p.kept(key)
		sources |= reading.Sources & value.UntrustedSources
		if p.isFunction(key) {
			sources |= value.FromExternal
		}
	}
	return sources
}

func (p *playback) keptValue(path string) value.Value {
	reading, _ := p.kept(path)
	return reading.Value
}

func (p *playback) fact(name string) value.Value {
	if set, ok := p.facts[name]; ok {
		return set
	}
	for _, fact := range p.version.project.Host.Facts {
		if fact.Path == name {
			return fact.Value
		}
	}
	return value.Value{}
}

// effectOn returns what an effect has left at a path, or inside a record above it. The longest path is the newest.
func (p *playback) effectOn(path string) (found value.Labelled, effected bool) {
	if len(p.effects) == 0 {
		return found, false
	}
	longest := ""
	for prefix := range expr.Prefixes(path) {
		if effect, ok := p.effects[prefix]; ok && len(prefix) > len(longest) {
			found, longest = effect, prefix
		}
	}
	if longest != "" && longest != path {
		found.Value = found.Value.At(path[len(longest)+1:])
	}
	return found, longest != ""
}

// set applies a binding's `sets`.
func (p *playback) set(facts []hostfile.Fact) {
	for _, fact := range facts {
		if p.facts == nil {
			p.facts = map[string]value.Value{}
		}
		p.facts[fact.Path] = fact.Value
		p.dropEffects(fact.Path)
	}
}

// keepEffect lets an EFFECT on a fact or on a column stand. Where the tool's binding `sets` the same path, that has the last word.
func (p *playback) keepEffect(effect engine.Effect) {
	host := p.version.project.Host
	if p.started.Language < program.Language2 || !host.Keeps(effect.Path) || host.Tools[effect.Tool].SetsPath(effect.Path) {
		return
	}
	if p.effects == nil {
		p.effects = map[string]value.Labelled{}
	}
	p.dropEffects(effect.Path)
	p.effects[effect.Path] = effect.Labelled
}

func (p *playback) dropEffects(path string) {
	maps.DeleteFunc(p.effects, func(effected string, _ value.Labelled) bool { return value.Under(effected, path) })
}
