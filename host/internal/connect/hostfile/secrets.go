package hostfile

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/secret"
)

// Secrets holds what a resolved file has read from the environment. A message shows ${NAME} for any of it. The credentials
// among it also make a secret of any data that holds them: a variable that is named like one or stands in a header,
// and the password in a URL.
func (f *File) Secrets() *secret.Set { return f.secrets }

// shortestHidden keeps a variable that holds "1" from blotting out every such number of a message.
const shortestHidden = 4

func variableOrigin(name string) secret.Origin {
	return secret.Origin{Name: "the credential ${" + name + "}", StandIn: "${" + name + "}"}
}

func namesCredential(name string) bool {
	isIn := func(word string) bool { return strings.Contains(strings.ToUpper(name), word) }
	return slices.ContainsFunc([]string{"TOKEN", "SECRET", "KEY", "PASS", "CREDENTIAL"}, isIn)
}

func (d *decoder) noteVariable(name, content string) {
	if len(content) < shortestHidden {
		return
	}
	origin := variableOrigin(name)
	d.notePasswords(content, origin)
	origin.OnlyInMessages = !namesCredential(name)
	d.file.secrets.Add(content, origin)

	parsed, err := url.Parse(content)
	if err != nil || parsed.Host == "" {
		return
	}
	// Libraries quote a URL in pieces.
	origin.OnlyInMessages = true
	for _, piece := range []string{parsed.Host, parsed.RequestURI()} {
		if len(piece) >= shortestHidden {
			d.file.secrets.Add(piece, origin)
		}
	}
}

// noteHeader makes a credential of each variable in a header, as it is written.
func (d *decoder) noteHeader(written string) {
	if d.lookup == nil {
		return
	}
	for _, match := range variables().FindAllString(written, -1) {
		name, isVariable := strings.CutPrefix(strings.TrimSuffix(match, "}"), "${")
		if !isVariable {
			continue
		}
		content, _ := d.lookup(name)
		d.file.secrets.Add(content, variableOrigin(name))
		// The other side may quote the token without its scheme.
		scheme, token, _ := strings.Cut(content, " ")
		if slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
			d.file.secrets.Add(token, variableOrigin(name))
		}
	}
}

// userinfo matches the user and the password of a URL, of any scheme and anywhere in a text.
var userinfo = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://([^/?#:\s]*):([^/?#\s]+)@`) })

func (d *decoder) notePasswords(text string, origin secret.Origin) {
	if d.lookup == nil || !strings.Contains(text, "@") {
		return
	}
	for _, match := range userinfo().FindAllStringSubmatch(text, -1) {
		user, password := unescaped(match[1]), unescaped(match[2])
		d.file.secrets.Add(password, origin)
		// This is how it travels, in the Authorization header.
		d.file.secrets.Add(base64.RawStdEncoding.EncodeToString([]byte(user+":"+password)), origin)
	}
}

func unescaped(text string) string {
	plain, err := url.PathUnescape(text)
	if err != nil {
		return text
	}
	return plain
}
