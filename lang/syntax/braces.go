package syntax

import "github.com/agentl-dev/agentl/lang/source"

// pairBraces links each `{` to its `}`. When they do not balance, indentation shows which one is at fault.
func (s *scanner) pairBraces() {
	surplus, lowest := 0, 0 // of `{` over `}`
	for _, t := range s.tokens {
		surplus += t.depthChange()
		lowest = min(lowest, surplus)
	}
	balanced := surplus == 0 && lowest == 0
	if surplus < 0 {
		surplus += s.supplyOpeners(-surplus)
	}
	b := pairing{scanner: s, paired: s.tokens[:0], surplus: surplus}
	if !balanced { // a `}` may have to be supplied, which would overwrite tokens that are still to be read
		b.paired = make([]Token, 0, len(s.tokens)+maxFaults)
	}
	for _, t := range s.tokens {
		b.add(t)
		if s.stopped {
			return
		}
	}
	for len(b.open) > 0 {
		b.abandon(span(len(s.text), len(s.text)))
	}
	s.tokens = b.paired
}

func (t Token) depthChange() int {
	switch t.Kind {
	case Open:
		return 1
	case Close:
		return -1
	}
	return 0
}

// supplyOpeners puts a `{` at the end of each line that opens nothing, yet has an indented body and then a `}` under it.
// It returns how many it supplied.
func (s *scanner) supplyOpeners(most int) int {
	type line struct{ indent, depth, depthAfter, last int }
	var above []line // the lines that the current one is indented under, and itself
	lacking, depth := map[int]bool{}, 0
	for i, t := range s.tokens {
		if s.startsLine(t.Start) {
			indent := s.indentAt(t.Start)
			for len(above) > 0 && above[len(above)-1].indent >= indent {
				head := above[len(above)-1]
				if t.Kind == Close && head.indent == indent && head.depth == depth && head.depthAfter == depth && head.last < i-1 &&
					len(lacking) < most {
					lacking[head.last] = true
					depth++
				}
				above = above[:len(above)-1]
			}
			above = append(above, line{indent: indent, depth: depth + min(t.depthChange(), 0)})
		}
		depth += t.depthChange()
		if len(above) > 0 {
			above[len(above)-1].last, above[len(above)-1].depthAfter = i, depth
		}
	}
	tokens := make([]Token, 0, len(s.tokens)+len(lacking))
	for i, t := range s.tokens {
		tokens = append(tokens, t)
		if lacking[i] {
			missing := source.Span{Start: t.End, End: t.End}
			s.fault(missing, "expected `{` after %s", quote(s.file.Slice(t.Span))).
				label("the lines below are closed by a `}`").replace(" {")
			tokens = append(tokens, Token{Span: missing, Kind: Open})
		}
	}
	s.tokens = tokens
	return len(lacking)
}

type pairing struct {
	*scanner
	paired  []Token
	open    []opening
	surplus int
	indent  int // of the current line; kept only while the braces do not balance
}

type opening struct{ index, indent int }

func (b *pairing) add(t Token) {
	first := false
	if b.surplus != 0 {
		if first = b.startsLine(t.Start); first {
			b.indent = b.indentAt(t.Start)
		}
	}
	for first && b.surplus > 0 && len(b.open) > 0 && b.outside(t) {
		b.abandon(t.Span)
	}
	switch {
	case t.Kind == Open && len(b.open) == MaxDepth:
		b.stop(t.Span, "%v", errTooDeep)
	case t.Kind == Open:
		b.open = append(b.open, opening{len(b.paired), b.indent})
	case t.Kind == Close && (len(b.open) == 0 || b.surplus < 0 && b.indent > b.top().indent):
		t.Kind = Stray
		b.surplus++
	case t.Kind == Close:
		b.close()
	}
	b.paired = append(b.paired, t)
}

func (b *pairing) top() opening { return b.open[len(b.open)-1] }

// outside reports whether t, which starts a line, stands too far left to belong to the innermost block.
func (b *pairing) outside(t Token) bool {
	return b.indent < b.top().indent || b.indent == b.top().indent && t.Kind != Close && t.Kind != Open
}

func (b *pairing) close() {
	b.paired[b.top().index].Partner = int32(len(b.paired))
	b.open = b.open[:len(b.open)-1]
}

// abandon supplies the `}` that should have come before next.
func (b *pairing) abandon(next source.Span) {
	end := b.paired[len(b.paired)-1].End
	missing := source.Span{Start: end, End: end}
	fault := b.fault(b.paired[b.top().index].Span, "this `{` is never closed").label("no matching `}`")
	if int(next.Start) < len(b.text) {
		fault.note(next, "going by the indentation, it should be closed before this")
	}
	b.surplus--
	b.close()
	b.paired = append(b.paired, Token{Span: missing, Kind: Close})
}
