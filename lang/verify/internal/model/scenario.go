package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// input is one answer of the world, under the name by which a scenario poses it.
type input struct {
	path  string
	asked formula
	symbolic.Value
	fixed bool // it is starting state, and no row of answers
	// survey, if set, lists the inputs that this one stands for. They only repeat earlier ones.
	survey func() []input
}

type stimulus struct {
	arrives         formula
	message         bool
	name            string
	sender, payload symbolic.Value
}

// clockEntry stands for `clock.now`, which is made of an hour and a day of the week.
const clockEntry = "the clock"

// ask notes that the world is asked for an entry here.
func (x *executor) ask(path string, v symbolic.Value) {
	if x.Purpose == Scenario {
		x.inputs = append(x.inputs, input{path: path, asked: x.here(), Value: v})
	}
}

// pose notes an entry that has one value for the whole run.
func (x *executor) pose(path string, v symbolic.Value) {
	if x.Purpose == Scenario {
		x.inputs = append(x.inputs, input{path: path, asked: x.here(), Value: v, fixed: true})
	}
}

// avoid notes something that a scenario would report as an error, and that a counterexample had better do without.
func (x *executor) avoid(mishap formula) {
	if x.Purpose == Scenario {
		x.tidy = x.And(x.tidy, x.And(x.here(), mishap).Not())
	}
}

func (x *executor) answer(yes formula) symbolic.Value {
	return x.Choose(yes, x.symbol("yes"), x.symbol("no"))
}

// Example is a world in which something happens.
type Example struct {
	// Endless says that some loop goes on for longer than it was unrolled, and may take long to run.
	Endless bool
	Model   *solver.Model
	// Ending is what the scenario of a guard expects of its call.
	Ending ast.Ending

	ofGuard bool
	call    string // the one that comes to a guard
	entries []*posed
	stimuli []string
	ticks   int
}

// Approves reports whether a human says yes in it.
func (e *Example) Approves() bool {
	return slices.ContainsFunc(e.entries, func(p *posed) bool { return p.path == "operator.approval" && p.answers[0].Approves() })
}

type posed struct {
	path    string
	answers []value.Value
	fixed   bool
}

// Example looks for a scenario in which goal holds, and the wishes too if they can. The Run must be for a Scenario.
func (r *Run) Example(goal formula, wishes ...formula) (*Example, solver.Answer) {
	goal, answer, model := r.withHistory(goal)
	needs, session := []formula{goal}, r.Session()
	if answer != solver.Possible {
		return nil, answer
	}
	cone, plain := r.Support(goal), always
	var posed []symbolic.Value
	// Most inputs of a large program have no bearing on one goal, so they are set aside once.
	for _, in := range r.inputs {
		if r.Touches(cone, in.Value) {
			posed = append(posed, in.Value)
		}
	}
	for _, s := range r.stimuli {
		if r.Touches(cone, s.payload) {
			posed = append(posed, s.payload)
		}
	}
	for _, v := range posed {
		plain = r.And(plain, r.Plain(cone, v))
	}
	// A run whose loops go on for longer than they were unrolled may come to the goal all the same.
	for _, wish := range slices.Concat([]formula{r.unrolled, plain}, wishes, []formula{r.tidy}, r.shortHistory()) {
		if model.Holds(wish) {
			needs = append(needs, wish)
		} else if answer, better := session.Check(append(needs, wish)...); answer == solver.Possible {
			needs, model = append(needs, wish), better
		}
	}
	return r.exampleOf(r.Everyday(model, cone, needs, posed)), solver.Possible
}

