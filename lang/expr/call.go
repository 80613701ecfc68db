package expr

import (
	"cmp"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/value"
)

// Origin is what led to a call, as `action.origin` shows it.
type Origin string

// The origins.
const (
	OriginPlan     Origin = "plan"
	OriginLLM      Origin = "llm"
	OriginEvent    Origin = "event"
	OriginDelegate Origin = "delegate"
)

// Call is an attempt to use a tool or to delegate: all that a guard sees under `action`.
type Call struct {
	Name       string
	Tool       *ast.Tool // the root agent's declaration; nil for a delegation that has none
	Risk       string
	Origin     Origin
	Args       []Arg // converted to the inputs' types, in declared order
	Absent     []Arg // the optional inputs that have no value; they are not sent, and no other value answers for them
	Control    value.Sources
	Confidence value.Labelled
	// Approved is `action.approved`, which only a claim reads.
	Approved bool
	// Approvers gives `action.approvers.GROUP`, which is as Approved. Nil gives 0.
	Approvers func(group string) int
	// Calculator is that of the run which makes the call.
	Calculator value.Calculator
}

// Arg is one argument of a call. It carries SECRET if it must be withheld.
type Arg struct {
	Name string
	value.Labelled
	From string // the expression that gave it, as written
}

// Arg returns the named argument, or an undefined one.
func (c *Call) Arg(name string) Arg {
	for _, arg := range c.Args {
		if arg.Name == name {
			return arg
		}
	}
	return Arg{}
}

// Pays reports whether the call's tool moves money.
func (c *Call) Pays() bool { return c.Tool != nil && c.Tool.Pays != nil }

// Sources is the provenance of `action`: the control set together with every argument's.
func (c *Call) Sources() value.Sources {
	sources := c.Control
	for i := range c.Args {
		sources |= c.Args[i].Sources
	}
	for i := range c.Absent {
		sources |= c.Absent[i].Sources
	}
	return sources
}

// absent finds the optional input at or above a path, if the call leaves it out.
func (c *Call) absent(path string) (value.Labelled, bool) {
	for i := range c.Absent {
		if value.Under(path, c.Absent[i].Name) {
			return c.Absent[i].Labelled, true
		}
	}
	return value.Labelled{}, false
}

// find looks a path up among the arguments, and in the fields of those that are records or lists.
// Such an argument also answers for a field that it lacks, or the rule would judge another record than the one that is sent.
func (c *Call) find(path string, isField bool) (value.Labelled, bool) {
	var inside value.Labelled
	lacked := false
	for i := range c.Args {
		switch arg := &c.Args[i]; {
		case arg.Name == path:
			return arg.Labelled, true
		case !inside.Value.Defined() && value.Under(path, arg.Name):
			inside = value.Labelled{Value: partOf(c.Calculator, arg.Value, path[len(arg.Name)+1:], isField), Sources: arg.Sources}
			lacked = lacked || isField && arg.Value.Kind() >= value.KindList
		}
	}
	if inside.Value.Defined() || lacked {
		return inside, true
	}
	return c.absent(path)
}

// Figures are the treasury's facts, which a program reads and never writes.
type Figures struct {
	Balance, SpentToday, SpentTotal, RecentMax, NetWorth, Surplus value.Money

	Strategies []StrategyFigures

	Fitness                float64
	Violations, Generation int
	Lessons                string

	// These describe the payee of the call being decided.
	PayeeToday value.Money
	PayeeIsNew bool

	// History answers the tallies of the rules on the call being decided. A decision records it apart.
	History history.Answers `json:"-"`
}

// StrategyFigures are `strategy.NAME.spent` and `strategy.NAME.left`.
type StrategyFigures struct {
	Name        string
	Spent, Left value.Money
}

// A fact is a path that is read from the call or the figures, and that nothing in the state can hide.
type fact func(Env) value.Labelled

func fromRuntime(v value.Value) value.Labelled {
	return value.Labelled{Value: v, Sources: value.FromRuntime}
}

// OfPayment reports whether path is one of the figures that only a call which pays has.
func OfPayment(path string) bool {
	return path == "action.amount" || path == "action.payee" || path == "action.payee_today" || path == "action.payee_is_new"
}

