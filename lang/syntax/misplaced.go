package syntax

// Agents and guards share a grammar, and each has no use for a part of it. Such a part earns one error,
// which says why it has no place there.

import (
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

const (
	callsFromOutside = "its calls come from outside; to work something out before a call is judged, write `ON CALL tool { … }`"
	nothingLasts     = "each call is a run of its own; a rule reads earlier calls with a tally, as in `CALLS(tool WITHIN 1h)`"
)

// notInGuards says for each section that a guard lacks what to do instead.
var notInGuards = map[string]string{
	"GOAL":       "it pursues nothing of its own; say what must never happen with `PROVE`",
	"PLAN":       callsFromOutside,
	"EVENT":      callsFromOutside,
	"ON MESSAGE": callsFromOutside,
	"DECIDE":     callsFromOutside,
	"PLANNER":    callsFromOutside,
	"UTILITY":    callsFromOutside,
	"LOOP":       "it judges each call once, as it comes",
	"ON VERIFY":  "it has no `VERIFY`; a tool's `REQUIRES` refuses a call when a condition does not hold",
	"MEMORY":     nothingLasts,
	"HYPOTHESIS": "to weigh a call with a probability, ask a `JUDGE` in `ON CALL tool { … }`",
}

// refuseSection reports the section that comes next, if it belongs to the other kind of declaration.
func (p *parser) refuseSection(first *lexer.Token, inGuard bool) bool {
	words, at := first.Value, spanOf(first)
	if words == "ON" {
		words, at = "ON "+second(p.lex).Value, at.To(spanOf(second(p.lex)))
	}
	instead, isLacked := notInGuards[words]
	switch {
	case inGuard && isLacked:
		p.fault(at, "a guard has no %s", quote(words)).help(instead)
	case !inGuard && words == "ON CALL":
		p.fault(at, "only a guard has `ON CALL`").help("an agent makes its own calls; write `GUARD` for one whose calls come from outside")
	default:
		return false
	}
	return true
}

// refuseClause reports the clause of a scenario that comes next, if it belongs to the other kind of declaration.
func (p *parser) refuseClause(first *lexer.Token, inGuard bool) bool {
	const listCalls = "list its calls, as in `CALL tool(input: value) EXPECT DONE`"
	next := second(p.lex)
	switch word := strings.ToUpper(next.Value); {
	case !inGuard && first.Value == "CALL":
		p.fault(spanOf(first), "only the scenario of a guard lists calls").
			help("write `EXPECT CALL tool` for a call that the agent must make, or `GIVEN CALL tool` for an earlier one")
	case !inGuard:
		return false
	case first.Value == "EXPECT" && word != "CLAIM" && word != "NO" && p.unsure:
		// It is what remains of a call that could not be read.
	case first.Value == "WITHIN":
		p.fault(spanOf(first), "the scenario of a guard has no ticks").help("it lasts for its calls; `AFTER 1h` lets time pass before one")
	case first.Value == "GIVEN" && (word == "EVENT" || word == "MESSAGE"):
		p.fault(spanOf(first).To(spanOf(next)), "a guard takes no events and no messages").help(listCalls)
	case first.Value == "EXPECT" && word != "CLAIM" && word != "NO":
		p.fault(spanOf(first), "in the scenario of a guard, only `EXPECT CLAIM` and `EXPECT NO ERROR` stand apart from a call").
			help(listCalls)
	default:
		return false
	}
	return true
}

// giveUpLine skips a refused clause. A keyword further on its line is no start of another, as in `CALL tool EXPECT DONE`.
func (p *parser) giveUpLine(first *lexer.Token) {
	for next := first; !next.EOF() && p.sameLine(spanOf(first).Start, spanOf(next).Start); next = p.lex.Peek() {
		p.lex.Next()
	}
	p.failed = true
}
