package check

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// ruleTargets reports E003.
func ruleTargets(p *pass) {
	for _, rule := range p.Policy.Rules {
		for _, target := range rule.Targets {
			if !p.isAction(target.Text) {
				p.report("E003", target, "there is no tool `%s`, so this rule governs nothing", target.Text).
					suggest(target.Text, p.toolNames)
			}
		}
	}
}

func (p *pass) isAction(name string) bool {
	return name == ast.EveryTool || p.ToolNamed[name] != nil || p.DelegateNamed[name] != nil
}

// ungovernedTools reports W101, W120 and W124.
func ungovernedTools(p *pass) {
	governed := p.targetsOf(func(*ast.Rule) bool { return true })
	attended := p.attendedTools()
	tested, allowed := p.testedTools(), p.allowedTools()
	for _, tool := range p.Tools {
		if !tool.Level.Risky() || !allowed(tool) {
			continue
		}
		name, spelt := tool.Name.Text, ast.FormatName(tool.Name.Text)
		warn := func(code diag.Code, format string) finding {
			return p.report(code, tool.Name, format, tool.Level, name).within(tool.Risk)
		}
		if !governed.cover(tool) {
			warn("W101", "no rule governs the %s tool `%s`").help("say in the POLICY when it may run, as in `ALLOW %s WHEN …`", spelt)
		}
		// A guard is there to let calls through without a human. W119 and W141 ask what its rules look at.
		if !attended(tool) && !p.IsGuard {
			warn("W120", "no rule makes every call of the %s tool `%s` wait for a human").
				help("add `REQUIRE APPROVAL FOR %s`, without a guard", name)
		}
		if !tested(tool) {
			help := "expect one of its effects, or `EXPECT NEVER CALL %s` where it must not run"
			if p.IsGuard {
				help = "add a scenario with `CALL %s(…) EXPECT BLOCKED` for a call that must not go through"
			}
			warn("W124", "no scenario expects anything of the %s tool `%s`").help(help, spelt)
		}
	}
}

// attendedTools returns a test for the tools that some rule, of the policy or the constitution, never lets run without a human.
func (p *pass) attendedTools() func(*ast.Tool) bool {
	restricting := map[string][]*ast.Rule{}
	for _, rule := range p.AllRules() {
		for _, target := range rule.Targets {
			if rule.Kind != ast.Allow {
				restricting[target.Text] = append(restricting[target.Text], rule)
			}
		}
	}
	return func(tool *ast.Tool) bool {
		given := factsOf(tool)
		always := func(rule *ast.Rule) bool {
			return rule.Guard == nil || expr.Trial(p.imports.Zone(), rule.Guard, p.mayHoldInRule, given) == value.True
		}
		return slices.ContainsFunc(restricting[tool.Name.Text], always) || slices.ContainsFunc(restricting[ast.EveryTool], always)
	}
}

// factsOf holds the facts that are the same for every call of a tool.
func factsOf(tool *ast.Tool) map[string]value.Value {
	facts := map[string]value.Value{"action.tool": value.Symbol(tool.Name.Text), "action.risk": value.Symbol(tool.Risk.Text)}
	if tool.Category.Text != "" {
		facts["action.category"] = value.Symbol(tool.Category.Text)
	}
	return facts
}

// mayHoldInRule reports whether a bare name in a rule may be other than its own symbol.
func (p *pass) mayHoldInRule(name string) bool {
	return p.Paths.Variable(name) || p.Parameters[name] != 0
}

func (p *pass) testedTools() func(*ast.Tool) bool {
	named, read := map[string]bool{}, map[string]bool{}
	for _, scenario := range p.Scenarios {
		for _, assertion := range scenario.Assertions {
			named[assertion.Target.Text] = named[assertion.Target.Text] || isAboutTool(assertion)
		}
		for _, call := range scenario.Calls {
			named[call.Tool.Text] = true
		}
	}
	// A guard has no plans to try out, so a claim on a tool's calls says all that a scenario would.
	for _, claim := range p.Claims {
		for _, tool := range claim.Tools {
			named[tool.Text] = named[tool.Text] || p.IsGuard
		}
	}
	for use := range p.uses(program.Expected) {
		for path := range ast.Reads(use.Expr) {
			read[path.Name] = true
			if name, ok := strings.CutPrefix(parentOf(path.Name), "tools."); ok {
				named[name] = true
			}
		}
	}
	return func(tool *ast.Tool) bool {
		for fact := range program.Effects(tool) {
			if read[fact.Path.Name] {
				return true
			}
		}
		return named[tool.Name.Text] || p.IsGuard && named[ast.EveryTool]
	}
}

