package check

import (
	"strings"
	"unicode"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// repeatedNames reports E004.
func repeatedNames(p *pass) {
	first := map[[2]string]source.Span{}
	declare := func(kind string, name ast.Name, declaration ast.Node) {
		at, key := p.nameOr(name, declaration), [2]string{kind, name.Text}
		earlier, repeated := first[key]
		if !repeated {
			first[key] = at
		} else if earlier != at { // the claims of one block share its name
			f := p.report("E004", at, "there is already a %s named `%s`", kind, name.Text).
				note(earlier, "the first one is here").help("give each a name of its own")
			if at != name.Span {
				f.label("a goal without a name is called `main`")
			}
		}
	}
	for _, tool := range p.Tools {
		declare("tool", tool.Name, tool)
	}
	for _, plan := range p.Plans {
		declare("plan", plan.Name, plan)
	}
	for _, goal := range p.Goals {
		declare("goal", goal.Name, goal)
	}
	for _, scenario := range p.Scenarios {
		declare("scenario", scenario.Name, scenario)
	}
	for _, strategy := range p.Strategies {
		declare("strategy", strategy.Name, strategy)
	}
	for _, claim := range p.Claims {
		declare("PROVE block", claim.Name, claim)
	}
}

// levelsAndDefaults reports E011 and E101.
func levelsAndDefaults(p *pass) {
	if word := p.Policy.Default; word.Text != "ALLOW" && word.Text != "DENY" {
		p.report("E101", word, "the policy's DEFAULT must be ALLOW or DENY, not `%s`", p.text(word)).
			help("write `DEFAULT DENY` to refuse every call that no ALLOW names").suggest(word.Text, fixed("DENY", "ALLOW"))
	}
	levels := []string{"NONE", "INFO", "LOW", "MEDIUM", "MODERATE", "HIGH", "SEVERE", "CRITICAL"}
	for _, tool := range p.Tools {
		switch level, known := value.LevelNamed(tool.Risk.Text); {
		case !known:
			p.report("E101", tool.Risk, "`%s` is no level of risk", p.text(tool.Risk)).
				help("the levels are %s", diag.Enumerate(levels)).suggest(tool.Risk.Text, fixed(levels...))
		case level == value.LevelUnset:
			p.report("E011", tool.Risk, "nobody has assessed the risk of `%s`", tool.Name.Text).label("still UNSET").
				help("read what the tool does, then write LOW, MEDIUM, HIGH or CRITICAL")
		}
	}
}

// probabilities reports E006, and E104 for a probability.
func probabilities(p *pass) {
	probability := func(clause string, q ast.Quantity) {
		if isProbability(q.Value) {
			return
		}
		f := p.report("E104", q, "%s is a probability, and `%s` is not between 0 and 1", clause, p.text(q))
		if written := p.text(q); q.Value <= 100 && !strings.ContainsAny(written, "%smhd") {
			f.help("for a percentage, write `%s%%`", written)
		}
	}
	likelihood := func(clause string, q ast.Quantity) {
		if !isUncertain(q.Value) {
			p.report("E006", q, "%s must lie strictly between 0 and 1", clause).
				help("no observation is certain, and this one would outweigh all the others; use 0.99 or 0.01 for a very strong clue")
		}
	}
	for _, belief := range p.Beliefs {
		probability("CONFIDENCE", belief.Confidence)
	}
	for _, h := range p.Hypotheses {
		probability("PRIOR", h.Prior)
		probability("THRESHOLD", h.Threshold)
		for _, clue := range h.Clues {
			likelihood("LIKELIHOOD", clue.Likelihood)
			likelihood("GIVEN_NOT", clue.GivenNot)
		}
	}
	if p.Planner != nil {
		probability("TARGET_CONFIDENCE", p.Planner.TargetConfidence)
	}
}

func isProbability(x float64) bool { return x >= 0 && x <= 1 }
func isUncertain(x float64) bool   { return x > 0 && x < 1 }

var builtinTypes = []string{"Number", "Float", "Int", "String", "Bool", "Boolean", "Symbol", "List", "Money"}

// typeNames reports W203.
func typeNames(p *pass) {
	var previous *ast.Field
	examine := func(field *ast.Field) {
		if field.TypeName.End > field.TypeName.Start {
			p.misspeltType(field)
		} else if value.TypeNamed(field.Name.Text) != value.TypeAny {
			p.fieldNamedLikeType(previous, field)
		}
		previous = field
	}
	for _, tool := range p.Tools {
		previous = nil
		for _, input := range tool.Inputs {
			examine(&input.Field)
		}
		previous = nil
		for _, output := range tool.Outputs {
			examine(output)
		}
	}
	for reason := range p.Reasons() {
		previous = nil
		for _, field := range reason.Fields {
			if field.Question == nil {
				examine(&field.Field)
			}
		}
	}
}

func (p *pass) misspeltType(field *ast.Field) {
	if field.Type != value.TypeAny {
		return
	}
	for _, builtin := range builtinTypes {
		if diag.Edits(field.TypeName.Text, builtin) == 1 {
			p.report("W203", field.TypeName, "`%s` is no built-in type, so `%s` accepts anything", field.TypeName.Text, field.Name.Text).
				help("did you mean `%s`?", builtin).fix("Change to `"+builtin+"`", field.TypeName.Span, builtin)
			return
		}
	}
}

// fieldNamedLikeType lets a field be called `number` or `list` where it cannot have been meant as the type of the one before.
func (p *pass) fieldNamedLikeType(previous, field *ast.Field) {
	lostColon := previous != nil && previous.TypeName.End == previous.TypeName.Start && previous.Name.End <= field.Name.Start &&
		strings.Trim(p.Source.Text[previous.Name.End:field.Name.Start], " \t") == ""
	if !lostColon && !unicode.IsUpper(rune(field.Name.Text[0])) {
		return
	}
	f := p.report("W203", field.Name, "this declares a field called `%s`, not a type", field.Name.Text).
		help("a field is written `name: %s`", field.Name.Text)
	if lostColon {
		f.help("write `%s: %s`", previous.Name.Text, field.Name.Text).fix("Add the colon", after(previous.Name), ":")
	}
}

// emptyEvents reports E005.
func emptyEvents(p *pass) {
	for _, handler := range p.Events {
		if len(handler.Body) == 0 {
			p.report("E005", handler.Name, "the handler of `%s` does nothing", handler.Name.Text).
				help("add a statement, or `THEN { }` to take the event and do nothing")
		}
	}
}

// sharedKeys reports E008.
func sharedKeys(p *pass) {
	declared := map[string]bool{}
	for _, key := range p.Memory.Keys {
		if key.Compartment == ast.Shared {
			declared[key.Key] = true
		}
	}
	for _, write := range p.Memory.Writes {
		if into := write.Into; into.Compartment == ast.Shared && !declared[into.Key] {
			p.report("E008", into, "this agent does not declare the shared key `%s`", into.Key).
				help("add `SHARED { %s }` to its MEMORY", into.Key).suggest(into.Key, func() []string { return sortedKeys(declared) })
		}
	}
}

// reservedWrites reports E105.
func reservedWrites(p *pass) {
	const writes = program.Observed | program.Believed | program.Assigned | program.Effected | program.Explained
	for i := range p.Paths.Paths {
		path := &p.Paths.Paths[i]
		if path.Written&writes == 0 || !p.reserved(path) {
			continue
		}
		for _, writer := range path.Writers {
			if writer.Kind&writes != 0 {
				p.report("E105", writer, "only the runtime may write `%s`", path.Name).label("would hide the true value from every rule").
					help("keep your value under a name of your own; a scenario can pose this one with GIVEN")
			}
		}
	}
}

func (p *pass) reserved(path *program.Path) bool {
	switch rootOf(path.Name) {
	case "action", "judge", "reason", "tools", "sensors", "treasury", "strategy", "lineage":
		_, published := p.Published(path.Name)
		return !bare(path.Name) &&
			(published || path.Written&(program.Answered|program.Weighed) != 0 || strings.HasPrefix(path.Name, "action.args."))
	}
	return false
}

// unusedFacts reports W103 and W104.
func unusedFacts(p *pass) {
	touched := map[string]bool{}
	for _, tool := range p.Tools {
		for fact := range program.Effects(tool) {
			touched[fact.Path.Name] = touched[fact.Path.Name] || !fact.Internal
		}
		for _, input := range tool.Inputs {
			if input.Bind == nil && p.Planner != nil && isOperator(tool) {
				touched[input.Name.Text] = true
			}
		}
	}
	showsAll := false
	for reason := range p.Reasons() {
		showsAll = showsAll || len(reason.Using) == 0
	}
	secrets := map[string]bool{}
	for _, secret := range p.Policy.NeverSend {
		secrets[secret.Name] = true
	}
	isSecret := func(name string) bool { // a run reads it, to find it in other fields
		for name != "" && !secrets[name] {
			name = parentOf(name)
		}
		return name != ""
	}
	for _, sensor := range p.Sensors {
		name := sensor.Path.Name
		isRead := showsAll || isSecret(name) || p.read[name] || touched[name] || p.read["sensors."+name+".available"]
		if !isRead && !p.imports.HostReads(name) {
			p.report("W103", sensor.Path, "`%s` is observed, and nothing reads it", name).
				help("use it in a guard, a goal or a USING, or stop observing it")
		}
	}
	for _, belief := range p.Beliefs {
		// A guard's beliefs start afresh at each call, so one that nothing sets is plainly a constant.
		if name := belief.Path.Name; p.read[name] && p.Paths.Written(name) == program.Believed && !p.IsGuard {
			p.report("W104", belief.Path, "the belief `%s` is relied on, and nothing ever refreshes it", name).
				help("observe it or set it; if it is a constant, say so with a waiver")
		}
	}
}

// goalsAndPlans reports W105 and W106.
func goalsAndPlans(p *pass) {
	if len(p.Goals) == 0 && !p.IsGuard {
		p.report("W105", p.Name, "the agent `%s` has no goal", p.Name.Text).
			within(p.Agent).help("add a GOAL, so that a run can say whether it did its job")
	}
	if p.Decide.Reason != nil {
		return
	}
	queued := map[string]bool{}
	for queue := range program.StatementsOf[*ast.Queue](p.Agent) {
		queued[queue.Plan.Text] = true
	}
	for _, plan := range p.Plans {
		if plan.When == nil && !queued[plan.Name.Text] {
			p.report("W106", plan.Name, "the plan `%s` can never start", plan.Name.Text).
				help("give it a WHEN (`WHEN yes` always holds), or name it in a rule or in another plan")
		}
	}
}
