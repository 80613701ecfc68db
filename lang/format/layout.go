package format

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
)

// layout walks the tokens once and decides what stands between each and the next.
type layout struct {
	writer
	tokens []syntax.Token
	kept   map[int]bool // lines that a waiver covers, which are neither split nor joined
	scopes []scope

	prev      word
	hadComma  bool // since prev
	labelling bool // prev is the label of an argument
}

// word is a token and what it does among its neighbours.
type word struct {
	syntax.Token
	text        string
	afterDot    bool
	afterNumber bool
	endsOperand bool
	endsPath    bool
	shared      bool // part of a path under SHARED, which is never called
	closesLines bool // a `}` or `]` that starts its line
	prefix      bool // a minus that negates
	operator    bool // a binary one
}

// scope is the file, a block or a pair of brackets.
type scope struct {
	outer   int // the indentation of the line that closes it
	bracket bool
	tally   bool // the brackets of CALLS, TOTAL or DISTINCT, which hold one phrase and no list
	flat    bool // a block on one line
	commas  bool // may stand between its items
	steps   bool // its items are steps
	base    int  // the indentation of the statement or clause that is being written
	ifs     []int
}

func layOut(tree *ast.File, tokens []syntax.Token) string {
	l := layout{tokens: recordsAsBrackets(tokens), kept: waivedLines(tree, tokens), scopes: []scope{{outer: -1}}}
	l.file, l.comments = tree.Source, tree.Comments
	l.out = make([]byte, 0, len(l.file.Text)+len(l.file.Text)/8)
	for i := range tokens {
		l.token(i)
	}
	return l.finish()
}

// recordsAsBrackets makes plain marks of the braces of each record, whose fields are laid out as labelled arguments are.
func recordsAsBrackets(tokens []syntax.Token) []syntax.Token {
	for i, t := range tokens {
		if t.Kind == syntax.Open && t.Role&syntax.OpensBlock == 0 {
			tokens[i].Kind, tokens[t.Partner].Kind = syntax.Punct, syntax.Punct
		}
	}
	return tokens
}

func (w word) opensBracket() bool {
	return w.Kind == syntax.Punct && (w.text == "(" || w.text == "[" || w.text == "{")
}

func (w word) closesBracket() bool {
	return w.Kind == syntax.Punct && (w.text == ")" || w.text == "]" || w.text == "}")
}

// waivedLines finds the lines that `agentl:allow` and `MUTATION-OK:` comments may cover.
func waivedLines(tree *ast.File, tokens []syntax.Token) map[int]bool {
	file, lines, next := tree.Source, map[int]bool{}, 0
	for _, comment := range tree.Comments {
		if text := file.Slice(comment); !strings.Contains(text, "agentl:allow") && !strings.Contains(text, "MUTATION-OK:") {
			continue
		}
		for next < len(tokens) && tokens[next].Start < comment.Start {
			next++
		}
		if line := file.LineOf(comment.Start); next > 0 && file.LineOf(tokens[next-1].End) == line {
			lines[line] = true
		} else if next < len(tokens) {
			lines[file.LineOf(tokens[next].Start)] = true
		}
	}
	return lines
}

func (l *layout) scope() *scope { return &l.scopes[len(l.scopes)-1] }

func (l *layout) token(i int) {
	w := word{
		Token: l.tokens[i], text: l.file.Slice(l.tokens[i].Span), afterDot: l.prev.text == ".", afterNumber: l.prev.Kind == syntax.Number,
	}
	switch {
	case w.text == ",":
		l.hadComma = true
		return
	case w.Kind == syntax.Separator:
		l.labelling = l.scope().bracket
		return
	}
	w.shared = w.text == "SHARED" && !w.afterDot || l.prev.shared && (w.afterDot || w.text == ".")
	l.classify(&w)
	l.punctuate(w)
	w.closesLines = l.place(w) && (w.text == "}" || w.text == "]")
	l.write(w.text, w.Span)
	l.enterOrLeave(w, i)
	l.prev, l.hadComma, l.labelling = w, false, false
}

