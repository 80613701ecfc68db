package clientfile

import (
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// Server is one entry of the list. Unless it is disabled, it has either a Command or a URL.
// Its texts are as they were written, with references such as ${env:NAME} in them.
type Server struct {
	Name     string
	Disabled bool

	Command []string // the program, and then its arguments
	Env     []Setting
	EnvFile string
	Dir     string

	URL     string
	Headers []Setting
	// Type names the transport, in lower case. Most entries leave it out.
	Type string

	// Included lists the only tools that the user has turned on, if it lists any. Excluded lists those that are turned off.
	Included, Excluded []string
}

// Setting is a variable or a header.
type Setting struct{ Name, Value string }

// Offers reports whether the user has left a tool of the server turned on.
func (s *Server) Offers(tool string) bool {
	return !slices.Contains(s.Excluded, tool) && (len(s.Included) == 0 || slices.Contains(s.Included, tool))
}

var urlKeys = []string{"url", "serverUrl", "httpUrl"}

func (r *reader) server(name string, entry *hujson.Value) Server {
	s := Server{Name: name}
	s.Disabled = r.says(entry, "disabled", "true") || r.says(entry, "enabled", "false")
	if s.Disabled {
		return s
	}
	s.Command = r.command(entry)
	s.Env = r.settings(r.member(entry, "env"), "`env`")
	s.EnvFile = r.text(r.member(entry, "envFile"), "`envFile`")
	s.Dir = r.text(r.member(entry, "cwd"), "`cwd`")
	s.URL = strings.TrimSpace(r.text(r.member(entry, urlKeys...), "`url`"))
	s.Headers = r.settings(r.member(entry, "headers"), "`headers`")
	s.Type = strings.ToLower(r.text(r.member(entry, "type"), "`type`"))
	s.Included = r.texts(r.member(entry, "includeTools"), "`includeTools`")
	s.Excluded = r.texts(r.member(entry, "disabledTools", "excludeTools"), "`disabledTools`")

	switch {
	case s.Command == nil && s.URL == "":
		r.failf(entry, "the server %.60q has neither a `command` nor a `url`", name)
	case s.Command != nil && s.URL != "":
		r.failf(entry, "the server %.60q has both a `command` and a `url`; remove one", name)
	}
	return s
}

// says reports whether a switch is set to the given word.
func (r *reader) says(entry *hujson.Value, key, word string) bool {
	v := r.member(entry, key)
	written := strings.ToLower(r.text(v, "`"+key+"`"))
	if v != nil && written != "true" && written != "false" {
		r.failf(v, "`%s` must be true or false", key)
	}
	return written == word
}

func (r *reader) command(entry *hujson.Value) []string {
	v := r.member(entry, "command")
	args := r.texts(r.member(entry, "args"), "`args`")
	if v != nil && v.Value.Kind() == '[' {
		return append(r.texts(v, "`command`"), args...)
	}
	program := strings.TrimSpace(r.text(v, "`command`"))
	if program == "" {
		return nil
	}
	// Some clients take a whole line here. A path with a space in it is one program all the same.
	words := strings.Fields(program)
	setsVariable := strings.Contains(words[0], "=")
	if !setsVariable && (len(words) == 1 || strings.ContainsAny(words[0], `/\`)) {
		return append([]string{program}, args...)
	}
	if setsVariable || strings.ContainsAny(program, `"'\|&;<>`) {
		r.failf(v, "`command` is a line for a shell; name the program there, with its arguments in `args` and its variables in `env`")
	}
	return append(words, args...)
}

func (r *reader) settings(v *hujson.Value, what string) (settings []Setting) {
	for _, member := range r.object(v, what) {
		if member.Value.Value.Kind() != 'n' {
			settings = append(settings, Setting{Name: nameOf(member), Value: r.text(&member.Value, "each value of "+what)})
		}
	}
	slices.SortFunc(settings, func(a, b Setting) int { return strings.Compare(a.Name, b.Name) })
	return settings
}
