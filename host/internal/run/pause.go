package run

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// This file lets the engine tell what the world changed during a pause from what the run changed before it.
// As a pause begins, the run reads the sensors that its own actions may have changed, and records that without showing the program.
// It then marks the first reading of each sensor after the pause. A run that never pauses reads nothing more.

// sensorUse is what has happened since a sensor was last read.
type sensorUse struct {
	acted bool
	// undeclared says that one of those actions does not declare what it changes.
	undeclared bool
	// pauses is how many this process had counted for the run.
	pauses int
}

// noteSensed completes a reading with what the sensor said as the last pause began.
func (p *playback) noteSensed(path string, reading *engine.Reading) {
	if atPause := p.script.atPause[path]; atPause != nil {
		reading.AtPause = new(p.log.Open(path, atPause.Reading))
		delete(p.script.atPause, path)
	}
	if p.sensed == nil {
		p.sensed = map[string]sensorUse{}
	}
	p.sensed[path] = sensorUse{pauses: p.sensed[path].pauses}
}

// noteActed follows a call that may have changed the world.
func (p *playback) noteActed(call *engine.Action) {
	clear(p.script.atPause)
	for path, use := range p.sensed {
		use.acted, use.undeclared = true, use.undeclared || changesWhatItLikes(call)
		p.sensed[path] = use
	}
}

// changesWhatItLikes reports whether a call has an effect, and names no path that it changes.
func changesWhatItLikes(call *engine.Action) bool {
	tool := call.Tool
	if tool == nil {
		return true
	}
	for range program.Effects(tool) {
		return false
	}
	return len(tool.SideEffects) == 0 && (call.Pays() || tool.Undo.Text != "" || len(tool.Outputs) == 0)
}

// followsPause is called for each new reading, and reports whether it may show a change that the world made during a pause.
func (r *liveRun) followsPause(path string) bool {
	use, wasRead := r.sensed[path]
	if r.sensed == nil {
		r.sensed = map[string]sensorUse{}
	}
	r.sensed[path] = sensorUse{pauses: r.pauses}
	// After a crash, an action that declares nothing may account for any change.
	unaccounted := use.undeclared && r.script.atPause[path] == nil
	return wasRead && use.pauses < r.pauses && !unaccounted
}

// pause comes before the run waits or parks.
func (r *liveRun) pause() {
	ctx := r.ctx
	if ctx.Err() != nil {
		// Ctrl-C is a pause too, but must not be kept waiting.
		const patience = 2 * time.Second
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
	}
	r.senses.Forget()
	for _, path := range slices.Sorted(maps.Keys(r.sensed)) {
		use := r.sensed[path]
		if use.acted && use.pauses == r.pauses && r.agent.Err() == nil && !r.started.DryRun {
			r.senseAtPause(ctx, path)
		}
	}
	r.senses.Forget()
	r.pauses++
}

// senseAtPause does without a reading that fails, as after a crash.
func (r *liveRun) senseAtPause(ctx context.Context, path string) {
	if r.SaveResult(ctx) != nil {
		return // the run's next write fails too, and reports it
	}
	reading := r.senses.Sense(ctx, path)
	if reading.Fault != "" || ctx.Err() != nil {
		return
	}
	sensed := &journal.Sensed{Path: path, Reading: r.log.Seal(path, reading.Value), External: reading.External, AtPause: true}
	r.Record(sensed)
	r.script.noteAtPause(sensed)
}
