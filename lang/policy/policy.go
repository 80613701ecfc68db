package policy

import (
	"iter"
	"maps"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Policy is a set of compiled rules, indexed by tool. It is safe for concurrent use.
type Policy struct {
	byTool        map[string]*Rules
	wildcards     *Rules
	source        *source.File
	denyByDefault bool
}

// Rules are the rules that count for one tool: its own and then those on `*`.
type Rules struct {
	list      []rule                 // as written
	ofKind    [ast.Defer + 1][]*rule // the same, by kind
	tallying  []*rule                // those that hold a tally
	wildcards *Rules                 // shared by all tools; nil in the rules on `*` themselves, and where there are none
}

type rule struct {
	*ast.Rule
	guard        *expr.Cond
	paymentsOnly bool
	prospect     func(expr.Env) expr.Prospect // of a DEFER's guard
}

// Compile compiles an agent's policy, which stands in file.
func Compile(c *expr.Compiler, file *source.File, written *ast.Policy) *Policy {
	return index(compileRules(c, written), file, written.Default.Text == "DENY")
}

func compileRules(c *expr.Compiler, written *ast.Policy) []rule {
	rules := make([]rule, len(written.Rules))
	for i, r := range written.Rules {
		rules[i] = rule{Rule: r, guard: c.Guard(r.Guard)}
		if r.Kind == ast.Defer {
			rules[i].prospect = c.Prospect(r.Guard)
		}
	}
	return rules
}

func index(rules []rule, file *source.File, denyByDefault bool) *Policy {
	var wildcards []rule
	byTool := map[string][]rule{}
	for _, r := range rules {
		if r.Covers(ast.EveryTool) {
			wildcards = append(wildcards, r)
			continue
		}
		for _, target := range r.Targets {
			byTool[target.Text] = append(byTool[target.Text], r)
		}
	}
	p := &Policy{
		byTool:        make(map[string]*Rules, len(byTool)),
		wildcards:     newRules(wildcards, nil),
		source:        file,
		denyByDefault: denyByDefault,
	}
	for tool, own := range byTool {
		p.byTool[tool] = newRules(own, p.wildcards)
	}
	return p
}

func newRules(list []rule, wildcards *Rules) *Rules {
	rules := &Rules{list: list}
	if wildcards != nil && len(wildcards.list) > 0 {
		rules.wildcards = wildcards
	}
	for i, r := range list {
		rules.ofKind[r.Kind] = append(rules.ofKind[r.Kind], &list[i])
		if ast.HasTally(r.Guard) {
			rules.tallying = append(rules.tallying, &list[i])
		}
	}
	return rules
}

// For returns the rules that count for a tool.
func (p *Policy) For(tool string) *Rules {
	if set, ok := p.byTool[tool]; ok {
		return set
	}
	return p.wildcards
}

func (r *Rules) all() iter.Seq[*rule] {
	return func(yield func(*rule) bool) {
		for set := r; set != nil; set = set.wildcards {
			for i := range set.list {
				if !yield(&set.list[i]) {
					return
				}
			}
		}
	}
}

// Guards lists the guards of the rules.
func (r *Rules) Guards() []ast.Expr {
	var guards []ast.Expr
	for rule := range r.all() {
		guards = append(guards, rule.Guard)
	}
	return guards
}

// Truths yields each rule with what its guard comes to for env.Call.
func (r *Rules) Truths(env expr.Env) iter.Seq2[*ast.Rule, value.Truth] {
	return func(yield func(*ast.Rule, value.Truth) bool) {
		for rule := range r.all() {
			if !yield(rule.Rule, rule.truth(env)) {
				return
			}
		}
	}
}

// Loosenable reports whether Loosened changes anything for r.
func Loosenable(r *ast.Rule) bool { return r.Kind != ast.Allow || r.Guard != nil }

// Loosened returns the policy without a restriction, or with a permission that has lost its guard.
func (p *Policy) Loosened(target *ast.Rule) *Policy {
	return p.replacing(target, func(r rule) []rule {
		if r.Kind != ast.Allow {
			return nil
		}
		r.guard = expr.NewCompiler(expr.Scope{}).Guard(nil)
		return []rule{r}
	})
}

// Asking returns the policy in which a REQUIRE APPROVAL has another BY, or none.
func (p *Policy) Asking(target *ast.Rule, by *ast.Quorum) *Policy {
	changed := *target
	changed.By = by
	return p.replacing(target, func(r rule) []rule {
		r.Rule = &changed
		return []rule{r}
	})
}

func (p *Policy) replacing(target *ast.Rule, replacement func(rule) []rule) *Policy {
	loosen := func(set *Rules) []rule {
		var rules []rule
		for _, r := range set.list {
			if r.Rule == target {
				rules = append(rules, replacement(r)...)
			} else {
				rules = append(rules, r)
			}
		}
		return rules
	}
	loose := *p
	loose.byTool = maps.Clone(p.byTool)
	if target.Covers(ast.EveryTool) {
		loose.wildcards = newRules(loosen(p.wildcards), nil)
	}
	for tool, own := range p.byTool {
		if target.Covers(tool) {
			loose.byTool[tool] = newRules(loosen(own), loose.wildcards)
		}
	}
	return &loose
}

// Stateless is a policy that reads nothing but the call and the treasury's figures, as a constitution's does.
// A rule on a payment's figures skips the calls that pay nothing. It is safe for concurrent use.
type Stateless struct {
	policy *Policy
	empty  *expr.State
}

// CompileStateless compiles a constitution's policy, which stands in file.
func CompileStateless(file *source.File, written *ast.Policy) *Stateless {
	c := expr.NewCompiler(expr.Scope{Treasury: true})
	rules := compileRules(c, written)
	for i := range rules {
		for path := range ast.Reads(rules[i].Guard) {
			rules[i].paymentsOnly = rules[i].paymentsOnly || expr.OfPayment(path.Name)
		}
	}
	return &Stateless{policy: index(rules, file, written.Default.Text == "DENY"), empty: c.NewState()}
}

// Decide gives the verdict on a call. With nil figures, a guard on the treasury is unknown.
func (s *Stateless) Decide(call *Call, figures *Figures) Decision {
	return s.policy.Decide(expr.Env{State: s.empty, Call: call, Figures: figures})
}

// Explain gives the reasons for what Decide answered.
func (s *Stateless) Explain(d Decision, call *Call, figures *Figures) Explanation {
	return s.policy.Explain(d, expr.Env{State: s.empty, Call: call, Figures: figures})
}
