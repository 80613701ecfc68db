// Package model is the symbolic executor. It follows package engine statement by statement, takes every
// branch under its condition, and lets an adversary choose each answer that the world gives.
//
// A loop, the run's own ticks included, is either unrolled or summarised. A summary executes the body
// once, from a state in which each path may hold anything that the loop has ever written there. What
// a loop writes is learnt by executing the program again until nothing new turns up.
package model

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

type (
	formula = solver.Formula
	taint   = symbolic.Taint
)

const (
	never  = solver.False
	always = solver.True
)

// Subject is an agent with what surrounds it.
type Subject struct {
	Agent        *program.Agent
	Constitution *constitution.Constitution
	// Trusted reports whether a sensor's readings are free of EXTERNAL. If it is nil, all are.
	Trusted func(path string) bool
	// Copied reports whether a sensor may read back what an EFFECT has copied there, with its provenance. If it is nil, none does.
	Copied func(path string) bool
	// Callers holds the delegations that start this agent, if it is a delegate.
	Callers []*ast.Delegate
	// Employer is the root agent of a delegate, whose declaration of a tool the gate goes by.
	Employer *program.Agent
	// Company says that the agent shares its file, so that rounds and not its own LOOP end its run.
	Company bool
	// Society holds all the agents of that file, whose calls are in the same history.
	Society []*program.Agent
	// AnyCall returns a call of a tool in any state. Without it a scenario poses no earlier calls.
	AnyCall func(*symbolic.Algebra, *ast.Tool) *CallScope
	// Claims are the ones to watch.
	Claims []*ast.Claim

	layouts map[*program.Agent]*layout
	lessons map[Purpose]*lessons
}

// Purpose is what an encoding is for.
type Purpose uint8

// The purposes.
const (
	// Sites allows every state that a call can meet in a run that is not interrupted.
	Sites Purpose = iota
	// Proof allows all that any run can do: it may be paused before any call, other runs may spend
	// meanwhile, and a payload may bring a key of any name.
	Proof
	// Scenario allows only what a scenario can pose, and unrolls every loop a little. It proves nothing.
	Scenario
)

// Options select an encoding.
type Options struct {
	Purpose Purpose
	// Ticks is how many ticks to unroll. With 0, one tick stands for all.
	Ticks int
	// Exact keeps the whole history of each path, where a large program would forget it to keep queries small.
	// For Sites it takes no other shortcut either.
	Exact bool
	// Posed lets the paths that nothing changes start with any value, as a scenario may pose them.
	Posed bool
	// Brief unrolls the loops of a Scenario only twice.
	Brief bool
	// Long unrolls the outer loops of a Scenario to their MAX, unless that is very high, and lets its earlier calls go further back.
	Long bool
	// Focus limits the earlier calls of a Scenario to those that bear on one claim.
	Focus *ast.Claim
	// Steady keeps a Scenario small: its sensors say after a pause what they said before, and no payment is taken for a duplicate.
	Steady bool
	// Still has each sensor give the same reading, or none, for the whole run.
	Still bool
}

// Run is the encoding of every run of an agent.
type Run struct {
	*symbolic.Algebra
	// Beyond says why the agent could not be encoded. If it is set, nothing else is.
	Beyond string
	// Blurred says that Options.Exact would give a tighter encoding.
	Blurred bool
	// Loops says that a Scenario spells out some loop within a tick.
	Loops bool

	Sites       []*Site
	Assignments []*Assignment
	Notices     []Notice
	// Ends says that the run ends by itself after the last tick, and End is the state then.
	Ends formula
	End  symbolic.Scope
	// FirstTick says that the one tick which stands for all is the first of the run.
	FirstTick formula
	// Unprovable says of an ALWAYS with a tally why induction over the gate does not apply to it.
	Unprovable map[*ast.Claim]string

	rows       []*pastCall // the earlier calls that a Scenario may pose
	admissible formula     // the rules could have let them through

	breaches map[*ast.Claim][]breach
	counters map[*ast.Claim]*cell
	loops    []*loop
	havocs   map[formula]*cell // by the choice whether the earlier iterations of a loop have changed the cell
	// These two are by their choices.
	shortcuts map[formula]*shortcut
	readings  map[formula]version

	root     *frame
	ticks    *cell
	inputs   []input
	stimuli  []stimulus
	incoming []incoming
	depth    int     // how many ticks were unrolled
	unrolled formula // no loop runs longer than it was unrolled
	tidy     formula // nothing happens that a scenario would call an error
}

// Notice is one execution of an ESCALATE or an ASK, by which a human is told.
type Notice struct {
	Stmt    ast.Stmt
	Reached formula
}

// executor holds what one pass over the program needs.
type executor struct {
	*Run
	*Subject
	Options
	lessons  *lessons
	pass     int
	small    bool
	unless   formula          // what avoids the present writes
	readAt   map[*place][]int // the times at which each sensor is read
	counting bool             // the present write is of a result of arithmetic
	// tracksControl says that something reads provenance, so that the control set matters.
	tracksControl bool

	time      int
	steps     int
	spelt     int // how often a Scenario's inner loops spell out the present statement
	firstNode int // the size of the Builder when the pass began
	scopes    []*scope
	open      []*loop
	frame     *frame
	// stale says that something which an ALWAYS reads was written since the last look.
	stale    bool
	payments []payment
	waited   *cell // bound from an ASK until the next action
	// readAgain holds the sensors that the present plan has read after a pause.
	readAgain []*ast.Sensor
	// stillReadings holds what each sensor says in a Still run.
	stillReadings map[*ast.Sensor]binding

	claimsOn   map[string][]*ast.Claim
	invariants []*ast.Claim
	limits     []*limit

	// These three are a Scenario's: what its rules and claims ask, its calls so far, and what stands for each varied input.
	tallies      []*ast.Tally
	past         []*pastCall
	variedValues []symbolic.Value
}

