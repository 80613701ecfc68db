package sandbox

import (
	"context"
	"net"
	"os/exec"
	"slices"
	"time"
)

// executeBare runs a program with the owner's rights, as a process group of its own.
func (p *Program) executeBare(ctx context.Context, call Call, files standardFiles, counted *traffic) (exit, error) {
	s := p.sandbox
	if err := s.admitProcess(); err != nil {
		return exit{}, notStarted(err)
	}
	defer s.processes.Done()
	env := p.env
	if p.process.Model || len(p.process.Network) > 0 {
		offered, err := p.takeProxy()
		if err != nil {
			return exit{}, notStarted(err)
		}
		defer p.putProxy(offered)
		offered.traffic.Store(counted)
		env = lastOfEach(slices.Concat(env, offered.environment(offered.address)))
	}
	cmd := exec.CommandContext(ctx, p.path)
	cmd.Args, cmd.Dir, cmd.Env = call.CommandOr(p.process.Command), p.workDir(), call.Environment(env)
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

// loopbackProxy is a proxy on the machine's own loopback. Nothing makes an unconfined program use it.
type loopbackProxy struct {
	*proxy
	address string
}

// takeProxy returns one that no other process of the program is using.
func (p *Program) takeProxy() (loopbackProxy, error) {
	s := p.sandbox
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if last := len(p.idleProxies) - 1; last >= 0 {
		idle := p.idleProxies[last]
		p.idleProxies = p.idleProxies[:last]
		return idle, nil
	}
	if s.held == nil {
		return loopbackProxy{}, ErrCut
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return loopbackProxy{}, err
	}
	made := loopbackProxy{proxy: p.proxy.fork(), address: listener.Addr().String()}
	s.listeners = append(s.listeners, made.serve(listener))
	return made, nil
}

func (p *Program) putProxy(idle loopbackProxy) {
	p.sandbox.mutex.Lock()
	defer p.sandbox.mutex.Unlock()
	p.idleProxies = append(p.idleProxies, idle)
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
