// Package clientfile reads the JSON in which an MCP client lists its servers, as people save or paste it.
//
// The file holds secrets, so an error says where a fault is and never quotes a value.
package clientfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/text"
)

// File is a client's list of servers.
type File struct {
	// Path holds the keys under which the list stands. It is empty for a list or an entry that was pasted by itself.
	Path    []string
	Servers []Server
	// Projects names the projects that have lists of their own, as in Claude Code's ~/.claude.json. Those lists are not read.
	Projects []string
}

// ProjectsAdvice says which projects have servers of their own, and how to guard them.
func (f *File) ProjectsAdvice() string {
	return fmt.Sprintf("the servers under `projects` (%s) are not guarded; "+
		"save a project's `mcpServers` as a file in its folder, and make a guard of that", strings.Join(f.Projects, ", "))
}

// places are where clients keep the list: most of them, then VS Code in mcp.json and in settings.json, and Zed.
var places = [][]string{{"mcpServers"}, {"servers"}, {"mcp", "servers"}, {"context_servers"}}

// maxBrackets bounds the depth of a file, since the parser recurses.
const maxBrackets = 200_000

// Parse finds the servers in a file.
func Parse(file *source.File) (*File, error) {
	r := &reader{file: file}
	root, err := r.parse()
	if err != nil {
		return nil, err
	}
	found := r.find(root)
	found.Projects = r.projectsWithServers(root)
	if r.fault != nil {
		return nil, r.fault
	}
	if len(found.Servers) == 0 && len(found.Projects) > 0 {
		return nil, fmt.Errorf("%s lists no MCP server at its top, and %s", file.Name, found.ProjectsAdvice())
	}
	if len(found.Servers) == 0 {
		return nil, fmt.Errorf("%s lists no MCP server; give a file with `mcpServers` or `servers` at its top, "+
			"or only the entries, each with a `command` or a `url`", file.Name)
	}
	return found, nil
}

// reader keeps the first fault, so that its methods can go on without checking.
type reader struct {
	file *source.File
	// added is how many bytes were put before the file's text.
	added int
	fault error
}

func (r *reader) failf(at *hujson.Value, format string, args ...any) {
	if r.fault == nil {
		place := r.file.Position(int32(max(at.StartOffset-r.added, 0)))
		r.fault = fmt.Errorf("%s:%d:%d: %s", r.file.Name, place.Line, place.Column, fmt.Sprintf(format, args...))
	}
}

var (
	// fence matches the lines around a block that was copied from a Markdown page.
	fence = text.LazyRegexp("(?m)^[ \t]*```[a-z5]*[ \t]*$")
	// startsWithKey matches entries that were copied without the braces around them.
	startsWithKey = text.LazyRegexp(`^(\s|//.*|/\*(?s:.*?)\*/)*"`)
	syntaxFault   = text.LazyRegexp(`(?s)^hujson: line (\d+), column (\d+): (.*)`)
)

func (r *reader) parse() (*hujson.Value, error) {
	text := fence().ReplaceAllStringFunc(r.file.Text, func(line string) string { return strings.Repeat(" ", len(line)) })
	switch {
	case strings.TrimSpace(text) == "":
		return nil, fmt.Errorf("%s is empty", r.file.Name)
	case strings.Count(text, "[")+strings.Count(text, "{") > maxBrackets:
		return nil, fmt.Errorf("%s is past the limit of %d lists and objects; give only its `mcpServers`", r.file.Name, maxBrackets)
	case startsWithKey().MatchString(text):
		text, r.added = "{"+text+"\n}", 1
	}
	root, err := hujson.Parse([]byte(text + "\n")) // a comment must end its line
	if err != nil {
		return nil, r.explain(err)
	}
	return &root, nil
}

// explain words the parser's error without the text that it quotes.
func (r *reader) explain(err error) error {
	parts := syntaxFault().FindStringSubmatch(err.Error())
	if parts == nil {
		return fmt.Errorf("%s is not JSON", r.file.Name)
	}
	cause := parts[3]
	switch {
	case strings.HasSuffix(cause, "unexpected EOF") && !strings.HasPrefix(cause, "invalid literal"):
		cause = "it ends before a quote, a bracket or a comment is closed"
	case strings.HasPrefix(cause, "invalid literal"):
		cause = `a text needs straight double quotes and one line, and a backslash in it is written \\`
	}
	if strings.ContainsAny(r.file.Text, "“”\u00a0") {
		cause += "; the file has curly quotes or no-break spaces, which JSON does not take for plain ones"
	}
	return fmt.Errorf("%s:%s:%s: this is not JSON: %s", r.file.Name, parts[1], parts[2], cause)
}

