package syntax

import (
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/source"
)

// Kind is the class of a token.
type Kind uint8

// The kinds of token.
const (
	Ident Kind = iota
	Keyword
	Number
	Percent
	Duration
	Money
	Date
	String
	Separator // `:` or `=`
	Punct
	Open  // `{`; like a Close, one that the file lacks has an empty span
	Close // the `}` of an Open
	Stray // a `}` that closes nothing
)

// Role is what the parser learned of a token that its spelling does not show.
type Role uint8

// The roles. A token may have several.
const (
	StartsItem Role = 1 << iota // first token of a section, clause, entry or statement
	StartsTerm                  // first token of an operand that could be taken to continue the one before it
	EndsTarget                  // last token of a name that is given a value, as in `a.b = 1`
	EndsLabel                   // last token of a name that is described, as in `amount: Money`
	OpensBlock                  // a `{` that is not that of a record
)

// Token is a word, a literal or a mark. Comments and spaces are not tokens.
type Token struct {
	source.Span
	Kind    Kind
	Role    Role
	Partner int32 // for an Open, the index of its Close
}

// TokenAt returns the index of the first token that ends after offset, or len(tokens).
func TokenAt(tokens []Token, offset int32) int {
	return sort.Search(len(tokens), func(i int) bool { return tokens[i].End > offset })
}

const reservedWords = `ABSTAIN ACHIEVE ACT AGENT ALLOW AND APPROVAL APPROVAL_COST ASK ATTESTS BELIEF BELOW BIND
	BROADCAST CHOICE CONDITION CONFIDENCE COST DEADLINE DECIDE DEFAULT DEGRADE DELEGATE DENY DESCRIPTION DURATION
	EFFECT ELSE ENABLE ESCALATE EVALUATE_GOALS EVENT EVERY EVIDENCE EXECUTE EXPECT EXPLAINS FAIL FOR FOREACH FROM
	GIVEN GIVEN_NOT GOAL GRANT GROUP HYPOTHESIS IF IN INPUT INTERNAL INTO JUDGE KNOWLEDGE LIKELIHOOD LONG_TERM LOOP
	MAINTAIN MAX MAX_DEPTH MAX_EVIDENCE MAX_NODES MAX_TICKS MEMORY MESSAGE NEVER NOT NOUL OBSERVE ON OR OUTCOME OUTPUT
	PAYLOAD PLAN PLANNER POLICY PREDICT PRIOR PRODUCE QUESTION REASON RECEIVE REQUIRE REQUIRES RETRY RISK ROLLBACK
	RULES SCENARIO SCORE SELECT_PLAN SEND SET SHARED SHORT_TERM SIDE_EFFECT SOURCE STEP STORE SYNTHESIZE TARGET
	TARGET_CONFIDENCE TASK THEN THRESHOLD TIMEOUT TIME_WEIGHT TO TOOL UNKNOWN UNTIL UPDATED UPDATE_BELIEFS
	UPDATE_HYPOTHESES UPDATE_MEMORY USING UTILITY VALUE VERIFY VERSION WEIGHT WHEN WHERE WITH WITHIN WRITE`

// contextualWords are keywords in one place, and ordinary names in every other.
const contextualWords = `ACTION AFTER AGO ALWAYS APPROVED ASKED AT BLOCKED BUDGET BY CALL CALLS CAPS CATEGORIES CATEGORY CHILDREN
	CLAIM CONSTITUTION DAY DEFER DISTINCT DIVERSITY DONE EARNS ERROR ESCALATION FAILED FITNESS FORBID GENERATIONS GUARD HELD LIFETIME
	LINEAGE MOST NO OF PAYS PENDING PRINCIPLES PROFIT PROVE REFUSED RUN SILENT SINCE STRATEGY SURPLUS TIMES TOTAL UNDO UNTRUSTED VIOLATION`

// keywords tells for each keyword whether it is reserved.
var keywords = sync.OnceValue(func() map[string]bool {
	words := make(map[string]bool, 160)
	for word := range strings.FieldsSeq(reservedWords) {
		words[word] = true
	}
	for word := range strings.FieldsSeq(contextualWords) {
		words[word] = false
	}
	return words
})

// Reserved reports whether word is a keyword that cannot begin a path.
func Reserved(word string) bool { return word != "" && word[0] <= 'Z' && keywords()[word] }

// Keywords returns the reserved and the contextual words, sorted.
func Keywords() []string {
	return slices.Sorted(strings.FieldsSeq(reservedWords + " " + contextualWords))
}

// IsIdent reports whether word can be written as a name anywhere, without quotes.
func IsIdent(word string) bool {
	return word != "" && isLetter(word[0]) && wordLength(word) == len(word) && !Reserved(word)
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func wordLength(text string) int {
	n := 0
	for n < len(text) && (isLetter(text[n]) || isDigit(text[n])) {
		n++
	}
	return n
}

func digitsLength(text string) int {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}
