package journal

import (
	"fmt"
	"slices"
	"strings"
)

// Ending is something that became of a run, and that its owner may look for. A run can have several, or none.
// The command line calls it an outcome.
type Ending string

// The endings.
const (
	// EndedFailed is a run that ended with an error, or a record that could not be run.
	EndedFailed Ending = "failed"
	// EndedRefused has a call that a rule, a human or its tool refused.
	EndedRefused Ending = "refused"
	// EndedAbstained has a judgment on which the oracle abstained.
	EndedAbstained Ending = "abstained"
	// EndedUnmet is done, and has missed its goal.
	EndedUnmet Ending = "unmet"
	// EndedWaiting is parked.
	EndedWaiting Ending = "waiting"
	// EndedHeld is parked until the owner says whether its record is to be run.
	EndedHeld Ending = "held"
	// EndedLapsed has a call that was no longer due after a pause.
	EndedLapsed Ending = "lapsed"
)

// Endings lists them all.
var Endings = []Ending{EndedFailed, EndedRefused, EndedAbstained, EndedUnmet, EndedWaiting, EndedHeld, EndedLapsed}

// ParseEnding returns the ending of this name.
func ParseEnding(name string) (Ending, error) {
	if slices.Contains(Endings, Ending(name)) {
		return Ending(name), nil
	}
	names := make([]string, len(Endings))
	for i, ending := range Endings {
		names[i] = string(ending)
	}
	return "", fmt.Errorf("there is no outcome %q; choose from %s", name, strings.Join(names, ", "))
}

// Has reports whether this became of the run.
func (a *Account) Has(ending Ending) bool {
	switch ending {
	case EndedFailed:
		return a.Status == Failed
	case EndedRefused:
		return a.hasCall(CallRefused)
	case EndedAbstained:
		return slices.ContainsFunc(a.Judgments, func(j Judgment) bool { return j.Abstained })
	case EndedUnmet:
		// A dry run that was cut short says why, and might have met its goal.
		return a.Status == Done && !a.GoalSatisfied && a.Why == ""
	case EndedWaiting:
		return a.Status == Waiting
	case EndedHeld:
		return a.Status == Waiting && a.Held
	case EndedLapsed:
		return a.hasCall(CallLapsed)
	}
	return false
}

func (a *Account) hasCall(outcome Outcome) bool {
	return slices.ContainsFunc(a.Calls, func(call Call) bool { return call.Outcome == outcome })
}
