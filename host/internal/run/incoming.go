package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// This file starts and resumes the runs of a guard, each of which is one call. They differ from other runs at both ends.
// The start is written with the run's first transaction, which is most often the one that decides the call. The end is left
// to package guard, which stores the answer with it.

// Incoming is a call to a guard.
type Incoming struct {
	action.Incoming
	// Record is a journal.CallRecord.
	Record value.Value
	Relay  *bind.Relay
	// Claim comes first in a new run's first transaction. If it fails, the run leaves nothing behind.
	Claim func(tx *store.Tx, run string) error
	// Unattended says that no client waits. The run then only records how it stands, and sends nothing.
	Unattended bool
}

// CallEnd is a call's run that has ended or parked. Nothing of that is stored before Commit or CommitSoon.
type CallEnd struct {
	journal.Account
	WaitsFor runs.Wait
	// Receipt is empty if this process took the call neither to the gate nor further.
	Receipt action.Receipt
	// Outage says that an oracle or a sensor has kept the call from being judged.
	Outage bool
	// Paused says that the agent's pause has kept the call from being decided.
	Paused bool
	// Sent says that this process has sent the call to its tool.
	Sent bool
	// Harmless says that the run is on disk, and has sent nothing that has an effect.
	Harmless bool

	run *liveRun
}

// Project returns the files that are in force.
func (a *Agent) Project() *project.Project { return a.current.Load().project }

// Signed reports whether those are signed.
func (a *Agent) Signed() bool { return a.current.Load().signed }

// Store returns the store that the agent was opened on.
func (a *Agent) Store() *store.Store { return a.store }

// Bindings returns the agent's connections.
func (a *Agent) Bindings() *bind.Set { return a.executor.Bindings }

// Secrets returns the paths under NEVER SEND.
func (a *Agent) Secrets() expr.Secrets { return a.current.Load().engine.Secrets() }

// Warn tells the owner of what goes wrong without stopping anything.
func (a *Agent) Warn(text string) { a.config.Warn(text) }

// Context ends when the agent is stopped, with Err as its cause.
func (a *Agent) Context() context.Context { return a.executor.Watcher.Context() }

// Halt stops the agent in this process, for a failure after which it must not go on.
func (a *Agent) Halt(cause error) { a.executor.Watcher.Halt(cause) }

// Check fails if the agent may not act.
func (a *Agent) Check(tx *store.Tx) error { return a.executor.Watcher.Check(tx) }

// Admit is Check for a transaction that takes a run up. It also fails, with kill.ErrPaused, while the agent is paused.
func (a *Agent) Admit(tx *store.Tx) error { return a.executor.Watcher.Admit(tx) }

// refuseGuard keeps a guard from being run on records.
func refuseGuard(loaded *project.Project) error {
	if agents := loaded.Program.Agents; len(agents) > 0 && agents[0].IsGuard {
		return fmt.Errorf("`%s` is a GUARD, whose calls come from an MCP client; `agentl guard` serves it", agents[0].Name.Text)
	}
	return nil
}

// BeginGuard starts the session in which a guard's calls run.
func (a *Agent) BeginGuard(ctx context.Context) (*Session, error) {
	if current := a.current.Load(); !current.isGuard() {
		return nil, fmt.Errorf("`%s` is an AGENT and no GUARD; `agentl run` runs it", current.project.Program.Agents[0].Name.Text)
	}
	a.executor.Watcher.AllowSleep()
	return a.begin(ctx, Options{}, "", runs.ByKey)
}

// Holder is how the store knows this process.
func (s *Session) Holder() string { return s.pass.Holder }

// Take passes the lease of an unfinished run that no living process has to this one. ResumeCall must follow.
func (s *Session) Take(tx *store.Tx, row *runs.Run) { row.Take(tx, s.pass.Holder, s.pass.Number) }

