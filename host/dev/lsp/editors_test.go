package lsp_test

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/syntax"
)

func TestHighlightingKnowsEveryKeywordAndFunction(t *testing.T) {
	for _, path := range []string{"vscode/agent.tmLanguage.json", "nvim/syntax/agent.vim"} {
		grammar, err := os.ReadFile("../../../docs/editors/" + path)
		if err != nil {
			t.Fatal(err)
		}
		for _, keyword := range slices.Concat(syntax.Keywords(), builtin.Names()) {
			if !regexp.MustCompile(`\b` + keyword + `\b`).Match(grammar) {
				t.Errorf("%s lacks %s", path, keyword)
			}
		}
	}
}