// continues reports whether w belongs to the operand before it, if it is a token that can.
func (l *layout) continues(w word) bool {
	return w.Role&(syntax.StartsItem|syntax.StartsTerm) == 0 && l.prev.Role&(syntax.EndsTarget|syntax.EndsLabel) == 0 &&
		!l.hadComma && !l.labelling
}

func (l *layout) classify(w *word) {
	switch w.Kind {
	case syntax.Ident:
		w.endsOperand, w.endsPath = true, true
	case syntax.Keyword:
		named := w.afterDot || w.Role&syntax.StartsTerm != 0 && w.text != "NOT"
		w.endsOperand = named || l.scope().bracket && isBracketedName(w.text)
		w.endsPath = named || w.text == "CONFIDENCE"
		w.operator = !w.endsOperand && (w.text == "AND" || w.text == "OR" || w.text == "IN")
	case syntax.Punct:
		w.endsOperand = w.closesBracket() || w.text == "?"
		w.prefix = w.text == "-" && (!l.prev.endsOperand || !l.continues(*w))
		w.operator = !w.prefix && strings.ContainsAny(w.text, "+-*/<>=") && l.prev.endsOperand
	case syntax.Open, syntax.Close:
	default:
		namesTool := w.Kind == syntax.String && (l.prev.text == "CALL" && !l.prev.afterDot && !l.scope().bracket || l.scope().tally)
		w.endsOperand, w.endsPath = true, w.afterDot || w.Role&syntax.StartsItem != 0 || namesTool
	}
}

// isBracketedName reports whether a reserved word between brackets is a name, not part of an expression.
func isBracketedName(reserved string) bool {
	switch reserved {
	case "AND", "OR", "NOT", "IN", "CONFIDENCE", "SHARED":
		return false
	}
	return true
}

func (l *layout) opensCall(w word) bool {
	endsTools := l.scope().tally && (l.prev.text == "}" || l.prev.text == ast.EveryTool)
	endsName := l.prev.endsPath && (!l.prev.shared || !l.prev.afterDot)
	return w.text == "(" && (endsName || endsTools) && l.continues(w)
}

func (l *layout) opensTally(w word) bool {
	return l.opensCall(w) && !l.prev.afterDot && syntax.NamesTally(l.prev.text)
}

// punctuate writes the separator or comma that belongs right after the previous token.
func (l *layout) punctuate(w word) {
	switch {
	case l.prev.Role&syntax.EndsTarget != 0:
		l.attach(" =")
	case l.prev.Role&syntax.EndsLabel != 0 || l.labelling:
		l.attach(":")
	case l.wantsComma(w):
		l.attach(",")
	}
}

func (l *layout) wantsComma(w word) bool {
	s := l.scope()
	switch {
	case s.tally:
		return l.hadComma
	case s.bracket && w.closesBracket():
		return s.commas && l.breaksBefore(w.Span) && !l.prev.opensBracket()
	case s.bracket:
		return l.hadComma || l.prev.endsOperand && !w.operator && w.text != "." && w.text != "?" && !l.opensCall(w)
	case w.Kind == syntax.Close || l.prev.Kind == syntax.Open:
		return false
	case w.Role&syntax.StartsItem == 0:
		return l.hadComma
	case l.hadComma && (w.Role&syntax.StartsTerm != 0 || w.text == "-" || w.text == "(" || l.prev.text == "VERIFY"):
		return true // without it, the item would run on from the one before
	}
	return l.joinedByComma(w) && !l.breaksBefore(w.Span) && !l.splits(w)
}

func (l *layout) joinedByComma(w word) bool {
	if w.Role&syntax.StartsTerm == 0 && (w.text == "STEP" || w.text == "ON") {
		return false
	}
	return l.scope().commas && l.prev.Role&syntax.EndsLabel == 0
}

func (l *layout) waived(at source.Span) bool {
	return len(l.kept) > 0 && l.kept[l.file.LineOf(at.Start)]
}

// splits reports whether w, which begins an item or closes a block, has to start a line.
func (l *layout) splits(w word) bool {
	afterStepName := l.prev.Role&syntax.EndsLabel != 0
	return !l.scope().flat && !l.waived(w.Span) && l.prev.text != "" && !afterStepName
}

