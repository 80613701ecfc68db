package gate

import (
	"github.com/agentl-dev/agentl/host/journal"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Accounts reports whether Admit could have written a record, given the decision on its action.
func Accounts(d Decision, action *engine.Action, record *journal.Decided) bool {
	switch {
	case d.Verdict == policy.Denied:
		mayHold := d.Obstacle || record.Retry
		return record.By == d.Reasons[0].Stage && (record.Verdict == journal.Refused || record.Verdict == journal.Held && mayHold)
	case record.Retry:
		return record.Verdict == journal.Permitted
	case record.Reviewed:
		return record.Verdict != journal.Permitted || record.Request != ""
	case record.Verdict == journal.Held:
		return d.Verdict == policy.NeedsApproval
	case (record.Request != "") != (d.Verdict == policy.NeedsApproval):
		return false
	case record.Verdict == journal.Permitted:
		return !action.Tripped
	}
	return record.By == engine.StageApproval && record.Request != "" || record.By == engine.StageTool && action.Tripped || record.By == engine.StageDuplicate
}