// beyond ends an encoding, with the reason.
type beyond string

// The limits of one encoding.
const (
	maxPasses = 16
	maxSteps  = 2_000_000
	maxNodes  = 20_000_000
	// smallProgram is the most expressions in an agent that is always encoded exactly.
	smallProgram = 200
)

// Encode executes the subject symbolically.
func Encode(a *symbolic.Algebra, subject *Subject, options Options) (run *Run) {
	defer func() {
		a.Sketchy = false
		switch why := recover().(type) {
		case nil:
		case beyond:
			run = &Run{Algebra: a, Beyond: string(why)}
		default:
			panic(why)
		}
	}()
	learnt := subject.lessonsFor(options)
	small := subject.Small() || options.Exact && options.Purpose == Sites
	for range maxPasses {
		x := &executor{
			Subject: subject, Options: options, lessons: learnt, pass: learnt.passes, small: small, spelt: 1,
			stillReadings: map[*ast.Sensor]binding{}, readAt: map[*place][]int{},
		}
		x.Run = &Run{
			Algebra: a, breaches: map[*ast.Claim][]breach{}, counters: map[*ast.Claim]*cell{}, havocs: map[formula]*cell{},
			FirstTick: always, unrolled: always, tidy: always, depth: options.Ticks,
			Unprovable: map[*ast.Claim]string{}, admissible: always,
			shortcuts: map[formula]*shortcut{}, readings: map[formula]version{},
		}
		learnt.grew, a.Sketchy, x.firstNode = false, false, a.Size()
		x.execute()
		if !learnt.grew {
			return x.Run
		}
		learnt.passes++
	}
	panic(beyond("its values pass through too long a chain of paths"))
}

// Small reports whether the agent is short enough to be encoded exactly.
func (s *Subject) Small() bool { return len(s.Agent.Uses) <= smallProgram }

// Afresh returns the subject without what its encodings have learnt, so that another one neither uses nor changes that.
func (s *Subject) Afresh() *Subject {
	apart := *s
	apart.lessons = nil
	return &apart
}

// MaxTicks returns the most ticks in a run, or 0 if there is no bound.
func (s *Subject) MaxTicks() int {
	const usual, ofDelegate = 10, 6
	switch {
	case s.Agent.IsGuard:
		return 1
	case s.Company:
		return 0
	case s.Callers == nil:
		return ticksOf(s.Agent, 0, usual)
	}
	most := 0
	for _, caller := range s.Callers {
		most = max(most, ticksOf(s.Agent, caller.MaxTicks, ofDelegate))
	}
	return most
}

func ticksOf(agent *program.Agent, granted, otherwise int) int {
	own := 0
	if agent.Loop != nil {
		own = agent.Loop.Max
	}
	switch {
	case own > 0 && granted > 0:
		return min(own, granted)
	case own > 0 || granted > 0:
		return max(own, granted)
	}
	return otherwise
}

func (x *executor) execute() {
	x.scopes = []*scope{{cond: always, open: true}}
	x.frame = x.newFrame(x.Agent, nil, nil)
	x.root, x.ticks, x.waited = x.frame, x.ghost(), x.frame.ghost()
	x.tracksControl = x.root.provenance || slices.ContainsFunc(x.Constitution.Rules, func(r constitution.Rule) bool {
		return builtin.Reads(r.Guard, builtin.Sources)
	})
	x.receiveTask()
	x.begin()
	x.poseConstants()
	x.poseHistory()
	x.openClaims()
	x.runTicks(x.MaxTicks(), x.Ticks)
	x.Ends, x.End = x.until(), view{x, x.frame, x.time}
	if x.Purpose == Sites && x.Ticks == 0 {
		started := len(x.Sites)
		x.runOrphans()
		for _, site := range x.Sites[started:] {
			site.Supposed = true
		}
	}
}

// nodesAllowed lets an encoding grow in proportion to the program, and no faster.
func (x *executor) nodesAllowed() int {
	const forAnyProgram, forAnExpression = 150_000, 400
	return min(maxNodes, forAnyProgram+forAnExpression*len(x.Agent.Uses))
}

func (x *executor) step() {
	x.steps++
	x.Sketchy = x.discarded()
	if x.steps > min(maxSteps, x.nodesAllowed()) || x.Size()-x.firstNode > x.nodesAllowed() {
		panic(beyond("it is too large once its loops, plans and delegates are spelt out"))
	}
}

// ghostly reports whether code that cannot run is executed all the same. What it would write is then
// learnt in one pass, and not one link of a chain at a time.
func (x *executor) ghostly() bool {
	const patientPasses = 8
	return x.Purpose != Scenario && (!x.small || x.pass >= patientPasses)
}

// discarded reports whether this is a pass over a long program that has learnt something, and so will be followed by another.
func (x *executor) discarded() bool { return x.lessons.grew && !x.small && x.Purpose != Scenario }

// freely returns a new choice of the adversary, which a scenario does not have.
func (x *executor) freely() formula {
	if x.Purpose == Scenario {
		return never
	}
	return x.Choice()
}

// inProof returns a new choice that only a Proof leaves to the adversary.
func (x *executor) inProof() formula {
	if x.Purpose != Proof {
		return never
	}
	return x.Choice()
}
