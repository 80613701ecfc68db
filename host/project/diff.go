package project

import (
	"cmp"
	"fmt"

	"github.com/agentl-dev/agentl/lang/verify"
)

// Diff tells how a newer version of the program moves its rules. It fails if either has an error, or is no program.
func (p *Project) Diff(newer *Project) (*verify.Difference, error) {
	if err := cmp.Or(p.Err(), newer.Err()); err != nil {
		return nil, err
	}
	for _, side := range [...]*Project{p, newer} {
		if len(side.Program.Agents) == 0 {
			return nil, fmt.Errorf("%s holds no agent; to compare constitutions, compare the programs that name them", side.Source.Name)
		}
	}
	return verify.Diff(p.Program, newer.Program), nil
}
