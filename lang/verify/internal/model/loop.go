package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// A summarised loop is executed once, as any one of its iterations: each cell that the loop writes starts out holding anything
// that it might write there. That is known only after the body has run, so it is kept as lessons for the next pass.

// lessons is what the passes have learnt of an agent's loops.
type lessons struct {
	summaries map[loopKey]*summary
	lineages  map[lineage]int
	passes    int
	grew      bool
}

// lineage identifies a chain of delegations.
type lineage struct {
	parent int
	by     *ast.Delegate
}

// loopKey names a loop across passes.
type loopKey struct {
	lineage int
	node    ast.Node
	what    string
}

// summary is all that a loop's body may do to what lies outside it.
type summary struct {
	keys      []cellKey
	written   map[cellKey]*knowledge
	queues    bool
	attests   bool
	leftovers []*ast.Plan // the plans that a tick may leave waiting
}

func (s *Subject) lessonsFor(options Options) *lessons {
	if s.lessons == nil {
		s.lessons = map[Purpose]*lessons{}
	}
	if s.lessons[options.Purpose] == nil {
		s.lessons[options.Purpose] = &lessons{summaries: map[loopKey]*summary{}, lineages: map[lineage]int{}}
		// A Proof allows all that Sites does, so it starts from what that has learnt. Sites is not encoded again.
		if learnt := s.lessons[Sites]; learnt != nil && options.Purpose == Proof {
			s.lessons[Proof] = &lessons{summaries: learnt.summaries, lineages: learnt.lineages, passes: 1}
			delete(s.lessons, Sites)
		}
	}
	return s.lessons[options.Purpose]
}

// loop is one execution of a summarised loop.
type loop struct {
	*summary
	frame            *frame
	ticks            bool
	limit            int   // the most iterations, or unlimited
	turns            int64 // the most iterations in a run, through all the loops around it
	entered, repeats formula
	entry, head, end int   // the times before the loop, before the body and after it
	clock            *cell // the count of ticks, in the loop of the run itself
}

// unlimited is the limit of a loop that has none.
const unlimited = 0

// Countless stands for a count that has no bound, or none worth stating.
const Countless = math.MaxInt32

// iterations returns how many runs of the present statement one execution of it stands for.
func (x *executor) iterations() int64 {
	times := int64(1)
	for _, l := range x.open {
		times = min(times*int64(min(cmp.Or(l.limit, Countless), Countless)), Countless)
	}
	return times
}

func (x *executor) haste() symbolic.Haste {
	patience := 0
	if x.small {
		patience = 2
	}
	switch pass := x.pass - patience; {
	case pass <= 0 && (x.small || !x.counting):
		return symbolic.Exactly
	case pass <= 5:
		return symbolic.AnyNumber
	case pass <= 8:
		return symbolic.AnyOfTheKind
	}
	return symbolic.Anything
}

// reckon makes the writes of a value. If it comes from arithmetic, it will be another number next time.
func (x *executor) reckon(e ast.Expr, write func()) {
	sum, ok := e.(*ast.Binary)
	x.counting = ok && sum.Op >= ast.Add
	write()
	x.counting = false
}

func (l *loop) learn(x *executor, c *cell, b binding) {
	if c.key.depth > l.frame.depth {
		return
	}
	known := l.written[c.key]
	if known == nil {
		known = &knowledge{}
		l.keys, l.written[c.key] = append(l.keys, c.key), known
	}
	x.lessons.grew = known.widen(x.Algebra, b, x.haste()) || x.lessons.grew
}

func (x *executor) learnThat(fact *bool) {
	x.lessons.grew, *fact = x.lessons.grew || !*fact, true
}

func (x *executor) summaryOf(node ast.Node, what string) *summary {
	key := loopKey{x.frame.lineage, node, what}
	if x.lessons.summaries[key] == nil {
		x.lessons.summaries[key] = &summary{written: map[cellKey]*knowledge{}}
	}
	return x.lessons.summaries[key]
}

// summarise executes body as any one iteration of a loop. Where first holds it is the first.
// The body returns the condition under which another may follow.
func (x *executor) summarise(s *summary, limit int, first formula, body func(*loop) formula) {
	l := &loop{summary: s, frame: x.frame, limit: limit, entered: x.here(), entry: x.time}
	for _, key := range s.keys {
		c, known := x.frame.cellOf(key), s.written[key]
		changed := x.Choice()
		x.append(c, &write{cond: x.And(first.Not(), changed), unless: changed.Not(), arbitrary: func() binding {
			x.havocs[changed] = c
			if !x.small && x.sensorIn(c) == nil { // what the loop may write was learnt in haste
				x.noteShortcut(changed, changed.Not())
			}
			return known.arbitrary(x)
		}})
	}
	if s.attests {
		x.frame.attestations = append(x.frame.attestations,
			attestation{time: x.time, when: x.And(x.here(), first.Not()), earlier: x.Unknown(symbolic.AnyKind)})
	}
	l.head, x.loops, x.open = x.time, append(x.loops, l), append(x.open, l)
	l.turns, x.frame.entry.looped = x.iterations(), true
	x.branch(always, func() { l.repeats = x.And(body(l), x.here()) })
	l.end, x.open = x.time, x.open[:len(x.open)-1]
}