// joins reports whether w goes on the line before, whatever the author did.
func (l *layout) joins(w word) bool {
	wanted := w.Kind == syntax.Open || l.prev.closesLines && w.Role&syntax.StartsItem == 0 && w.Kind == syntax.Keyword ||
		w.Kind == syntax.Close && l.prev.Kind == syntax.Open || w.text == "." || w.afterDot
	return wanted && !l.commentBefore(w.Span) && !l.waived(w.Span) && !l.waived(l.prev.Span)
}

// place writes the comments and the space that come before w, and reports whether that started a line.
func (l *layout) place(w word) bool {
	s := l.scope()
	g := gap{indent: s.outer + 1, space: l.spacing(w), join: l.joins(w), opens: l.prev.Kind == syntax.Open}
	g.commentIndent = g.indent
	isElse := w.text == "ELSE" && !w.endsOperand && len(s.ifs) > 0
	switch {
	case w.Kind == syntax.Close || s.bracket && w.closesBracket():
		g.indent, g.closes, g.split = s.outer, true, !s.bracket && !g.join && l.splits(w)
	case s.bracket:
	case w.Role&syntax.StartsItem != 0:
		if l.inStep(w) {
			g.indent++
			g.commentIndent++
		}
		g.split, s.base, s.ifs = l.splits(w), g.indent, s.ifs[:0]
	case isElse:
		s.base, s.ifs = s.ifs[len(s.ifs)-1], s.ifs[:len(s.ifs)-1]
		g.indent, g.commentIndent = s.base, s.base
	default:
		g.indent = s.base + 1
		if w.operator || l.prev.operator {
			g.indent++ // so that the rest of a condition stands apart from the body under it
		}
		g.commentIndent, g.closes = g.indent, !l.commentBefore(w.Span)
	}
	broke := l.cross(g, w.Span)
	if branch := !l.prev.endsOperand && (l.prev.text == "THEN" || l.prev.text == "ELSE"); broke && branch && !s.bracket {
		s.base = g.indent
	}
	if w.text == "IF" && !w.endsOperand {
		s.ifs = append(s.ifs, s.base)
	}
	return broke
}

// inStep reports whether w begins a statement of a step that has no braces.
func (l *layout) inStep(w word) bool { return l.scope().steps && w.text != "STEP" }

func (l *layout) spacing(w word) string {
	switch {
	case w.Kind == syntax.Number && w.afterDot && l.prev.afterNumber:
		return " " // or the two would be read as one number
	case l.prev.text == "", w.text == ".", w.afterDot, l.prev.prefix, l.opensCall(w),
		w.closesBracket() && l.prev.opensBracket(), w.text == "?", w.text == ")", w.text == "]", l.prev.text == "(", l.prev.text == "[":
		return ""
	case w.Role&syntax.StartsItem != 0 && l.prev.Kind != syntax.Open && l.prev.Role&syntax.EndsLabel == 0 && !l.joinedByComma(w) &&
		w.text != "ON":
		return "  "
	}
	return " "
}

func (l *layout) enterOrLeave(w word, i int) {
	switch {
	case w.Kind == syntax.Open:
		declaration := len(l.scopes) == 1
		steps := l.file.Slice(l.tokens[i+1].Span) == "STEP" && l.tokens[i+1].Role&syntax.StartsTerm == 0
		oneLine := l.file.LineOf(w.Start) == l.file.LineOf(l.tokens[w.Partner].Start)
		l.scopes = append(l.scopes,
			scope{outer: l.scope().base, flat: oneLine && !declaration && !steps, commas: !declaration, steps: steps})
	case l.opensTally(w):
		l.scopes = append(l.scopes, scope{outer: l.indent, bracket: true, tally: true})
	case w.opensBracket():
		l.scopes = append(l.scopes, scope{outer: l.indent, bracket: true, commas: w.text != "(" || l.opensCall(w)})
	case w.Kind == syntax.Close || l.scope().bracket && w.closesBracket():
		l.scopes = l.scopes[:len(l.scopes)-1]
	}
}
