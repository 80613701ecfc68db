package gate

import (
	"cmp"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/policy"
)

// Ground names the rule behind a decision and quotes nothing, so it can be shown where Why cannot.
// It is the rule's file and line, "default" or "no ALLOW". It is empty where no written rule decided, as at a cap.
func (d *Decision) Ground() string {
	own := policy.Decision{Rule: d.Rule, Source: d.source}.Place()
	permitted := d.Verdict == Permitted
	restsOnApproval := d.By == policy.StageApproval || d.AwaitsOwner() || permitted && len(d.Reasons) > 0
	switch {
	case d.By == policy.StageConstitution, restsOnApproval && d.Law != "":
		return d.lawPlace
	case restsOnApproval && d.ruleIs(ast.RequireApproval):
		return own
	case restsOnApproval:
		return "" // only the treasury has asked
	case d.By == policy.StagePolicy && d.ruleIs(ast.Allow):
		return "no ALLOW" // Rule is then just the first of those that did not hold
	case d.By == policy.StagePolicy, permitted:
		return cmp.Or(own, "default")
	}
	return ""
}

func (d *Decision) ruleIs(kind ast.RuleKind) bool { return d.Rule != nil && d.Rule.Kind == kind }
