package run

// No condition holds on a silent list, so a record would be used up with nothing done. Its run waits for the list instead.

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

// neededLists returns the lists at or below an observed path that this run's record has to wait for.
func (r *liveRun) neededLists(path string) (paths []string) {
	if r.started.Language < program.Language2 {
		return nil
	}
	for _, list := range r.version.testedLists() {
		if value.Under(list, path) {
			paths = append(paths, list)
		}
	}
	return paths
}

// testedLists returns the lists that a condition reads, unless the program asks whether they answered.
func (v *version) testedLists() []string {
	needs := &v.sensorNeeds
	needs.findLists.Do(func() {
		agents := hostfile.Agents(v.project.Program)
		for sensor, shapes := range v.project.Host.Shapes(v.project.Program) {
			for _, shape := range shapes {
				path := strings.TrimSuffix(sensor+"."+shape.Field, ".")
				asks := func(agent *program.Agent) bool { return reads(agent, "sensors."+path+".available") }
				if shape.Type == value.TypeList && shape.Tested && !slices.ContainsFunc(agents, asks) {
					needs.lists = append(needs.lists, path)
				}
			}
		}
	})
	return needs.lists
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
		why := fmt.Sprintf("it gave no list, and a condition reads one; "+
			"if that means an empty one, write OBSERVE { %s ON UNKNOWN DEGRADE [] }", list)
		// A list that is looked up may be missing for this record alone, which is no reason to stop the batch.
		return &gate.Result{Ending: gate.Declined, Detail: why, Malformed: len(r.version.project.Host.LookupKeys(path)) > 0}
	}
	return nil
}
