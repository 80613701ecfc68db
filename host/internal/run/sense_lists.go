package run

// A guard on a silent list is unknown, and closes. In any other condition `x IN list` is false, just as if the list had been
// read and x were not on it, so `IF NOT (to IN opted_out)` would send the mail. The run is parked before it can come to that.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// testedList is a list that a condition reads, and that the program has nothing in place of.
type testedList struct {
	path         string
	silenceOpens bool
}

// neededLists returns the lists at or below an observed path that this run cannot go on without.
// Where silence only keeps a call from being made, that is so just for a record, which would be used up.
func (r *liveRun) neededLists(path string) (paths []string) {
	if r.started.Language < program.Language2 {
		return nil
	}
	for _, list := range r.version.testedLists() {
		if value.Under(list.path, path) && (list.silenceOpens || r.onRecord() && !r.version.goesWithout(path)) {
			paths = append(paths, list.path)
		}
	}
	return paths
}

func (v *version) testedLists() []testedList {
	needs := &v.sensorNeeds
	needs.findLists.Do(func() {
		agents := hostfile.Agents(v.project.Program)
		for sensor, shapes := range v.project.Host.Shapes(v.project.Program) {
			for _, shape := range shapes {
				path := strings.TrimSuffix(sensor+"."+shape.Field, ".")
				if shape.Type == value.TypeList && shape.Tested && !handleSilence(agents, path) {
					needs.lists = append(needs.lists, testedList{path: path, silenceOpens: shape.SilenceOpens})
				}
			}
		}
	})
	return needs.lists
}

// handleSilence reports whether every agent that observes a path has a value to put in its place, or asks whether it answered.
// ON UNKNOWN ESCALATE is not enough, since the plan goes on.
func handleSilence(agents []*program.Agent, path string) bool {
	observes := func(s *ast.Sensor) bool { return s.Path.Name == path }
	degrades := func(s *ast.Sensor) bool { return observes(s) && s.Degrade != nil }
	handled := false
	for _, agent := range agents {
		if !slices.ContainsFunc(agent.Sensors, observes) {
			continue
		}
		handled = slices.ContainsFunc(agent.Sensors, degrades) || reads(agent, "sensors."+path+".available")
		if !handled {
			return false
		}
	}
	return handled
}

func reads(agent *program.Agent, path string) bool {
	for _, use := range agent.Uses {
		for read := range ast.Reads(use.Expr) {
			if read.Name == path && use.Role.Runs() {
				return true
			}
		}
	}
	return false
}

// missingList returns a failure if the reading of a path lacks one of the lists, and otherwise nil.
func (r *liveRun) missingList(path string, reading bind.Reading, lists []string) *gate.Result {
	for _, list := range lists {
		found := reading.Value
		if field, below := strings.CutPrefix(list, path+"."); below {
			found = found.At(field)
		}
		if found.Kind() > value.KindNull {
			continue
		}
		why := fmt.Sprintf("it gave no list, and a condition would take that for one with no entries; "+
			"if that is meant, write OBSERVE { %s ON UNKNOWN DEGRADE [] }", list)
		// A list that is looked up may be missing for this record alone, which is no reason to stop the batch.
		return &gate.Result{Ending: gate.Declined, Detail: why, Malformed: len(r.version.project.Host.LookupKeys(path)) > 0}
	}
	return nil
}