// unsetNames reports W128.
func unsetNames(p *pass) {
	for _, rule := range p.Policy.Rules {
		for name, op := range subjects(rule.Guard) {
			if p.isSet(name.Name) || name.Name == "action" || name.Name == "confidence" || rule.Kind == ast.Allow && op != ast.Ne {
				continue
			}
			p.report("W128", name, "nothing sets `%s`, so this guard cannot do what it says", name.Name).within(rule).
				help("observe it, or declare it as a belief or as an input of the tool").suggest(name.Name, p.definableNames)
		}
	}
}

func (p *pass) isSet(name string) bool {
	return p.declared(name) || p.Paths.Written(name) != 0 || name == "still_failed"
}

// subjects yields the bare names that a condition treats as variables: the left side of each comparison, with
// its operator, and each name that stands as a truth value, with And.
func subjects(condition ast.Expr) iter.Seq2[*ast.Path, ast.Op] {
	return func(yield func(*ast.Path, ast.Op) bool) {
		flag := func(e ast.Expr) bool {
			name, ok := bareName(e)
			return !ok || isTruthWord(name.Name) || yield(name, ast.And)
		}
		more := flag(condition)
		for part := range ast.Subexpressions(condition) {
			switch e := part.(type) {
			case *ast.Literal, *ast.Path, *ast.List, *ast.Apply, *ast.Tally:
			case *ast.Unary:
				more = more && (e.Op != ast.Not || flag(e.X))
			case *ast.Binary:
				if e.Op == ast.And || e.Op == ast.Or {
					more = more && flag(e.X) && flag(e.Y)
				} else if name, ok := bareName(e.X); ok && e.Op.Compares() && !ast.HasTally(e) {
					more = more && yield(name, e.Op)
				}
			}
		}
	}
}

// ambiguousWords reports W137.
func ambiguousWords(p *pass) {
	for use := range p.uses(program.Guard, program.Trigger) {
		if body, ok := use.Owner.(*program.Body); ok && body.Handles() {
			continue
		}
		for e := range binaries(use.Expr) {
			left, leftIsBare := bareName(e.X)
			right, rightIsBare := bareName(e.Y)
			if e.Op.Compares() && leftIsBare && rightIsBare && p.declared(left.Name) && p.mayHideWord(use, e.Op, right.Name) {
				p.report("W137", right, "`%s` is a name that this agent declares, so it may not mean the word `%[1]s` here", right.Name).
					within(use.Owner).
					help("write `\"%s\"` for the word, or a dotted path such as `action.args.%s` for a value", right.Name, left.Name)
			}
		}
	}
}

// mayHideWord reports whether a name on the right of a comparison could be meant as a word, and may hold a value there.
func (p *pass) mayHideWord(use program.Use, op ast.Op, name string) bool {
	if _, isLevel := value.LevelNamed(name); op.Orders() && !isLevel {
		return false
	}
	arguments, _ := p.parameterTypes(use, name)
	return arguments != 0 || p.declaredInState(name) && !p.startsAsQuantity(name)
}

// startsAsQuantity reports whether a name is a BELIEF of a number or an amount, which nobody takes for a word.
func (p *pass) startsAsQuantity(name string) bool {
	return slices.ContainsFunc(p.Paths.Find(name).Writers, func(writer program.Writer) bool {
		literal, ok := writer.Value.(*ast.Literal)
		return ok && writer.Kind == program.Believed && (literal.Value.IsNumber() || literal.Value.Kind() == value.KindMoney)
	})
}