// StartCall runs a new call. An error is that of its Claim, or says that the agent can run nothing for now.
func (s *Session) StartCall(ctx context.Context, call *Incoming) (*CallEnd, error) {
	if err := s.agent.catchUp(ctx); err != nil {
		return nil, err
	}
	current := s.agent.current.Load()
	started, log := s.opening(current, input.Record{Value: call.Record}, nil)
	row := s.pass.NewCall(s.agent.id)
	log.Run = row.ID
	recorder := &action.Recorder{Store: s.agent.store, Row: row, Log: log, Account: journal.NewAccount(row.ID)}
	// As a booking, the claim is saved before the run waits for a judge or a sensor. So a call that is sent again asks neither.
	recorder.Book(func(tx *store.Tx) error { return call.Claim(tx, row.ID) })
	recorder.Record(started)
	return s.playCall(ctx, &liveRun{playback: newPlayback(current, started, log), Recorder: recorder, current: current}, call)
}

// ResumeCall goes on with a run after Take. It uses the answers on record, so no judge is asked again.
func (s *Session) ResumeCall(ctx context.Context, row runs.Run, call *Incoming) (*CallEnd, error) {
	run := s.resumption(row)
	err := s.agent.catchUp(ctx)
	if err == nil {
		run.current = s.agent.current.Load()
		err = s.agent.store.View(context.WithoutCancel(ctx), row.Agent, run.load)
	}
	if errors.Is(err, errUnfitSource) || errors.Is(err, errOutdated) {
		return s.withoutProgram(run, errOutdated), nil
	}
	if err != nil {
		s.agent.releaseLater(row.Abandon)
		return nil, err
	}
	return s.playCall(ctx, run, call)
}

// withoutProgram ends a run whose source cannot be run any more, unless its call is in doubt.
func (s *Session) withoutProgram(run *liveRun, cause error) *CallEnd {
	run.session, run.agent = s, s.agent
	run.Log = journal.NewLog(run.current.engine.Secrets())
	run.Log.Run = run.Row.ID
	run.playback = newPlayback(run.current, &journal.Started{}, run.Log)
	stopped := &journal.Stopped{Status: journal.Failed, Why: cause.Error()}
	run.Row.WaitsFor = runs.ForNothing
	if run.Row.InFlight {
		stopped.Status, run.Row.WaitsFor = journal.Waiting, runs.ForResolve
	}
	run.stop(stopped, nil)
	return &CallEnd{Account: run.Account, WaitsFor: run.Row.WaitsFor, run: run}
}

func (s *Session) playCall(ctx context.Context, run *liveRun, call *Incoming) (*CallEnd, error) {
	run.session, run.agent, run.incoming = s, s.agent, call
	stopped, _, err := run.playObserved(ctx, nil)
	if err != nil {
		return nil, run.abandonCall(err)
	}
	end := &CallEnd{Receipt: run.receipt, Sent: run.sent, Outage: run.Row.WaitsFor == runs.ForRoom, run: run}
	end.Paused = stopped.Status == journal.Waiting && stopped.Why == errPaused.why
	run.limitParking(stopped)
	run.stop(stopped, nil)
	end.Account, end.WaitsFor = run.Account, run.Row.WaitsFor
	end.Harmless = run.log.Commits() > 0 && !run.asked && !run.sentEffect && stopped.Status != journal.Waiting
	return end, nil
}

// limitParking lets a call park only for its owner. Nothing else would ever take it up again.
func (r *liveRun) limitParking(stopped *journal.Stopped) {
	switch {
	case stopped.Status != journal.Waiting:
	case r.Row.InFlight:
		r.Row.WaitsFor = runs.ForResolve
	case r.asked:
		r.Row.WaitsFor = runs.ForHuman // so that an outage does not cost it its approval
	case r.Row.WaitsFor == runs.ForRoom:
		stopped.Status, r.Row.WaitsFor = journal.Failed, runs.ForNothing
	default:
		stopped.Status, r.Row.WaitsFor = journal.Cancelled, runs.ForNothing
	}
}

func (r *liveRun) abandonCall(err error) error {
	if r.log.Commits() > 0 || r.Row.Lease > 1 {
		r.agent.releaseLater(r.Row.Abandon)
	}
	return err
}

