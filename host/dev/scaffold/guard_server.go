package scaffold

// This file turns an entry of a client's file into an [mcp.NAME] table.

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/dev/scaffold/internal/clientfile"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

// upstream is a server behind the new guard.
type upstream struct {
	entry      clientfile.Server
	name       string // in the host file
	variables  *variables
	unconfined bool

	url      fileValue
	command  []fileValue
	dir      fileValue
	settings []namedValue // its variables, or its headers

	reads, writes, network []string // as the host file has them
	// notes tell the user what was decided for this server, and what is left to add.
	notes []string
}

type namedValue struct {
	name string
	fileValue
}

func (u *upstream) notef(format string, args ...any) {
	u.notes = append(u.notes, fmt.Sprintf(format, args...))
}

func (u *upstream) readEndpoint() (err error) {
	if u.entry.Type == "sse" || u.entry.Type == "ws" {
		return fmt.Errorf("its `type` is %s, and agentl speaks only stdio and streamable HTTP; "+
			"most such services have a second address for that, often ending in /mcp", u.entry.Type)
	}
	isPublic := func(part string) bool { return isPublicURL(part) || filler().MatchString(part) }
	if u.url, err = u.variables.read(u.name+"_url", u.entry.URL, isPublic); err != nil {
		return err
	}
	return u.readSettings(u.entry.Headers)
}

func (u *upstream) readSettings(settings []clientfile.Setting) error {
	for _, setting := range settings {
		read, err := u.variables.setting(setting.Name, setting.Value)
		if err != nil {
			return err
		}
		u.settings = append(u.settings, namedValue{name: setting.Name, fileValue: read})
	}
	return nil
}

func (u *upstream) setting(name string) (found fileValue, isSet bool) {
	at := slices.IndexFunc(u.settings, func(s namedValue) bool { return s.name == name })
	if at < 0 {
		return fileValue{}, false
	}
	return u.settings[at].fileValue, true
}

// readEnvironment reads the folder that the server starts in, and its variables.
func (u *upstream) readEnvironment() (err error) {
	if u.entry.EnvFile != "" {
		return errors.New("it has an `envFile`, which agentl does not read; name its variables in `env`, as in \"TOKEN\": \"${TOKEN}\"")
	}
	if u.entry.Dir != "" {
		if err := u.startIn(u.entry.Dir); err != nil {
			return err
		}
	}
	if err := u.readSettings(u.entry.Env); err != nil {
		return err
	}
	for _, setting := range u.settings {
		isTheSystems := slices.Contains([]string{"PATH", "HOME", "TMPDIR", "SHELL"}, setting.name)
		if filepath.IsAbs(setting.content) && exists(setting.content) && !isTheSystems && setting.name != memoryVariable {
			u.reads = append(u.reads, setting.written)
		}
	}
	return nil
}

func (u *upstream) startIn(written string) error {
	dir, err := u.variables.read("cwd", written, anyText)
	if err != nil {
		return err
	}
	u.dir = u.absolute(dir)
	u.reads = append(u.reads, u.dir.written)
	return nil
}

func anyText(string) bool { return true }

// absolute makes a path mean what it meant to the client, wherever the guard is started.
func (u *upstream) absolute(path fileValue) fileValue {
	home, err := os.UserHomeDir()
	switch {
	case filepath.IsAbs(path.content):
		return path
	case err == nil && (path.written == "~" || strings.HasPrefix(path.written, "~/")):
		return public(home).plus(fileValue{written: path.written[1:], content: path.content[1:]})
	}
	base := cmp.Or(u.dir, public(u.variables.workspace))
	return fileValue{written: filepath.Join(base.written, path.written), content: filepath.Join(base.content, path.content)}
}

