package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox/internal/warden"
)

// ErrNotStarted is wrapped by the error for a program that never ran.
var ErrNotStarted = errors.New("the program did not start")

func notStarted(cause error) error { return fmt.Errorf("%w: %w", ErrNotStarted, cause) }

// Program is a command that is ready to be run any number of times, also at once.
type Program struct {
	sandbox *Sandbox
	process *hostfile.Process
	path    string
	env     []string
	proxy   *proxy
	view    view // nil when unconfined
	jails   jails
	// idleProxies belong to an unconfined program, and are under the sandbox's mutex.
	idleProxies []loopbackProxy
}

// Call is what differs between two runs of a Program.
type Call = warden.Call

// exit is how a process ended. The code is -1 after a signal.
type exit struct {
	code   int
	signal string
}

// standardFiles are a process's input, output and errors.
type standardFiles [3]*os.File

// Prepare finds a program and checks what it may reach. It refuses to confine less than was asked.
func (s *Sandbox) Prepare(process *hostfile.Process) (*Program, error) {
	path, err := locate(process.Command[0], s.config.Host.Dir)
	if err != nil {
		return nil, fmt.Errorf("cannot run `%s`: %w", process.Command[0], errors.Unwrap(err))
	}
	if process.Dir != "" && !isFolder(process.Dir) {
		return nil, fmt.Errorf("`cwd` names %s, which is not a folder", process.Dir)
	}
	p := &Program{sandbox: s, process: process, path: path, proxy: s.newProxy(process.Network, process.Model)}
	p.env = []string{"PATH=" + os.Getenv("PATH")}
	if runtime.GOOS == "windows" { // without these a program finds neither sockets nor other programs
		p.env = append(p.env, "SystemRoot="+os.Getenv("SystemRoot"), "PATHEXT="+os.Getenv("PATHEXT"))
	}
	p.env = append(p.env, process.Env...)
	if process.Confine {
		err = p.confine()
	}
	p.env = lastOfEach(p.env)
	return p, err
}

// workDir is the folder that the program starts in.
func (p *Program) workDir() string { return cmp.Or(p.process.Dir, p.sandbox.config.Host.Dir) }

func (p *Program) confine() error {
	s := p.sandbox
	if err := s.fences().check(p.process); err != nil {
		return err
	}
	if level := Probe(); !level.Confines() {
		return fmt.Errorf("this system cannot confine a tool (%s); to run it with all your rights, add `confine = false`", level.Obstacle)
	}
	p.view = viewOf(p.process, p.path, s.config.Host.Dir, s.fences())
	p.env = append(p.env, p.proxy.environment(warden.ProxyAddress)...)
	p.preloadForNode()
	return nil
}

// lastOfEach keeps the last setting of each variable, since programs disagree on which of two counts.
func lastOfEach(env []string) []string {
	var kept []string
	for i, setting := range env {
		name, _, _ := strings.Cut(setting, "=")
		if !slices.ContainsFunc(env[i+1:], func(later string) bool { return strings.HasPrefix(later, name+"=") }) {
			kept = append(kept, setting)
		}
	}
	return kept
}

// execute runs the program to its end, or until ctx ends. It closes files.
func (p *Program) execute(ctx context.Context, call Call, files standardFiles, counted *traffic) (exit, error) {
	defer files.close()
	if err := context.Cause(ctx); err != nil {
		return exit{}, notStarted(err)
	}
	if p.view == nil {
		return p.executeBare(ctx, call, files, counted)
	}
	return p.executeJailed(ctx, call, files, counted)
}

func (f standardFiles) close() {
	for _, file := range f {
		file.Close()
	}
}
