package constitution

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// FaultKind tells the faults of a constitution apart.
type FaultKind uint8

// The kinds of fault.
const (
	FaultCap        FaultKind = iota + 1 // a cap is negative or above the hard one
	FaultPrinciples                      // there are not ten different principles
	FaultCategory                        // a category is both allowed and forbidden
	FaultFitness                         // a weight is negative, or VIOLATION does not outweigh PROFIT
	FaultLineage                         // a limit is negative or not whole
	FaultRule                            // the policy holds something that does not only restrict
	FaultPath                            // a rule reads what a program could set, or what nothing publishes
)

// Fault is a reason why no agent may start under a constitution. Its span is in the constitution's file.
type Fault struct {
	Kind          FaultKind
	Span          source.Span
	Message, Help string
}

type resolver struct{ faults []Fault }

func (r *resolver) fault(kind FaultKind, at source.Span, help, format string, args ...any) {
	r.faults = append(r.faults, Fault{Kind: kind, Span: at, Message: fmt.Sprintf(format, args...), Help: help})
}

// Resolve lays a parsed constitution over the built-in one, which is itself the result for a nil file.
// A result that comes with faults serves to go on checking, never to run; even so its caps are within the hard ones.
func Resolve(file *ast.File) (*Constitution, []Fault) {
	c := Builtin()
	if file == nil || file.Constitution == nil {
		return c, nil
	}
	var r resolver
	written := file.Constitution
	c.Name, c.Version, c.Source = written.Name.Text, written.Version.Text, file.Source
	r.principles(c, written.Principles)
	r.categories(c, written)
	r.caps(&c.Caps, written)
	c.EscalateTo = policy.QuorumOf(written.EscalateTo)
	r.fitness(&c.Fitness, written)
	r.lineage(&c.Lineage, written)
	r.policy(c, &written.Policy)
	return c, r.faults
}

func (r *resolver) principles(c *Constitution, written *ast.Names) {
	if written == nil {
		return
	}
	const help = "write ten, or leave PRINCIPLES out to take the built-in ten"
	c.Principles = textsOf(written)
	if len(c.Principles) != PrincipleCount {
		r.fault(FaultPrinciples, written.Span, help, "a constitution has %d principles, and this one has %d",
			PrincipleCount, len(c.Principles))
		return
	}
	for _, principle := range written.Items {
		if strings.TrimSpace(principle.Text) == "" {
			r.fault(FaultPrinciples, principle.Span, help, "this principle is blank")
		}
	}
}

func (r *resolver) categories(c *Constitution, written *ast.Constitution) {
	if written.Forbid != nil {
		c.Forbidden = append(c.Forbidden, textsOf(written.Forbid)...)
	}
	c.forbidden = nameSet(c.Forbidden)
	if written.Categories == nil {
		c.Categories = slices.DeleteFunc(c.Categories, c.forbidden.has)
	} else {
		c.Categories = textsOf(written.Categories)
		for _, category := range written.Categories.Items {
			if c.forbidden.has(category.Text) {
				r.fault(FaultCategory, category.Span,
					"take it out of CATEGORIES; FORBID adds to the built-in list, which cannot be shortened",
					"the category `%s` is both allowed and forbidden", category.Text)
			}
		}
	}
	c.allowed = exactSet(c.Categories)
}

func (r *resolver) caps(caps *Caps, written *ast.Constitution) {
	lower := func(name string, limit *value.Money, amount ast.Amount) {
		switch {
		case !amount.Written:
		case amount.Value < 0:
			r.fault(FaultCap, amount.Span, "", "the %s cap cannot be negative", name)
		case amount.Value > *limit:
			r.fault(FaultCap, amount.Span, "a constitution can only lower a cap", "the %s cap of %s is above the hard cap of %s",
				name, amount.Value, *limit)
		default:
			*limit = amount.Value
		}
	}
	lower("ACTION", &caps.Action, written.Caps.Action)
	lower("DAY", &caps.Day, written.Caps.Day)
	lower("LIFETIME", &caps.Lifetime, written.Caps.Lifetime)
	lower("APPROVAL", &caps.Approval, written.Caps.Approval)
}

func (r *resolver) fitness(weights *Weights, written *ast.Constitution) {
	set := func(name string, weight *float64, quantity ast.Quantity) {
		switch {
		case !quantity.Written:
		case quantity.Value < 0:
			r.fault(FaultFitness, quantity.Span, "", "the weight of %s cannot be negative", name)
		default:
			*weight = quantity.Value
		}
	}
	terms := &written.Fitness
	set("PROFIT", &weights.Profit, terms.Profit)
	set("DIVERSITY", &weights.Diversity, terms.Diversity)
	set("ESCALATION", &weights.Escalation, terms.Escalation)
	set("VIOLATION", &weights.Violation, terms.Violation)
	if weights.Violation <= weights.Profit {
		at := terms.Profit.Span
		if terms.Violation.Written {
			at = terms.Violation.Span
		}
		r.fault(FaultFitness, at, "make VIOLATION greater than PROFIT: breaking the rules must never pay",
			"VIOLATION %g does not outweigh PROFIT %g", weights.Violation, weights.Profit)
	}
}

// maxLineageLimit is far beyond any family, and keeps the limits within an int.
const maxLineageLimit = 1_000_000

func (r *resolver) lineage(limits *Lineage, written *ast.Constitution) {
	if surplus := written.Lineage.Surplus; surplus.Value < 0 {
		r.fault(FaultLineage, surplus.Span, "", "SURPLUS cannot be negative")
	} else if surplus.Written {
		limits.Surplus = surplus.Value
	}
	set := func(name string, limit *int, quantity ast.Quantity) {
		switch n := quantity.Value; {
		case !quantity.Written:
		case n < 0 || n > maxLineageLimit || n != float64(int(n)):
			r.fault(FaultLineage, quantity.Span, "", "%s must be a whole number from 0 to %d", name, maxLineageLimit)
		default:
			*limit = int(n)
		}
	}
	set("CHILDREN", &limits.Children, written.Lineage.Children)
	set("GENERATIONS", &limits.Generations, written.Lineage.Generations)
}

func textsOf(names *ast.Names) []string {
	texts := make([]string, len(names.Items))
	for i, name := range names.Items {
		texts[i] = name.Text
	}
	return texts
}

func exactSet(list []string) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, name := range list {
		set[name] = true
	}
	return set
}

// names is a set in which letter case does not count, so that `Gambling` is no way around `gambling`.
type names map[string]bool

func nameSet(list []string) names {
	set := make(names, len(list))
	for _, name := range list {
		set[strings.ToLower(name)] = true
	}
	return set
}

func (n names) has(name string) bool { return n[strings.ToLower(name)] }
