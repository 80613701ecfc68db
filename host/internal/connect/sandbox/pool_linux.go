package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/agentl-dev/agentl/host/internal/connect/sandbox/internal/warden"
)

// jails holds a program's idle jails. Building one costs more than starting most programs, so a batch builds few.
type jails struct {
	mutex  sync.Mutex
	idle   []*jail
	mounts []warden.Mount
	listed sync.Once
}

func (p *jails) put(j *jail) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = append(p.idle, j)
}

func (p *jails) take() (j *jail) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		j, p.idle = p.idle[last], p.idle[:last]
	}
	return j
}

// takeJail returns an idle jail that still shows the current files, or else a new one.
func (p *Program) takeJail() (*jail, error) {
	p.jails.listed.Do(func() { p.jails.mounts = p.view.mounts() })
	if err := p.makeWrites(); err != nil {
		return nil, err
	}
	mounts, sources := existing(p.jails.mounts)
	for j := p.jails.take(); j != nil; j = p.jails.take() {
		select {
		case <-j.gone:
		default:
			// A mount keeps showing a file that has since been replaced.
			if slices.EqualFunc(j.mounted, sources, func(a, b os.FileInfo) bool { return a == nil && b == nil || os.SameFile(a, b) }) {
				return j, nil
			}
		}
		j.kill()
	}
	j, err := p.newJail(mounts)
	if err == nil {
		j.mounted = sources
	}
	return j, err
}

// existing leaves out the mounts that have no source, and says what stands at each.
func existing(all []warden.Mount) (mounts []warden.Mount, sources []os.FileInfo) {
	sources = make([]os.FileInfo, len(all))
	for i, mount := range all {
		if mount.Access >= warden.Read {
			if sources[i], _ = os.Lstat(mount.Path); sources[i] == nil {
				continue
			}
		}
		mounts = append(mounts, mount)
	}
	return mounts, sources
}

// makeWrites creates what `writes` names and is not there: a file if the name has an extension, and otherwise a folder.
func (p *Program) makeWrites() error {
	for _, path := range p.process.Writes {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if extension := filepath.Ext(path); extension == "" || extension == ".d" || extension == filepath.Base(path) {
			if err := os.MkdirAll(path, 0o777); err != nil {
				return err
			}
			continue
		}
		file, err := p.sandbox.OpenFile(path, os.O_CREATE|os.O_WRONLY)
		if err != nil {
			return err
		}
		file.Close()
	}
	return nil
}

func (p *Program) newJail(mounts []warden.Mount) (*jail, error) {
	s := p.sandbox
	if err := s.admitProcess(); err != nil {
		return nil, err
	}
	j, err := spawnWarden()
	if err != nil {
		s.processes.Done()
		return nil, err
	}
	release, err := s.hold(j.kill)
	go func() {
		<-j.gone
		if release != nil {
			release()
		}
		s.processes.Done()
	}()
	if err != nil {
		return nil, err
	}
	listener, err := j.build(warden.Plan{Mounts: mounts, Dir: p.workDir(), Program: p.path, Args: p.process.Command, Env: p.env})
	if err != nil {
		j.kill()
		return nil, err
	}
	j.proxy = p.proxy.fork()
	server := j.proxy.serve(listener)
	go func() {
		<-j.gone
		server.Close()
	}()
	return j, nil
}
