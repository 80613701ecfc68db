package journal

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A reason quotes its rules between backticks, and then gives the values that they read, with each text between double quotes.

// quotation matches either. A text is matched only so that the backticks in it are passed over.
var quotation = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]+`") })

// remarkAtEnd matches what follows the reason of an approved call: who approved it, or the words that the owner gave.
var remarkAtEnd = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`; (approved by [^";]*|the reason given: "(?:[^"\\]|\\.)*")$`)
})

// Phrase is a part of a message.
type Phrase struct {
	Text   string
	IsCode bool // it stood between backticks
}

// Phrases parts a message into its prose and its code.
func Phrases(message string) (phrases []Phrase) {
	if !strings.Contains(message, "`") {
		return []Phrase{{Text: message}}
	}
	taken := 0
	for _, place := range quotation().FindAllStringIndex(message, -1) {
		start, end := place[0], place[1]
		if message[start] == '`' {
			phrases = append(phrases, Phrase{Text: message[taken:start]}, Phrase{Text: message[start+1 : end-1], IsCode: true})
			taken = end
		}
	}
	return append(phrases, Phrase{Text: message[taken:]})
}

var ruleWords = []string{"ALLOW", "NEVER", "DENY", "DEFER", "REQUIRE", "DEFAULT"}

// Rules returns the rules that decided the call. If there is none, it returns the stage that did, such as caps.
func (c *Call) Rules() (rules []string) {
	for _, phrase := range Phrases(c.Why) {
		word, _, hasMore := strings.Cut(phrase.Text, " ")
		if phrase.IsCode && hasMore && slices.Contains(ruleWords, strings.ToUpper(word)) {
			rules = append(rules, phrase.Text)
		}
	}
	if rules == nil && c.By != "" {
		return []string{string(c.By)}
	}
	return rules
}
