package metrics

import (
	"io"
	"sync"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/oracles"
)

var (
	decisions   = family{"agentl_decisions_total", "counter", "Decisions of the gate, by tool, verdict, stage and rule."}
	questions   = family{"agentl_questions_total", "counter", "Fields that were put to the oracle, and whose run went on."}
	abstentions = family{"agentl_abstentions_total", "counter", "Answers that fell below their ABSTAIN BELOW."}
	tokens      = family{"agentl_tokens_total", "counter", "Tokens, as the model's service counted them."}
	modelCost   = family{"agentl_model_cost_dollars_total", "counter", "What those tokens cost, where a price is known."}
)

// Activity counts what the runs of a process do. Its zero value is ready, and it is safe for concurrent use.
type Activity struct {
	mu        sync.Mutex
	decisions map[decisionKind]int64
	questions map[questionKind]questionCounts
	use       map[oracleKind]oracles.Usage
}

type decisionKind struct {
	agent, tool, rule string
	verdict           gate.Verdict
	stage             policy.Stage
}

type questionKind struct{ agent, field string }

type questionCounts struct{ asked, abstained int64 }

type oracleKind struct{ agent, oracle string }

// lock also makes the maps, on first use.
func (a *Activity) lock() {
	a.mu.Lock()
	if a.decisions == nil {
		a.decisions = map[decisionKind]int64{}
		a.questions = map[questionKind]questionCounts{}
		a.use = map[oracleKind]oracles.Usage{}
	}
}

// CountDecision adds one decision on a call of a tool.
func (a *Activity) CountDecision(agent, tool string, decision *gate.Decision) {
	kind := decisionKind{agent: agent, tool: tool, rule: decision.Ground(), verdict: decision.Verdict, stage: decision.By}
	a.lock()
	defer a.mu.Unlock()
	a.decisions[kind]++
}

// CountQuestion adds one field of a request to the oracle.
func (a *Activity) CountQuestion(agent, field string, abstained bool) {
	a.lock()
	defer a.mu.Unlock()
	kind := questionKind{agent, field}
	counts := a.questions[kind]
	counts.asked++
	if abstained {
		counts.abstained++
	}
	a.questions[kind] = counts
}

// CountUse adds what a request to a model has used.
func (a *Activity) CountUse(agent, oracle string, used oracles.Usage) {
	a.lock()
	defer a.mu.Unlock()
	kind := oracleKind{agent, oracle}
	a.use[kind] = a.use[kind].Add(used)
}

// Write writes the counters. A slow reader holds no run up.
func (a *Activity) Write(w io.Writer) { a.gather().write(w) }

func (a *Activity) gather() sheet {
	a.lock()
	defer a.mu.Unlock()
	s := sheet{}
	for k, count := range a.decisions {
		labels := Labels("agent", k.agent, "tool", k.tool, "verdict", string(k.verdict), "stage", string(k.stage), "rule", k.rule)
		s.add(decisions, labels, float64(count))
	}
	for k, counts := range a.questions {
		labels := Labels("agent", k.agent, "field", k.field)
		s.add(questions, labels, float64(counts.asked))
		s.add(abstentions, labels, float64(counts.abstained))
	}
	for k, used := range a.use {
		s.add(tokens, Labels("agent", k.agent, "oracle", k.oracle, "direction", "input"), float64(used.InputTokens))
		s.add(tokens, Labels("agent", k.agent, "oracle", k.oracle, "direction", "output"), float64(used.OutputTokens))
		s.add(modelCost, Labels("agent", k.agent, "oracle", k.oracle), used.Cost.Dollars())
	}
	return s
}
