package run

// A record is run once, so it must not be decided without a sensor that is only down for now: a guard would close, and the
// record would be refused for good. A fault therefore parks the run, unless the program says with ON UNKNOWN what it does
// without that sensor. A run with no record has nothing to lose, and is shown the fault.

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/flow"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// errUnusable fails a run at the reading, before it can go on as if the sensor were silent.
var errUnusable = errors.New("cannot be used")

func (r *liveRun) readOrPark(path string) (bind.Reading, error) {
	if !r.onRecord() || r.version.goesWithout(path) {
		return r.read(path)
	}
	return r.readOrParkOnFault(path)
}

func (r *liveRun) readOrParkOnFault(path string) (bind.Reading, error) {
	lists := r.neededLists(path)
	sensor := r.agent.executor.Bindings.SourceOf(path)
	service := theSensor(sensor)
	if err := r.postpone(service, runs.ForRoom); err != nil {
		return bind.Reading{}, err
	}
	call := r.beginCall(service)
	patience := bind.Patience{OnlyIfAsked: call.retry}
	for {
		reading, err := r.read(path)
		if err != nil {
			return reading, err
		}
		if reading.Failure == nil {
			reading.Failure = r.missingList(path, reading, lists)
		}
		if reading.Failure == nil {
			return reading, nil
		}
		if reading.Unusable {
			return bind.Reading{}, fmt.Errorf("%s %w: %s", service, errUnusable, r.log.Text(reading.Fault))
		}
		wait, again := patience.Next(*reading.Failure)
		if again && reading.Retriable && action.Sleep(r.ctx, wait) {
			continue
		}
		fault := r.log.Text(reading.Failure.Detail)
		if !reading.Failure.Malformed { // a service that turns one call down is not out of order
			call.fail(fault)
		}
		r.Record(&journal.SensorOutage{Sensor: sensor, Fault: fault, Said: r.log.SealSaid(reading.Failure.Said)})
		return bind.Reading{}, &parked{waitsFor: runs.ForRoom, why: fmt.Sprintf("%s is unavailable: %s", service, fault)}
	}
}

// judgeWentWithout fails a run that went without a sensor and did nothing, so that its record is tried again.
// One that has acted has done what its ON UNKNOWN is for.
func (r *liveRun) judgeWentWithout(stopped *journal.Stopped) {
	switch {
	case r.wentWithout == "":
	case stopped.Status == journal.Failed:
		stopped.Errors = append(stopped.Errors, r.wentWithout)
	case r.Row.Effects == 0:
		stopped.Status, stopped.Why = journal.Failed, r.wentWithout
	default:
		if _, warned := r.session.warned.LoadOrStore(r.wentWithoutPath, true); !warned {
			r.agent.config.Warn(r.wentWithout + "; the program goes on by its ON UNKNOWN")
		}
	}
}

// noteExcused keeps the latest fault that the program was shown as silence.
func (p *playback) noteExcused(sensed *journal.Sensed) {
	if sensed.Excused != "" {
		p.wentWithoutPath, p.wentWithout = sensed.Path, fmt.Sprintf("the sensor `%s` failed: %s", sensed.Path, sensed.Excused)
	}
}

// read asks a sensor once.
func (r *liveRun) read(path string) (bind.Reading, error) {
	reading := r.senses.Sense(r.ctx, path)
	if err := r.ctx.Err(); err != nil {
		// A sensor that was cut off is not a silent one.
		return bind.Reading{}, r.orInterrupted(err)
	}
	if reading.EmptyFile && r.onRecord() && r.restsOnEmpty(path, reading) {
		// A list that is being rewritten, or whose download failed, must not pass for one with no entries.
		const why = "its file is empty, and a rule reads it; for a list with no entries, use a .json file with [] or a table with a header"
		reading.Value, reading.Retriable = value.Value{}, true
		reading.Failure = &gate.Result{Ending: gate.Unavailable, Detail: why}
	}
	return reading, nil
}

// restsOnEmpty reports whether a decision would rest on the reading of an empty file.
func (r *liveRun) restsOnEmpty(path string, empty bind.Reading) bool {
	ownLog := empty.Value.Defined() && r.agent.live.AppendsTo(r.agent.executor.Bindings.SourceOf(path))
	return r.version.restsOn(path, ownLog) || r.current.restsOn(path, ownLog)
}

// sensorNeeds is what a program does with its observed paths. Each part is worked out when it is first needed.
type sensorNeeds struct {
	findNeeded, findRuled, findLists sync.Once

	lists  []string
	needed map[string]bool // some agent observes the path with no ON UNKNOWN
	ruled  map[string]bool // a rule reads the path, or a value that comes from it
	tested map[string]bool // likewise for a WHEN or an IF
}

// goesWithout reports whether every agent that observes a path has an ON UNKNOWN for it.
func (v *version) goesWithout(path string) bool {
	needs := &v.sensorNeeds
	needs.findNeeded.Do(func() {
		needs.needed = map[string]bool{}
		for _, agent := range hostfile.Agents(v.project.Program) {
			for _, sensor := range agent.Sensors {
				provides := func(s *ast.Sensor) bool { return s.Path.Name == sensor.Path.Name && (s.Escalate || s.Degrade != nil) }
				if !slices.ContainsFunc(agent.Sensors, provides) {
					needs.needed[sensor.Path.Name] = true
				}
			}
		}
	})
	return !needs.needed[path]
}

// restsOn reports whether a condition that takes no empty file reads a path. A rule of a POLICY, a REQUIRES and a rule
// of DECIDE take none. Any other condition takes the agent's own log, which has to start empty, for the empty list that it is.
func (v *version) restsOn(path string, ownLog bool) bool {
	needs := &v.sensorNeeds
	needs.findRuled.Do(func() {
		needs.ruled, needs.tested = map[string]bool{}, map[string]bool{}
		for _, agent := range hostfile.Agents(v.project.Program) {
			graph := flow.Trace(agent, func(string) bool { return false })
			addObserved(needs.ruled, originsOfRules(agent, graph))
			addObserved(needs.tested, originsOfConditions(agent, graph))
		}
	})
	return needs.ruled[path] || needs.tested[path] && !ownLog
}

func addObserved(paths map[string]bool, origins []*flow.Origin) {
	for _, origin := range origins {
		if origin.Sources.Has(value.FromObserved) {
			paths[origin.Name] = true
		}
	}
}

func originsOfConditions(agent *program.Agent, graph *flow.Graph) (origins []*flow.Origin) {
	for _, body := range agent.Bodies {
		origins = append(origins, graph.Guard(body.When, nil)...)
		for statement := range ast.Statements(body.Stmts) {
			if branch, ok := statement.(*ast.If); ok {
				origins = append(origins, graph.Guard(branch.Cond, nil)...)
			}
		}
	}
	return origins
}

func originsOfRules(agent *program.Agent, graph *flow.Graph) (origins []*flow.Origin) {
	for _, rule := range agent.Policy.Rules {
		origins = append(origins, graph.Guard(rule.Guard, nil)...)
		for _, tool := range agent.Tools {
			if rule.Covers(tool.Name.Text) {
				origins = append(origins, graph.Guard(rule.Guard, tool)...)
			}
		}
	}
	for _, tool := range agent.Tools {
		origins = append(origins, graph.Guard(tool.Requires, nil)...)
	}
	for _, rule := range agent.Decide.Rules {
		origins = append(origins, graph.Guard(rule.Cond, nil)...)
	}
	return origins
}
