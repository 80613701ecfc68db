package symbolic

// The solver knows nothing of the characters of a text. So a function of an unknown text gives a new unknown, the same
// one each time, and text_facts.go ties it to the constants that the program compares these texts with.

import (
	"strings"
	"unicode/utf8"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

// maxFolded is the length past which a text that a program builds is taken for unknown, since a loop may double it.
const maxFolded = 4096

// textFunction is a function of one text. Any other argument is a constant, and part of its name.
type textFunction struct {
	name    string
	compute func(string) (value.Value, error)
	// tests says that it gives a boolean and no string, and partial that it may be unevaluable.
	tests, partial bool
	// gives, if set, is false only for a text that is never its result.
	gives func(string) bool
	// start and end are what a test looks for, or what the function puts around its argument.
	start, end string
	// folder is set for `inside`.
	folder string
	// implies lists tests that hold wherever this one does.
	implies []*textFunction
	// changeCase is set for a function that changes each letter by itself, and so a start or an end as it does the whole.
	changeCase func(string) string
	// sources proposes arguments for a counterexample. It gets the result that is wanted, or for a test the proposal so far.
	sources func(string) []string
}

// rewriting is `lower`, `upper` or `trim`, none of which changes its own result.
func rewriting(name string, change func(string) string) *textFunction {
	return &textFunction{
		name:    name,
		compute: func(s string) (value.Value, error) { return value.String(change(s)), nil },
		gives:   func(s string) bool { return change(s) == s },
		sources: func(s string) []string {
			_, first := utf8.DecodeRuneInString(s)
			return []string{s, strings.ToUpper(s[:first]) + s[first:], strings.ToUpper(s), strings.ToLower(s), " " + s}
		},
	}
}

func changingCase(name string, change func(string) string) *textFunction {
	f := rewriting(name, change)
	f.changeCase = change
	return f
}

var (
	lower  = changingCase("lower", strings.ToLower)
	upper  = changingCase("upper", strings.ToUpper)
	trim   = rewriting("trim", strings.TrimSpace)
	domain = &textFunction{
		name: "domain", partial: true,
		compute: func(s string) (value.Value, error) {
			name, err := text.Domain(s)
			return value.String(name), err
		},
		gives: func(s string) bool {
			normal, err := text.NormalDomain(s)
			return err == nil && normal == s
		},
		sources: func(s string) []string {
			return []string{"someone@" + s, "https://" + s + "/", "someone@" + strings.ToUpper(s)}
		},
	}
)

func startsWith(start string) *textFunction {
	return &textFunction{
		name: "starts_with " + start, tests: true, start: start,
		compute: func(s string) (value.Value, error) { return value.Bool(strings.HasPrefix(s, start)), nil },
		sources: func(s string) []string {
			host := s[strings.LastIndexByte(s, '@')+1:]
			return []string{start + s, start + host, start + "@" + host, start + host + "/", start + "." + otherDomain + "/", start}
		},
	}
}

func endsWith(end string) *textFunction {
	return &textFunction{
		name: "ends_with " + end, tests: true, end: end,
		compute: func(s string) (value.Value, error) { return value.Bool(strings.HasSuffix(s, end)), nil },
		sources: func(s string) []string { return []string{"someone" + end, "someone@other" + end, s + end, end} },
	}
}

func matching(written string, pattern *text.Pattern) *textFunction {
	var implies []*textFunction
	start, end := pattern.Ends()
	if start != "" {
		implies = append(implies, startsWith(start))
	}
	if end != "" {
		implies = append(implies, endsWith(end))
	}
	return &textFunction{
		name: "matches " + written, tests: true, implies: implies,
		compute: func(s string) (value.Value, error) { return value.Bool(pattern.Matches(s)), nil },
		sources: func(s string) []string { return append(pattern.Examples(), s+"?", "1", "") },
	}
}

// surrounding puts constants around a text. That is unevaluable only where the whole is past the limit of a value.
func surrounding(start, end string, hopeful bool) *textFunction {
	return &textFunction{
		name: "between " + ast.Quote(start) + ast.Quote(end), partial: !hopeful, start: start, end: end,
		compute: func(s string) (value.Value, error) {
			return value.Join(value.String(start), value.String(s), value.String(end))
		},
		gives:   func(s string) bool { return len(s) >= len(start)+len(end) },
		sources: func(s string) []string { return []string{strings.TrimSuffix(strings.TrimPrefix(s, start), end)} },
	}
}

// textOperand evaluates a part of a text or an argument of a function of texts, where an unbound name is undefined.
func (ev evaluator) textOperand(e ast.Expr) Result {
	x := ev.side(e)
	x.Value = ev.Only(x.word.Not(), x.Value)
	return x.Result
}

// ofText applies a function that is unevaluable on all but a text.
func (ev evaluator) ofText(f *textFunction, operand ast.Expr) Result {
	x := ev.textOperand(operand)
	result := ev.applyText(f, x.Value)
	return Result{Value: result.Value, Fault: ev.Or(x.Fault, result.fault), silent: x.silent}
}

// rewrite applies a function that leaves undefined as it is.
func (ev evaluator) rewrite(f *textFunction, call *ast.Apply) Result {
	x := ev.textOperand(call.Operand())
	apply := ev.applyText
	if call.OfEach {
		apply = ev.applyToEach
	}
	result := apply(f, x.Value)
	return Result{Value: ev.Only(x.Defined, result.Value), Fault: ev.Or(x.Fault, ev.And(x.Defined, result.fault)), silent: x.silent}
}

// applyToEach is applyText for a function that also takes a list.
func (a *Algebra) applyToEach(f *textFunction, v Value) outcome {
	return a.apply(f.name+" of one or many", v, a.Constant(value.Null()), func(x, _ *Atom) outcome {
		one, isList := a.applyText(f, only(x)), a.traitsOf(x).list
		if isList == False {
			return one
		}
		return outcome{a.Choose(isList, a.rewrittenList(f, x), one.Value), a.And(isList.Not(), one.fault)}
	})
}

// rewrittenList is exact for a constant. Of any other list it gives a new unknown, the same one each time.
func (a *Algebra) rewrittenList(f *textFunction, list *Atom) Value {
	if !list.constant.Defined() {
		return only(a.atom(Atom{kinds: KindsOf(value.KindList), wild: list.wild, gathers: list.gathers, rewritten: list}))
	}
	return a.Constant(list.constant.WithTexts(func(s string) string {
		changed, _ := f.compute(s) // a rewriting cannot fail
		return changed.Str()
	}))
}

func (ev evaluator) matches(operand ast.Expr, written string) Result {
	f := ev.patterns[written]
	if f == nil {
		pattern, err := text.Compile(written)
		if err != nil {
			return Result{Fault: True, silent: ev.textOperand(operand).silent}
		}
		f = matching(written, pattern)
		ev.patterns[written] = f
	}
	return ev.ofText(f, operand)
}

func (a *Algebra) applyText(f *textFunction, v Value) outcome {
	return a.apply(f.name, v, a.Constant(value.Null()), func(x, _ *Atom) outcome { return a.onText(f, x) })
}

func (a *Algebra) onText(f *textFunction, x *Atom) outcome {
	isText := a.text(a.traitsOf(x))
	switch {
	case isText == False:
		return outcome{fault: True}
	case x.constant.Defined():
		return a.folded(f.compute(x.constant.Str()))
	}
	use := a.useOf(f, x.origin())
	fault := a.Or(isText.Not(), use.fault)
	if f.tests {
		return outcome{a.Boolean(use.holds), fault}
	}
	return outcome{only(use.result), fault}
}

// affix is `starts_with` or `ends_with`.
func (ev evaluator) affix(name string, lookFor func(string) *textFunction, args []ast.Expr) Result {
	whole, part := ev.textOperand(args[0]), ev.textOperand(args[1])
	result := ev.apply(name, whole.Value, part.Value, func(x, y *Atom) outcome {
		if y.constant.IsText() {
			return ev.onText(lookFor(y.constant.Str()), x)
		}
		texts := ev.And(ev.text(ev.traitsOf(x)), ev.text(ev.traitsOf(y)))
		return outcome{ev.Boolean(ev.guess(name, x.origin(), y.origin())), texts.Not()}
	})
	fault, silent := ev.faults(whole, part)
	return Result{Value: result.Value, Fault: ev.Or(fault, result.fault), silent: silent}
}

// join evaluates a text with values.
func (ev evaluator) join(parts []ast.Expr) Result {
	var all Result
	whole, defined, fault := ev.Constant(value.String("")), True, False
	for _, part := range parts {
		x := ev.textOperand(part)
		all.Fault, all.silent = ev.faults(all, x)
		// An undefined part adds nothing, and those after it may still be unevaluable.
		worded := ev.apply("wording", x.Value, ev.Constant(value.Null()), func(x, _ *Atom) outcome { return ev.wording(x) })
		present := False
		for _, c := range worded.Cases {
			present = ev.Or(present, ev.And(x.Defined, c.When))
		}
		longer := ev.apply("join", whole, ev.Choose(present, worded.Value, ev.Constant(value.String(""))).Certain(), ev.concatenation)
		whole, defined = longer.Value, ev.And(defined, present)
		fault = ev.Any(fault, ev.And(x.Defined, worded.fault), longer.fault)
	}
	all.Value, all.Fault = ev.Only(defined, whole), ev.Or(all.Fault, fault)
	return all
}

// wording is how an atom reads in a text. It has no case where that makes the text undefined.
func (a *Algebra) wording(x *Atom) outcome {
	if x.constant.Defined() {
		return a.folded(value.Join(x.constant))
	}
	t := a.traitsOf(x)
	isText, holder := a.text(t), a.Or(t.list, t.record)
	lacking := a.Or(a.null(t), a.And(holder, a.guess("lacks a part", x, nil)))
	fault := a.Any(a.overflows(only(x)), a.And(t.real, a.nonFinite(t)), a.And(holder, a.guess("has no wording", x, nil)))
	other := a.Only(lacking.Not(), a.Unknown(KindsOf(value.KindString)))
	return outcome{a.Choose(isText, only(a.respelt(value.KindString, x)), other), a.And(isText.Not(), fault)}
}

// mayBeLong is where a text is past the limit of a value, which no counterexample is.
func (a *Algebra) mayBeLong(x, y *Atom) Formula {
	if a.Hopeful {
		return False
	}
	return a.guess("too long", x, y)
}

// concatenation joins two strings.
func (a *Algebra) concatenation(x, y *Atom) outcome {
	first, second := x.constant.Str(), y.constant.Str()
	switch {
	case x.constant.Defined() && y.constant.Defined() && len(first)+len(second) <= maxFolded:
		return outcome{Value: a.Constant(value.String(first + second))}
	case x.constant.Defined() && y.constant.Defined():
	case x.constant.Defined():
		return a.surround(first, y, "")
	case y.constant.Defined():
		return a.surround("", x, second)
	}
	joined := a.atom(Atom{kinds: KindsOf(value.KindString)})
	joined.facts().start, joined.facts().end = x.origin().facts().start, y.origin().facts().end
	return outcome{only(joined), a.mayBeLong(x, y)}
}

func (a *Algebra) surround(start string, x *Atom, end string) outcome {
	if start == "" && end == "" {
		return outcome{only(x), a.mayBeLong(x.origin(), nil)}
	}
	return a.onText(surrounding(start, end, a.Hopeful), x)
}
