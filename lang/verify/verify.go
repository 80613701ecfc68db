// Package verify decides theorems about a checked program, whatever its oracle, sensors, tools and operator answer.
//
// A theorem is proved only if it holds in every run of the engine, and refuted only if it fails there.
// Anything else is undecided, with the reason. Package model encodes the runs; this package asks the questions.
package verify

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/flow"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

type formula = solver.Formula

const (
	never  = solver.False
	always = solver.True
)

// DefaultDepth is the usual limit on the length of a route.
const DefaultDepth = 64

// Options say what surrounds a program.
type Options struct {
	// Depth limits the length of a route in T2 and T5. Zero means DefaultDepth.
	Depth int
	// Trusted reports whether a sensor's readings are free of EXTERNAL. If it is nil, all are.
	Trusted func(path string) bool
	// Copied reports whether a sensor may read back what an EFFECT has copied there, with its provenance. If it is nil, none does.
	Copied func(path string) bool
	// Zone is where a time that names no zone is read. Nil is UTC.
	Zone *time.Location
	// Feeds returns the tools whose calls change what a sensor reads, and the paths by which it is looked up. It may be nil.
	Feeds func(path string) (tools, keys []string)
	// AcceptsAll reports whether a tool is bound to something that cannot refuse a call. If it is nil, none is.
	AcceptsAll func(tool string) bool
	// MayAsk lists whom a guard's tool may ask for more during a call. If it is nil, none may.
	MayAsk func(tool string) []string
	// Replay runs scenarios of an agent on the real engine, under the constitution of root, which is the agent
	// itself or the one that delegates to it. Without it no counterexample can be confirmed, and so no claim refuted.
	Replay func(root, agent *program.Agent, scenarios []*ast.Scenario) []Trial

	// influence returns the graph of who has a say in what. It is built when a theorem first needs it.
	influence func() *flow.Influence
	// adjust, if set, is given each new solver. Tests watch its queries with it, or lower its limits.
	adjust func(*solver.Builder)
}

// Trial is what one scenario came to.
type Trial struct {
	Passed   bool
	Broken   []*ast.Claim
	Attempts []Attempt
}

// Attempt is a call that came to the gate.
type Attempt struct {
	Name     string
	Span     source.Span // of the statement
	Reached  bool        // it got to the host
	Approved bool        // by a human
	// Rule is the rule of a policy that blocked it, and Unconstitutional says that the constitution did.
	Rule             *ast.Rule
	Unconstitutional bool
}

// verifier holds what the theorems about one agent share.
type verifier struct {
	*symbolic.Algebra
	*model.Subject
	Options
	root   *program.Agent
	report *Report

	sites, proof, exact, posed *model.Run
	unrolled, still            map[int]*model.Run // the sites of so many ticks in order: in any world, and in one that does not change
	scenarios                  map[int]*model.Run
	longLoops                  *model.Run         // one tick of a scenario, with its loops spelt out
	likeTurns                  map[int]*model.Run // so many ticks of a scenario whose lists repeat one element
	hopeful                    *symbolic.Algebra  // that of the scenarios
	proved                     []*ast.Claim
	trials                     []Trial // of the agent's own scenarios
	moves                      *atlas
	reactions                  map[string][]*reaction
	assignments                map[int32]formula        // where each SET runs, by the place of its target
	covered                    map[*ast.Rule][]*meeting // the written calls under each prohibition
	bodyOf                     map[ast.Node]*program.Body
	noticesAt                  map[ast.Stmt][]model.Notice
	byTool                     map[string][]*model.Site
	answers                    map[formula]solver.Answer
	calls                      map[string][]*ast.Call // the written ones, by tool
	examples                   map[string]int         // how often each name was given to a counterexample
	unbounded                  []string               // the risky tools that T4 leaves to the model
	handlesFailure             bool                   // some handler takes a VERIFY that fails
	guessedAssignment          bool                   // a limit kept mayAssign from an answer
	unsure                     bool                   // the solver has given up on some query
	watchesShortcuts, misled   bool                   // see withoutShortcuts
}

