package engine

import (
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// agent is a compiled agent. Nothing changes it once Compile has returned.
type agent struct {
	tree   *program.Agent
	family *family
	exprs  *expr.Compiler

	policy *policy.Policy
	// current is the agent's newest version and currentPolicy its policy, in a run that resumes under an older source.
	current       *program.Agent
	currentPolicy *policy.Policy
	// asksTime and asksFigures go by the agent's own source alone.
	asksTime, asksFigures bool

	beliefs  []assignment
	sensors  []*sensor
	sensorAt map[string]*sensor // the first observer of each path
	decisive []*sensor          // those that a survey looks at
	goals    []goal
	// goalInputs and clueInputs are all that the goals and the hypotheses read.
	goalInputs, clueInputs *formula
	tools                  map[string]*tool
	plans                  []*plan
	planNamed              map[string]*plan
	events                 map[string][]*handler
	messages               map[string][]*handler
	entries                map[string]*entry // of a guard, by tool
	rules                  block
	chooser                *question
	onFail                 *recovery
	body                   block
	until                  *expr.Cond
	memory                 memoryLayout
	hypotheses             []*hypothesis
	synthesis              *synthesis
	claims                 []claim
	questions              map[*ast.Reason]*question
	latches                program.Latches
	watched                [][]*expr.Expr // by latch

	slots      runtimeSlots
	confidence *expr.Ref
	clock      *clockSlots
	read       []bool // by slot: whether anything reads there
	initial    []initialFact
	callable   map[string]bool
	assigned   map[string][]ast.Expr // what each path is SET to
	followed   map[string]bool       // the paths at or above one that a formula reads; the origins of others need not be kept
	rollsBack  bool
	constant   func(name string) bool

	idle sync.Pool // of *run
}

// runtimeSlots are the paths that every agent publishes.
type runtimeSlots struct {
	result, blocked, inDoubt, stillFailed, answer program.Slot
	missing, degraded, score, satisfied           program.Slot
	payload, event, messageName, messageFrom      program.Slot
	arguments                                     program.Slot // of a guard
}

type initialFact struct {
	space expr.Space
	slot  program.Slot
	value value.Value
}

// assignment is a BELIEF or an entry of an EFFECT.
type assignment struct {
	slot  program.Slot
	value *expr.Expr
}

func (f *family) compile(tree *program.Agent) *agent {
	if a, ok := f.compiled[tree]; ok {
		return a
	}
	c := expr.NewCompiler(f.scope(tree))
	a := &agent{
		tree: tree, family: f, exprs: c, confidence: c.Ref("confidence"), constant: expr.Constants(tree),
		callable: map[string]bool{}, assigned: map[string][]ast.Expr{}, questions: map[*ast.Reason]*question{},
		followed: map[string]bool{},
		slots: runtimeSlots{
			result:      c.Slot("result"),
			blocked:     c.Slot("last_action.blocked"),
			inDoubt:     c.Slot("last_action.in_doubt"),
			stillFailed: c.Slot("still_failed"),
			answer:      c.Slot("answer"),
			missing:     c.Slot("reason.missing"),
			degraded:    c.Slot("reason.degraded"),
			score:       c.Slot("goal.score"),
			satisfied:   c.Slot("goal.satisfied"),
			payload:     c.Slot("payload"),
			event:       c.Slot("event"),
			messageName: c.Slot("message.name"),
			messageFrom: c.Slot("message.from"),
		},
	}
	f.compiled[tree], f.members = a, append(f.members, a)
	a.policy = policy.Compile(a.exprs, a.tree.Source, &a.tree.Policy)
	for _, belief := range tree.Beliefs {
		a.beliefs = append(a.beliefs, assignment{c.Slot(belief.Path.Name), c.Value(belief.Value)})
	}
	a.compileSensors()
	a.compileGoals()
	a.compileTools()
	a.compileMemory()
	a.compileHypotheses()
	a.compileLatches()
	a.compileBodies()
	a.compileEntries()
	a.compileSynthesis()
	if f.config.Claims && tree == f.root {
		a.compileClaims()
	}
	a.addUndoTools()
	return a
}

func (a *agent) compileCurrent() {
	a.current = a.family.current[a.tree.Name.Text]
	if a.tree == a.family.root {
		a.current = a.family.currentRoot
	}
	if a.current != nil {
		a.currentPolicy = policy.Compile(a.exprs.With(a.family.scope(a.current)), a.current.Source, &a.current.Policy)
	}
}

func (a *agent) compileBodies() {
	a.planNamed = map[string]*plan{}
	for i, written := range a.tree.Plans {
		a.plans = append(a.plans, &plan{name: written.Name.Text, span: written.Span, index: i, latch: a.latches.Plans[written]})
		a.planNamed[written.Name.Text] = a.plans[i]
	}
	for i, written := range a.tree.Plans {
		a.plans[i].when, a.plans[i].body = a.optional(written.When), a.block(written.Body())
		a.plans[i].skippable = a.skippable(written, written.When)
		a.plans[i].condition = a.conditionOf(a.plans[i].when, written.When)
	}
	a.events, a.messages = a.handlers(a.tree.Events), a.handlers(a.tree.OnMessages)
	for _, rule := range a.tree.Decide.Rules {
		a.rules = append(a.rules, a.block([]ast.Stmt{rule})...)
	}
	if reason := a.tree.Decide.Reason; reason != nil {
		a.chooser = a.question(reason)
	}
	a.onFail = a.recovery(a.tree.OnVerifyFail)
	if loop := a.tree.Loop; loop != nil {
		a.body, a.until = a.block(loop.Body), a.optional(loop.Until)
	}
}

// optional compiles an ordinary condition whose absence does not mean true.
func (a *agent) optional(e ast.Expr) *expr.Cond {
	if e == nil {
		return nil
	}
	return a.exprs.Ordinary(e)
}

// finish settles what depends on all that the agent reads, which is known only once its family is compiled.
func (a *agent) finish() {
	// What a run asks of its World must not depend on the current policy, or its records would no longer fit it.
	a.asksTime, a.asksFigures = a.readsClock(), a.exprs.ReadsFigures()
	a.compileCurrent()
	for _, ref := range a.exprs.Refs() {
		switch name := ref.Name; {
		case strings.HasPrefix(name, "judge.") && (strings.HasSuffix(name, ".p") || strings.HasSuffix(name, ".confidence")):
			a.family.program.needs.Probabilities = true
		case strings.HasPrefix(name, "SHARED.") && strings.HasSuffix(name, ".version") && !strings.Contains(name, ".last."):
			a.initial = append(a.initial, initialFact{expr.World, ref.Slot, value.Int(0)})
		}
	}
	if a.readsClock() {
		c := a.exprs
		a.clock = &clockSlots{c.Slot("clock.now"), c.Slot("clock.date"), c.Slot("clock.hour"), c.Slot("clock.weekday")}
	}
	a.read = a.exprs.ReadSlots()
	start := func(space expr.Space, slot program.Slot, b bool) {
		if a.read[slot] {
			a.initial = append(a.initial, initialFact{space, slot, value.Bool(b)})
		}
	}
	start(expr.Locals, a.slots.degraded, false)
	for _, written := range a.tree.Tools {
		t := a.tools[written.Name.Text]
		start(expr.World, t.inDoubt, false)
		start(expr.World, t.available, true)
	}
}

func (a *agent) readsClock() bool {
	for _, ref := range a.exprs.Refs() {
		if strings.HasPrefix(ref.Name, "clock.") {
			return !a.tree.OwnsClock()
		}
	}
	return false
}