// findProgram gives the program's whole path, since a client may start the guard with another PATH.
func (u *upstream) findProgram(written string) (fileValue, error) {
	program, err := u.variables.read("program", written, anyText)
	if err != nil {
		return fileValue{}, err
	}
	if path := u.absolute(program); strings.Contains(written, " ") && !exists(path.content) {
		// It may be a whole line, with a key among its words.
		return fileValue{}, errors.New("its `command` names no program; if it holds arguments, put each into `args`")
	}
	if filepath.Base(program.content) != program.content {
		return u.absolute(program), nil
	}
	own, _ := u.setting("PATH")
	for _, folder := range filepath.SplitList(own.content) {
		if found, err := exec.LookPath(filepath.Join(folder, program.content)); err == nil && filepath.IsAbs(found) {
			return public(found), nil
		}
	}
	found, err := exec.LookPath(program.content)
	if err != nil {
		return fileValue{}, fmt.Errorf("its program `%s` is not on the PATH", program.written)
	}
	return public(found), nil
}

// readArguments adds the arguments to the command, and grants what they name.
func (u *upstream) readArguments(args []string) error {
	previous := ""
	for _, arg := range args {
		label, prefix, operand := previous, "", arg
		if name, rest, isJoined := strings.Cut(arg, "="); isJoined && option().MatchString(name) {
			label, prefix, operand = name, name+"=", rest
		}
		read, err := u.readOperand(label, operand)
		if err != nil {
			return err
		}
		u.command = append(u.command, public(prefix).plus(read))
		previous = ""
		if option().MatchString(arg) {
			previous = arg
		}
	}
	return nil
}

// readOperand reads an argument. Its label is the option that it follows, if any.
func (u *upstream) readOperand(label, written string) (fileValue, error) {
	if option().MatchString(written) {
		return public(written), nil
	}
	open, err := u.variables.read(label, written, anyText)
	if err != nil {
		return fileValue{}, err
	}
	path := u.absolute(open)
	if open.content != "" && label != "-m" && exists(path.content) {
		u.grantPath(path)
		return path, nil
	}
	mayBeCredential := credentialLabel().MatchString(label)
	read, err := u.variables.read(cmp.Or(label, u.name+"_argument"), written, func(part string) bool {
		isPlain := word().MatchString(part) || filler().MatchString(part) || packageName().MatchString(part) || isPublicURL(part)
		return isPlain && !mayBeCredential
	})
	if address, err := url.Parse(open.content); err == nil && address.Host != "" {
		u.grantHost(address)
	} else if filepath.IsAbs(open.content) || strings.HasPrefix(open.content, "~/") || strings.HasPrefix(open.content, "./") {
		u.notef("its argument %d looks like a path, and nothing is there; if the server is to make it, add its folder to `writes`",
			len(u.command))
	}
	return read, err
}

// table writes the server's part of the host file.
func (u *upstream) table() string {
	var table strings.Builder
	fmt.Fprintf(&table, "\n[mcp.%s]\n", u.name)
	if u.command == nil {
		fmt.Fprintf(&table, "url = %s\n", quoted(u.url.written))
		table.WriteString(u.settingsLine("headers"))
		return table.String()
	}
	var command []string
	for _, part := range u.command {
		command = append(command, part.written)
	}
	table.WriteString(listLine("command", command))
	if u.dir.written != "" {
		fmt.Fprintf(&table, "cwd = %s\n", quoted(u.dir.written))
	}
	table.WriteString(u.settingsLine("env"))
	if u.unconfined {
		return table.String() + "confine = false\n"
	}
	return table.String() + listLine("reads", sortedSet(u.reads)) + listLine("writes", sortedSet(u.writes)) +
		listLine("network", sortedSet(u.network))
}

func (u *upstream) settingsLine(key string) string {
	var pairs []string
	for _, setting := range u.settings {
		pairs = append(pairs, hostfile.Key(setting.name)+" = "+quoted(setting.written))
	}
	if len(pairs) == 0 {
		return ""
	}
	return key + " = { " + strings.Join(pairs, ", ") + " }\n"
}

func listLine(key string, items []string) string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = quoted(item)
	}
	return key + " = [" + strings.Join(all, ", ") + "]\n"
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// quoted spells a string for TOML, whose escapes include those of JSON.
func quoted(text string) string { return string(value.AppendJSONString(nil, text)) }

// passHome gives an unconfined server the home folder, as a client does. A package manager keeps its cache there.
func (u *upstream) passHome() {
	home, err := os.UserHomeDir()
	if _, isSet := u.setting("HOME"); !isSet && err == nil {
		u.settings = append(u.settings, namedValue{name: "HOME", fileValue: public(home)})
	}
}
