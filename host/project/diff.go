package project

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/agentl-dev/agentl/lang/impact"
	"github.com/agentl-dev/agentl/lang/verify"
)

// LoadVersions loads two programs side by side, and returns what Load gives for each.
func LoadVersions(older, newer string) (versions [2]*Project, failures [2]error) {
	var loading sync.WaitGroup
	for i, path := range [...]string{older, newer} {
		loading.Go(func() { versions[i], failures[i] = Load(path) })
	}
	loading.Wait()
	return versions, failures
}

// Diff tells how a newer version of the program moves its rules, and what leads to its calls.
// It fails if either has an error, or is no program.
func (p *Project) Diff(newer *Project) (*verify.Difference, error) {
	if err := cmp.Or(p.Err(), newer.Err()); err != nil {
		return nil, err
	}
	for _, side := range [...]*Project{p, newer} {
		if len(side.Program.Agents) == 0 {
			return nil, fmt.Errorf("%s holds no agent; to compare constitutions, compare the programs that name them", side.Source.Name)
		}
	}
	return verify.Diff(p.Program, newer.Program, p.compareHosts(newer)), nil
}

// Bindings returns what the host file adds to the program's flow of data.
func (p *Project) Bindings() impact.Bindings { return p.Host.Bindings() }

func (p *Project) compareHosts(newer *Project) impact.Hosts {
	hosts := impact.Hosts{Old: p.Bindings(), New: newer.Bindings(), Cells: p.Host.ReadsCells()}
	if p.HasHost == newer.HasHost {
		hosts.Changes = p.Host.ChangesTo(newer.Host)
		return hosts
	}
	lacking := p
	if p.HasHost {
		lacking = newer
	}
	words := "only one version has a host file; there is no " + lacking.Host.Source.Name
	hosts.Changes = []impact.HostChange{{Words: words}}
	return hosts
}
