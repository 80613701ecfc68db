package model

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// Policy is a set of rules, indexed by tool.
type Policy struct {
	byTool        map[string][]*ast.Rule
	denyByDefault bool
}

// NewPolicy indexes a written policy.
func NewPolicy(written *ast.Policy) *Policy {
	p := &Policy{map[string][]*ast.Rule{}, written.Default.Text == "DENY"}
	for _, rule := range written.Rules {
		if rule.Covers(ast.EveryTool) {
			p.byTool[ast.EveryTool] = append(p.byTool[ast.EveryTool], rule)
			continue
		}
		for _, target := range rule.Targets {
			p.byTool[target.Text] = append(p.byTool[target.Text], rule)
		}
	}
	return p
}

// For returns the rules that count for a tool.
func (p *Policy) For(tool string) []*ast.Rule {
	if len(p.byTool[ast.EveryTool]) == 0 {
		return p.byTool[tool]
	}
	return slices.Concat(p.byTool[tool], p.byTool[ast.EveryTool])
}

// Prohibition is a NEVER or a DENY, and the condition under which it applies to a call.
type Prohibition struct {
	Rule    *ast.Rule
	Applies formula
	// Holds says that its guard is true, and not only unknown. Where the call is not made, it says that the guard would be.
	Holds formula
	// Constitutional says that the rule stands in the constitution.
	Constitutional bool
}

// Decision is the answer of some rules to a call. Where it is Denied, Asks means nothing.
type Decision struct {
	Denied, Asks formula
	Demands      Demands // say whom it Asks
	Prohibitions []Prohibition
	Unpermitted  formula // no ALLOW holds where one must
	// Deferred and Forbidden are the two causes of Denied: a DEFER, which may pass, and any other. Both may hold.
	Deferred, Forbidden formula
}

// GuardApplies gives the condition under which a restriction applies: unless its guard is known to be false.
// It is a variable so that a test can break it, and see that the comparison with real runs notices.
var GuardApplies = func(guard symbolic.Truth) solver.Formula { return guard.False.Not() }

// Decide applies a policy to a call.
func (p *Policy) Decide(call *CallScope) Decision {
	var j Decision
	permitted, permissions := never, p.denyByDefault
	for _, rule := range p.For(call.Name) {
		truth := call.Test(call, symbolic.ThreeValued, rule.Guard)
		if rule.Kind == ast.Allow {
			permitted, permissions = call.Or(permitted, truth.True), true
		} else {
			j.restrict(call.Algebra, Prohibition{Rule: rule, Applies: GuardApplies(truth), Holds: truth.True})
		}
	}
	if permissions {
		j.Forbidden, j.Unpermitted = call.Or(j.Forbidden, permitted.Not()), permitted.Not()
	}
	j.Denied = call.Or(j.Forbidden, j.Deferred)
	return j
}

func (j *Decision) restrict(a *symbolic.Algebra, by Prohibition) {
	switch by.Rule.Kind {
	case ast.RequireApproval:
		j.Asks = a.Or(j.Asks, by.Applies)
		j.Demands = append(j.Demands, Demand{Quorum: policy.QuorumOf(by.Rule.By), Applies: by.Applies})
	case ast.Defer:
		j.Deferred = a.Or(j.Deferred, by.Applies)
	case ast.Never, ast.Deny, ast.Allow: // a constitution has no ALLOW
		j.Forbidden, j.Prohibitions = a.Or(j.Forbidden, by.Applies), append(j.Prohibitions, by)
	}
}

// DecideByConstitution applies a constitution to a call.
func DecideByConstitution(c *constitution.Constitution, call *CallScope) Decision {
	tool := call.Tool
	if tool == nil {
		tool = &ast.Tool{Name: ast.Name{Text: call.Name}}
	}
	j := Decision{Forbidden: solver.Const(c.Object(tool, false) != nil)}
	stateless := *call
	stateless.State, stateless.factsOnly = Nothing{}, true
	for _, rule := range c.Rules {
		if rule.Covers(call.Name) && (!rule.OnPayments || tool.Pays != nil) {
			truth := call.Test(&stateless, symbolic.ThreeValued, rule.Guard)
			j.restrict(call.Algebra, Prohibition{rule.Rule, GuardApplies(truth), truth.True, true})
		}
	}
	j.Denied = call.Or(j.Forbidden, j.Deferred)
	return j
}

