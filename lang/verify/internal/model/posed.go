package model

// A scenario may begin with earlier calls. The solver chooses them, in rows of like calls at a few ages, and may choose
// only what the policy and the constitution could have let through, each call after those before it.

import (
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// The most rows in a history, calls in a row, and calls in a row that takes a line for each.
const (
	maxRows       = 12
	maxTimes      = 10_000
	maxVariedRow  = 250
	maxWindowRows = 6
)

// ruleGuards lists the guards of the agent's policy and of its constitution.
func (s *Subject) ruleGuards() (guards []ast.Expr) {
	for _, rule := range s.Agent.Policy.Rules {
		guards = append(guards, rule.Guard)
	}
	for _, rule := range s.Constitution.Rules {
		guards = append(guards, rule.Guard)
	}
	return guards
}

// conditions is ruleGuards with the conditions of the claims.
func (s *Subject) conditions() []ast.Expr {
	all := s.ruleGuards()
	for _, claim := range s.Claims {
		all = append(all, claim.Cond)
	}
	return all
}

// TalliesIn lists the tallies of some conditions.
func TalliesIn(conditions []ast.Expr) (all []*ast.Tally) {
	for _, cond := range conditions {
		all = slices.AppendSeq(all, ast.Tallies(cond))
	}
	return all
}

// poseHistory leaves it to the solver which calls came before a scenario.
func (x *executor) poseHistory() {
	if x.Purpose != Scenario {
		return
	}
	x.tallies = TalliesIn(x.conditions())
	if x.Focus != nil {
		x.tallies = x.talliesBehind(x.Focus)
	}
	tools := slices.DeleteFunc(slices.Clone(x.Agent.Tools), func(tool *ast.Tool) bool { return x.patternsOn(tool) == nil })
	if len(tools) == 0 || x.AnyCall == nil {
		return
	}
	tools = tools[:min(len(tools), maxRows)]
	for _, age := range x.ages(maxRows / len(tools)) {
		for _, tool := range tools {
			x.poseRow(tool, age)
		}
	}
	x.reserveVariedValues()
}

// reserveVariedValues keeps the text that stands for a varied input from every other field. The solver would take the two
// for one value, and they are spelt as different ones.
func (x *executor) reserveVariedValues() {
	for _, row := range x.rows {
		for _, field := range row.fields {
			if !x.isLookedAt(x.Agent.ToolNamed[row.tool], field.Name) {
				continue
			}
			for _, stands := range x.variedValues {
				holdsIt := x.And(row.present, x.Equals(field.Value, stands))
				x.admissible = x.And(x.admissible, x.Implies(holdsIt, row.varied[field.Name]))
			}
		}
	}
}

// talliesBehind lists the tallies of a claim, those in the rules on each tool that it names or counts, and so on from these.
func (x *executor) talliesBehind(claim *ast.Claim) []*ast.Tally {
	tallies := TalliesIn([]ast.Expr{claim.Cond})
	rules := slices.Clone(x.Agent.Policy.Rules)
	for _, rule := range x.Constitution.Rules {
		rules = append(rules, rule.Rule)
	}
	matters := func(tool string) bool {
		covers := func(p *ast.Pattern) bool { return p.Covers(tool) }
		counts := func(t *ast.Tally) bool { return slices.ContainsFunc(t.Patterns(), covers) }
		return Names(claim, tool) || slices.ContainsFunc(tallies, counts)
	}
	bears := func(rule *ast.Rule) bool {
		isConcerned := func(tool *ast.Tool) bool { return rule.Covers(tool.Name.Text) && matters(tool.Name.Text) }
		return slices.ContainsFunc(x.Agent.Tools, isConcerned)
	}
	for {
		next := slices.IndexFunc(rules, bears)
		if next < 0 {
			return tallies
		}
		tallies = slices.AppendSeq(tallies, ast.Tallies(rules[next].Guard))
		rules = slices.Delete(rules, next, next+1)
	}
}

// patternsOn lists the patterns that may pick a call which the tool had in an earlier run.
func (x *executor) patternsOn(tool *ast.Tool) (patterns []*ast.Pattern) {
	for _, tally := range x.tallies {
		for _, pattern := range tally.Patterns() {
			if !tally.InRun && pattern.Covers(tool.Name.Text) {
				patterns = append(patterns, pattern)
			}
		}
	}
	return patterns
}

// ages returns the ages of a tool's rows, oldest first: the present, and just outside each window that a longer span takes in.
// In a Long scenario they go further back, since a claim's window may hold several of a rule's.
func (x *executor) ages(most int) []time.Duration {
	ofRules := slices.DeleteFunc(TalliesIn(x.ruleGuards()), func(tally *ast.Tally) bool { return !slices.Contains(x.tallies, tally) })
	limiting := windowsWithin(ofRules, x.tallies)
	ages := slices.Concat([]time.Duration{0}, limiting)
	for _, window := range windowsWithin(x.tallies, ofRules) {
		if !slices.Contains(ages, window) {
			ages = append(ages, window)
		}
	}
	for n := 2; x.Long && n <= maxWindowRows && len(limiting) > 0; n++ {
		ages = append(ages, time.Duration(n)*limiting[0])
	}
	if len(limiting) == 0 {
		ages = append(ages, 0) // for a second row, which may need one of a tool that is declared later
	}
	ages = ages[:min(len(ages), most)]
	slices.Sort(ages)
	slices.Reverse(ages)
	return ages
}

// windowsWithin lists, shortest first, the windows of some tallies that one of the others looks beyond.
func windowsWithin(some, others []*ast.Tally) (windows []time.Duration) {
	for _, tally := range some {
		isLonger := func(other *ast.Tally) bool {
			return !other.InRun && (other.Window == nil || other.Duration() > tally.Duration())
		}
		if tally.Window != nil && slices.ContainsFunc(others, isLonger) {
			windows = append(windows, tally.Duration())
		}
	}
	slices.Sort(windows)
	return slices.Compact(windows)
}

func (x *executor) poseRow(tool *ast.Tool, age time.Duration) {
	call := x.AnyCall(x.Algebra, tool)
	row := &pastCall{tool: call.Name, age: age, varied: map[string]formula{}}
	x.poseFields(row, call)
	judged := always
	if x.Agent.IsGuard {
		judged = x.rehearse(call)
	}
	share := once(func(field string) *solver.Term { return x.Share(x.fieldOf(row, field)) })
	several := x.poseTimes(row, share)

	// The other side may decline any call that the gate lets through.
	declined := never
	if slices.ContainsFunc(x.patternsOn(tool), func(p *ast.Pattern) bool { return p.Of == ast.RefusedCalls }) {
		declined = x.Choice()
	}
	approved := x.Choice()
	row.succeeded, row.refused = x.And(row.present, declined.Not()), x.And(row.present, declined)
	row.approved = x.And(row.succeeded, approved)

	call.History = x.historyOfRow(row, several, share)
	own, above := x.Policy().Decide(call), DecideByConstitution(x.Constitution, call)
	fit := x.All(judged, own.Denied.Not(), above.Denied.Not(), x.withinCaps(call), x.Iff(approved, x.Or(own.Asks, above.Asks)))
	fit = x.And(fit, x.Implies(approved, x.And(declined.Not(), x.Implies(several, x.surelyAsks(call)))))
	if x.Agent.IsGuard {
		fit = x.Or(fit, declined) // its caller can have any call refused
	}
	for _, field := range row.fields {
		fit = x.And(fit, x.Implies(row.varied[field.Name], x.AtMost(row.times, x.Int(maxVariedRow))))
	}
	x.admissible = x.And(x.admissible, x.Implies(row.present, fit))
	x.past, x.rows = append(x.past, row), append(x.rows, row)
}

// poseFields gives a row the call's inputs, and the outputs that a tally reads. A text that a tally reads may be varied.
func (x *executor) poseFields(row *pastCall, call *CallScope) {
	for i, input := range call.Tool.Inputs {
		name := input.Name.Text
		if input.Type == value.TypeString && x.isLookedAt(call.Tool, name) {
			stands := x.Constant(value.String(fmt.Sprintf("%s_%d_", name, len(x.past)+1)))
			row.varied[name], x.variedValues = x.Choice(), append(x.variedValues, stands)
			call.Args[i].Value = x.Choose(row.varied[name], stands, call.Args[i].Value)
		}
	}
	row.fields = slices.Clone(call.Args)
	for _, output := range call.Tool.Outputs {
		if call.Arg(output.Name.Text).Name == "" && x.isLookedAt(call.Tool, output.Name.Text) {
			row.fields = append(row.fields, Arg{Name: output.Name.Text, Value: x.OfField(output)})
		}
	}
	for _, field := range row.fields {
		x.inputs = append(x.inputs, input{Value: field.Value}) // never asked for, and only here to be given a plain value
	}
}

// poseTimes leaves the length of a row to the solver, and returns the condition under which it is more than 1.
func (x *executor) poseTimes(row *pastCall, share func(string) *solver.Term) (several formula) {
	addsUp := func(tally *ast.Tally) bool { return tally.Kind == ast.Total && tally.Pattern.Covers(row.tool) }
	if x.Long && slices.ContainsFunc(x.tallies, addsUp) {
		// The solver gets through many rows only if nothing is multiplied.
		row.present = x.Choice()
		row.times = x.CountWhere(row.present, x.Int(1))
		row.total = once(func(field string) *solver.Term { return x.AmountWhere(row.present, share(field)) })
		return never
	}
	row.times = x.Variable(big.NewRat(1, 1))
	x.ConstrainVariable(row.times, x.Between(x.Int(0), row.times, x.Int(maxTimes)))
	row.present = x.Less(x.Int(0), row.times)
	row.total = once(func(field string) *solver.Term { return x.timesOver(row.times, share(field)) })
	return x.Less(x.Int(1), row.times)
}

// surelyAsks says that the guard of some REQUIRE APPROVAL is true, and not merely unknown, as it is if it holds for part of a row.
func (x *executor) surelyAsks(call *CallScope) formula {
	asks := never
	for _, rule := range x.Policy().For(call.Name) {
		if rule.Kind == ast.RequireApproval {
			asks = x.Or(asks, x.Test(call, symbolic.ThreeValued, rule.Guard).True)
		}
	}
	return asks
}

// isLookedAt reports whether some tally reads an input or an output of the tool's calls.
func (x *executor) isLookedAt(tool *ast.Tool, field string) bool {
	names := func(label ast.Arg) bool { return rootOf(label.Label.Text) == field }
	return slices.ContainsFunc(x.patternsOn(tool), func(p *ast.Pattern) bool { return slices.ContainsFunc(p.Labels, names) }) ||
		slices.ContainsFunc(x.tallies, func(t *ast.Tally) bool { return rootOf(t.Field.Text) == field })
}

// isVaried says that a value stands for those of a varied input, which fit no label.
func (x *executor) isVaried(v symbolic.Value) formula {
	varied := never
	for _, stands := range x.variedValues {
		varied = x.Or(varied, x.SameLabel(v, stands))
	}
	return varied
}

// withinCaps says that a payment is one which the treasury lets through by itself.
func (x *executor) withinCaps(call *CallScope) formula {
	if !call.Pays() {
		return always
	}
	amount, caps := call.Arg(call.Tool.Pays.Amount.Text).Value, x.Constitution.Caps
	positive, _ := x.Order(ast.Gt, amount, x.integer(0))
	small, _ := x.Order(ast.Le, amount, x.Constant(value.Amount(min(caps.Action, caps.Approval))))
	return x.And(positive, small)
}

// timesOver multiplies. To keep that linear, a row that is added up has a round number of calls, or one that a guard names.
func (x *executor) timesOver(times, share *solver.Term) *solver.Term {
	counts := []int64{0, 1, 2, 3, 5, 10, 50, 100, 1000}
	for _, guard := range x.conditions() {
		for part := range ast.Subexpressions(guard) {
			if literal, ok := part.(*ast.Literal); ok && literal.Value.Kind() == value.KindInt && literal.Value.Int() > 0 {
				counts = append(counts, literal.Value.Int()-1, literal.Value.Int())
			}
		}
	}
	slices.Sort(counts)
	return x.Multiple(times, share, slices.Compact(counts))
}

// rowHistory is what the calls of a row meet: the figures run from those of its first call to those of its last.
// A rule that lets a call through on that whole range lets each of them through.
type rowHistory struct{ first, last knownHistory }

func (h rowHistory) Answer(q symbolic.Question) symbolic.Range {
	return symbolic.Range{Low: h.first.Answer(q).Low, High: h.last.Answer(q).High}
}

func (x *executor) historyOfRow(row *pastCall, several formula, share func(string) *solver.Term) rowHistory {
	rest := *row
	rest.present, rest.times = several, x.Sub(row.times, x.Int(1))
	rest.succeeded, rest.refused, rest.approved = x.And(several, row.succeeded), x.And(several, row.refused), x.And(several, row.approved)
	rest.total = func(field string) *solver.Term { return x.Sub(row.total(field), share(field)) }
	before := slices.Clip(x.past)
	return rowHistory{knownHistory{x, before, row.age}, knownHistory{x, append(before, &rest), row.age}}
}

func (r *Run) nothingPosed() formula { return r.withRows(func(*pastCall) bool { return false }) }

// withHistory looks for a goal with no earlier calls, then with any, and if the solver gives up on that, with one row
// alone, or with all the old rows of one tool. It returns the goal with the kind of history that it was found under.
func (r *Run) withHistory(goal formula) (formula, solver.Answer, *solver.Model) {
	kinds := []formula{r.nothingPosed(), always}
	for _, row := range slices.Backward(r.rows) {
		alone := r.withRows(func(other *pastCall) bool { return other == row })
		busy := r.withRows(func(other *pastCall) bool { return other.tool == row.tool && other.age > 0 })
		kinds = append(kinds, alone, busy)
	}
	for i, kind := range kinds {
		if slices.Contains(kinds[:i], kind) {
			continue
		}
		narrowed := r.All(goal, r.admissible, kind)
		answer, model := r.Check(narrowed)
		if answer == solver.Possible || answer == solver.Impossible && kind == always {
			return narrowed, answer, model
		}
	}
	return goal, solver.Unknown, nil
}

func (r *Run) rowsOfAtMost(times int64) formula {
	few := always
	for _, row := range r.rows {
		few = r.And(few, r.AtMost(row.times, r.Int(times)))
	}
	return few
}

// withRows says that the wanted rows have calls, and no others.
func (r *Run) withRows(wanted func(*pastCall) bool) formula {
	all := always
	for _, row := range r.rows {
		all = r.And(all, r.Iff(solver.Const(wanted(row)), row.present))
	}
	return all
}

// shortHistory lists wishes that keep the posed calls few and plain.
func (r *Run) shortHistory() (wishes []formula) {
	plain := always
	for _, row := range r.rows {
		wishes = append(wishes, row.present.Not())
		for _, field := range row.fields {
			wishes = append(wishes, row.varied[field.Name].Not())
			plain = r.And(plain, r.OddText(field.Value).Not())
		}
	}
	return append(wishes, r.rowsOfAtMost(maxVariedRow), r.rowsOfAtMost(10), r.rowsOfAtMost(1), plain)
}

// spellRow writes a row as GIVEN CALL, in one line unless an input is varied.
func (r *Run) spellRow(model *solver.Model, row *pastCall) (lines []string) {
	if !model.Holds(row.present) {
		return nil
	}
	times, start, end := max(1, model.Value(row.times).Num().Int64()), "GIVEN CALL ", ""
	if model.Holds(row.refused) {
		start = "GIVEN REFUSED CALL "
	} else if model.Holds(row.approved) {
		start = "GIVEN APPROVED CALL "
	}
	varies := times > 1 && slices.ContainsFunc(row.fields, func(field Arg) bool { return model.Holds(row.varied[field.Name]) })
	if times > 1 && !varies {
		times, end = 1, fmt.Sprintf(" %d TIMES", times)
	}
	if row.age > 0 {
		end += " " + spellDuration(row.age) + " AGO"
	}
	for n := range times {
		call := spellCall(row.tool, row.fields, func(field Arg) value.Value {
			v := r.Witness(model, field.Value)
			if model.Holds(row.varied[field.Name]) {
				return value.String(fmt.Sprint(v.Str(), n+1))
			}
			return v
		})
		lines = append(lines, start+call+end)
	}
	return lines
}

// spellDuration uses the largest unit that gives a whole number.
func spellDuration(d time.Duration) string {
	for i, unit := range [...]time.Duration{24 * time.Hour, time.Hour, time.Minute} {
		if d%unit == 0 {
			return fmt.Sprintf("%d%c", d/unit, "dhm"[i])
		}
	}
	return fmt.Sprintf("%gs", d.Seconds())
}
