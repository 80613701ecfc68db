package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/cedar-policy/cedar-go"
	exprlang "github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"

	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

func init() { suites["policy"] = policySuite }

// policyRule is a rule that all three engines can state. Its guard is spelled for each of them.
type policyRule struct {
	forbids             bool
	agentl, expr, cedar string
}

// policyRequest is a call and the state that it is decided in. It is also expr's typed environment, its fastest kind.
type policyRequest struct {
	Tool         string
	Amount, Sure int
	Region       string
	Verified     bool
}

// decider answers one of the prepared requests. Every engine finds the tool's rules in a map first.
type decider func(request int) (allowed bool)

func policySuite(s *session) error {
	for _, size := range []int{10, 100, 1000} {
		if err := comparePolicies(s, size); err != nil {
			return err
		}
	}
	return nil
}

func comparePolicies(s *session, size int) error {
	rules, requests := policyWorkload(size)
	var jobs []func() error
	var deciders []decider
	for _, prepare := range []func(map[string][]policyRule, []policyRequest) (decider, error){agentlDecider, exprDecider, cedarDecider} {
		decide, err := prepare(rules, requests)
		if err != nil {
			return err
		}
		deciders, jobs = append(deciders, decide), append(jobs, func() error {
			for i := range requests {
				decide(i)
			}
			return nil
		})
	}
	allowed := 0
	for i := range requests {
		ours := deciders[0](i)
		if deciders[1](i) != ours || deciders[2](i) != ours {
			return fmt.Errorf("at %d rules the engines disagree on %+v", size, requests[i])
		}
		if ours {
			allowed++
		}
	}
	times, err := sideBySide(jobs...)
	if err != nil {
		return err
	}
	each := func(i int) time.Duration { return times[i] / time.Duration(len(requests)) }
	measure := fmt.Sprintf("one decision, %d rules on %d tools, %d%% allowed", size, len(rules), 100*allowed/len(requests))
	s.faster(measure, each(0), "expr", each(1), 4)
	// cedar-go is shown for comparison, with no target to miss.
	ratio := fmt.Sprintf("%.2f× faster", float64(each(2))/float64(each(0)))
	s.row(measure, brief(each(0)), "cedar-go: "+brief(each(2)), ratio, "none", true)
	allocations := testing.AllocsPerRun(10, func() { _ = jobs[0]() })
	s.row(fmt.Sprintf("allocations in %d decisions, %d rules", len(requests), size), fmt.Sprint(allocations), "", "", "0", allocations == 0)
	return nil
}

// policyWorkload spreads the rules over as many tools as each tool has rules. Two in three forbid.
func policyWorkload(size int) (map[string][]policyRule, []policyRequest) {
	random, tools := rand.New(rand.NewPCG(1, uint64(size))), int(math.Sqrt(float64(size)))
	region := func() string { return fmt.Sprint("region", random.IntN(2*tools)) }
	rules := map[string][]policyRule{}
	for i := range size {
		rule := policyRule{forbids: i/tools%3 != 2}
		amount, sure, where := random.IntN(1000), random.IntN(100), region()
		switch {
		case !rule.forbids:
			rule.agentl = fmt.Sprintf("request.sure >= %d AND amount <= %d", sure, 500+amount)
			rule.expr = fmt.Sprintf("Sure >= %d && Amount <= %d", sure, 500+amount)
			rule.cedar = fmt.Sprintf("context.sure >= %d && context.amount <= %d", sure, 500+amount)
		case i%2 == 0:
			rule.agentl = fmt.Sprintf("amount > %d AND customer.region == %s", amount, where)
			rule.expr = fmt.Sprintf("Amount > %d && Region == %q", amount, where)
			rule.cedar = fmt.Sprintf("context.amount > %d && context.region == %q", amount, where)
		default:
			rule.agentl = fmt.Sprintf("customer.region == %q AND NOT customer.verified", where)
			rule.expr = fmt.Sprintf("Region == %q && !Verified", where)
			rule.cedar = fmt.Sprintf("context.region == %q && !context.verified", where)
		}
		tool := fmt.Sprint("tool", i%tools)
		rules[tool] = append(rules[tool], rule)
	}
	requests := make([]policyRequest, 256)
	for i := range requests {
		requests[i] = policyRequest{
			Tool:     fmt.Sprint("tool", random.IntN(tools)),
			Amount:   random.IntN(1000),
			Sure:     random.IntN(100),
			Region:   region(),
			Verified: random.IntN(2) == 0,
		}
	}
	return rules, requests
}

