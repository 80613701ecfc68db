package kill

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Target is what the user asked to kill.
type Target struct {
	Operand  string // an id, or a file, which covers every id that was run from it
	Declared string // the AGENT name in that file, which covers the agent even if it was run from a copy
}

// Agents returns the agents that the target covers. It finds at least one.
func (t Target) Agents(tx *store.Tx) ([]registry.Agent, error) {
	return registry.ResolveAll(tx, t.Operand, t.Declared)
}

func (t Target) covers(o registry.Origin) bool {
	return strings.EqualFold(o.ID, t.Operand) || strings.EqualFold(o.ID, t.Declared) ||
		o.File != "" && o.File == registry.CanonicalPath(t.Operand)
}

// WithoutDatabase kills by flag alone, in a folder whose database cannot be used because of cause.
// It knows of an agent only its id, its parent and the file that it was born from. If it finds none, it returns cause.
func WithoutDatabase(location string, target Target, descendants bool, cause error) ([]Report, error) {
	dir, err := store.Locate(location)
	if err != nil || store.IsURL(dir) {
		return nil, cause
	}
	flags := store.FlagFolder(dir)
	children := map[string][]string{}
	var doomed []string
	for _, label := range flags.Labels() {
		var origin registry.Origin
		if json.Unmarshal([]byte(label), &origin) != nil || registry.CheckID(origin.ID) != nil {
			continue
		}
		children[origin.Parent] = append(children[origin.Parent], origin.ID)
		if target.covers(origin) {
			doomed = append(doomed, origin.ID)
		}
	}
	var reports []Report
	for i := 0; i < len(doomed); i++ {
		r := newReport(doomed[i])
		r.Unrecorded = cause.Error()
		others := slices.DeleteFunc(children[r.Agent], func(child string) bool { return slices.Contains(doomed, child) })
		if descendants {
			doomed = append(doomed, others...)
		} else {
			r.Living = append(r.Living, others...)
		}
		if failure := flags.Set(r.Agent, string(registry.Killed)); failure != nil {
			err = errors.Join(err, notStopped(r.Agent, failure))
		} else {
			reports = append(reports, r)
		}
	}
	if len(doomed) == 0 {
		return nil, cause
	}
	return reports, err
}
