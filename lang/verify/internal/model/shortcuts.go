package model

// The encoding of a large program takes shortcuts: it forgets long histories, and learns in haste what a loop may write.
// Each lets it allow more than the program can do. So what it finds impossible is impossible, but what it finds possible
// may be the shortcut's doing. This file keeps track of them, so that a theorem which needs a run to exist can tell.

import (
	"slices"
	"sort"
	"sync"

	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// shortcut is something that was not worked out. Run.shortcuts finds it by the choices that stand for it.
type shortcut struct {
	// harmless returns a condition under which it makes no difference.
	harmless func() formula
	// of is set for a value that only a sensor gives.
	of version
}

// version is what a sensor has said by the time of one of its readings.
type version struct {
	sensor *place
	time   int
}

func (x *executor) tracksShortcuts() bool { return x.Purpose == Sites && !x.Exact }

// shortcut returns a new choice that stands for something which was not worked out.
func (x *executor) shortcut(harmless formula) formula {
	choice := x.Choice()
	x.Blurred = true
	x.noteShortcut(choice, harmless)
	return choice
}

func (x *executor) noteShortcut(choice, harmless formula) {
	if x.tracksShortcuts() {
		x.shortcuts[choice] = &shortcut{harmless: func() formula { return harmless }}
	}
}

// noteReading takes the choice whether a sensor answers.
func (x *executor) noteReading(sensor *place, answers formula) {
	if x.tracksShortcuts() && sensor != nil {
		x.readings[answers], x.readAt[sensor] = version{sensor, x.time}, append(x.readAt[sensor], x.time)
	}
}

// avoidably executes writes that do not take place where a free choice of the adversary holds.
func (x *executor) avoidably(unless formula, writes func()) {
	x.unless = unless
	writes()
	x.unless = never
}

// forget returns what stands for a cell's content after a write, once the history behind that is dropped.
func (x *executor) forget(c *cell, w *write) binding {
	x.Blurred = true
	var known knowledge
	known.widen(x.Algebra, w.merged, symbolic.Exactly)
	firstNode := x.Size()
	anything := known.arbitrary(x)
	if w.twin != nil && w.twin.ready {
		anything.Value = symbolic.SharingUnknown(anything.Value, w.twin.merged.Value)
	}
	if !x.tracksShortcuts() {
		return anything
	}
	if len(anything.Cases) == 1 && anything.Cases[0].When == always { // no choice would show that a query reads it
		anything = x.choose(x.Choice(), anything, known.arbitrary(x))
	}
	taken := &shortcut{of: x.versionAt(c, w.time), harmless: sync.OnceValue(func() formula {
		return x.And(w.avoided, x.identical(*w.unchanged, anything))
	})}
	for _, choice := range x.ChoicesSince(firstNode) {
		x.shortcuts[choice] = taken
	}
	return anything
}

func (x *executor) identical(before, after binding) formula {
	same := x.And(x.Iff(before.bound, after.bound), x.Identical(before.Value, after.Value))
	for i := range before.taint {
		same = x.And(same, x.Implies(before.bound, x.Iff(before.taint[i], after.taint[i])))
	}
	return same
}

// sensorIn returns the place of a cell that nothing but a sensor of the subject writes, or nil.
func (x *executor) sensorIn(c *cell) *place {
	if c.key.depth > 0 || c.key.space == spaces || x.root.places[c.key.place].written != program.Observed {
		return nil
	}
	return x.root.places[c.key.place]
}

func (x *executor) versionAt(c *cell, time int) version {
	sensor := x.sensorIn(c)
	times := x.readAt[sensor]
	if earlier := sort.SearchInts(times, time); earlier > 0 {
		return version{sensor, times[earlier-1]}
	}
	return version{}
}

// TakesShortcuts reports whether an encoding of the sites has any.
func (r *Run) TakesShortcuts() bool { return len(r.shortcuts) > 0 }

// Faithful returns a condition under which no shortcut bears on whether f holds. It is never, if it finds none.
func (r *Run) Faithful(f formula) formula {
	// What makes one shortcut harmless may rest on another. So many are followed.
	const longestChain = 16
	if !r.TakesShortcuts() {
		return always
	}
	var open []*shortcut
	met, earliest, faithful := map[*shortcut]bool{}, map[*place]int{}, always
	note := func(read version) {
		if time, known := earliest[read.sensor]; read.sensor != nil && (!known || read.time < time) {
			earliest[read.sensor] = read.time
		}
	}
	for range longestChain {
		r.Explore(f, func(choice formula) {
			note(r.readings[choice])
			if s := r.shortcuts[choice]; s != nil && !met[s] {
				met[s], open = true, append(open, s)
				note(s.of)
			}
		})
		f = always
		open = slices.DeleteFunc(open, func(s *shortcut) bool {
			// A sensor may have said anything from the start, so a forgotten reading matters only beside an earlier one.
			matters := s.of.sensor == nil || earliest[s.of.sensor] < s.of.time
			if matters {
				f = r.And(f, s.harmless())
			}
			return matters
		})
		if f == always {
			return faithful
		}
		faithful = r.And(faithful, f)
	}
	return never
}