func agentlDecider(rules map[string][]policyRule, requests []policyRequest) (decider, error) {
	var text strings.Builder
	for tool, list := range rules {
		for _, rule := range list {
			fmt.Fprintln(&text, map[bool]string{true: "NEVER", false: "ALLOW"}[rule.forbids], tool, "WHEN", rule.agentl)
		}
	}
	file, err := source.New("policy.agent", []byte("AGENT a { POLICY { DEFAULT DENY\n"+text.String()+"} }"))
	if err != nil {
		return nil, err
	}
	tree, faults := syntax.Parse(file)
	if len(faults) > 0 {
		return nil, fmt.Errorf("the policy does not parse: %s", faults[0].Message)
	}
	c := expr.NewCompiler(expr.Scope{Parameters: map[string]bool{"amount": true}})
	compiled := policy.Compile(c, file, &tree.Agents[0].Policy)
	sure, region, verified := c.Slot("request.sure"), c.Slot("customer.region"), c.Slot("customer.verified")
	envs := make([]expr.Env, len(requests))
	for i, r := range requests {
		state := c.NewState()
		state.Set(expr.Beliefs, sure, value.Int(int64(r.Sure)), value.FromObserved)
		state.Set(expr.Beliefs, region, value.String(r.Region), value.FromObserved)
		state.Set(expr.Beliefs, verified, value.Bool(r.Verified), value.FromObserved)
		amount := policy.Arg{Name: "amount", Labelled: value.Labelled{Value: value.Int(int64(r.Amount)), Sources: value.FromObserved}}
		envs[i] = expr.Env{State: state, Call: &policy.Call{Name: r.Tool, Args: []policy.Arg{amount}}}
	}
	return func(i int) bool { return compiled.Decide(envs[i]).Verdict == policy.Allowed }, nil
}

// exprDecider joins each tool's rules into one program, and reuses one machine.
func exprDecider(rules map[string][]policyRule, requests []policyRequest) (decider, error) {
	programs := map[string]*vm.Program{}
	for tool, list := range rules {
		guards := map[bool][]string{}
		for _, rule := range list {
			guards[rule.forbids] = append(guards[rule.forbids], "("+rule.expr+")")
		}
		text := "!(" + strings.Join(guards[true], " || ") + ") && (" + strings.Join(guards[false], " || ") + ")"
		program, err := exprlang.Compile(text, exprlang.Env(&policyRequest{}), exprlang.AsBool())
		if err != nil {
			return nil, err
		}
		programs[tool] = program
	}
	var machine vm.VM
	return func(i int) bool {
		answer, err := machine.Run(programs[requests[i].Tool], &requests[i])
		return err == nil && answer == true
	}, nil
}

func cedarDecider(rules map[string][]policyRule, requests []policyRequest) (decider, error) {
	sets := map[string]*cedar.PolicySet{}
	for tool, list := range rules {
		var text strings.Builder
		for _, rule := range list {
			fmt.Fprintf(&text, "%s (principal, action, resource) when { %s };\n",
				map[bool]string{true: "forbid", false: "permit"}[rule.forbids], rule.cedar)
		}
		set, err := cedar.NewPolicySetFromBytes(tool, []byte(text.String()))
		if err != nil {
			return nil, err
		}
		sets[tool] = set
	}
	prepared, entities := make([]cedar.Request, len(requests)), cedar.EntityMap{}
	for i, r := range requests {
		prepared[i].Context = cedar.NewRecord(cedar.RecordMap{
			"amount": cedar.Long(r.Amount), "sure": cedar.Long(r.Sure), "region": cedar.String(r.Region),
			"verified": cedar.Boolean(r.Verified),
		})
	}
	return func(i int) bool {
		decision, _ := cedar.Authorize(sets[requests[i].Tool], entities, prepared[i])
		return decision == cedar.Allow
	}, nil
}
