package check

import (
	"iter"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// questions reports E017.
func questions(p *pass) {
	blank := func(text ast.Name) bool { return strings.TrimSpace(text.Text) == "" }
	for reason := range p.Reasons() {
		for _, field := range reason.Fields {
			q, name := field.Question, field.Name.Text
			if q == nil {
				continue
			}
			if blank(q.Text) {
				p.report("E017", q.Text, "the question of `%s` is blank", name).
					help("the oracle is shown the question, so write out what you want to know")
			}
			noun := map[ast.QuestionKind]string{ast.Choice: "option", ast.Score: "level"}[q.Kind]
			if q.Kind != ast.Noul && len(q.Options) < 2 {
				p.report("E017", field.Name, "`%s` has %s, and a %s needs at least two", name, diag.Plural(len(q.Options), noun),
					strings.ToUpper(string(q.Kind))).
					help("for a matter of yes or no, use NOUL")
			}
			for _, option := range q.Options {
				if blank(option.Description) {
					p.report("E017", option.Description, "this %s of `%s` has no description", noun, name).
						help("say when the oracle should pick it")
				}
			}
			if threshold := q.AbstainBelow; threshold.Written && (threshold.Value <= 0 || threshold.Value > 1) {
				p.report("E017", threshold, "ABSTAIN BELOW must be above 0 and at most 1").
					help("it is a probability, such as `0.8` or `80%%`")
			}
		}
	}
}

const maxFields = 8

// requests reports W129, W130 and W133.
func requests(p *pass) {
	var secrets expr.Secrets
	for _, path := range p.Policy.NeverSend {
		secrets.Add(path.Name)
		if p.IsGuard && p.Parameters[rootOf(path.Name)] != 0 {
			secrets.Add(ast.ArgumentPath(path.Name))
		}
	}
	for reason := range p.Reasons() {
		at := p.keyword(reason)
		if len(reason.Using) == 0 {
			p.report("W129", at, "without USING, this %s sends every belief to the oracle", p.text(at)).
				help("list what it needs in `USING { … }`")
		}
		for _, path := range reason.Listed {
			switch {
			case secrets.Covers(path.Name):
				p.report("W130", path, "`%s` is under NEVER SEND, so the oracle gets a marker in its place", path.Name).
					within(reason).help("take it out of USING")
			case secrets.Touches(path.Name):
				p.report("W130", path, "part of `%s` is under NEVER SEND, and the oracle gets a marker for it", path.Name).within(reason).
					help("list only the fields that the oracle needs")
			}
		}
		if len(reason.Fields) > maxFields {
			p.report("W133", at, "this %s asks for %d fields at once", p.text(at), len(reason.Fields)).
				help("split it into requests of at most %d, so that one bad reply loses less", maxFields)
		}
	}
}

// emptyUsing reports W222.
func emptyUsing(p *pass) {
	if p.anyNameMayHold() {
		return
	}
	for reason := range p.Reasons() {
		for _, path := range reason.Using {
			name := path.Name
			ofRuntime := p.runtimeOwns(rootOf(name)) // E023 covers these
			if ofRuntime || definable(p.Agent, name) || holdsValue(p.Agent, name) || p.HypothesisNamed[name] != nil {
				continue
			}
			p.report("W222", path, "nothing can define `%s`, so the oracle is shown no value for it", name).within(reason).
				help("observe it, or take it out of USING").suggest(name, p.definableNames)
		}
	}
}

// fieldsBehind returns the oracle fields that a guard mentions by reading a path.
func (p *pass) fieldsBehind(name string) []*ast.Produced {
	if name == "action.confidence" {
		name = "confidence"
	}
	path := p.Paths.Find(name)
	if path == nil {
		return nil
	}
	var fields []*ast.Produced
	for _, writer := range path.Writers {
		if writer.Kind == program.Answered {
			fields = append(fields, writer.Field)
		}
	}
	return fields
}

// guardedFields reports W115 and W136, and W134 for a field without a DEFAULT.
func guardedFields(p *pass) {
	weighed := map[string]bool{}
	for _, use := range p.Uses {
		if use.Role.IsCondition() && use.Role.Runs() {
			for path := range ast.Reads(use.Expr) {
				weighed[path.Name] = true
			}
		}
	}
	paths, fields := once[string]{}, once[*ast.Produced]{}
	for _, path := range p.restrictiveReads() {
		if !paths.first(path.Name) {
			continue
		}
		for _, field := range p.fieldsBehind(path.Name) {
			if fields.first(field) {
				p.guardedField(field, path, slices.ContainsFunc(program.DoubtPaths(field), func(name string) bool { return weighed[name] }))
			}
		}
	}
	p.unboundedFields()
}

func (p *pass) guardedField(field *ast.Produced, reader *ast.Path, weighed bool) {
	name := field.Name.Text
	if field.Default == nil {
		p.report("W134", field.Name, "a rule rests on `%s`, which has no DEFAULT", name).within(reader).
			note(reader, "without an answer this guard is unknown").
			help("say what a missing answer means: add a DEFAULT under which the rule applies")
	}
	if field.Question != nil && !field.Question.AbstainBelow.Written && !weighed {
		p.report("W136", field.Name, "a rule trusts `%s` however unsure the oracle is", name).within(reader).
			note(reader, "a near toss of a coin decides this guard").
			help("add `ABSTAIN BELOW 0.8` to the question, or guard on `judge.%s.p`", name)
	}
}

func (p *pass) unboundedFields() {
	examined := once[string]{}
	for gate := range p.gates() {
		for e := range binaries(gate) {
			for _, operand := range [...]ast.Expr{e.X, e.Y} {
				name, ok := bareName(operand)
				if !ok || !e.Op.Orders() || !examined.first(name.Name) {
					continue
				}
				for _, field := range p.fieldsBehind(name.Name) {
					if field.Domain.Open() {
						p.report("W115", field.Name, "a guard orders `%s`, which the oracle may answer on any scale", name.Name).
							within(name).
							note(e, "it is compared here").help("give the field a range, as in `%s: Number IN [0, 10]`", name.Name)
					}
				}
			}
		}
	}
}

// maxTrials bounds how many defaults one guard is evaluated under.
const maxTrials = 64

// disarmingDefaults reports W134 for a rule that a missing answer switches off.
func disarmingDefaults(p *pass) {
	defaulted := map[string][]*ast.Produced{}
	distinct := once[[2]string]{}
	for reason := range p.Reasons() {
		for _, field := range reason.Fields {
			if name := field.Name.Text; field.Default != nil && distinct.first([2]string{name, p.Source.Slice(field.Default.Where())}) {
				defaulted[name] = append(defaulted[name], field)
			}
		}
	}
	type trial struct {
		rule  *ast.Rule
		field string
	}
	tried, trials := once[trial]{}, map[*ast.Rule]int{}
	for rule, path := range p.readsAtRisk() {
		// In an agent, `judge.f` stays unset in a trial, so only the other spellings can settle a rule.
		name := strings.TrimPrefix(path.Name, "reason.")
		if p.IsGuard {
			name = strings.TrimPrefix(name, "judge.")
		}
		if path.Name == "action.confidence" {
			name = "confidence"
		}
		if len(defaulted[name]) == 0 || !tried.first(trial{rule, name}) {
			continue
		}
		for _, field := range defaulted[name] {
			if trials[rule]++; trials[rule] > maxTrials {
				break
			}
			if p.disarms(field, rule) {
				p.reportDisarming(path, field, rule)
				trials[rule] = maxTrials
			}
		}
	}
}

// readsAtRisk is restrictiveReads, and in a GUARD also the reads of each ALLOW, since its caller can bring about a missing answer.
func (p *pass) readsAtRisk() iter.Seq2[*ast.Rule, *ast.Path] {
	return p.readsOfRules(func(rule *ast.Rule) bool { return p.IsGuard || rule.Kind != ast.Allow })
}

func (p *pass) reportDisarming(path *ast.Path, field *ast.Produced, rule *ast.Rule) {
	const message = "when the oracle gives no answer, the DEFAULT of `%s` %s"
	if rule.Kind == ast.Allow {
		p.report("W134", path, message, field.Name.Text, "lets the call through").within(rule).
			note(field.Default, "the rule holds under this default").help("pick a DEFAULT under which it does not")
		return
	}
	p.report("W134", path, message, field.Name.Text, "switches this rule off").within(rule).
		note(field.Default, "the guard is false under this default").help("pick a DEFAULT under which the rule applies")
}

func (p *pass) disarms(field *ast.Produced, rule *ast.Rule) bool {
	fallback, ok := expr.ConstantIn(p.imports.Zone(), field.Default, p.Paths.Variable)
	if ok {
		fallback, ok = field.Type.Read(fallback)
	}
	name := field.Name.Text
	given := map[string]value.Value{name: fallback, "reason." + name: fallback}
	if name == "confidence" {
		given["action.confidence"] = fallback
	}
	if p.IsGuard {
		given["judge."+name] = fallback
	}
	opens := value.TruthOf(rule.Kind == ast.Allow)
	return ok && expr.Trial(p.imports.Zone(), rule.Guard, p.mayHoldInRule, given) == opens
}

// fieldsWithoutDefault reports W204, once for each field. It follows assignments back from each branch and argument.
func fieldsWithoutDefault(p *pass) {
	paths, fields := once[string]{}, once[*ast.Produced]{}
	for use := range p.uses(program.Branch, program.Trigger, program.Argument) {
		for pending := []ast.Expr{use.Expr}; len(pending) > 0; pending = pending[1:] {
			for path := range ast.Reads(pending[0]) {
				if !paths.first(path.Name) {
					continue
				}
				if p.Paths.Written(path.Name)&(program.Believed|program.Observed) != 0 {
					continue // the belief answers in place of a blank
				}
				for _, writer := range p.Paths.Find(path.Name).Writers {
					if writer.Kind == program.Assigned {
						pending = append(pending, writer.Value)
					} else if writer.Kind == program.Answered && writer.Field.Default == nil && fields.first(writer.Field) {
						p.missingDefault(writer.Field, use)
					}
				}
			}
		}
	}
}

func (p *pass) missingDefault(field *ast.Produced, use program.Use) {
	what, outcome := "a branch", "without an answer this condition is false, under NOT and `!=` too"
	if use.Role == program.Argument {
		what, outcome = "an argument", "without an answer this argument is undefined"
	}
	p.report("W204", field.Name, "%s depends on `%s`, which has no DEFAULT", what, field.Name.Text).within(use.Expr).
		note(use.Expr, "%s", outcome).help("add a DEFAULT that leads to the safe course")
}