// repeat executes a loop that runs once or more. One iteration stands for whichever queued a plan,
// so if the body queues any, a second stands for the last.
func (x *executor) repeat(node ast.Node, what string, limit int, body func() formula) {
	s, f := x.summaryOf(node, what), x.frame
	floor, abandoned := f.floor, f.entry.abandoned
	f.floor = len(f.queue)
	x.summarise(s, limit, never, func(*loop) formula { return body() })
	x.gather(f.floor)
	f.floor = floor
	if s.queues {
		f.muted++
		x.branch(x.And(x.Choice(), x.Implies(f.entry.abandoned, abandoned)), func() {
			x.summarise(s, limit, never, func(*loop) formula { return body() })
		})
		f.muted--
	}
}

// unroll executes up to limit iterations, while body returns true. It stops short of a long loop, and the runs that go on are left out.
func (x *executor) unroll(limit, most int, body func(iteration int) formula) {
	x.branch(always, func() {
		for i := 0; i < limit && (x.here() != never || i == 0); i++ {
			if i == most {
				x.unrolled = x.And(x.unrolled, x.here().Not())
				return
			}
			x.narrow(body(i))
		}
	})
}

// How many iterations are spelt out: of a loop that has no more, of one that has no more and whose calls
// may be counted, and of a longer loop in a scenario.
const (
	shortLoop     = 4
	boundedLoop   = 12
	scenarioDepth = 4
)

// longLoop is the most iterations that Options.Long spells out, and alikeTurns the most, through all the loops around a
// statement, where the elements of a list are alike.
const (
	longLoop   = 64
	alikeTurns = 256
)

// CutsLoopsShort reports whether some run has more iterations of a loop than were spelt out.
func (r *Run) CutsLoopsShort() bool { return r.unrolled != always }

// turns returns how many iterations of the present loop a Scenario spells out.
func (x *executor) turns(limit int) int {
	switch {
	case x.Alike && x.spelt*limit <= alikeTurns:
		return limit
	case x.Brief || x.frame.nesting > 1:
		return 2
	case limit <= boundedLoop, x.Long && limit <= longLoop:
		return limit
	}
	return scenarioDepth
}

// iterate executes a loop of one to limit iterations. The body is given the iteration's number, or -1 for any.
func (x *executor) iterate(node ast.Node, limit int, body func(iteration int) formula) {
	switch {
	case limit <= 1:
		x.unroll(limit, limit, body)
	case x.Purpose == Scenario:
		x.frame.nesting++
		turns, around := x.turns(limit), x.spelt
		x.spelt, x.Loops = around*turns, true
		x.unroll(limit, turns, body)
		x.spelt = around
		x.frame.nesting--
	case limit <= shortLoop && x.frame.nesting < 2,
		limit <= boundedLoop && x.frame.nesting == 0 && x.Purpose == Proof && len(x.counters) > 0:
		x.frame.nesting++
		x.unroll(limit, limit, body)
		x.frame.nesting--
	default:
		x.repeat(node, "", limit, func() formula { return body(-1) })
	}
}

// runTicks executes the present frame's run of at most limit ticks, or of any number if limit is 0.
func (x *executor) runTicks(limit, unrolled int) {
	if limit == 1 || unrolled > 0 {
		ticks := max(unrolled, 1)
		x.unroll(ticks, ticks, func(int) formula {
			x.tick()
			return x.until().Not()
		})
		return
	}
	first, f := x.Choice(), x.frame
	if f == x.root {
		x.FirstTick = first
	}
	x.summarise(x.summaryOf(f.Agent, "ticks"), limit, first, func(l *loop) formula {
		l.ticks = true
		x.countTick(l, first, limit)
		// The UNTIL was false, or there would be no further tick.
		x.Constrain(first, x.Or(first, x.And(l.entered, x.until()).Not()))
		for _, plan := range l.leftovers {
			x.enqueue(plan, x.Choice(), Entry{plan, "left waiting by an earlier tick"}, x.anyCause())
		}
		x.gather(0)
		x.tick()
		for _, plan := range f.waitingPlans() {
			if !slices.Contains(l.leftovers, plan) {
				l.leftovers, x.lessons.grew = append(l.leftovers, plan), true
			}
		}
		return x.until().Not()
	})
}

// countTick keeps the number of ticks that have begun, which a proof may measure a counter against.
func (x *executor) countTick(l *loop, first formula, limit int) {
	if x.frame != x.root {
		return
	}
	var most value.Value
	if limit > 0 {
		most = value.Int(int64(limit - 1))
	}
	begun := x.Choose(first, x.integer(0), x.Quantity(value.KindInt, value.Int(1), most))
	x.append(x.ticks, &write{cond: always, binding: bound(begun, taint{})})
	l.head, l.clock = x.time, x.ticks
	x.append(x.ticks, &write{cond: always, binding: bound(x.Increment(begun), taint{})})
}

// until says that the run ends after the present tick.
func (x *executor) until() formula {
	loop := x.frame.Loop
	switch {
	case x.Company && x.frame == x.root && x.Purpose != Scenario:
		return never
	case loop == nil:
		return x.raised(x.frame.busy).Not()
	case loop.Until == nil:
		return never
	}
	return x.test(loop.Until).True
}