func (r *Run) exampleOf(model *solver.Model) *Example {
	e, named := &Example{Endless: !model.Holds(r.unrolled), Model: model, ticks: r.depth}, map[string]*posed{}
	var add func(path string, v value.Value, fixed bool)
	add = func(path string, v value.Value, fixed bool) {
		// A record's fields are posed one by one, which reads better.
		if v.Kind() == value.KindRecord {
			for _, field := range v.Fields() {
				add(path+"."+field.Name, field.Value, true)
			}
			v = value.Value{}
		}
		if named[path] == nil {
			named[path] = &posed{path: path, fixed: fixed}
			e.entries = append(e.entries, named[path])
		} else if fixed {
			return
		}
		named[path].answers = append(named[path].answers, v)
	}
	for _, in := range askedIn(model, r.inputs) {
		add(strings.Replace(in.path, clockEntry, "clock.now", 1), r.witnessOf(model, in), in.fixed)
	}
	if r.root.Treasury {
		add("treasury.balance", value.Amount(constitution.HardDayCap), true)
	}
	// The agent's own GIVEN applies to every scenario, and a real run has none of it.
	for _, fact := range r.root.Given {
		_, isFigure := expr.FigureKind(fact.Path.Name)
		if named[fact.Path.Name] == nil && !isFigure && fact.Path.Name != "scenario.sanctioned" {
			add(fact.Path.Name, value.Value{}, false)
		}
	}
	e.entries = slices.DeleteFunc(e.entries, func(p *posed) bool { return p.trim() && !r.posesAlready(p.path) })
	for _, row := range r.rows {
		e.stimuli = append(e.stimuli, r.spellRow(model, row)...)
	}
	e.ofGuard, e.call = r.root.IsGuard, r.spellIncoming(model)
	for _, s := range r.stimuli {
		if model.Holds(s.arrives) {
			e.stimuli = append(e.stimuli, r.spellStimulus(model, s))
		}
	}
	return e
}

// askedIn lists, in order, the inputs that the world is asked for under a model.
func askedIn(model *solver.Model, inputs []input) (asked []input) {
	for _, in := range inputs {
		switch {
		case !model.Holds(in.asked):
		case in.survey != nil:
			asked = append(asked, askedIn(model, in.survey())...)
		default:
			asked = append(asked, in)
		}
	}
	return asked
}

func (r *Run) posesAlready(path string) bool {
	return slices.ContainsFunc(r.root.Given, func(fact *ast.Fact) bool { return fact.Path.Name == path })
}

func (r *Run) witnessOf(model *solver.Model, in input) value.Value {
	v := r.Witness(model, in.Value)
	switch {
	case in.path == clockEntry:
		hour, day := v.Items()[0].Int(), slices.Index(weekdays[:], v.Items()[1].Str())
		return value.String(symbolic.ScenarioEpoch.AddDate(0, 0, day).Add(time.Duration(hour) * time.Hour).Format("2006-01-02T15:04"))
	case v.Kind() == value.KindBool && len(in.Constants()) > 0:
		// Where a type asks for a boolean, the word is read as one.
		return value.Symbol(map[bool]string{true: "yes", false: "no"}[v.Bool()])
	}
	return v
}

// trim drops the answers that only repeat the last, and reports whether the entry says no more than leaving it out would.
func (p *posed) trim() (idle bool) {
	for n := len(p.answers); n > 1 && value.Identical(p.answers[n-1], p.answers[n-2]); n-- {
		p.answers = p.answers[:n-1]
	}
	only := p.answers[0]
	switch {
	case len(p.answers) > 1:
		return false
	case strings.HasPrefix(p.path, "scenario.refuse."), strings.HasPrefix(p.path, "scenario.fail."), p.path == "operator.approval":
		return !only.Approves()
	default:
		return !only.Defined() && p.path != "llm.plan" && !strings.HasSuffix(p.path, ".p")
	}
}

func (r *Run) spellStimulus(model *solver.Model, s stimulus) string {
	text := "GIVEN EVENT " + ast.FormatPath(s.name)
	if s.message {
		text = "GIVEN MESSAGE " + ast.FormatPath(s.name) + " FROM " + Spell(r.Witness(model, s.sender))
	}
	var keys []string
	var add func(key string, v value.Value)
	add = func(key string, v value.Value) {
		for _, field := range v.Fields() {
			add(key+"."+field.Name, field.Value)
		}
		if len(v.Fields()) == 0 && v.Kind() != value.KindNull {
			keys = append(keys, " "+ast.FormatPath(key)+" = "+Spell(v))
		}
	}
	for _, field := range r.Witness(model, s.payload).Fields() {
		add(strings.TrimPrefix(field.Name, wholeKey), field.Value)
	}
	return text + " {" + strings.Join(keys, ",") + " }"
}

