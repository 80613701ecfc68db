package hostfile

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/program"
)

// These are whom an MCP server may ask for something during a guard's call, as `may_ask` names them.
const (
	AskUser  = "user"  // elicitation
	AskModel = "model" // sampling
	AskRoots = "roots" // the client's folders
)

// mayAsk reads the key of a server, or that of a tool, which replaces its server's.
func (t *table) mayAsk(otherwise []string) []string {
	list := t.take("may_ask")
	if list == nil {
		return otherwise
	}
	known := []string{AskUser, AskModel, AskRoots}
	words := t.list(list, func(item *node) string {
		word := t.word(item, AskUser)
		if !slices.Contains(known, word) {
			t.fail(item.place, choices(word, known), "`may_ask` cannot hold `%s`", word)
		}
		return word
	})
	return slices.DeleteFunc(known, func(word string) bool { return !slices.Contains(words, word) })
}

// isMayAsk reports whether the keys lead to that of a server or a tool.
func isMayAsk(keys []string) bool {
	return len(keys) == 3 && (keys[0] == "mcp" || keys[0] == "tools") && keys[2] == "may_ask"
}

// MayAsk lists whom a tool may ask during a call.
func (f *File) MayAsk(tool string) []string {
	if binding := f.Tools[tool]; binding != nil && binding.Remote != nil {
		return binding.Remote.MayAsk
	}
	return nil
}

// checkQuestions reports a permission that could never be used.
func (d *decoder) checkQuestions(p *program.Program) {
	if len(p.Agents) == 0 || p.Agents[0].IsGuard {
		return
	}
	for _, tool := range sorted(d.file.Tools) {
		if len(d.file.MayAsk(tool.Name)) > 0 {
			d.fail(tool.entry.keyPlace, "remove `may_ask`", "`%s` has `may_ask`, but only a GUARD has a client to ask", tool.Name)
		}
	}
}
