package syntax

import "github.com/agentl-dev/agentl/lang/source"

// pairBraces links each `{` to its `}`. When they do not balance, indentation shows which one is at fault.
func (s *scanner) pairBraces() {
	surplus := 0 // of `{` over `}`
	for _, t := range s.tokens {
		switch t.Kind {
		case Open:
			surplus++
		case Close:
			surplus--
		}
	}
	b := pairing{scanner: s, paired: s.tokens[:0], surplus: surplus}
	if surplus > 0 {
		b.paired = make([]Token, 0, len(s.tokens)+min(surplus, maxFaults))
	}
	for _, t := range s.tokens {
		if b.add(t); s.stopped {
			return
		}
	}
	for len(b.open) > 0 {
		b.abandon(span(len(s.text), len(s.text)))
	}
	s.tokens = b.paired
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