// Nothing is a symbolic.Scope that holds nothing: the state that a constitution reads.
type Nothing struct{}

func (Nothing) Lookup(string) symbolic.Found            { return symbolic.Found{} }
func (Nothing) Variable(string) bool                    { return false }
func (Nothing) Confidence(string) symbolic.Value        { return symbolic.Value{} }
func (Nothing) Attested(symbolic.Value, string) formula { return never }
func (Nothing) Action() (taint, bool)                   { return taint{}, false }

// Arg is an argument of a call.
type Arg struct {
	Name string
	symbolic.Value
	Taint taint
}

// Call is all that a guard sees under `action`.
type Call struct {
	Name, Risk string
	Tool       *ast.Tool // the root agent's declaration, if it has one
	Origin     symbolic.Value
	Args       []Arg
	Contract   *ast.Tool // the declaration that the arguments were last held to
	Sources    taint     // of the whole action
	Sureness   Arg       // `action.confidence`
	Approved   formula
	// Approvers gives `action.approvers.GROUP`. Nil gives 0.
	Approvers func(group string) symbolic.Value
	// Figure returns one of the treasury's figures as the gate sees it, or of the payee's, if the path is one.
	Figure func(path string) (symbolic.Value, bool)
	// History answers the tallies of every rule and claim on this call.
	History symbolic.History
}

// Earlier is how the evaluator finds the History.
func (c *Call) Earlier() symbolic.History { return c.History }

// Arg returns the named argument, or an undefined one.
func (c *Call) Arg(name string) Arg {
	if i := slices.IndexFunc(c.Args, func(arg Arg) bool { return arg.Name == name }); i >= 0 {
		return c.Args[i]
	}
	return Arg{}
}

// absent returns the condition under which an argument is an optional input that the call leaves out.
func (c *Call) absent(arg Arg) formula {
	if c.Contract == nil {
		return never
	}
	if input := program.InputNamed(c.Contract, arg.Name); input == nil || !input.Optional {
		return never
	}
	return arg.Defined.Not()
}

// Pays reports whether the call moves money.
func (c *Call) Pays() bool { return c.Tool != nil && c.Tool.Pays != nil }

// CallScope is a state with a call on top of it.
type CallScope struct {
	*symbolic.Algebra
	Call
	State       symbolic.Scope
	Protections map[string]program.Protection
	IsField     func(path string) bool // the agent's; nil for a constitution
	// factsOnly is for a constitution, which sees an argument only under `action.args`.
	factsOnly bool
}

// Variable implements symbolic.Scope, as do the next four methods.
func (c *CallScope) Variable(name string) bool { return c.State.Variable(name) }

func (c *CallScope) Confidence(path string) symbolic.Value { return c.State.Confidence(path) }

func (c *CallScope) Attested(v symbolic.Value, tool string) formula { return c.State.Attested(v, tool) }

func (c *CallScope) Action() (taint, bool) { return c.Sources, true }

func (c *CallScope) Lookup(path string) symbolic.Found {
	if c.factsOnly || c.Protections[path].NoArgument {
		return c.beneathArguments(path)
	}
	isField := c.IsField != nil && c.IsField(path)
	arg, exact := c.find(path, isField)
	if exact {
		return fact(arg.Value, arg.Taint)
	}
	found := c.beneathAbsent(path, isField)
	if arg.Defined == never {
		return found
	}
	contested := never
	if c.Protections[path].NoField {
		contested = c.And(arg.Defined, c.And(found.Blank.Not(), c.Equals(found.Value, arg.Value)).Not())
	}
	return symbolic.Found{
		Value: c.Only(contested.Not(), c.Choose(arg.Defined, arg.Certain(), found.Value)),
		Taint: c.ChooseTaint(arg.Defined, arg.Taint, found.Taint),
		Bound: c.Or(arg.Defined, found.Bound),
		Blank: c.Or(contested, c.And(arg.Defined.Not(), found.Blank)), OverBelief: found.OverBelief, Outside: found.Outside,
		Contradicted: c.All(contested, found.Blank.Not(), c.Present(found.Value)),
	}
}