// Commit stores the run's end, and whatever also writes.
func (e *CallEnd) Commit(ctx context.Context, also func(*store.Tx) error) error {
	commit := e.run.Commit
	// A success that a power cut loses leaves its call in doubt, which is safe. A payment's books wait for the disk all the same.
	if result := e.Receipt.Result; result != nil && result.Ending == gate.Done && e.run.sentEffect && e.Receipt.Decided.PaymentKey() == "" {
		commit = e.run.CommitUnsynced
	}
	if err := commit(ctx, also); err != nil {
		return e.run.abandonCall(err)
	}
	return nil
}

// CommitSoon is Commit for a Harmless run, whose answer need not wait for it.
func (e *CallEnd) CommitSoon(also func(*store.Tx) error, done func(error)) {
	e.run.CommitSoon(also, done)
}

// ReplyOf makes a reply from the outputs on record, for a call that has none from a binding. It is nil if there are none.
func (e *CallEnd) ReplyOf(tool string) []byte {
	if len(e.run.outputs.Fields()) == 0 {
		return nil
	}
	return e.run.senses.ReplyOf(tool, e.run.outputs)
}

// Hide takes the run's secrets out of a message.
func (e *CallEnd) Hide(text string) string { return e.run.log.Text(text) }

func (r *liveRun) describeIncoming(call *engine.Action, described *action.Action) {
	described.Incoming = &r.incoming.Incoming
	countCall := described.OnSend
	described.OnSend = func() {
		countCall()
		r.sent, r.sentEffect = true, described.HasEffect
	}
	// MCP says by itself whether a call has succeeded. But a reply of another shape may hold a secret where no path finds it.
	binding := r.current.project.Host.Tools[call.Name]
	if binding != nil && binding.Kind == hostfile.KindMCP && !call.Pays() && !r.log.Paths().Touches(bind.OutputsPath(call.Name)) {
		described.OutputBreach = nil
	}
}

// unknownTool stands in a decision for a tool that the guard does not declare.
const unknownTool = "(unknown)"

// dropStrangeNames takes out of a refused call the names that its client has made up. The chain keeps the names in a decision
// for ever, while the input record, which holds the call whole, can be erased.
func dropStrangeNames(call *engine.Action) {
	if call.Breach == "" {
		return
	}
	if call.Tool == nil {
		call.Name, call.Args = unknownTool, nil
		return
	}
	call.Args = slices.DeleteFunc(slices.Clone(call.Args), func(arg policy.Arg) bool { return !declares(call.Tool, arg.Name) })
}

// learnStrayArguments makes a secret of each argument that is not where its tool declares it, if any input is under NEVER SEND.
// A model that misspells the name of that input, or of its tool, has still sent the secret.
func (v *version) learnStrayArguments(log *journal.Log, record value.Value) {
	guard := v.project.Program.Agents[0]
	isSecret := func(input *ast.Input) bool { return log.Paths().Touches(input.Name.Text) }
	takesSecret := func(tool *ast.Tool) bool { return slices.ContainsFunc(tool.Inputs, isSecret) }
	if log.Paths().Empty() || !slices.ContainsFunc(guard.Tools, takesSecret) {
		return
	}
	name, args, fault := journal.ReadCall(record)
	for _, arg := range args.Fields() {
		if fault != "" || !declares(guard.ToolNamed[name], arg.Name) {
			log.Known().AddValue(arg.Value, secret.Origin{})
		}
	}
}

// declares reports whether a tool, which may be nil, has an input.
func declares(tool *ast.Tool, name string) bool {
	return tool != nil && slices.ContainsFunc(tool.Inputs, func(input *ast.Input) bool { return input.Name.Text == name })
}

// guardedToolActs does not go by a missing SIDE_EFFECT alone, since an imported tool declares none whatever it does.
func guardedToolActs(tool *ast.Tool) bool { return tool.HasEffect() || tool.Risk.Text != "LOW" }

// leaveAsItIs parks an unattended run at its call.
func leaveAsItIs(call *engine.Action, inFlight bool) error {
	if inFlight {
		return &parked{waitsFor: runs.ForResolve, why: (&action.DoubtError{Tool: call.Name}).Error()}
	}
	return &parked{waitsFor: runs.ForHuman, why: "it waits for the same call to be sent again"}
}