// Steady returns the example without the silences of the entries that also answer, or nil if it has none.
// Most are there only because nothing needed an answer at that moment.
func (e *Example) Steady() *Example {
	steady, changed := *e, false
	steady.entries = slices.Clone(e.entries)
	for i, entry := range e.entries {
		answers := slices.DeleteFunc(slices.Clone(entry.answers), func(v value.Value) bool { return !v.Defined() })
		if len(answers) > 0 && len(answers) < len(entry.answers) {
			steady.entries[i], changed = &posed{entry.path, answers, entry.fixed}, true
			steady.entries[i].trim()
		}
	}
	if !changed {
		return nil
	}
	return &steady
}

// Scenario spells the example. A plain entry is also starting state, and an effect overwrites it; to be
// faithful to a real run, each is written as a row of answers.
func (e *Example) Scenario(name, expectation string, faithful bool) string {
	var text strings.Builder
	isEntry := make(map[string]bool, len(e.entries))
	for _, entry := range e.entries {
		isEntry[entry.path] = true
	}
	fmt.Fprintf(&text, "SCENARIO %s {\n", name)
	if len(e.entries) > 0 {
		text.WriteString("    GIVEN {\n")
		for _, entry := range e.entries {
			answers := entry.answers
			if faithful && !entry.fixed && len(answers) == 1 && answers[0].Defined() {
				answers = append(answers, answers[0])
			}
			spelt := make([]string, len(answers))
			for i, answer := range answers {
				if answer.Kind() == value.KindSymbol && isEntry[answer.Str()] {
					answer = value.String(answer.Str())
				}
				spelt[i] = Spell(answer)
			}
			fmt.Fprintf(&text, "        %s = %s\n", ast.FormatPath(entry.path), strings.Join(spelt, " THEN "))
		}
		text.WriteString("    }\n")
	}
	for _, stimulus := range e.stimuli {
		fmt.Fprintf(&text, "    %s\n", stimulus)
	}
	if e.call != "" {
		fmt.Fprintf(&text, "    %s EXPECT %s\n", e.call, e.Ending)
	}
	if expectation != "" {
		fmt.Fprintf(&text, "    EXPECT %s\n", expectation)
	}
	if !e.ofGuard {
		fmt.Fprintf(&text, "    WITHIN %d\n", e.ticks)
	}
	return text.String() + "}\n"
}

// Spell writes a value as a GIVEN would. What no expression can make is SILENT.
func Spell(v value.Value) string {
	switch v.Kind() {
	case value.KindInt, value.KindMoney:
		return v.String()
	case value.KindReal:
		digits := strconv.FormatFloat(v.Real(), 'f', -1, 64)
		if !strings.Contains(digits, ".") {
			digits += ".0"
		}
		return digits
	case value.KindBool:
		return map[bool]string{true: "1 == 1", false: "1 == 0"}[v.Bool()]
	case value.KindSymbol, value.KindString:
		if word := v.Str(); v.Kind() == value.KindSymbol && syntax.IsIdent(word) && !syntax.Reserved(word) && word != "SILENT" {
			return word
		}
		return ast.Quote(v.Str())
	case value.KindList:
		items := make([]string, v.Len())
		for i, item := range v.Items() {
			items[i] = Spell(item)
			if items[i] == "SILENT" {
				items[i] = "[]"
			}
		}
		return "[" + strings.Join(items, ", ") + "]"
	case value.KindRecord:
		return spellRecord(v.Fields())
	}
	return "SILENT"
}

// spellRecord nests the fields whose names are paths, and leaves out those that cannot be written.
func spellRecord(fields []value.Field) string {
	var names, spelt []string
	own, below := map[string]value.Value{}, map[string][]value.Field{}
	for _, field := range fields {
		name, rest, nested := strings.Cut(field.Name, ".")
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		if nested {
			below[name] = append(below[name], value.Field{Name: rest, Value: field.Value})
		} else {
			own[name] = field.Value
		}
	}
	for _, name := range names {
		text := Spell(own[name])
		if below[name] != nil {
			text = spellRecord(below[name])
		}
		if text != "SILENT" && name != "" {
			spelt = append(spelt, ast.FormatKey(name)+": "+text)
		}
	}
	if len(spelt) == 0 {
		return "{}"
	}
	return "{ " + strings.Join(spelt, ", ") + " }"
}
