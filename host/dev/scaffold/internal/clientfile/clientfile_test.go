package clientfile

import (
	"reflect"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/source"
)

func parse(text string) (*File, error) {
	file, err := source.New("mcp.json", []byte(text))
	if err != nil {
		return nil, err
	}
	return Parse(file)
}

const entry = `{"command": "serve", "args": ["--port", "80"], "env": {"DEBUG": "true"}}`

var sameServer = map[string]string{
	"plain":               `{"mcpServers": {"server": ` + entry + `}}`,
	"with a BOM and CRLF": "\ufeff{\r\n\"mcpServers\": {\"server\": " + entry + "}\r\n}\r\n",
	"with comments":       "/* mine */ {\"mcpServers\": {\"server\": " + entry + ",},} // the end",
	"VS Code":             `{"inputs": [], "servers": {"server": ` + entry + `}}`,
	"VS Code's settings":  `{"editor.fontSize": 12, "mcp": {"servers": {"server": ` + entry + `}}}`,
	"a bare map":          `{"server": ` + entry + `}`,
	"one entry":           entry,
	"without its braces":  "// copied\n\"server\": " + entry + ",",
	"a key with no brace": `"mcpServers": {"server": ` + entry + `}`,
	"from a page":         "```json\n{\"server\": " + entry + "}\n```\n",
	"without quotes":      `{"command": "serve", "args": ["--port", 80], "env": {"DEBUG": true, "UNSET": null}, "url": null}`,
	"as one line":         `{"command": "serve --port 80", "env": {"DEBUG": "true"}, "disabled": false}`,
	"as one list":         `{"command": ["serve", "--port", "80"], "env": {"DEBUG": "true"}}`,
}

func TestEachFormGivesTheSameServer(t *testing.T) {
	want := []Server{{Name: "server", Command: []string{"serve", "--port", "80"}, Env: []Setting{{"DEBUG", "true"}}}}
	for name, text := range sameServer {
		if got, err := parse(text); err != nil || !reflect.DeepEqual(got.Servers, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAFaultIsNamedAndNoValueIsQuoted(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                                            "is empty",
		`{"theme": "hunter2"}`:                           "lists no MCP server",
		`["hunter2"]`:                                    "lists no MCP server",
		`{"url": "hunter2`:                               "mcp.json:2:1: this is not JSON: it ends before",
		`{"command": "C:\hunter2"}`:                      `mcp.json:1:13: this is not JSON: a text needs`,
		`{"command": “hunter2”}`:                         "curly quotes",
		`{"command": "a 'hunter2'"}`:                     "mcp.json:1:13: `command` is a line for a shell",
		`{"command": "a", "args": "b"}`:                  "`args` must be a list",
		`{"command": "K=hunter2 a"}`:                     "`command` is a line for a shell",
		`{"command": []}`:                                "neither a `command` nor a `url`",
		`{"command": "a", "url": "b"}`:                   "both a `command` and a `url`",
		`{"url": "a", "disabled": "maybe"}`:              "`disabled` must be true or false",
		`{"a": {"url": "b"}, "a": {"url": "hunter2"}}`:   `mcp.json:1:21: the list of servers has "a" twice`,
		`{"url": "a", "headers": {"K": ["hunter2"]}}`:    "each value of `headers` must be a text",
		`{"mcpServers": {}, "servers": {"a": {"b": 1}}}`: "has both `mcpServers` and `servers`",
		strings.Repeat("[", maxBrackets+1):               "past the limit",
	} {
		_, err := parse(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range sameServer {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parse(text)
		if err != nil {
			return
		}
		for _, server := range file.Servers {
			if !server.Disabled && (len(server.Command) == 0) == (server.URL == "") {
				t.Errorf("%+v has not exactly one of a command and a URL", server)
			}
		}
	})
}
