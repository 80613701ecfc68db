package run

// A secret is known by its text only once it has been read, and until then a field that repeats it would reach the model.
// So a run begins by reading the sensors with secrets that its program reads late or never, where that can do no harm.
// The program sees nothing of these readings, and the run keeps only their secrets.

import (
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

func (v *version) sensorsToReadAhead() (names []string) {
	if v.language < program.Language2 {
		return nil
	}
	sensors := v.project.Host.Sensors
	for _, name := range slices.Sorted(maps.Keys(sensors)) {
		if v.engine.Secrets().Touches(name) && !v.alwaysObserves(name) && v.mayReadAhead(sensors[name]) {
			names = append(names, name)
		}
	}
	return names
}

func (v *version) alwaysObserves(sensor string) bool {
	return slices.ContainsFunc(v.project.Program.Agents[0].Sensors, func(observer *ast.Sensor) bool {
		return observer.When == nil && v.isOfSensor(observer.Path.Name, sensor)
	})
}

// mayReadAhead allows a file, and any other sensor that no WHEN or delegation holds back, such as one that only fills
// a tool's placeholder. A sensor is a read, which a run also repeats as it likes.
func (v *version) mayReadAhead(sensor *hostfile.Binding) bool {
	return sensor.Kind == hostfile.KindFile || v.canAskAtStart(sensor, nil)
}

// canAskAtStart is given the sensors whose placeholders have led to this one.
func (v *version) canAskAtStart(sensor *hostfile.Binding, waiting []string) bool {
	host := v.project.Host
	isObserved := slices.ContainsFunc(v.needs.Sensors, func(path string) bool { return v.isOfSensor(path, sensor.Name) })
	isHeldBack := isObserved && !v.alwaysObserves(sensor.Name)
	if isHeldBack || host.LendsModelTo(sensor) || slices.Contains(waiting, sensor.Name) {
		return false
	}
	for _, path := range sensor.Placeholders() {
		origin := v.origin(path)
		isReady := origin.From == hostfile.FromInput ||
			origin.From == hostfile.FromFact && !v.mayChange(path) ||
			origin.From == hostfile.FromSensor && v.canAskAtStart(host.Sensors[origin.Name], append(waiting, sensor.Name))
		if !isReady {
			return false
		}
	}
	return true
}

// mayChange reports whether a fact may come to hold another value than it starts with.
func (v *version) mayChange(fact string) bool {
	for _, tool := range v.project.Host.Tools {
		if tool.SetsPath(fact) {
			return true
		}
	}
	isEffected := func(agent *program.Agent) bool { return agent.Paths.Written(fact)&program.Effected != 0 }
	return slices.ContainsFunc(hostfile.Agents(v.project.Program), isEffected)
}

func (v *version) isOfSensor(path, sensor string) bool {
	origin := v.origin(path)
	return origin.From == hostfile.FromSensor && origin.Name == sensor
}

func (p *playback) learnSecretsAhead() error {
	for _, name := range p.version.readAhead {
		if p.isFunction(name) {
			continue
		}
		sensed, err := recorded(&p.script, "the secrets of `"+name+"`", func(s *journal.Sensed) bool { return s.Path == name })
		switch {
		case sensed != nil:
			p.log.Open("", sensed.Secrets)
		case err == nil:
			err = p.senseAhead(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// senseAhead waits for a service or a command that is down. It does without a file, which may not exist until the run has acted.
func (r *liveRun) senseAhead(sensor string) error {
	read := r.read
	if r.onRecord() && r.version.project.Host.Sensors[sensor].Kind != hostfile.KindFile {
		read = r.readOrParkOnFault
	}
	reading, err := read(sensor)
	if err != nil {
		return err
	}
	secrets := r.log.Paths().Beside(sensor, reading.Value, "")
	r.Record(&journal.Sensed{Path: sensor, Secrets: r.log.Seal("", secrets)})
	return nil
}
