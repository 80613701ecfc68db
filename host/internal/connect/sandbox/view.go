package sandbox

import (
	"cmp"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox/internal/warden"
)

// A jail starts empty, and this file works out what is mounted in it: the system's folders, the program and its interpreter,
// and what `reads` and `writes` grant. The agent's secrets are covered over wherever they would show through one of those.

// system is what every jail sees. /etc is named piece by piece, since much in it is secret from all but root.
var system = [...]string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/passwd", "/etc/group", "/etc/hosts", "/etc/localtime",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/ca-certificates",
}

// System lists the paths that every jail gets, as far as they exist.
func System() []string { return slices.Concat(system[:], warden.Devices[:]) }

// view is what a jail holds, by path.
type view map[string]warden.Mount

func systemView() view {
	v := view{}
	for _, path := range System() {
		v.reveal(trace(path), warden.Read)
	}
	v.put(warden.Mount{Path: "/tmp", Access: warden.Scratch})
	for name, target := range map[string]string{"shm": "/tmp", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"} {
		v.put(warden.Mount{Path: "/dev/" + name, Access: warden.Link, Target: target})
	}
	return v
}

// viewOf works out what a confined program sees.
func viewOf(process *hostfile.Process, program, dir string, f fences) view {
	v, home := systemView(), trace(dir)
	v.install(program, home.real)
	if script := scriptOf(process.Command, cmp.Or(process.Dir, dir)); script != "" {
		v.install(script, home.real)
		if strings.HasSuffix(script, "js") || strings.HasSuffix(script, "ts") {
			v.reveal(trace(filepath.Join(filepath.Dir(script), "node_modules")), warden.Read)
		}
	}
	granted := false
	for access, paths := range map[warden.Access][]string{warden.Read: process.Reads, warden.Write: process.Writes} {
		for _, path := range paths {
			r := trace(path)
			v.reveal(r, access)
			granted = granted || within(home.real, r.real)
		}
	}
	for _, rule := range f.rules {
		v.reveal(rule, warden.Read)
	}
	// The agent's folder and the secrets may lie inside the system, as /usr/src/app does.
	v.reveal(route{links: home.links}, warden.Read)
	if !granted && home.real != "/" {
		v.put(warden.Mount{Path: home.real, Access: warden.Empty})
	}
	if process.Dir != "" {
		v.enter(trace(process.Dir))
	}
	for _, secret := range f.secrets {
		v.conceal(secret.real)
	}
	return v
}

func (v view) put(mount warden.Mount) {
	if held, ok := v[mount.Path]; mount.Path != "" && (!ok || held.Access < mount.Access) {
		v[mount.Path] = mount
	}
}

func (v view) reveal(r route, access warden.Access) {
	for _, link := range r.links {
		v.put(link)
	}
	v.put(warden.Mount{Path: r.real, Access: access})
}

// enter makes a folder that the program can start in. It holds only what the program sees anyway.
func (v view) enter(folder route) {
	v.reveal(route{links: folder.links}, warden.Read)
	if folder.real != "/" && !v.shows(folder.real) {
		v.put(warden.Mount{Path: folder.real, Access: warden.Empty})
	}
}

func (v view) conceal(path string) {
	_, named := v[path]
	if info, err := os.Stat(path); err == nil && (named || v.above(path) >= warden.Read) {
		maps.DeleteFunc(v, func(held string, _ warden.Mount) bool { return within(held, path) })
		v[path] = warden.Mount{Path: path, Access: warden.Blank}
		if info.IsDir() {
			v[path] = warden.Mount{Path: path, Access: warden.Empty}
		}
	}
}

// above returns the access of the nearest mount that path lies below.
func (v view) above(path string) warden.Access {
	for path != filepath.Dir(path) {
		path = filepath.Dir(path)
		if mount, ok := v[path]; ok {
			return mount.Access
		}
	}
	return warden.Empty
}

// shows reports whether a program in the jail finds the real file at path.
func (v view) shows(path string) bool {
	return v[path].Access >= warden.Link || v.above(path) >= warden.Read
}

