package program

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// Fact is a path that the runtime publishes.
type Fact struct {
	Type   value.Type
	Domain value.Domain
	Moment bool
	Zoned  bool // the moment names its zone
}

func symbols(words string) Fact {
	fact := Fact{Type: value.TypeSymbol}
	for word := range strings.FieldsSeq(words) {
		fact.Domain.Members = append(fact.Domain.Members, value.Symbol(word))
	}
	return fact
}

func between(t value.Type, low, high int64) Fact {
	return Fact{Type: t, Domain: value.Domain{Members: []value.Value{value.Int(low), value.Int(high)}, IsRange: true}}
}

// Stages names the parts of the gate that can refuse an action, in the order in which an action meets them.
const Stages = "lapsed contract constitution policy duplicate sanctions caps balance budget escalation anomaly approval tool"

// facts holds the published paths. A star stands for the name of a tool, sensor, goal, strategy, hypothesis or shared key.
var facts = sync.OnceValue(func() map[string]Fact {
	var (
		flag, count  = Fact{Type: value.TypeBool}, Fact{Type: value.TypeInt}
		number, text = Fact{Type: value.TypeNumber}, Fact{Type: value.TypeString}
		money, share = Fact{Type: value.TypeMoney}, between(value.TypeNumber, 0, 1)
		symbol, date = Fact{Type: value.TypeSymbol}, Fact{Moment: true}
	)
	return map[string]Fact{
		"action.tool": symbol, "action.confidence": {}, "action.approved": flag, "action.category": symbol,
		"action.risk":   symbols("NONE INFO LOW MEDIUM MODERATE HIGH SEVERE CRITICAL"),
		"action.origin": symbols("plan llm event delegate"),
		"action.amount": money, "action.payee": {}, "action.payee_today": money, "action.payee_is_new": flag,

		"sensors.*.available": flag, "goals.*.score": share, "goal.score": share, "goal.satisfied": flag,
		"last_action.blocked": flag, "last_action.in_doubt": flag, "still_failed": flag, "planner.exhausted": flag,
		"reason.missing": count, "reason.degraded": flag, "shared.*.version": count,
		"event.source": text, "message.name": text, "message.from": text, "delegate.task": text,

		"tools.*.ok": flag, "tools.*.refused_by": symbols("none " + Stages), "tools.*.denied": flag, "tools.*.unapproved": flag,
		"tools.*.refused": flag, "tools.*.failures": count, "tools.*.available": flag, "tools.*.in_doubt": flag,

		"hypothesis.*.prior": share, "hypothesis.*.posterior": share, "hypothesis.*.bits": number,
		"hypothesis.*.supported": flag, "hypothesis.*.capped": flag,
		"hypotheses.best": symbol, "hypotheses.best.posterior": share,

		"clock.now": {Moment: true, Zoned: true}, "clock.date": date, "clock.hour": between(value.TypeInt, 0, 23),
		"clock.weekday": symbols("monday tuesday wednesday thursday friday saturday sunday"),

		"treasury.balance": money, "treasury.spent_today": money, "treasury.spent_total": money,
		"treasury.recent_max": money, "treasury.net_worth": money, "treasury.surplus": money,
		"strategy.*.spent": money, "strategy.*.left": money,
		"lineage.fitness": number, "lineage.violations": count, "lineage.generation": count, "lineage.lessons": text,
	}
})

// Published reports whether the runtime publishes a path for this agent. Oracle fields and outputs are not
// among these, since they have a Writer.
func (a *Agent) Published(path string) (Fact, bool) {
	root, _, _ := strings.Cut(path, ".")
	if fact, ok := facts()[path]; ok {
		return fact, a.publishesUnder(root)
	}
	if _, countsApprovers := ast.ApproversOf(path); countsApprovers {
		return Fact{Type: value.TypeInt}, true
	}
	dot := strings.LastIndexByte(path, '.')
	if dot < 0 {
		return Fact{}, false
	}
	owner, last := path[:dot], path[dot:]
	if a.HypothesisNamed[owner] != nil {
		fact, ok := facts()["hypothesis.*"+last]
		return fact, ok
	}
	if len(owner) == len(root) {
		return Fact{}, false
	}
	fact, ok := facts()[root+".*"+last]
	return fact, ok && a.declares(root, owner[len(root)+1:])
}

// OwnsClock reports whether the agent defines `clock` itself, so that the runtime publishes no time there.
func (a *Agent) OwnsClock() bool {
	return a.ToolNamed["clock"] != nil || slices.ContainsFunc(a.Paths.Paths, func(path Path) bool {
		return path.Written&^Dirtied != 0 && value.Under(path.Name, "clock")
	})
}

func (a *Agent) publishesUnder(root string) bool {
	switch root {
	case "treasury", "lineage":
		return a.Treasury
	case "hypotheses":
		return len(a.Hypotheses) > 0
	case "event":
		return len(a.Events) > 0
	case "message":
		return len(a.OnMessages) > 0
	}
	return true
}

func (a *Agent) declares(root, name string) bool {
	switch root {
	case "sensors":
		return a.Paths.Written(name)&Observed != 0
	case "tools":
		return a.ToolNamed[name] != nil || a.DelegateNamed[name] != nil
	case "goals":
		return a.GoalNamed[name] != nil
	case "strategy":
		return a.Treasury && a.StrategyNamed[name] != nil
	case "hypothesis":
		return a.HypothesisNamed[name] != nil
	}
	return true
}

// PublishedPaths lists, in order, every path for which Published is true, but for the versions of shared keys
// and the approvers of groups that no rule names.
func (a *Agent) PublishedPaths() []string {
	names := map[string][]string{
		"tools":      slices.Collect(maps.Keys(a.ToolNamed)),
		"goals":      slices.Collect(maps.Keys(a.GoalNamed)),
		"strategy":   slices.Collect(maps.Keys(a.StrategyNamed)),
		"hypothesis": slices.Collect(maps.Keys(a.HypothesisNamed)),
	}
	for _, sensor := range a.Sensors {
		names["sensors"] = append(names["sensors"], sensor.Path.Name)
	}
	var paths []string
	for pattern := range facts() {
		root, last, starred := strings.Cut(pattern, ".*")
		if !starred {
			paths = append(paths, pattern)
		}
		for _, name := range names[root] {
			paths = append(paths, root+"."+name+last)
			if root == "hypothesis" {
				paths = append(paths, name+last)
			}
		}
	}
	for _, group := range a.Groups() {
		paths = append(paths, "action.approvers."+group)
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		_, ok := a.Published(path)
		return !ok
	})
}
