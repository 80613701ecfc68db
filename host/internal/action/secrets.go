package action

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/policy"
)

// disclosure refuses a secret argument to a tool that would pass it on: to a model, or into the layers that a child or an
// auditor reads. It returns nil for any other call. The refusal is the tool's, which every proof allows for.
func disclosure(tool bind.Tool, args []journal.Arg) *gate.Review {
	at := slices.IndexFunc(args, func(arg journal.Arg) bool { return arg.Withheld != "" })
	if at < 0 || !tool.Model && tool.Builtin == "" {
		return nil
	}
	danger := "the tool has `model = true`"
	if !tool.Model {
		danger = "`" + tool.Builtin + "` would write it into signed layers, which children inherit"
	}
	why := fmt.Sprintf("the argument `%s` is secret, and %s", args[at].Name, danger)
	return &gate.Review{Verdict: policy.Denied, Reason: gate.Reason{Stage: policy.StageTool, Why: why}}
}

// isSecret reports whether the record withholds the argument of an input.
func (ad *admission) isSecret(input ast.Name) bool {
	return slices.ContainsFunc(ad.receipt.Decided.Args, func(arg journal.Arg) bool {
		return arg.Name == input.Text && arg.Withheld != ""
	})
}

// hideAmounts keeps the reasons for a decision from naming a secret amount, or a total that would give one away.
func (ad *admission) hideAmounts(tx *store.Tx, snapshot *gate.Snapshot) error {
	secretAmount := ad.payment != nil && ad.isSecret(ad.Tool.Pays.Amount)
	if secretAmount || ad.log.HidesTotals() {
		ad.log.HideFigures(&snapshot.Figures)
	}
	if !secretAmount {
		return nil
	}
	ad.log.HideAmount(ad.payment.Amount)
	return audit.WithholdTotals(tx)
}
