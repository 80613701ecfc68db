package engine

// A sensor may read otherwise after a pause for two reasons: the world has moved on, or an action of the run has changed it.
// Only the first may stop a call. This file tells them apart, and keeps the world's changes as shifts.
//
// The World marks the first reading after a pause. If the run has acted since the reading before, the World adds what the sensor
// said as the pause began, which already shows the run's own work. After a crash nobody has seen that, and the tools' declarations
// decide: what they name under EFFECT or SIDE_EFFECT is the run's doing.

import (
	"iter"
	"slices"

	"github.com/agentl-dev/agentl/lang/value"
)

// moment orders the readings, actions and decisions of a run.
type moment int

func (s *session) nextMoment() moment {
	s.moment++
	return s.moment
}

// sensorHistory is what a run remembers of one sensor.
type sensorHistory struct {
	// held is the reading that the program goes by. A survey, or another agent of the run, may have taken a later one.
	held, latest     value.Value
	heldAt, latestAt moment
	fixed            bool // the world cannot change it
	observedIn       int  // the tick of its last OBSERVE
	shifts           []*shift
}

// shift is a sensor's reading on either side of a pause.
type shift struct {
	from, to     value.Value
	fromAt, toAt moment
	deeds        []deed // the run's own, up to the pause
}

// deed is the last time that a tool acted, with the paths that it declares to change.
type deed struct {
	*target
	at moment
}

func (s *session) noteDeed(t *target) {
	if s.moment == 0 || len(t.touches) == 0 {
		return
	}
	s.deeds = slices.DeleteFunc(s.deeds, func(d deed) bool { return d.target == t })
	s.deeds = append(s.deeds, deed{target: t, at: s.nextMoment()})
}

// company yields r, the runs that delegated to it, and the other agents of the file. They all read the same sensors.
func (r *run) company() iter.Seq[*run] {
	return func(yield func(*run) bool) {
		level := r
		for ; level.parent != nil; level = level.parent {
			if !yield(level) {
				return
			}
		}
		for _, member := range level.team.members {
			if !yield(member) {
				return
			}
		}
	}
}

// noteReading enters a reading into the history of every agent that has this sensor.
func (r *run) noteReading(s *sensor, reading *Reading) {
	if reading.Fixed {
		r.sensors[s.index].fixed = true
		return
	}
	now := r.nextMoment()
	for member := range r.company() {
		same := member.agent.sensorAt[s.Path.Name]
		if same == nil {
			continue
		}
		h := &member.sensors[same.index].sensorHistory
		if reading.AfterPause && h.latestAt != 0 {
			moved := &shift{from: h.latest, fromAt: h.latestAt, to: reading.Value, toAt: now, deeds: slices.Clone(r.deeds)}
			if reading.AtPause != nil {
				moved.from, moved.fromAt = *reading.AtPause, now
			}
			h.shifts, r.mayLapse = append(h.shifts, moved), true
		}
		h.latest, h.latestAt = reading.Value, now
	}
}

// beginTick forgets the shifts at the first OBSERVE of a tick, whose decisions are made on the world as it now is.
func (h *sensorHistory) beginTick(tick int) {
	if h.observedIn != tick {
		h.observedIn, h.shifts = tick, nil
	}
}

// survey looks at the sensors that a later call may rest on, before an action can blur what the pause has changed.
// The program is not shown these readings. Those taken since the given moment are not repeated.
func (r *run) survey(since moment) flow {
	for member := range r.company() {
		for _, s := range member.agent.decisive {
			state := &member.sensors[s.index]
			if state.fixed || state.latestAt > since || s.when != nil && !state.answered {
				continue
			}
			if _, f := member.read(s); f == stop {
				return stop
			}
		}
	}
	return proceed
}

// part picks out of a sensor's reading what a path reads of it.
func (s *sensor) part(path string, reading value.Value) value.Value {
	name := s.Path.Name
	switch {
	case path == name:
		return reading
	case value.Under(path, name) && s.isField(path):
		return value.Calculator{}.Reach(reading, path[len(name)+1:])
	case value.Under(path, name):
		return reading.At(path[len(name)+1:])
	}
	return value.Bool(reading.Defined()) // `sensors.NAME.available`
}

// moves reports whether the shift changed a path, and no action of the run accounts for that.
func (m *shift) moves(s *sensor, path string) bool {
	if unchanged(s.part(path, m.from), s.part(path, m.to)) {
		return false
	}
	return !m.declared(m.fromAt, func(touched string) bool { return value.Under(path, touched) || value.Under(touched, path) })
}

// declared reports whether a tool that acted after the given moment names a path that fits.
func (m *shift) declared(after moment, fits func(touched string) bool) bool {
	return slices.ContainsFunc(m.deeds, func(d deed) bool { return d.at > after && slices.ContainsFunc(d.touches, fits) })
}

// worldMoved reports whether a pause has changed a path since its sensor was observed.
func (r *run) worldMoved(s *sensor, path string) bool {
	return slices.ContainsFunc(r.sensors[s.index].shifts, func(m *shift) bool { return m.moves(s, path) })
}
