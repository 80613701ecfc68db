package program

// This file holds the one list of names that the checker and the verifier read a meaning into. Such a name may raise
// a finding. No proof rests on a name being on the list, or off it.

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/value"
)

// Meaning is a set of words that suggest one thing.
type Meaning []string

// The meanings.
var (
	// Target is what a tool acts on.
	Target = Meaning{
		"account", "address", "beneficiary", "container", "destination", "device", "entity", "file", "filename", "filepath", "host",
		"hostname", "id", "ip", "key", "object", "path", "payee", "pid", "recipient", "repository", "resource", "target", "to",
		"uid", "url", "user", "userid", "username", "uuid", "vm",
	}
	// FreeText is what anyone may have written.
	FreeText = Meaning{"body", "content", "log", "message", "raw", "syslog"}
	// Suspect and Cleared are flags that say whether a text holds a planted instruction.
	Suspect = Meaning{"injection", "untrusted"}
	Cleared = Meaning{"attested", "trusted"}

	backlog = Meaning{"pending", "remaining", "unresolved"}
)

var wordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`) })

// In reports whether a whole word of a name is one of the meaning's, or its plural.
func (m Meaning) In(name string) bool {
	lower := strings.ToLower(name)
	if !slices.ContainsFunc(m, func(known string) bool { return strings.Contains(lower, known) }) {
		return false // most names end here, and are never split
	}
	return slices.ContainsFunc(wordPattern().FindAllString(name, -1), func(word string) bool {
		word = strings.ToLower(word)
		return slices.Contains(m, word) || slices.Contains(m, strings.TrimSuffix(word, "s")) ||
			strings.HasSuffix(word, "sses") && slices.Contains(m, strings.TrimSuffix(word, "es"))
	})
}

// IsBacklog reports whether a path is a sensor that counts work to do. A flag or a text counts nothing, whatever it is called.
func (a *Agent) IsBacklog(path string) bool {
	known := a.Paths.Find(path)
	if known == nil || known.Written&Observed == 0 || len(known.Words) > 0 || !backlog.In(path) {
		return false
	}
	return slices.Contains([]value.Type{value.TypeAny, value.TypeInt, value.TypeNumber, value.TypeMoney, value.TypeList}, known.Type)
}
