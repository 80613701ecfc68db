package sandbox

import (
	"context"
	"os/exec"
	"slices"
	"time"
)

// executeBare runs a program with the owner's rights, as a process group of its own.
func (p *Program) executeBare(ctx context.Context, variable string, files standardFiles) (exit, error) {
	s := p.sandbox
	if err := s.admitProcess(); err != nil {
		return exit{}, notStarted(err)
	}
	defer s.processes.Done()
	cmd := exec.CommandContext(ctx, p.path)
	cmd.Args, cmd.Dir, cmd.Env = p.process.Command, s.config.Host.Dir, append(slices.Clip(p.env), variable)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = files[0], files[1], files[2]
	cmd.SysProcAttr = ownGroup()
	cmd.Cancel = func() error { return killGroup(cmd.Process.Pid) }
	if err := s.Err(); err != nil {
		return exit{}, notStarted(err)
	}
	err := cmd.Start()
	files.close()
	if err != nil {
		return exit{}, notStarted(err)
	}
	_ = cmd.Wait() // the state says all that the error does
	state := cmd.ProcessState
	if !state.Success() && ctx.Err() != nil {
		return exit{}, context.Cause(ctx)
	}
	s.watchGroup(cmd.Process.Pid)
	if !state.Exited() {
		return exit{code: -1, signal: state.String()}, nil
	}
	return exit{code: state.ExitCode()}, nil
}

// watchGroup lets a kill reach what a program left running.
// It lets go as soon as the group is empty, since its number may then be given to another.
func (s *Sandbox) watchGroup(group int) {
	if !groupLives(group) {
		return
	}
	release, err := s.hold(func() {
		if !s.closing.Load() {
			_ = killGroup(group)
		}
	})
	if err != nil {
		return
	}
	go func() {
		defer release()
		for groupLives(group) {
			select {
			case <-s.alive.Done():
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	}()
}
