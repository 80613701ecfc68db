package lsp

import "github.com/agentl-dev/agentl/lang/syntax"

// inQuorum offers the groups that are named already after a rule's BY and after OF, and reports whether nothing else fits.
func (x *index) inQuorum(o *offers, before []syntax.Token) bool {
	word := func(back int) string { return x.Source.Slice(before[max(len(before)-1-back, 0)].Span) }
	// After BLOCKED and HELD, with or without a tool's name between, BY takes a stage.
	takesStage := word(1) == "BLOCKED" || word(1) == "HELD" || word(2) == "BLOCKED"
	switch {
	case word(0) == "OF" && word(2) == "BY", word(0) == "BY" && !takesStage:
		o.words(itemOption, x.Groups()...)
	case word(1) == "BY" && before[len(before)-1].Kind == syntax.Number:
		o.words(itemKeyword, "OF")
	default:
		return false
	}
	return true
}
