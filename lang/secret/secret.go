// Package secret is the one redactor. A Set holds the text of the secrets that are known, and finds them again wherever a
// tool, a sensor or a message repeats one.
//
// Data and messages are treated differently. Data is never rewritten: a field that holds a secret is withheld whole from
// whoever must not see it, and reaches its tool as it is. A message is for people, so only the secret is taken out of it.
//
// Nobody can list the ways in which a text may be escaped, since they nest. So the search goes the other way: it takes
// the escapes out of the text, one layer at a time (unescape.go), and looks in each layer (index.go).
package secret

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/agentl-dev/agentl/lang/value"
)

// Withheld stands in for a secret.
const Withheld = "[withheld]"

// Origin says what a secret is.
type Origin struct {
	// Name tells the owner which secret was found, and is safe to show. One that comes from another secret needs none.
	Name string
	// StandIn takes its place in a message. It is Withheld if empty.
	StandIn string
	// OnlyInMessages marks a text that is taken out of messages, and makes no secret of the data that holds it.
	OnlyInMessages bool
}

// Set is safe for concurrent use. The zero Set is empty, and so is a nil one, to which nothing can be added.
type Set struct {
	// base holds further secrets, such as the host's credentials under those of one run.
	base *Set

	mutex sync.RWMutex
	// added says of each text whether it has come with a name, and namedTexts counts those that have.
	added      map[addition]bool
	namedTexts int
	index      *index
	named      []value.Field
	// echoes are the texts in which Redact has found a secret.
	echoes map[string]bool

	guardsData, hasEchoes atomic.Bool
	// findsAll is set in a set from Unknown.
	findsAll bool
}

// Unknown returns a set that stands for secrets which nobody knows any more. Any text may hold one, so it finds one in each.
func Unknown() *Set {
	s := &Set{findsAll: true}
	s.guardsData.Store(true)
	return s
}

// IsUnknown reports whether the set is from Unknown.
func (s *Set) IsUnknown() bool { return s != nil && s.findsAll }

type addition struct {
	text           string
	onlyInMessages bool
}

// Include makes the set know all that base does, which may be nil. Call it before the set is shared.
func (s *Set) Include(base *Set) { s.base = base }

// Add makes a text secret.
func (s *Set) Add(text string, origin Origin) {
	text = strings.TrimSpace(text)
	if text == Withheld || isShort(text) && lettersAndDigits(text) == "" {
		return // a dash in an empty cell tells nothing, and stands in most texts
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	key := addition{text: text, onlyInMessages: origin.OnlyInMessages}
	if s.added == nil {
		s.added, s.index = map[addition]bool{}, &index{}
	}
	wasNamed, isKnown := s.added[key]
	s.added[key] = wasNamed || origin.Name != ""
	if s.added[key] && !wasNamed {
		s.namedTexts++
	}
	if isKnown {
		return
	}
	s.index.add(text, &origin)
	if !origin.OnlyInMessages {
		s.guardsData.Store(true)
	}
}

// Len counts the secrets that have been added, without those that the set includes.
func (s *Set) Len() int {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return len(s.added)
}

// GuardsData reports whether the set has a secret that data could hold.
func (s *Set) GuardsData() bool { return s != nil && (s.guardsData.Load() || s.base.GuardsData()) }

// Find returns the name of a secret that the text holds.
func (s *Set) Find(text string) (name string, found bool) {
	if !s.GuardsData() {
		return "", false
	}
	for layer := range layersOf(text, false) {
		for _, m := range s.matches(layer.text) {
			switch {
			case m.origin.OnlyInMessages:
			case m.origin.Name != "":
				return m.origin.Name, true
			default:
				name, found = "a secret", true
			}
		}
	}
	return name, found
}

func (s *Set) matches(text string) (found []match) {
	for ; s != nil; s = s.base {
		if s.findsAll && text != "" {
			found = append(found, match{end: len(text), origin: &Origin{}})
		}
		s.mutex.RLock()
		found = s.index.search(text, found)
		s.mutex.RUnlock()
	}
	return found
}

func (s *Set) isEmpty() bool { return s == nil || !s.findsAll && s.Len() == 0 && s.base.isEmpty() }

// Hide takes the secrets out of a message. Shorten a message only afterwards, since a part of a secret is not found.
func (s *Set) Hide(message string) string {
	if s.isEmpty() {
		return message
	}
	// All are found before any is replaced, so that a secret which lies within another leaves nothing of that.
	var found []match
	for layer := range layersOf(message, true) {
		for _, m := range s.matches(layer.text) {
			found = append(found, match{start: layer.offset(m.start), end: layer.offset(m.end), origin: m.origin})
		}
	}
	if found == nil {
		return message
	}
	slices.SortStableFunc(found, func(a, b match) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end)) })

	var shown strings.Builder
	done := 0
	for _, m := range found {
		if m.start >= done {
			shown.WriteString(message[done:m.start])
			shown.WriteString(cmp.Or(m.origin.StandIn, Withheld))
		}
		done = max(done, m.end)
	}
	return shown.String() + message[done:]
}
