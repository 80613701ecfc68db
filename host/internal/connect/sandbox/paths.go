package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox/internal/warden"
)

// route is how a path reaches its file, which need not exist.
type route struct {
	links []warden.Mount // each symbolic link on the way
	real  string
}

func trace(path string) route {
	const maxLinks = 40
	path, _ = filepath.Abs(path)
	root := filepath.VolumeName(path) + string(filepath.Separator)
	r, rest := route{real: root}, strings.Split(path[len(root):], string(filepath.Separator))
	for len(rest) > 0 {
		next := filepath.Join(r.real, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil || len(r.links) == maxLinks {
			r.real = next
			continue
		}
		r.links = append(r.links, warden.Mount{Path: next, Access: warden.Link, Target: target})
		if filepath.IsAbs(target) {
			r.real = filepath.VolumeName(target) + string(filepath.Separator)
			target = target[len(r.real):]
		}
		rest = append(strings.Split(target, string(filepath.Separator)), rest...)
	}
	return r
}

// stops returns every place at which the route could be changed.
func (r route) stops() []string {
	stops := []string{r.real}
	for _, link := range r.links {
		stops = append(stops, link.Path)
	}
	return stops
}

func (r route) touches(folder string) bool {
	return slices.ContainsFunc(r.stops(), func(stop string) bool { return within(stop, folder) })
}

// within reports whether path is folder or lies below it.
func within(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(folder, string(filepath.Separator)))
	return ok && (rest == "" || rest[0] == filepath.Separator)
}

// fences are the places that tools must keep off, and those that they may write.
type fences struct {
	rules, secrets []route
	unconfined     []route // programs that run with the owner's rights
	writable       []string
}

func fencesOf(config Config) fences {
	var f fences
	for _, rule := range append(slices.Clip(config.Rules), filepath.Join(config.Host.Dir, filepath.Base(config.Host.Source.Name))) {
		f.rules = append(f.rules, trace(rule))
	}
	for _, secret := range config.Secrets {
		f.secrets = append(f.secrets, trace(secret))
	}
	if folder, err := hostfile.VariablesFolder(); err == nil && isFolder(folder) {
		f.secrets = append(f.secrets, trace(folder))
	}
	if self, err := os.Executable(); err == nil {
		f.unconfined = append(f.unconfined, trace(self))
	}
	for _, process := range config.Host.Processes() {
		if process.Confine {
			for _, path := range process.Writes {
				f.writable = append(f.writable, trace(path).real)
			}
		} else if program, err := locate(process.Command[0], config.Host.Dir); err == nil {
			f.unconfined = append(f.unconfined, trace(program))
			if script := scriptOf(process.Command, cmp.Or(process.Dir, config.Host.Dir)); script != "" {
				f.unconfined = append(f.unconfined, trace(script))
			}
		}
	}
	return f
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// check refuses `reads` and `writes` that would put a rule or a secret within a tool's reach.
func (f fences) check(process *hostfile.Process) error {
	for i, path := range slices.Concat(process.Reads, process.Writes) {
		key, granted := "reads", trace(path)
		if i >= len(process.Reads) {
			key = "writes"
			if j := slices.IndexFunc(f.rules, func(rule route) bool { return rule.touches(granted.real) }); j >= 0 {
				return fmt.Errorf("`writes` cannot cover %s, which holds the agent's rules; name a folder of the tool's own",
					f.rules[j].real)
			}
			if j := slices.IndexFunc(f.unconfined, func(program route) bool { return program.touches(granted.real) }); j >= 0 {
				return fmt.Errorf("`writes` cannot cover %s, which runs unconfined", f.unconfined[j].real)
			}
		}
		for _, secret := range f.secrets {
			if secret.touches(granted.real) || within(granted.real, secret.real) {
				return fmt.Errorf("`%s` cannot cover %s, which holds the state or a key", key, secret.real)
			}
		}
		for _, link := range granted.links {
			if f.isWritable(link.Path) {
				return fmt.Errorf("`%s` goes through the link %s, which a tool could have planted", key, link.Path)
			}
		}
	}
	return nil
}

func (f fences) isWritable(path string) bool {
	return slices.ContainsFunc(f.writable, func(folder string) bool { return within(path, folder) })
}

// OpenFile opens a file for the host itself, and with os.O_CREATE makes its folder. Below a folder
// that a tool may write it follows no link out of that folder, since the tool may have planted it.
func (s *Sandbox) OpenFile(path string, flag int) (*os.File, error) {
	folder, name := s.fences().splitAtWritable(path)
	if flag&os.O_CREATE != 0 {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return nil, err
		}
	}
	if name == "" {
		return os.OpenFile(path, flag, 0o666)
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if flag&os.O_CREATE != 0 {
		if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return nil, err
		}
	}
	return root.OpenFile(name, flag|openWithoutWaiting, 0o666)
}

// splitAtWritable returns the outermost folder above path that a tool may write, and the rest.
// With no such folder it returns the path's own, and "".
func (f fences) splitAtWritable(path string) (folder, rest string) {
	folder = filepath.Dir(path)
	for above := folder; len(f.writable) > 0 && above != filepath.Dir(above); above = filepath.Dir(above) {
		if f.isWritable(trace(above).real) {
			folder, rest = above, path[len(above)+1:]
		}
	}
	return folder, rest
}

// locate finds a program beside the host file if its name has a slash, and otherwise on the PATH.
func locate(program, dir string) (string, error) {
	path := program
	if filepath.Base(program) != program && !filepath.IsAbs(program) {
		path = filepath.Join(dir, program)
	}
	return exec.LookPath(path)
}