// Program verifies every agent of a program that has passed the checker.
func Program(p *program.Program, options Options) *Report {
	report := NewReport()
	options.Depth = cmp.Or(options.Depth, DefaultDepth)
	wiring := flow.Wiring{Trusted: options.Trusted, Feeds: options.Feeds}
	options.influence = sync.OnceValue(func() *flow.Influence { return flow.Follow(p, wiring) })
	var delegates []*verifier
	for _, agent := range p.Agents {
		charter, _ := constitution.Resolve(agent.Charter)
		v := newVerifier(&model.Subject{Agent: agent, Constitution: charter, Company: len(p.Agents) > 1}, agent, options, report)
		v.Society = p.Agents
		delegates = v.delegates(delegates)
		v.verify()
	}
	for i := 0; i < len(delegates); i++ {
		delegates = delegates[i].delegates(delegates)
	}
	for _, v := range delegates {
		v.verify()
	}
	if len(p.Agents) > 1 {
		report.Theorems = append(report.Theorems, noDeadlock(p, options.Zone))
	}
	return report
}

func newVerifier(subject *model.Subject, root *program.Agent, options Options, report *Report) *verifier {
	subject.Trusted, subject.Copied, subject.Claims = options.Trusted, options.Copied, subject.Agent.Claims
	v := &verifier{
		Subject: subject, Options: options, root: root, report: report,
		scenarios: map[int]*model.Run{}, answers: map[formula]solver.Answer{}, calls: map[string][]*ast.Call{}, examples: map[string]int{},
		unrolled: map[int]*model.Run{}, still: map[int]*model.Run{}, likeTurns: map[int]*model.Run{},
	}
	v.Algebra, v.AnyCall = v.newAlgebra(5), v.earlierCall
	v.handlesFailure = len(subject.Agent.OnVerifyFail) > 0
	for _, stmt := range subject.Agent.Statements() {
		if call, ok := stmt.(*ast.Call); ok {
			v.calls[call.Tool.Text] = append(v.calls[call.Tool.Text], call)
		}
		if check, ok := stmt.(*ast.Verify); ok && len(check.OnFail) > 0 {
			v.handlesFailure = true
		}
	}
	return v
}

// newAlgebra returns one with room for so many encodings, and a budget that grows with the program.
func (v *verifier) newAlgebra(encodings int) *symbolic.Algebra {
	const workPerExpression, nodesPerExpression = 1000, 30
	a := symbolic.New()
	a.InZone(v.Zone)
	a.Reserve(encodings * nodesPerExpression * len(v.Agent.Uses))
	a.Budget += workPerExpression * len(v.Agent.Uses)
	if v.adjust != nil {
		v.adjust(a.Builder)
	}
	return a
}

// delegates adds to known the agents that this one delegates to.
func (v *verifier) delegates(known []*verifier) []*verifier {
	for s := range program.StatementsOf[*ast.Delegate](v.Agent) {
		child := v.Agent.Delegates[s]
		if child == nil {
			continue
		}
		i := slices.IndexFunc(known, func(other *verifier) bool { return other.Agent.Source.Name == child.Source.Name })
		if i < 0 {
			subject := &model.Subject{Agent: child, Constitution: v.Constitution, Employer: v.root}
			i = len(known)
			known = append(known, newVerifier(subject, v.root, v.Options, v.report))
		}
		known[i].Callers = append(known[i].Callers, s)
	}
	return known
}

const (
	modelIsBoundedTitle = "The model alone cannot set off a tool of HIGH risk or more"
	vouchedForTitle     = "What a tool of HIGH risk or more is given is vouched for"
)

func (v *verifier) verify() {
	first := len(v.report.Theorems)
	defer func() { v.noteAssumptions(v.report.Theorems[first:]) }()
	// The claim by which T11 counts payments must be watched from the first encoding on.
	onePayment := v.paymentClaim()
	v.encodeSites(model.Options{})
	if v.Agent.IsGuard {
		v.verifyGuard(onePayment)
	} else {
		v.withoutShortcuts((*verifier).verifyConduct)
		v.verifyClaimsAndMoney(onePayment)
	}
	v.verifyApprovers()
}