func actionFact(path string) fact {
	if name, ok := strings.CutPrefix(path, "action.args."); ok {
		return func(env Env) value.Labelled {
			arg, _ := env.Call.find(name, true)
			return arg
		}
	}
	if OfPayment(path) {
		return paymentFact(path)
	}
	if group, ok := ast.ApproversOf(path); ok {
		return approversFact(group)
	}
	switch path {
	case "action.tool":
		return func(env Env) value.Labelled { return fromRuntime(value.Symbol(env.Call.Name)) }
	case "action.risk":
		return func(env Env) value.Labelled { return fromRuntime(value.Symbol(env.Call.Risk)) }
	case "action.origin":
		return func(env Env) value.Labelled { return fromRuntime(value.Symbol(string(env.Call.Origin))) }
	case "action.approved":
		return func(env Env) value.Labelled { return fromRuntime(value.Bool(env.Call.Approved)) }
	case "action.confidence", "confidence":
		return func(env Env) value.Labelled { return env.Call.Confidence }
	case "action.category":
		return func(env Env) value.Labelled {
			if tool := env.Call.Tool; tool != nil && tool.Category.Text != "" {
				return fromRuntime(value.Symbol(tool.Category.Text))
			}
			return fromRuntime(value.Symbol("none"))
		}
	}
	return nil
}

func approversFact(group string) fact {
	return func(env Env) value.Labelled {
		if env.Call.Approvers == nil {
			return fromRuntime(value.Int(0))
		}
		return fromRuntime(value.Int(int64(env.Call.Approvers(group))))
	}
}

func paymentFact(path string) fact {
	return func(env Env) value.Labelled {
		if !env.Call.Pays() {
			return value.Labelled{}
		}
		pays := env.Call.Tool.Pays
		switch {
		case path == "action.amount":
			return env.Call.Arg(pays.Amount.Text).Labelled
		case path == "action.payee":
			return env.Call.Arg(pays.Payee.Text).Labelled
		case env.Figures == nil:
			return value.Labelled{}
		case path == "action.payee_today":
			return fromRuntime(value.Amount(env.Figures.PayeeToday))
		}
		return fromRuntime(value.Bool(env.Figures.PayeeIsNew))
	}
}

func treasuryFact(path string) fact {
	read := figure(path)
	if read == nil {
		return nil
	}
	sources := value.FromRuntime
	if path == "lineage.lessons" {
		sources = value.FromExternal
	}
	return func(env Env) value.Labelled {
		if env.Figures == nil {
			return value.Labelled{}
		}
		return value.Labelled{Value: read(env.Figures), Sources: sources}
	}
}

// FigureKind reports whether path is one of the treasury's figures, and of what kind.
func FigureKind(path string) (value.Kind, bool) {
	if read := figure(path); read != nil {
		return cmp.Or(read(&Figures{}).Kind(), value.KindMoney), true // only an unknown strategy's are undefined
	}
	return value.KindUndefined, false
}

func figure(path string) func(*Figures) value.Value {
	switch path {
	case "treasury.balance":
		return func(f *Figures) value.Value { return value.Amount(f.Balance) }
	case "treasury.spent_today":
		return func(f *Figures) value.Value { return value.Amount(f.SpentToday) }
	case "treasury.spent_total":
		return func(f *Figures) value.Value { return value.Amount(f.SpentTotal) }
	case "treasury.recent_max":
		return func(f *Figures) value.Value { return value.Amount(f.RecentMax) }
	case "treasury.net_worth":
		return func(f *Figures) value.Value { return value.Amount(f.NetWorth) }
	case "treasury.surplus":
		return func(f *Figures) value.Value { return value.Amount(f.Surplus) }
	case "lineage.fitness":
		return func(f *Figures) value.Value { return value.Real(f.Fitness) }
	case "lineage.violations":
		return func(f *Figures) value.Value { return value.Int(int64(f.Violations)) }
	case "lineage.generation":
		return func(f *Figures) value.Value { return value.Int(int64(f.Generation)) }
	case "lineage.lessons":
		return func(f *Figures) value.Value { return value.String(f.Lessons) }
	}
	return strategyFigure(path)
}

func strategyFigure(path string) func(*Figures) value.Value {
	rest, ofStrategy := strings.CutPrefix(path, "strategy.")
	name, spent := strings.CutSuffix(rest, ".spent")
	if !spent {
		name = strings.TrimSuffix(rest, ".left")
	}
	if !ofStrategy || name == rest {
		return nil
	}
	return func(f *Figures) value.Value {
		for _, strategy := range f.Strategies {
			switch {
			case strategy.Name != name:
			case spent:
				return value.Amount(strategy.Spent)
			default:
				return value.Amount(strategy.Left)
			}
		}
		return value.Value{}
	}
}
