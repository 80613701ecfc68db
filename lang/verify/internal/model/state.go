package model

import (
	"slices"
	"sort"

	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// The state is never copied at a branch. Each cell keeps its writes, with the time and the condition of each, and a read
// folds them into one symbolic value: the latest write whose condition holds.

// scope is a stretch of the program that runs under one condition. It is open while the executor is inside it.
type scope struct {
	cond   formula
	parent *scope
	open   bool
}

func (x *executor) scope() *scope { return x.scopes[len(x.scopes)-1] }

// here is the condition under which the present statement runs.
func (x *executor) here() formula { return x.scope().cond }

// narrow puts the rest of the enclosing branch under a further condition.
func (x *executor) narrow(cond formula) {
	if cond != always {
		x.scopes = append(x.scopes, &scope{x.And(x.here(), cond), x.scope(), true})
	}
}

// branch executes body where cond holds.
func (x *executor) branch(cond formula, body func()) {
	height, stale := len(x.scopes), x.stale
	x.narrow(cond)
	if x.here() != never || x.ghostly() {
		body()
	}
	for _, s := range x.scopes[height:] {
		s.open = false
		x.stale = x.stale || stale
	}
	x.scopes = x.scopes[:height]
}

// space is one of the stores of a path. Those up to outside are the ones that a lookup tries, in its order.
type space uint8

const (
	locals space = iota
	beliefs
	world
	memory
	outside

	confidence // of the belief
	fleeting   // a silent sensor drops the belief
	degraded   // the last OBSERVE fell back on DEGRADE
	answered   // bound while the sensor's last reading was no silence
	figure     // of the treasury
	spaces
)

// binding is what a cell holds. It may be bound and yet undefined, as a blank is.
type binding struct {
	symbolic.Value
	bound formula
	taint taint
}

func bound(v symbolic.Value, t taint) binding { return binding{v, always, t} }

// cell is one path in one space, with all that was ever written there.
type cell struct {
	key     cellKey
	history []*write
	watched bool // an ALWAYS may read it
}

type cellKey struct {
	depth, place int32 // the frame's depth of delegation, and the path's index there
	space        space
}

type write struct {
	time  int
	scope *scope
	cond  formula
	binding
	// arbitrary makes the binding when it is first needed. Only the head of a loop has one.
	arbitrary func() binding

	merged binding // the cell's content after this write, whichever branches were taken
	ready  bool
	merges int // how many writes lie behind merged
	// unless is a free choice of the adversary under which the write does not take place, or never.
	unless formula
	// unchanged is the content after the last write that cannot be so avoided, and avoided says that all since then are.
	unchanged *binding
	avoided   formula
	// endsPlan marks a write that changes nothing, and follows the last reading that a plan takes of a sensor.
	endsPlan bool
	// twin is the same mark on another cell, which holds the same reading wherever both hold any.
	twin *write
}

func (w *write) content() binding {
	if w.arbitrary != nil {
		w.binding, w.arbitrary = w.arbitrary(), nil
	}
	return w.binding
}

// put writes a cell where cond holds. A nil cell is one that nothing reads.
func (x *executor) put(c *cell, cond formula, b binding) {
	if c == nil || cond == never || b.bound == never && len(c.history) == 0 && len(x.open) == 0 {
		return
	}
	for _, l := range x.open {
		l.learn(x, c, b)
	}
	x.append(c, &write{cond: cond, binding: b, unless: x.unless})
}

func (x *executor) append(c *cell, w *write) {
	x.time++
	w.time, w.scope = x.time, x.scope()
	c.history = append(c.history, w)
	x.stale = x.stale || c.watched
}

func (x *executor) choose(cond formula, then, otherwise binding) binding {
	chosen := binding{x.Choose(cond, then.Value, otherwise.Value), x.If(cond, then.bound, otherwise.bound), then.taint}
	switch {
	case then.bound == never:
		chosen.taint = otherwise.taint
	case otherwise.bound != never:
		chosen.taint = x.ChooseTaint(cond, then.taint, otherwise.taint)
	}
	return chosen
}

// now is the time that stands for the present.
const now = -1

// read returns a cell's content at some time. In the present, a write in an enclosing scope is known to have happened.
func (x *executor) read(c *cell, time int) binding {
	if c == nil {
		return binding{}
	}
	last := len(c.history) - 1
	if time != now {
		return x.merged(c, sort.Search(last+1, func(i int) bool { return c.history[i].time > time })-1)
	}
	const reach = 12
	for i := last; i >= max(0, last-reach) && !c.history[i].endsPlan; i-- {
		if w := c.history[i]; w.scope.open && w.cond == always {
			content := w.content()
			for _, later := range c.history[i+1:] {
				content = x.after(later, content, later.scope.open)
			}
			return content
		}
	}
	return x.merged(c, last)
}

// after returns the content that w leaves. If its scope is certain, only its own condition matters.
func (x *executor) after(w *write, before binding, certain bool) binding {
	cond := w.cond
	if !certain {
		cond = x.And(w.scope.cond, cond)
	}
	if cond == never {
		return before
	}
	return x.choose(cond, w.content(), before)
}

// How much history a path keeps in a large program.
const (
	maxMerges = 6
	maxDepth  = 80
)

// unwritten stands before the first write to each cell.
var unwritten = &write{avoided: always, unchanged: &binding{}}

func (x *executor) merged(c *cell, index int) binding {
	first := index
	for first >= 0 && !c.history[first].ready && (c.history[first].cond != always || c.history[first].scope.cond != always) {
		first--
	}
	last := unwritten
	for _, w := range c.history[max(first, 0) : index+1] {
		if !w.ready {
			x.fold(c, last, w)
		}
		last = w
	}
	return last.merged
}

// fold works out the content after a write from that after the one before.
func (x *executor) fold(c *cell, before, w *write) {
	w.merged, w.merges, w.ready = x.after(w, before.merged, false), before.merges+1, true
	forgets := x.forgetful() && (w.merges > maxMerges || w.endsPlan || x.Tangled(w.merged.Value, maxDepth))
	switch {
	case !x.tracksShortcuts():
	case w.cond == never:
		w.avoided, w.unchanged = before.avoided, before.unchanged
	case w.unless != never:
		w.avoided, w.unchanged = x.And(before.avoided, w.unless), before.unchanged
	default:
		exact := w.merged
		w.avoided, w.unchanged = always, &exact
	}
	if forgets {
		w.merged, w.merges = x.forget(c, w), 0
	}
}

// closeReadings marks the last readings of a plan that has ended. A sensor that so many plans read again that its history is
// forgotten anyway is forgotten there. Otherwise each plan's calls would depend on those of all the plans before it.
func (x *executor) closeReadings() {
	long := func(c *cell) bool { return c != nil && len(c.history) > maxMerges }
	for _, sensor := range x.readAgain {
		path := sensor.Path.Name
		cells := []*cell{x.cell(beliefs, path), x.cell(world, path), x.cell(locals, path), x.cell(answered, path)}
		if !x.forgetful() || !slices.ContainsFunc(cells, long) {
			continue
		}
		var marks [spaces]*write
		for _, c := range cells {
			if c != nil && len(c.history) > 0 && !c.history[len(c.history)-1].endsPlan {
				marks[c.key.space] = &write{cond: never, endsPlan: true}
				x.append(c, marks[c.key.space])
			}
		}
		// In the usual tick each reading is believed before any plan runs. One unknown for both then spares most comparisons.
		if marks[beliefs] != nil && marks[world] != nil && sensor.Degrade == nil && !x.frame.ordersPhases {
			marks[beliefs].twin, marks[world].twin = marks[world], marks[beliefs]
		}
	}
	x.readAgain = x.readAgain[:0]
}

// forgetful reports whether the encoding is large enough to give up exactness for size.
func (x *executor) forgetful() bool {
	const smallEncoding = 10_000
	return !x.Exact && x.Purpose != Scenario && (!x.small || x.Size()-x.firstNode > smallEncoding)
}

// knowledge is a set of bindings.
type knowledge struct {
	shape             symbolic.Shape
	present, absent   bool
	tainted, spotless [len(taint{})]bool
}

func (k *knowledge) widen(a *symbolic.Algebra, b binding, haste symbolic.Haste) (grew bool) {
	note := func(flag *bool, may bool) {
		grew = grew || !*flag && (may || haste == symbolic.Anything)
		*flag = *flag || may || haste == symbolic.Anything
	}
	note(&k.absent, b.bound != always)
	note(&k.present, b.bound != never)
	if b.bound == never {
		return grew
	}
	if b.Defined == b.bound {
		b.Value = b.Certain()
	}
	for i, part := range b.taint {
		note(&k.tainted[i], part != never)
		note(&k.spotless[i], part != always)
	}
	return a.Widen(&k.shape, b.Value, haste) || grew
}

func (k *knowledge) arbitrary(x *executor) binding {
	if !k.present {
		return binding{}
	}
	b := bound(x.Fresh(&k.shape), taint{})
	for i := range b.taint {
		if k.tainted[i] && k.spotless[i] {
			b.taint[i] = x.Choice()
		} else if k.tainted[i] {
			b.taint[i] = always
		}
	}
	if k.absent {
		return x.choose(x.Choice(), binding{}, b)
	}
	return b
}