func (v *verifier) encodeSites(options model.Options) {
	options.Purpose = model.Sites
	v.sites, v.byTool = model.Encode(v.Algebra, v.Subject, options), map[string][]*model.Site{}
	for _, site := range v.sites.Sites {
		v.byTool[site.Scope.Name] = append(v.byTool[site.Scope.Name], site)
	}
}

// verifyConduct decides the theorems that every agent gets.
func (v *verifier) verifyConduct() {
	v.Allow(v.Budget/2, func() { v.noDoomedCall(v.theorem("T1", "No written call is always refused by a rule or a cap")) })
	v.Allow(v.Budget/4, func() {
		v.noSilentDeadEnd(v.theorem("T2", "The goal has a route, and no prohibition cuts it in silence"))
	})
	v.noDeadTool(v.theorem("T3", "No tool is shut out by its rules or by the way to its calls"))
	v.modelIsBounded(v.theorem("T4", modelIsBoundedTitle))
	v.Allow(v.Budget/4, func() { v.expectationsAreReachable(v.theorem("T5", "What each scenario expects has a route")) })
	v.riskRestsOnVouchedData(v.theorem("T6", vouchedForTitle))
	v.noWorkOutstanding(v.theorem("T7", "No effect or SET ends the loop while a backlog shows work"))
	v.effectsAreObserved(v.theorem("T9", "A sensor observes each effect that is not INTERNAL"))
}

func (v *verifier) verifyClaimsAndMoney(onePayment *ast.Claim) {
	if len(v.Agent.Claims) > 0 {
		v.Allow(v.Budget-v.Budget/8, func() { v.claimsHold(v.theorem(claimsID, "The author's claims hold")) })
	}
	if outside := v.outsideTreasury(); onePayment != nil || outside != nil {
		v.moneyAtRisk(v.theorem("T11", "The treasury bounds the money that tools are given"), onePayment, outside)
	}
}

func (v *verifier) theorem(id, title string) *Theorem {
	t := &Theorem{
		File: v.Agent.Source.Name, Agent: v.Agent.Name.Text, ID: id, Title: title, Verdict: Proved, Findings: []*Finding{},
		source: v.Agent.Source,
	}
	v.report.Theorems = append(v.report.Theorems, t)
	return t
}

// encoded reports whether there is an encoding of the call sites, and leaves t undecided if not.
func (v *verifier) encoded(t *Theorem) bool {
	if v.sites.Beyond != "" {
		t.giveUp(v.Agent.Name, v.sites.Beyond)
	}
	return v.sites.Beyond == ""
}

func (v *verifier) proofRun() *model.Run {
	if v.proof == nil {
		v.proof = model.Encode(v.Algebra, v.Subject, model.Options{Purpose: model.Proof})
	}
	return v.proof
}

// ask puts a query to the solver, once.
func (v *verifier) ask(fs ...formula) solver.Answer {
	all := v.All(fs...)
	answer, ok := v.answers[all]
	if !ok {
		answer = v.solve(all)
		v.answers[all] = answer
	}
	return answer
}

// someCanHold reports whether one of fs can hold. If none is known to and the solver gives up on one, t is left undecided.
func (v *verifier) someCanHold(t *Theorem, fs []formula) bool {
	return slices.ContainsFunc(fs, func(f formula) bool { return v.ask(f) == solver.Possible }) ||
		slices.ContainsFunc(fs, func(f formula) bool { return v.can(t, v.Agent.Name, true, f) })
}

// can reports whether fs may all hold. If the solver gives up, t is left undecided and the answer is unsure.
func (v *verifier) can(t *Theorem, at ast.Node, unsure bool, fs ...formula) bool {
	answer := v.ask(fs...)
	if answer == solver.Unknown {
		t.giveUp(at, solverGaveUp)
		return unsure
	}
	return answer == solver.Possible
}
