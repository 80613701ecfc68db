package hostfile

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// Secrets holds what a resolved file has read from the environment. A message shows ${NAME} for any of it. The credentials
// among it also make a secret of any data that holds them: a variable that is named like one or stands in a header,
// one that a parameter sends as a key (secret_parameters.go), and the password in a URL.
func (f *File) Secrets() *secret.Set { return f.secrets }

// shortestHidden keeps a variable that holds "1" from blotting out every such number of a message.
const shortestHidden = 4

func variableOrigin(name string) secret.Origin {
	return secret.Origin{Name: "the credential ${" + name + "}", StandIn: "${" + name + "}"}
}

// NamesCredential reports whether a variable or a header is named like one that holds a credential.
func NamesCredential(name string) bool {
	isIn := func(word string) bool { return strings.Contains(strings.ToUpper(name), word) }
	return slices.ContainsFunc([]string{"TOKEN", "SECRET", "KEY", "PASS", "CREDENTIAL"}, isIn)
}

// PlaceholdersBesideCredentials returns the placeholders that say what is asked for, in sorted order. It leaves out those of a
// header such as Authorization, since a request with a renewed token is still the same request.
func (b *Binding) PlaceholdersBesideCredentials() []string {
	names := b.Placeholders()
	if b.Endpoint != nil {
		for _, header := range b.Endpoint.FilledHeaders {
			if strings.EqualFold(header.Name, "Authorization") || NamesCredential(header.Name) {
				names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(header.Content.Names(), name) })
			}
		}
	}
	slices.Sort(names)
	return names
}

func (d *decoder) noteVariable(name, content string) {
	if len(content) < shortestHidden || isProjectKey(name, content) {
		return
	}
	origin := variableOrigin(name)
	d.notePasswords(content, origin)
	origin.OnlyInMessages = !NamesCredential(name)
	d.file.secrets.Add(content, origin)

	parsed, err := url.Parse(content)
	if err != nil || parsed.Host == "" {
		return
	}
	d.noteQueryInVariable(name, parsed.Query())
	// Libraries quote a URL in pieces.
	origin.OnlyInMessages = true
	for _, piece := range []string{parsed.Host, parsed.RequestURI()} {
		if len(piece) >= shortestHidden {
			d.file.secrets.Add(piece, origin)
		}
	}
}

// shortVersion matches a version such as 2, v1 or 1.0. Anyone could guess it, and as a credential it would make a secret
// of every quantity and price that equals it.
var shortVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[vV]?\d(\.?\d)?$`) })

func variablesIn(written string) (names []string) {
	for _, match := range variables().FindAllString(written, -1) {
		if name, isVariable := strings.CutPrefix(strings.TrimSuffix(match, "}"), "${"); isVariable {
			names = append(names, name)
		}
	}
	return names
}

// noteHeader makes a credential of the variables in a header, as it is written.
func (d *decoder) noteHeader(written string) {
	if d.lookup == nil {
		return
	}
	for _, name := range variablesIn(written) {
		content, _ := d.lookup(name)
		if shortVersion().MatchString(content) && !NamesCredential(name) {
			continue
		}
		d.file.secrets.Add(content, variableOrigin(name))
		// The other side may quote the token without its scheme.
		scheme, token, _ := strings.Cut(content, " ")
		if slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
			d.file.secrets.Add(token, variableOrigin(name))
		}
	}
}

// userinfo matches the user and the password of a URL, of any scheme and anywhere in a text.
var userinfo = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\w*)://([^/?#:\s]*)(?::([^/?#\s]*))?@`) })

// passwordParameter matches a password among the parameters of a URL. The names are few, since `key` or `page_token`
// is as often harmless. A placeholder is data, and no password of the host's.
var passwordParameter = sync.OnceValue(func() *regexp.Regexp {
	const names = `[\w.-]*(?:password|passwd|secret|api[_-]?key|(?:access|auth|api|private)[_-]?token)|pass|pwd|token|auth|sig|signature`
	return regexp.MustCompile(`(?i)[?&;](?:` + names + `)=([^&;#\s{][^&;#\s]*)`)
})

func (d *decoder) notePasswords(text string, origin secret.Origin) {
	if d.lookup == nil || !strings.Contains(text, "://") {
		return
	}
	for _, match := range userinfo().FindAllStringSubmatch(text, -1) {
		scheme, user, password := strings.ToLower(match[1]), unescaped(match[2]), unescaped(match[3])
		switch {
		case password != "":
			d.file.secrets.Add(password, origin)
		case user != "" && strings.HasPrefix(scheme, "http"):
			// Many services take their key as a user with no password. In ssh://git@host, the user is only a name.
			d.file.secrets.Add(user, origin)
		default:
			continue
		}
		// This is how it travels, in the Authorization header.
		d.file.secrets.Add(base64.RawStdEncoding.EncodeToString([]byte(user+":"+password)), origin)
	}
	d.notePasswordParameters(text, origin)
}

// noteParameters makes a credential of each value in a `form`, `json` or `query` that would be one in a URL.
func (d *decoder) noteParameters(t *ValueTemplate) {
	if d.lookup == nil {
		return
	}
	for _, part := range t.strings() {
		d.noteVariablesOfParameter(part.key, part.text.Written)
		content := part.text.Prefix()
		isFixed := len(part.text.placeholders) == 0
		if isFixed && passwordParameter().MatchString("?"+part.key+"=x") && mayBePassword(content) {
			d.file.secrets.Add(content, secret.Origin{Name: "the credential `" + part.key + "`"})
		}
	}
}

func mayBePassword(text string) bool {
	isSwitch := value.FalseWord(text) || value.TruthWord(text) == value.True
	return len(text) >= shortestHidden && !isSwitch
}

func (d *decoder) notePasswordParameters(text string, origin secret.Origin) {
	for _, match := range passwordParameter().FindAllStringSubmatch(text, -1) {
		if mayBePassword(match[1]) {
			d.file.secrets.Add(match[1], origin)
		}
	}
}

func unescaped(text string) string {
	plain, err := url.PathUnescape(text)
	if err != nil {
		return text
	}
	return plain
}
