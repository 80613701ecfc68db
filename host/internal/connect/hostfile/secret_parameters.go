package hostfile

// A variable in a parameter is as often a project or a region as it is a key. As a credential, such a name would withhold every
// field that mentions it. So it takes a sign: the variable's name (secrets.go), the parameter's name, or the look of the value.

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/agentl-dev/agentl/lang/text"
)

// keyParameter matches the names under which services take a key. Some are harmless elsewhere, but seldom around a variable.
// A `keyword` is none of them.
var keyParameter = sync.OnceValue(func() *regexp.Regexp {
	const (
		anywhere = `key(?:$|[^w])|token|secret|passw|credential|signature|session|bearer|authoriz|app_?id`
		asWord   = `auth|sig|sid|pass|pwd|pw|pin|jwt|hmac|otp`
	)
	return regexp.MustCompile(`(?i)` + anywhere + `|(?:^|[^a-z])(?:` + asWord + `)(?:$|[^a-z])|^code$`)
})

var projectKeyName = text.LazyRegexp(`(?i)(?:^|_)(?:PROJECT|SPACE|BOARD|TEAM)_KEY$`)

var projectKey = text.LazyRegexp(`^[A-Z][A-Z0-9]{0,9}$`)

// isProjectKey knows the one common key that opens nothing: the prefix of a tracker's issues, as in JIRA_PROJECT_KEY=PLATFORM.
func isProjectKey(name, content string) bool {
	return projectKey().MatchString(content) && projectKeyName().MatchString(name)
}

var randomRun = text.LazyRegexp(`[A-Za-z0-9]{16,}|[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)

// LooksRandom reports whether a text has a UUID in it, or a long run of letters and digits mixed.
func LooksRandom(content string) bool {
	isMixed := func(run string) bool {
		return strings.ContainsFunc(run, unicode.IsDigit) && strings.ContainsFunc(run, unicode.IsLetter)
	}
	return slices.ContainsFunc(randomRun().FindAllString(content, -1), isMixed)
}

// isKey reports whether a parameter sends a credential, which the named variable holds.
func isKey(parameter, variable, content string) bool {
	if !mayBePassword(content) || isProjectKey(variable, content) {
		return false
	}
	// The id of an account looks as random as its key, and stands in most replies.
	namesID := strings.HasSuffix(strings.ToUpper(variable), "_ID")
	return keyParameter().MatchString(parameter) || LooksRandom(content) && !namesID
}

// noteVariablesOfParameter is given a parameter's value as it is written.
func (d *decoder) noteVariablesOfParameter(parameter, written string) {
	for _, name := range variablesIn(written) {
		content, _ := d.lookup(name)
		if isKey(parameter, name, content) {
			d.file.secrets.Add(content, variableOrigin(name))
		}
	}
}

// noteVariablesOfQuery is given a URL as it is written.
func (d *decoder) noteVariablesOfQuery(written string) {
	if d.lookup == nil {
		return
	}
	_, query, _ := strings.Cut(written, "?")
	for pair := range strings.SplitSeq(query, "&") {
		parameter, content, isPair := strings.Cut(pair, "=")
		if !isPair {
			content = pair
		}
		d.noteVariablesOfParameter(parameter, content)
	}
}

// noteQueryInVariable is for a variable that holds a whole URL.
func (d *decoder) noteQueryInVariable(name string, query url.Values) {
	for parameter, contents := range query {
		for _, content := range contents {
			// The parameter stands for the variable here, so that `project_key` and `account_id` are as harmless as above.
			if isKey(parameter, parameter, content) {
				d.file.secrets.Add(content, variableOrigin(name))
			}
		}
	}
}

// SendsVariable reports whether a binding has a variable in its query or its body, whatever that holds.
func (b *Binding) SendsVariable() bool {
	parts := b.Body.strings()
	var query string
	if b.Endpoint != nil {
		parts = append(parts, b.Endpoint.Query.strings()...)
		_, query, _ = strings.Cut(b.Endpoint.URL.Written, "?")
	}
	hasVariable := func(part *ValueTemplate) bool { return variablesIn(part.text.Written) != nil }
	return variablesIn(query) != nil || slices.ContainsFunc(parts, hasVariable)
}