func (r *reader) find(root *hujson.Value) *File {
	found := &File{}
	if isEntry(root) {
		found.Servers = []Server{r.server("server", root)}
		return found
	}
	for _, path := range places {
		list := root
		for _, key := range path {
			list = r.member(list, key)
		}
		if list == nil || isEntry(list) {
			continue
		}
		if found.Path != nil {
			r.failf(list, "the file has both `%s` and `%s`; give only the one that your client reads", found.Path[0], path[0])
		}
		found.Path, found.Servers = path, r.servers(list)
	}
	isBareList := slices.ContainsFunc(membersOf(root), func(m hujson.ObjectMember) bool { return isEntry(&m.Value) })
	if found.Path == nil && isBareList {
		found.Servers = r.servers(root)
	}
	return found
}

func (r *reader) projectsWithServers(root *hujson.Value) (names []string) {
	for _, project := range membersOf(r.member(root, "projects")) {
		if len(membersOf(r.member(&project.Value, "mcpServers"))) > 0 {
			names = append(names, nameOf(project))
		}
	}
	return names
}

func (r *reader) servers(list *hujson.Value) (servers []Server) {
	for _, member := range r.object(list, "the list of servers") {
		servers = append(servers, r.server(nameOf(member), &member.Value))
	}
	return servers
}

// isEntry tells an entry from a list that has a server named `command` or `url`.
func isEntry(v *hujson.Value) bool {
	return slices.ContainsFunc(membersOf(v), func(member hujson.ObjectMember) bool {
		name := nameOf(member)
		return (name == "command" || slices.Contains(urlKeys, name)) && member.Value.Value.Kind() != '{'
	})
}

func membersOf(v *hujson.Value) []hujson.ObjectMember {
	if v == nil {
		return nil
	}
	if object, isObject := v.Value.(*hujson.Object); isObject {
		return object.Members
	}
	return nil
}

func nameOf(member hujson.ObjectMember) string { return member.Name.Value.(hujson.Literal).String() }

// member returns the value under one of the names that clients have for a key, or nil. Null counts as left out.
func (r *reader) member(v *hujson.Value, names ...string) (found *hujson.Value) {
	for _, member := range membersOf(v) {
		if !slices.Contains(names, nameOf(member)) || member.Value.Value.Kind() == 'n' {
			continue
		}
		if found != nil {
			r.failf(&member.Name, "`%s` is given twice; remove one", names[0])
		}
		found = &member.Value
	}
	return found
}

// object returns the members of an object, which may be left out.
func (r *reader) object(v *hujson.Value, what string) []hujson.ObjectMember {
	if v != nil && v.Value.Kind() != '{' {
		r.failf(v, "%s must be an object, in braces", what)
	}
	seen := map[string]bool{}
	for _, member := range membersOf(v) {
		name := nameOf(member)
		if seen[name] {
			r.failf(&member.Name, "%s has %.60q twice; remove or rename one", what, name)
		}
		seen[name] = true
	}
	return membersOf(v)
}

// text reads a string. A number or a truth value counts as it is written, since people leave the quotes off those.
func (r *reader) text(v *hujson.Value, what string) string {
	if v == nil {
		return ""
	}
	literal, isLiteral := v.Value.(hujson.Literal)
	if !isLiteral || literal.Kind() == 'n' {
		r.failf(v, "%s must be a text, in quotes", what)
		return ""
	}
	if literal.Kind() != '"' {
		return string(literal)
	}
	return literal.String()
}

func (r *reader) texts(v *hujson.Value, what string) (texts []string) {
	if v == nil {
		return nil
	}
	list, isList := v.Value.(*hujson.Array)
	if !isList {
		r.failf(v, "%s must be a list, in square brackets", what)
		return nil
	}
	for i := range list.Elements {
		texts = append(texts, r.text(&list.Elements[i], "each of "+what))
	}
	return texts
}
