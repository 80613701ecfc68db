package hostfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/secret"
)

// variables matches ${NAME}, and $${NAME}, which stands for that text itself.
var variables = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$?\$\{[A-Za-z_]\w*\}`) })

// Resolve returns the copy of a faultless file that a run uses: its paths are absolute, given that the file
// stands in dir, and ${NAME} is replaced by what lookup (os.LookupEnv) gives. The copy holds secrets, so
// any message that may quote it goes through its Secrets.
//
// A command that needs only some tables names them ("oracle", "wallet", "kill", "mcp"…), so that a
// variable which only the others read may be unset. The others then hold their defaults.
// A fault of [input] alone is kept in its Unresolved, since a worker and a run on other records never read that source.
func (f *File) Resolve(dir string, lookup func(string) (string, bool), only ...string) (*File, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	root := f.root
	if len(only) > 0 {
		root = &node{kind: unstable.Table, named: map[string]*node{}}
		for _, key := range only {
			root.named[key] = f.root.named[key]
		}
	}
	d := &decoder{file: &File{Source: f.Source, Dir: dir, root: f.root, secrets: new(secret.Set)}, lookup: lookup}
	d.document(root)
	if len(d.faults) > d.inputFaults {
		return nil, f.errorOf(d.faults)
	}
	if d.inputFaults > 0 {
		d.file.Input.Unresolved = f.errorOf(d.faults)
	}
	return d.file, nil
}

func (f *File) errorOf(faults diag.List) error {
	faults.Sort()
	lines := make([]error, len(faults))
	for i, fault := range faults {
		at := f.Source.Position(fault.Span.Start)
		lines[i] = fmt.Errorf("%s:%d:%d: %s", f.Source.Name, at.Line, at.Column, fault.Message)
	}
	return errors.Join(lines...)
}

// pending reports whether n reads a variable that is not known yet.
func (d *decoder) pending(n *node) bool { return d.lookup == nil && variables().MatchString(n.text) }

func (d *decoder) expand(n *node, text string) string {
	if d.lookup == nil {
		return text
	}
	expanded := variables().ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		name := match[2 : len(match)-1]
		content, _ := d.variable(name)
		if content == "" {
			d.fail(n.place, "", "`%s` reads the environment variable %s, which is empty or not set", n.key, name)
		}
		return content
	})
	d.notePasswords(expanded, secret.Origin{Name: "the password in a URL"})
	return expanded
}

func (d *decoder) variable(name string) (content string, set bool) {
	if d.lookup == nil {
		return "", true
	}
	content, set = d.lookup(name)
	d.noteVariable(name, content)
	return content, set
}

// Verbatim returns what a host file must say to mean the text itself, with no variable read in it.
func Verbatim(text string) string {
	return variables().ReplaceAllStringFunc(text, func(match string) string { return strings.Replace(match, "${", "$${", 1) })
}