// beneathAbsent is beneathArguments, with a blank over all that lies below an optional input which the call leaves out,
// and over a field that a record or a list among the arguments lacks.
func (c *CallScope) beneathAbsent(path string, isField bool) symbolic.Found {
	found := c.beneathArguments(path)
	for _, arg := range c.Args {
		if !value.Under(path, arg.Name) {
			continue
		}
		absent := c.absent(arg)
		if isField {
			absent = c.Or(absent, c.Is(arg.Value, symbolic.KindsOf(value.KindList, value.KindRecord)))
		}
		found.Value, found.Taint = c.Only(absent.Not(), found.Value), c.ChooseTaint(absent, arg.Taint, found.Taint)
		found.Bound, found.Blank = c.Or(absent, found.Bound), c.Or(absent, found.Blank)
	}
	return found
}

// find looks a path up among the arguments, and in the fields of those that are records or lists.
func (c *CallScope) find(path string, isField bool) (inside Arg, exact bool) {
	for _, arg := range c.Args {
		if arg.Name == path {
			return arg, true
		}
		if value.Under(path, arg.Name) {
			field := c.Follow(arg.Value, path[len(arg.Name)+1:], isField)
			foundEarlier := inside.Defined
			inside.Value = c.Choose(foundEarlier, inside.Value, field)
			inside.Taint = c.ChooseTaint(foundEarlier, inside.Taint, arg.Taint)
		}
	}
	return inside, false
}

func (c *CallScope) beneathArguments(path string) symbolic.Found {
	if name, ok := strings.CutPrefix(path, "action.args."); ok {
		arg, _ := c.find(name, true)
		return c.argumentFact(arg)
	}
	if group, ok := ast.ApproversOf(path); ok {
		if c.Approvers == nil {
			return fact(c.Constant(value.Int(0)), taint{})
		}
		return fact(c.Approvers(group), taint{})
	}
	symbol := func(name string) symbolic.Found { return fact(c.Constant(value.Symbol(name)), taint{}) }
	switch {
	case expr.OfPayment(path) && !c.Pays():
		return c.argumentFact(Arg{})
	case path == "action.amount":
		return c.argumentFact(c.Arg(c.Tool.Pays.Amount.Text))
	case path == "action.payee":
		return c.argumentFact(c.Arg(c.Tool.Pays.Payee.Text))
	case path == "action.tool":
		return symbol(c.Name)
	case path == "action.risk":
		return symbol(c.Risk)
	case path == "action.origin":
		return fact(c.Origin, taint{})
	case path == "action.approved":
		return fact(c.Boolean(c.Approved), taint{})
	case path == "action.confidence", path == "confidence":
		return fact(c.Sureness.Value, c.Sureness.Taint)
	case path == "action.category" && (c.Tool == nil || c.Tool.Category.Text == ""):
		return symbol("none")
	case path == "action.category":
		return symbol(c.Tool.Category.Text)
	}
	if figure, ok := c.Figure(path); ok {
		return fact(figure, figureTaint(path))
	}
	return c.State.Lookup(path)
}

// argumentFact is an argument that may be missing. One that is has no label, and so is untrusted.
func (c *CallScope) argumentFact(arg Arg) symbolic.Found {
	if arg.Name == "" {
		arg.Taint[symbolic.Untrusted] = c.Or(arg.Taint[symbolic.Untrusted], arg.Defined.Not())
	}
	return fact(arg.Value, arg.Taint)
}
