package admin

import (
	"context"
	"fmt"

	running "github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/project"
)

// What CompareHistory reports.
type (
	// ComparedCall is a recorded call that two versions decide otherwise, or that one of them cannot decide.
	ComparedCall = running.ComparedCall
	// Ruling is what one version says to such a call.
	Ruling = running.Ruling
	// Comparison counts the recorded calls.
	Comparison = running.Comparison
)

// HistoryAssumptions say what CompareHistory takes for granted.
var HistoryAssumptions = []string{
	"the agent makes the same calls at the same times, and sensors, models and tools answer as recorded",
	"each version's tallies count the calls that it lets through; one that was never made counts as a success",
	"a call that a version holds for a human counts if it was in fact carried out, and an undecided call counts as recorded",
	"the treasury's figures and a guard's breakers are as recorded",
}

// CompareHistory puts each recorded call of an agent to the gate under two versions of its program. It gives visit each call that
// they do not decide alike, the oldest first, and changes nothing.
func (s *State) CompareHistory(
	ctx context.Context, name string, old, next *project.Project, visit func(ComparedCall) error,
) (Comparison, error) {
	for _, version := range []*project.Project{old, next} {
		if err := version.Err(); err != nil {
			return Comparison{}, err
		}
		if len(version.Program.Agents) == 0 {
			return Comparison{}, fmt.Errorf("%s holds no agent or guard; name the program that uses it", version.Source.Name)
		}
	}
	agent, err := s.Find(ctx, name)
	if err != nil {
		return Comparison{}, err
	}
	return running.Compare(ctx, s.store, agent.ID, [2]*project.Project{old, next}, visit)
}
