package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

// maxRepairs bounds how often one item is parsed again.
const maxRepairs = 16

// repair guesses what the token at which parsing stopped was meant to be, and keeps a guess that gets further.
// It returns the error that remains.
func (p *parser) repair(start lexer.Checkpoint, err error, retry func() error) error {
	for range maxRepairs {
		if err == nil && !p.stoppedShort() {
			break
		}
		stop, t := p.lex.MakeCheckpoint(), p.lex.Peek()
		written := *t
		if !respell(t) {
			break
		}
		p.lex.LoadCheckpoint(start)
		remaining := retry()
		if remaining != nil && p.lex.Cursor() <= stop.Cursor()+1 || p.lex.Cursor() <= stop.Cursor() {
			*t = written
			p.lex.LoadCheckpoint(start)
			return retry()
		}
		p.reportRespelt(&written, t.Value)
		err = remaining
	}
	return err
}

// stoppedShort reports whether what follows a production can begin no item, and so may have been meant to continue it.
func (p *parser) stoppedShort() bool {
	t := p.lex.Peek()
	return is(t, Ident) && p.list != nil && !p.list.open && !slices.Contains(p.list.words, strings.ToUpper(t.Value))
}

// respell turns t into the token that it is often mistaken for.
func respell(t *lexer.Token) bool {
	switch upper := strings.ToUpper(t.Value); {
	case t.Value == "=":
		t.Type, t.Value = lexer.TokenType(Punct), "=="
	case t.Value == "=>":
		t.Value = ">="
	case is(t, Ident) && upper != t.Value:
		reserved, known := keywords()[upper]
		if !known {
			return false
		}
		t.Value = upper
		if reserved {
			t.Type = lexer.TokenType(Keyword)
		}
	default:
		return false
	}
	return true
}

func (p *parser) reportRespelt(written *lexer.Token, meant string) {
	if is(written, Ident) {
		p.fault(spanOf(written), "keywords are written in upper case, so `%s` is not `%s`", written.Value, meant).replace(meant)
	} else {
		p.fault(spanOf(written), "`%s` does not compare", written.Value).replace(meant)
	}
}

// promote reads a word that begins an item as the keyword that it is in upper case, if there is one.
func (p *parser) promote(t *lexer.Token) {
	written := *t
	if slices.Contains(p.list.words, strings.ToUpper(t.Value)) && respell(t) {
		p.reportRespelt(&written, t.Value)
	}
}

// noteSuspect remembers an item such as `if`, which is a legal name, in case the rest of its line makes no sense.
func (p *parser) noteSuspect(first *lexer.Token) {
	if is(first, Ident) && previous(p.lex) == first && joinsWords(first.Value) &&
		(p.suspect == nil || !p.sameLine(spanOf(p.suspect).Start, spanOf(first).Start)) {
		p.suspect = first
	}
}

func joinsWords(word string) bool {
	return slices.Contains([]string{
		"ACHIEVE", "AND", "ASK", "DELEGATE", "ELSE", "FOREACH", "IF", "IN", "JUDGE", "LOOP", "MAINTAIN", "MESSAGE",
		"NOT", "ON", "OR", "REASON", "SET", "STEP", "THEN", "VERIFY", "WHEN",
	}, strings.ToUpper(word))
}

// blameSuspect reports the lower-case keyword that derailed the line of t, if there is one.
func (p *parser) blameSuspect(t *lexer.Token) bool {
	suspect := p.suspect
	if suspect == nil || !p.sameLine(spanOf(suspect).Start, spanOf(t).Start) {
		return false
	}
	p.reportRespelt(suspect, strings.ToUpper(suspect.Value))
	p.suspect, p.misspelt[p.file.LineOf(spanOf(t).Start)] = nil, true
	return true
}

func continuesLine(keyword string) bool {
	return slices.Contains([]string{"ABSTAIN", "AND", "DEFAULT", "ELSE", "IF", "IN", "MAX", "ON", "OR", "THEN", "WHEN"}, keyword)
}

// fail gives up the current item at the next token, and says why unless an earlier fault explains it.
func (p *parser) fail(err error) {
	p.failed = true
	if inText, ok := errors.AsType[*textFault](err); ok {
		p.reportInText(inText)
		return
	}
	t := p.lex.Peek()
	remains := p.unsure && t == p.item && (!p.startsLine(spanOf(t).Start) || !is(t, Ident) && (!is(t, Keyword) || continuesLine(t.Value)))
	if remains || p.misspelt[p.file.LineOf(spanOf(t).Start)] || p.blameSuspect(t) {
		return
	}
	if _, tooMany := errors.AsType[*participle.ParseError](err); tooMany { // the only one that these productions can meet
		err = refusal("this list is longer than the limit of 1,000,000 entries")
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		p.refuse(t, refused)
	} else if !p.knownMistake(t) {
		p.unexpected(t, err)
	}
}

func (p *parser) refuse(t *lexer.Token, why refusal) {
	at := spanOf(t)
	switch why {
	case errTooDeep, errTooLong, errLongChain:
		p.stop(at, "%v", why)
	case errChained:
		p.fault(at, "%v", why).label("a second comparison").help("join two comparisons with `AND`, as in `1 < x AND x < 5`")
	default:
		p.fault(at, "%v", why)
	}
}

