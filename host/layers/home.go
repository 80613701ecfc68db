package layers

import (
	"context"
	"fmt"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/source"
)

// An id has one set of keys, parked runs and approvals. If staging and production shared it, production would skip the
// records that staging had run, and carry out the calls that were approved for staging. So an id belongs to one file, its home:
//
//   - That file may use it, however it and its host file are edited.
//   - So may a copy with the same host file, such as a checkout in CI. The home stays where it is.
//   - Once the home no longer holds the agent, as after a rename, the next file becomes the home.
//   - Any other file is refused, in the same folder too, unless it takes the id over.

// Enrolment says under which id a project is to be signed or run.
type Enrolment struct {
	// ID defaults to the name of the project's first agent.
	ID string
	// File is the path that the project was loaded from. It is empty for one that came from the store.
	File string
	// TakeOver makes the file the id's home, whatever the present one holds.
	TakeOver bool
}

// Enroll returns the agent that a project runs as, which is born if it is new. It may be killed or dead.
func Enroll(ctx context.Context, s *store.Store, p *project.Project, e Enrolment) (registry.Agent, error) {
	if e.ID == "" {
		e.ID = nameOf(p)
	}
	file := registry.CanonicalPath(e.File)
	return registry.EnrollIf(ctx, s, e.ID, file, func(agent registry.Agent) (moves bool, err error) {
		if e.TakeOver || agent.State != registry.Alive {
			return true, nil
		}
		home := loadHome(agent, p)
		switch {
		case home == nil:
			return true, nil
		case hostText(home) == hostText(p):
			return false, nil
		}
		return false, fmt.Errorf("agent `%s` belongs to %s, which has another host file; "+
			"the two would share its keys, parked runs and approvals\n"+
			"  to keep them apart, give this one an id of its own: add `--id NAME`\n"+
			"  to hand the agent over to this file, with its parked runs, add `--take-over` once",
			agent.ID, agent.File)
	})
}

// loadHome returns nil if the agent's file is gone, or has become that of another AGENT than p's.
func loadHome(agent registry.Agent, p *project.Project) *project.Project {
	if agent.File == "" {
		return nil
	}
	home, err := project.Load(agent.File)
	if err != nil {
		return nil
	}
	// A file that does not parse names no AGENT, and is only being edited.
	if name := nameOf(home); name != "" && !strings.EqualFold(name, nameOf(p)) {
		return nil
	}
	return home
}

// nameOf returns the name of a project's first AGENT, or "" if it has none.
func nameOf(p *project.Project) string {
	if len(p.Program.Agents) == 0 {
		return ""
	}
	return p.Program.Agents[0].Name.Text
}

// hostText is the same for a checkout with other line ends.
func hostText(p *project.Project) string {
	file, err := source.New("", p.Files[hostfile.NameFor(p.Name)])
	if err != nil {
		return ""
	}
	return strings.TrimSpace(file.Text)
}
