package guard

import (
	"encoding/json"
	"maps"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// A guard's breakers are in the store, since each call is a run of its own. A tick is one new call to the guard, of any tool.
// While no tool is failing, they cost a call neither a read nor a write.

// failing is how a tool stands whose latest call has failed.
type failing struct {
	Failures int `json:"failures"` // in a row
	// Ticks counts those since the last failure, for as long as that matters.
	Ticks int `json:"ticks"`
}

func (f failing) isOpen(limits hostfile.Breaker) bool {
	return limits.Failures > 0 && f.Failures >= limits.Failures && f.Ticks < limits.Ticks
}

var failingTools = store.Hot[map[string]failing]{Load: loadFailing, Save: saveFailing}

func loadFailing(tx *store.Tx) (tools map[string]failing, err error) {
	text, found, err := store.Find[[]byte](tx, `SELECT tools FROM guard_breakers WHERE agent = $1`, tx.Agent())
	if !found {
		return map[string]failing{}, err
	}
	err = json.Unmarshal(text, &tools)
	return tools, err
}

func saveFailing(tx *store.Tx, tools map[string]failing) error {
	text, err := json.Marshal(tools)
	tx.Queue(`INSERT INTO guard_breakers (agent, tools) VALUES ($1, $2) ON CONFLICT (agent) DO UPDATE SET tools = $2`, tx.Agent(), text)
	return err
}

// tickBreakers brings each open breaker one call nearer to closing.
func tickBreakers(tx *store.Tx, limits hostfile.Breaker) error {
	tools, err := failingTools.Get(tx)
	if err != nil {
		return err
	}
	var ticked map[string]failing
	for name, tool := range tools {
		if !tool.isOpen(limits) {
			continue
		}
		if ticked == nil {
			ticked = maps.Clone(tools)
		}
		tool.Ticks++
		ticked[name] = tool
	}
	if ticked != nil {
		failingTools.Set(tx, ticked)
	}
	return nil
}

// countEnding notes whether a call that was sent got an answer from its tool.
func countEnding(tx *store.Tx, name string, answered bool) error {
	tools, err := failingTools.Get(tx)
	before, wasFailing := tools[name]
	if err != nil || answered && !wasFailing {
		return err
	}
	tools = maps.Clone(tools)
	if answered {
		delete(tools, name)
	} else {
		tools[name] = failing{Failures: before.Failures + 1}
	}
	failingTools.Set(tx, tools)
	return nil
}