// mounts lists what has to be mounted, parents first, and leaves out what a parent already gives.
func (v view) mounts() []warden.Mount {
	needed := slices.DeleteFunc(slices.Collect(maps.Values(v)), func(mount warden.Mount) bool {
		parent := v.above(mount.Path)
		return parent >= warden.Read && (mount.Access == warden.Link || mount.Access == parent)
	})
	slices.SortFunc(needed, func(a, b warden.Mount) int { return cmp.Compare(a.Path, b.Path) })
	return needed
}

// install reveals a program, the package that it is part of, and its interpreter.
func (v view) install(program, home string) {
	for range 4 { // the kernel follows no more interpreters either
		r := trace(program)
		v.reveal(r, warden.Read)
		for _, stop := range r.stops() {
			for _, part := range installation(stop, home) {
				v.reveal(trace(part), warden.Read)
			}
		}
		if program = interpreterOf(r.real, home); program == "" {
			return
		}
	}
}

// installation names only the code of a prefix, since one such as ~/.cargo or ~/.local also holds credentials.
func installation(program, home string) []string {
	if before, _, found := strings.Cut(program, "/node_modules/"); found {
		return []string{before + "/node_modules"}
	}
	bin := filepath.Dir(program)
	prefix := filepath.Dir(bin)
	if filepath.Base(bin) == "shims" && !within(home, prefix) && !isAgentsOwn(prefix, home) {
		return []string{prefix} // of pyenv and its like, whose shims lead on to the version in use
	}
	if filepath.Base(bin) != "bin" || prefix == home || bin == home {
		return nil
	}
	libraries := []string{filepath.Join(prefix, "lib"), filepath.Join(prefix, "lib64"), filepath.Join(prefix, "libexec")}
	switch {
	case !isAgentsOwn(prefix, home):
		return append(libraries, bin, filepath.Join(prefix, "pyvenv.cfg"))
	case isCompiled(program):
		return libraries // it cannot start without those that it is linked to
	}
	return nil
}

// isAgentsOwn reports whether a prefix is a part of the agent's project, where a `.env` may lie beside a script.
// What venv or conda has made there holds only code. Nor is ~/.local a part of an agent that stands in the home folder.
func isAgentsOwn(prefix, home string) bool {
	for _, mark := range []string{"pyvenv.cfg", "conda-meta"} {
		if _, err := os.Stat(filepath.Join(prefix, mark)); err == nil {
			return false
		}
	}
	user, err := os.UserHomeDir()
	if err == nil && within(user, home) && strings.HasPrefix(prefix, filepath.Clean(user)+string(filepath.Separator)+".") {
		return false
	}
	return within(prefix, home)
}

func isCompiled(program string) bool { return strings.HasPrefix(startOf(program), "\x7fELF") }

// startOf returns the first bytes of a file, or "" if it cannot be read.
func startOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 256))
	return string(start)
}

// interpreterOf returns the program that a script's first line names.
func interpreterOf(script, dir string) string {
	line, _, _ := strings.Cut(startOf(script), "\n")
	line, isScript := strings.CutPrefix(line, "#!")
	for _, word := range strings.Fields(line) {
		if isScript && filepath.Base(word) != "env" && word[0] != '-' && !strings.Contains(word, "=") {
			path, _ := locate(word, dir)
			return path
		}
	}
	return ""
}

// scriptOf returns the file that a command such as ["python3", "tool.py"] runs, which is as much its program as the first word.
func scriptOf(command []string, dir string) string {
	name := strings.TrimRight(filepath.Base(command[0]), "0123456789.")
	interpreters := []string{
		"sh", "bash", "dash", "zsh", "python", "node", "nodejs", "deno", "bun", "ruby", "perl", "php", "lua", "java", "Rscript",
	}
	if !slices.Contains(interpreters, name) {
		return ""
	}
	for _, arg := range command[1:] {
		if arg == "-c" || arg == "-m" {
			break
		} else if strings.HasPrefix(arg, "-") || arg == "run" {
			continue
		}
		if info, err := os.Stat(absolute(arg, dir)); err == nil && info.Mode().IsRegular() {
			return absolute(arg, dir)
		}
		break
	}
	return ""
}

func absolute(path, dir string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
