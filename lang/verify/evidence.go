package verify

// That a call can pass, or can be blocked, takes only one run to show. Where the solver gives up on finding such a run, as it
// may behind a division by an unknown, the author's own scenarios often hold one.

import "slices"

// ownTrials runs the agent's scenarios, once.
func (v *verifier) ownTrials() []Trial {
	if v.trials == nil && v.Replay != nil && len(v.Agent.Scenarios) > 0 {
		v.trials = v.Replay(v.root, v.Agent, v.Agent.Scenarios)
	}
	return v.trials
}

// seenToPass reports whether the call reaches the host in some scenario.
func (v *verifier) seenToPass(m *meeting) bool {
	return slices.ContainsFunc(v.ownTrials(), func(trial Trial) bool {
		return slices.ContainsFunc(trial.Attempts, func(a Attempt) bool { return m.isCall(a) && a.Reached })
	})
}

// seenCalled reports whether some scenario comes to a call of a tool.
func (v *verifier) seenCalled(tool string) bool {
	return slices.ContainsFunc(v.ownTrials(), func(trial Trial) bool {
		return slices.ContainsFunc(trial.Attempts, func(a Attempt) bool { return a.Name == tool })
	})
}

// seenBlocked reports whether the prohibition blocks the call in some scenario.
func (v *verifier) seenBlocked(m *meeting) bool {
	return slices.ContainsFunc(v.ownTrials(), m.blocksIn)
}

func (m *meeting) blocksIn(trial Trial) bool {
	return slices.ContainsFunc(trial.Attempts, func(a Attempt) bool {
		return m.isCall(a) && !a.Reached && (a.Rule == m.Rule || m.Constitutional && a.Unconstitutional)
	})
}

func (m *meeting) isCall(a Attempt) bool {
	return a.Span == m.node.Where() && a.Name == m.sites[0].Scope.Name
}
