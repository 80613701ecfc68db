package hostfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2/unstable"
)

// variables matches ${NAME}, and $${NAME}, which stands for that text itself.
var variables = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$?\$\{[A-Za-z_]\w*\}`) })

// Resolve returns the copy of a faultless file that a run uses: its paths are absolute, given that the file
// stands in dir, and ${NAME} is replaced by what lookup (os.LookupEnv) gives. The copy holds secrets, so
// any message that may quote it goes through Scrub.
//
// A command that needs only some tables names them ("oracle", "wallet", "kill", "mcp"…), so that a
// variable which only the others read may be unset. The others then hold their defaults.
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
	d := &decoder{file: &File{Source: f.Source, Dir: dir, root: f.root, secrets: secrets{}}, lookup: lookup}
	d.document(root)
	d.faults.Sort()
	var faults []error
	for _, fault := range d.faults {
		at := f.Source.Position(fault.Span.Start)
		faults = append(faults, fmt.Errorf("%s:%d:%d: %s", f.Source.Name, at.Line, at.Column, fault.Message))
	}
	if faults != nil {
		return nil, errors.Join(faults...)
	}
	d.file.credentials = d.file.secrets.credentials()
	return d.file, nil
}

// pending reports whether n reads a variable that is not known yet.
func (d *decoder) pending(n *node) bool { return d.lookup == nil && variables().MatchString(n.text) }

func (d *decoder) expand(n *node, text string) string {
	if d.lookup == nil || !strings.Contains(text, "${") {
		return text
	}
	return variables().ReplaceAllStringFunc(text, func(match string) string {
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
}

func (d *decoder) variable(name string) (content string, set bool) {
	if d.lookup == nil {
		return "", true
	}
	content, set = d.lookup(name)
	d.file.secrets.add(name, content)
	return content, set
}

// secrets maps each spelling of a variable's content to the variable's name.
type secrets map[string]string

// shortestSecret keeps a variable that holds "1" from blotting out every digit of a message.
const shortestSecret = 4

func (s secrets) add(name, content string) {
	if len(content) < shortestSecret {
		return
	}
	spellings := []string{content, url.QueryEscape(content), url.PathEscape(content)}
	if parsed, err := url.Parse(content); err == nil && parsed.Host != "" {
		// Libraries quote a URL in pieces.
		password, _ := parsed.User.Password()
		spellings = append(spellings, password, parsed.Host, parsed.RequestURI())
	}
	for _, spelling := range spellings {
		if len(spelling) >= shortestSecret {
			s[spelling] = name
		}
	}
}

// Scrub writes ${NAME} wherever text holds what was read from that variable.
func (f *File) Scrub(text string) string { return f.secrets.scrub(text) }

// ScrubCredentials is Scrub for data, which must otherwise stay as it is. It hides only variables that are named like a credential.
func (f *File) ScrubCredentials(text string) string { return f.credentials.scrub(text) }

// HasCredentials reports whether ScrubCredentials has anything to hide.
func (f *File) HasCredentials() bool { return len(f.credentials) > 0 }

func (s secrets) credentials() secrets {
	const shortestCredential = 8
	found := maps.Clone(s)
	maps.DeleteFunc(found, func(content, name string) bool {
		isIn := func(word string) bool { return strings.Contains(strings.ToUpper(name), word) }
		return len(content) < shortestCredential || !slices.ContainsFunc([]string{"TOKEN", "SECRET", "KEY", "PASS", "CREDENTIAL"}, isIn)
	})
	return found
}

func (s secrets) scrub(text string) string {
	var found, pairs []string
	for content := range s {
		if strings.Contains(text, content) {
			found = append(found, content)
		}
	}
	if found == nil {
		return text
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, content := range found {
		pairs = append(pairs, content, "${"+s[content]+"}")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
