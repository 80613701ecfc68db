package scaffold

// This file works out what a server may reach once it is confined, as far as its entry makes that plain.

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
)

// scriptSuffixes end the name of a file that an interpreter runs.
var scriptSuffixes = []string{".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".sh", ".jar", ".dll"}

// grantPath lets a server work in a folder that it is given, as it did before. The gate decides on each call that would.
func (u *upstream) grantPath(path fileValue) {
	info, err := os.Stat(path.content)
	switch {
	case err != nil:
	case info.IsDir():
		u.writes = append(u.writes, path.written)
	case slices.Contains(scriptSuffixes, filepath.Ext(path.content)):
		u.grantPackageOf(path.content)
	default:
		u.reads = append(u.reads, path.written)
		u.notef("it may only read the file %s; if it changes that, as it would a database, add the file's folder to `writes`", path.written)
	}
}

// grantPackageOf shows a script the modules of the package that it is a part of.
func (u *upstream) grantPackageOf(script string) {
	if strings.Contains(filepath.ToSlash(script), "/node_modules/") {
		return // a jail shows those anyway
	}
	home, _ := os.UserHomeDir()
	for folder := filepath.Dir(script); folder != home && folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if exists(filepath.Join(folder, "package.json")) || exists(filepath.Join(folder, "pyproject.toml")) {
			u.reads = append(u.reads, hostfile.Verbatim(folder))
			return
		}
	}
	u.reads = append(u.reads, hostfile.Verbatim(script))
}

func (u *upstream) grantHost(address *url.URL) {
	if address.Scheme != "http" && address.Scheme != "https" {
		u.notef("it is given a %s:// address, and a confined server connects only through an HTTP proxy; it may need `confine = false`",
			address.Scheme)
		return
	}
	if _, isValid := hostfile.ParseDestination(address.Host); isValid {
		u.network = append(u.network, address.Host)
	}
}

// memoryVariable names the file of the reference memory server.
const memoryVariable = "MEMORY_FILE_PATH"

// grantMemory gives the reference memory server a folder, since it would keep its file beside its code, where a jail cannot write.
func (u *upstream) grantMemory(dir string, made *creation) error {
	isMemory := func(part fileValue) bool { return strings.Contains(part.content, "server-memory") }
	file, isSet := u.setting(memoryVariable)
	switch {
	case !isSet && !slices.ContainsFunc(u.command, isMemory):
	case filepath.IsAbs(file.content):
		u.writes = append(u.writes, hostfile.Verbatim(filepath.Dir(file.content)))
		return made.folder(filepath.Dir(file.content), 0o777)
	default:
		folder := filepath.Join(dir, dataFolder, u.name)
		file = public(filepath.Join(folder, "memory.jsonl"))
		u.settings = slices.DeleteFunc(u.settings, func(s namedValue) bool { return s.name == memoryVariable })
		u.settings = append(u.settings, namedValue{name: memoryVariable, fileValue: file})
		u.writes = append(u.writes, hostfile.Verbatim(folder))
		u.notef("its memory starts empty; to keep what it knew, copy the memory.jsonl beside its old code to %s", file.content)
		return made.folderToFill(folder)
	}
	return nil
}

// access says in a line what the server may reach.
func (u *upstream) access() string {
	switch {
	case u.command == nil:
		return "over HTTP"
	case u.unconfined:
		return "NOT confined: it has all your rights"
	}
	parts := []string{"confined"}
	for _, grant := range []struct {
		verb  string
		items []string
	}{{"reads", u.reads}, {"reads and writes", u.writes}, {"connects to", u.network}} {
		if len(grant.items) > 0 {
			parts = append(parts, grant.verb+" "+strings.Join(sortedSet(grant.items), ", "))
		}
	}
	if len(u.reads)+len(u.writes) == 0 {
		parts = append(parts, "no files")
	}
	if len(u.network) == 0 {
		parts = append(parts, "no network")
	}
	return strings.Join(parts, "; ")
}

// writableAbove returns the folder among the server's `writes` that holds a path, or "".
func (u *upstream) writableAbove(resolved *hostfile.File, path string) string {
	process := resolved.Servers[u.name].Process
	path, err := filepath.Abs(path)
	if process == nil || err != nil {
		return ""
	}
	for _, folder := range process.Writes {
		if rest, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(rest) {
			return folder
		}
	}
	return ""
}