// silentSensors reports W131 and W132, once for each sensor.
func silentSensors(p *pass) {
	readers, refusers := map[string]*ast.Path{}, map[string]*ast.Path{}
	handled := sync.OnceValue(p.handledRefusals)
	goesUnnoticed := func(tool ast.Name) bool { return !handled()[tool.Text] }
	for rule, path := range p.restrictiveReads() {
		if _, isArgument := p.parameterTypes(program.Use{Owner: rule}, path.Name); isArgument {
			continue
		}
		readers[path.Name] = cmp.Or(readers[path.Name], path)
		tellsHuman := rule.Kind == ast.RequireApproval
		if !tellsHuman && slices.ContainsFunc(rule.Targets, goesUnnoticed) {
			refusers[path.Name] = cmp.Or(refusers[path.Name], path)
		}
	}
	for _, sensor := range p.Sensors {
		name := sensor.Path.Name
		switch reader := readers[name]; {
		case reader == nil || sensor.Escalate:
		case sensor.Degrade != nil:
			p.report("W132", sensor.Path, "when `%s` is silent, a rule decides on a made-up value", name).
				within(reader).note(reader, "the rule reads it here").
				help("with `ON UNKNOWN ESCALATE` the rule applies during an outage, and somebody is told")
		case p.IsGuard:
			// Its caller is told which value the rule lacked.
		case refusers[name] == nil, p.read["sensors."+name+".available"], p.Paths.Written(name)&program.Believed != 0:
			// A human is asked, the program looks out for the outage, or its belief stands in.
		default:
			reader = refusers[name]
			p.report("W131", sensor.Path, "when `%s` is silent, a rule holds the agent back and nobody is told", name).within(reader).
				note(reader, "this guard is then unknown, so its rule applies").
				help("add `ON UNKNOWN ESCALATE`").fix("Escalate when it is silent", after(sensor), " ON UNKNOWN ESCALATE")
		}
	}
}

// handledRefusals holds the tools after each of whose calls the program says what a refusal leads to.
func (p *pass) handledRefusals() map[string]bool {
	handled := map[string]bool{}
	if p.Planner != nil || len(p.DelegateNamed) > 0 {
		return handled // these make calls that are not written here
	}
	for body, stmt := range p.Statements() {
		call, isCall := stmt.(*ast.Call)
		if !isCall {
			continue
		}
		tool := call.Tool.Text
		if soFar, seen := handled[tool]; soFar || !seen {
			// Most programs never ask, which spares them a search of the body for each tool.
			asks := p.read["tools."+tool+".ok"] || p.read["tools."+tool+".denied"] || p.read["tools."+tool+".refused_by"]
			handled[tool] = asks && body.HandlesRefusal(call, tool)
		}
	}
	return handled
}

// defaultConfidence reports W139.
func defaultConfidence(p *pass) {
	if p.declared("confidence") || len(p.Events)+len(p.OnMessages) > 0 {
		return
	}
	for use := range p.uses(program.Guard) {
		if path := firstRead(use.Expr, func(name string) bool { return name == "confidence" || name == "action.confidence" }); path != nil {
			p.report("W139", path, "nothing sets `confidence`, so this guard always sees 1").within(use.Owner).
				help("guard on `judge.FIELD.p` of a JUDGE, or on `CONFIDENCE(path)` of a belief")
		}
	}
}

// backlogs reports W123.
func backlogs(p *pass) {
	isBacklog := p.IsBacklog
	first := slices.IndexFunc(p.Sensors, func(sensor *ast.Sensor) bool { return isBacklog(sensor.Path.Name) })
	if first < 0 || p.Loop == nil {
		return
	}
	backlog, ends := p.Sensors[first].Path, map[string]bool{}
	for path := range ast.Reads(p.Loop.Until) {
		ends[path.Name] = true
	}
	guarded := p.targetsOf(func(rule *ast.Rule) bool { return rule.Kind == ast.Allow && firstRead(rule.Guard, isBacklog) != nil })
	for _, tool := range p.Tools {
		for fact := range program.Effects(tool) {
			if ends[fact.Path.Name] && !guarded.cover(tool) {
				p.report("W123", tool.Name, "`%s` can end the loop while `%s` still counts work to do", tool.Name.Text, backlog.Name).
					within(fact).
					note(fact.Path, "the loop's UNTIL reads this effect").help("add `ALLOW %s WHEN %s == 0`", tool.Name.Text, backlog.Name)
				break
			}
		}
	}
}
