package engine

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	dataflow "github.com/agentl-dev/agentl/lang/flow"
	"github.com/agentl-dev/agentl/lang/program"
)

// revealAmounts are the runtime's facts from which the amount of a payment can be worked out.
var revealAmounts = [...]string{"treasury", "strategy", "lineage.fitness", "action.amount", "action.payee_today"}

// paysSecretAmounts follows the secrets through every assignment and argument, in any order, to the amount of a payment.
func paysSecretAmounts(agents []*program.Agent, secrets expr.Secrets) bool {
	var amounts []string
	for _, a := range agents {
		for _, tool := range a.Tools {
			if tool.Pays != nil {
				amounts = append(amounts, tool.Pays.Amount.Text)
			}
		}
	}
	if amounts == nil {
		return false
	}

	var state dataflow.State[string]
	for _, path := range secrets.Paths() {
		state.At(path).Feed(&dataflow.Node[string]{Label: &path})
	}
	for _, a := range agents {
		for _, write := range copiesIn(a) {
			for _, from := range write.From {
				for path := range ast.Reads(from) {
					state.At(write.Path).Feed(state.Read(path.Name))
				}
			}
		}
	}
	seen := map[*dataflow.Node[string]]bool{}
	for _, amount := range amounts {
		for range state.Read(amount).Upstream(seen) {
			return true
		}
	}
	return false
}

// copiesIn lists the writes whose value is computed from the program's own, and each argument as a write of its input.
func copiesIn(a *program.Agent) []program.Write {
	var writes []program.Write
	for _, declaration := range a.Declarations() {
		writes = append(writes, program.DeclaredWrites(declaration)...)
	}
	for _, statement := range a.Statements() {
		writes = append(writes, a.Writes(statement)...)
	}
	writes = slices.DeleteFunc(writes, func(write program.Write) bool {
		return write.Kind&(program.Answered|program.Weighed|program.Returned|program.Reported) != 0
	})
	for call := range program.StatementsOf[*ast.Call](a) {
		tool := a.ToolNamed[call.Tool.Text]
		if tool == nil {
			continue
		}
		for arg, input := range program.Arguments(call, tool) {
			if input != nil {
				writes = append(writes, program.Write{Path: input.Name.Text, From: []ast.Expr{arg.Value}})
			}
		}
	}
	return writes
}