// knownMistake reports a habit from another language that stops parsing at t.
func (p *parser) knownMistake(t *lexer.Token) bool {
	at, before := spanOf(t), t
	if p.lex.Cursor() > 0 {
		before = previous(p.lex)
	}
	switch {
	case is(t, Stray):
		p.fault(at, "this `}` closes nothing").replace("")
	case t.Value == "EVERY":
		p.fault(at, "a sensor has no `EVERY`: it is read at each tick").help("to read it only sometimes, give it a `WHEN` condition")
	case t.Value == "NOT" && second(p.lex).Value == "IN", t.Value == "IN" && before.Value == "NOT":
		p.fault(at, "there is no `NOT IN`").help("negate the whole test, as in `NOT x IN [a, b]`")
	case t.Value == "NOT" && t != p.item && is(before, Punct):
		p.fault(at, "`NOT` cannot follow `%s`", before.Value).help("put the negation in parentheses")
	case t == p.item && t.Value == "=" && (p.list == &exprList || p.list == &goalList || p.list == &ruleList || p.list == &claimList):
		p.reportRespelt(t, "==")
	case t == p.item && is(t, Ident) && before.Value == "," && p.list == &ruleList && p.sameLine(at.Start, spanOf(before).Start):
		p.fault(at, "a rule has one target").help("name several tools in braces, as in `NEVER { refund, credit }`")
	case t == p.item && t.Value == "STEP" && p.list == &statementList:
		p.fault(at, "a `STEP` cannot stand among statements").help("a plan that has steps must begin with `STEP`, and hold nothing else")
	case before.Value == "ON" && (t.Value == "MESSAGE" || t.Value == "VERIFY") && p.item.Value == "OBSERVE":
		p.fault(at, "the sensor before this section takes its `ON`").help("put the sensor in braces: `OBSERVE { … }`")
	case t.Value == "," && (t == p.item || second(p.lex).Value == "ON"):
		p.fault(at, "a comma cannot stand here").replace("")
	default:
		return false
	}
	return true
}

func (p *parser) unexpected(t *lexer.Token, err error) {
	if t == p.item && p.list != nil {
		p.unexpectedItem(t)
		return
	}
	at, wanted, place := p.firstOf(t), wanted(err), ""
	if p.lex.Cursor() > 0 {
		before := previous(p.lex)
		place = " after " + p.describe(before)
		if is(before, Open) {
			place = " after `}`"
		}
		if end := spanOf(before).End; t.EOF() || !p.sameLine(end, at.Start) {
			at.Start, at.End = end, end // what is missing belongs on the line before
		}
	}
	fault := p.fault(at, "expected %s%s, found %s", wanted, place, p.describe(t)).label("expected " + wanted)
	if is(t, Keyword) && at == spanOf(t) && (wanted == string(errNoExpr) || strings.HasPrefix(wanted, "a name")) {
		fault.help(reservedAdvice(t.Value))
	}
}

// firstOf returns the span of t, or of its `{` if it is a block.
func (p *parser) firstOf(t *lexer.Token) source.Span {
	if is(t, Open) {
		return p.tokens[indexOf(t)].Span
	}
	return spanOf(t)
}

func reservedAdvice(word string) string {
	return fmt.Sprintf("`%s` is a reserved word; as a name or a value, write `%s`", word, strings.ToLower(word))
}

func (p *parser) unexpectedItem(t *lexer.Token) {
	fault := p.fault(p.firstOf(t), "expected %s, found %s", p.list.what, p.describe(t))
	if is(t, Ident) || is(t, Keyword) {
		if meant := diag.Nearest(strings.ToUpper(t.Value), p.list.words); meant != "" && meant != t.Value {
			fault.replace(meant).help("did you mean `" + meant + "`?")
			return
		}
	}
	switch next := second(p.lex); {
	case t.Value == "=":
		fault.help("to compare, write `==`")
	case !p.list.open:
		fault.help("this block takes " + strings.Join(p.list.words, ", "))
	case is(t, Keyword) && (is(next, Separator) || next.Value == "." || next.Value == "("):
		fault.help(reservedAdvice(t.Value))
	}
}

// wanted says what a production was looking for.
func wanted(err error) string {
	if terminal, ok := errors.AsType[expected](err); ok {
		return string(terminal)
	}
	// participle shows the rest of the production, which begins with the literal that is missing.
	if unexpected, ok := errors.AsType[*participle.UnexpectedTokenError](err); ok {
		shown := *unexpected
		shown.Unexpected = lexer.Token{}
		if _, rest, ok := strings.Cut(shown.Message(), `(expected "`); ok {
			literal, _, _ := strings.Cut(rest, `"`)
			return "`" + literal + "`"
		}
	}
	return "something else"
}

func (p *parser) describe(t *lexer.Token) string {
	switch {
	case t.EOF() && indexOf(t) == len(p.tokens):
		return "the end of the file"
	case t.EOF():
		return "the end of the block"
	case is(t, Open):
		return "`{`"
	case is(t, String):
		return "a string"
	}
	return quote(t.Value)
}

// resumesAt reports whether t looks like the start of the item after the one that failed.
func (p *parser) resumesAt(t *lexer.Token) bool {
	if t.EOF() || t == p.item || p.list == nil {
		return t != p.item || t.EOF()
	}
	at, item := spanOf(t).Start, spanOf(p.item).Start
	if !p.startsLine(at) {
		return !p.list.open && p.sameLine(at, item) && slices.Contains(p.list.words, t.Value)
	}
	return !is(t, Open) && p.indentAt(at) <= p.indentAt(item)
}

// skipToBody looks for the block of an item whose head could not be read.
func (p *parser) skipToBody(body *block) bool {
	for t := p.lex.Peek(); t != p.item && !p.resumesAt(t); t = p.lex.Peek() {
		if body.Parse(p.lex) == nil {
			p.failed = false
			return true
		}
		p.lex.Next()
	}
	return false
}

func (p *parser) skipItem() {
	for !p.resumesAt(p.lex.Peek()) {
		p.lex.Next()
	}
	p.failed = false
}
