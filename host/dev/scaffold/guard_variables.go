package scaffold

// A client's file holds secrets in plain text, and nothing in it says which of its values they are. So the host file gets only
// what is plainly none. All else becomes a variable, whose value goes into a private file outside the project.

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/text"
)

// fileValue is a value of the client's file.
type fileValue struct {
	written string // as the host file has it
	content string // as a server gets it
}

// public is a text that may stand in the host file as it is.
func public(content string) fileValue {
	return fileValue{written: hostfile.Verbatim(content), content: content}
}

func (t fileValue) plus(u fileValue) fileValue {
	return fileValue{written: t.written + u.written, content: t.content + u.content}
}

// variables are those that the new host file reads.
type variables struct {
	// workspace is the folder that the client has open.
	workspace string
	// kept holds the values for the private file, by name.
	kept map[string]string
	// passed holds the client's own references, by the name under which it is to pass each on to the guard.
	passed map[string]string
}

func (v *variables) lookup(name string) (string, bool) {
	if content, isKept := v.kept[name]; isKept {
		return content, true
	}
	return os.LookupEnv(name)
}

// hide takes their values out of what another program said.
func (v *variables) hide(said string) string {
	known := new(secret.Set)
	for _, names := range []map[string]string{v.kept, v.passed} {
		for name := range names {
			content, _ := v.lookup(name)
			known.Add(content, secret.Origin{StandIn: "${" + name + "}"})
		}
	}
	return known.Hide(said)
}

// keep puts a value into the private file. The prefix keeps a server's PATH or HOME from becoming the guard's own.
func (v *variables) keep(label, content string) fileValue {
	isTaken := func(name string) bool {
		held, isKept := v.kept[name]
		return isKept && held != content || os.Getenv(name) != ""
	}
	name := "MCP_" + strings.ToUpper(slug(label, "value"))
	if looksLikeKey(content) && !hostfile.NamesCredential(name) {
		name += "_SECRET" // such a name keeps the value out of results and records too
	}
	name = unusedName(name, isTaken)
	v.kept[name] = content
	return fileValue{written: "${" + name + "}", content: content}
}

// looksLikeKey reports whether a value looks random, and is no path.
func looksLikeKey(content string) bool {
	return !filepath.IsAbs(content) && hostfile.LooksRandom(content)
}

// reference matches ${NAME}, ${NAME:-default}, ${env:NAME} and ${input:id}, with the kind, the name and the default.
var reference = text.LazyRegexp(`\$\{(?:(env|input):)?([A-Za-z_/][\w.-]*)(:-[^}]*)?\}`)

// read translates a value. Each part between its references stays in the open if isPublic says so.
func (v *variables) read(label, written string, isPublic func(string) bool) (fileValue, error) {
	literal := func(part string) fileValue {
		if part == "" || isPublic(part) {
			return public(part)
		}
		return v.keep(label, part)
	}
	var whole fileValue
	for {
		match := reference().FindStringSubmatch(written)
		if match == nil {
			return whole.plus(literal(written)), nil
		}
		var before string
		before, written, _ = strings.Cut(written, match[0])
		referred, err := v.refer(match[1], match[2], match[3], literal)
		if err != nil {
			return fileValue{}, err
		}
		whole = whole.plus(literal(before)).plus(referred)
	}
}

func (v *variables) refer(kind, name, fallback string, literal func(string) fileValue) (fileValue, error) {
	switch kind + name {
	case "workspaceFolder", "workspaceRoot":
		return public(v.workspace), nil
	case "userHome":
		home, err := os.UserHomeDir()
		return public(home), err
	case "pathSeparator", "/":
		return public(string(os.PathSeparator)), nil
	}
	spelling := "${" + strings.TrimPrefix(kind+":"+name, ":") + "}"
	if kind == "input" || !variableName().MatchString(name) {
		name = strings.ToUpper(slug(name, "input"))
	}
	content := os.Getenv(name)
	switch {
	case content != "":
		v.passed[name] = spelling
		return fileValue{written: "${" + name + "}", content: content}, nil
	case fallback != "":
		return literal(strings.TrimPrefix(fallback, ":-")), nil
	}
	return fileValue{}, fmt.Errorf("it reads %s, and must be started to list its tools; set the environment variable %s for this command",
		spelling, name)
}

var (
	variableName = text.LazyRegexp(`^[A-Za-z_]\w*$`)
	// filler matches what only joins or switches: a truth value, a small number, punctuation, or the scheme before a token.
	filler = text.LazyRegexp(`(?i)^(true|false|\d{1,2}|[ :/,;=@?&.-]+|(bearer|basic|token) )$`)
	// word matches an ordinary word or number, such as `stdio`, `mcp_server_git`, `v1` or a port.
	word = text.LazyRegexp(`^([a-z]{1,12}([_.-][a-z]{1,12}){0,4}|v?\d{1,5})$`)
	// option matches the name of a command's option. After a single dash, a word may be a letter with its value, as in `-pVALUE`.
	option = text.LazyRegexp(`^(--|-[A-Za-z]|-jar|--[a-z][a-zA-Z-]{1,40})$`)
	// packageName matches a package with a scope or a version.
	packageName = text.LazyRegexp(`^(@[a-z][a-z0-9-]*/[a-z][a-z0-9.-]*(@(latest|[\d.]+))?|[a-z][a-z-]*(@|==)(latest|\d+(\.\d+)+))$`)
	// credentialLabel matches the name of an option or a variable that may hold a credential, however harmless its value looks.
	credentialLabel = text.LazyRegexp(`(?i)token|secret|key|pass|pwd|credential|auth|pin\b|^-[pkta]$`)
)

// setting translates the value of a variable or a header.
func (v *variables) setting(name, written string) (fileValue, error) {
	isMediaType := strings.EqualFold(name, "Accept") || strings.EqualFold(name, "Content-Type")
	hasReference := reference().MatchString(written)
	return v.read(name, written, func(part string) bool {
		return isMediaType || filler().MatchString(part) && (hasReference || !credentialLabel().MatchString(name))
	})
}

// isPublicURL reports whether a URL has only a host and ordinary words. Services put keys into each of its other parts.
func isPublicURL(written string) bool {
	parsed, err := url.Parse(written)
	if err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		return false
	}
	return !slices.ContainsFunc(strings.Split(parsed.Path, "/"), func(part string) bool { return part != "" && !word().MatchString(part) })
}

var notInSlug = text.LazyRegexp(`[^a-z0-9]+`)

// slug makes a name of lower-case letters, digits and `_`. It returns the fallback for a name that has none of those.
func slug(name, fallback string) string {
	const longest = 40
	name = notInSlug().ReplaceAllString(strings.ToLower(name), "_")
	name = strings.Trim(name[:min(len(name), longest)], "_")
	if name == "" {
		return fallback
	}
	return name
}

// unusedName numbers a name if it is taken.
func unusedName(wanted string, isTaken func(string) bool) string {
	name := wanted
	for number := 2; isTaken(name); number++ {
		name = fmt.Sprintf("%s_%d", wanted, number)
	}
	return name
}
