// Package catalog explains every code. It feeds `agentl explain` and docs/diagnostics.md, and a test runs its examples.
//
// Each file in entries is a part of that page. An entry is a heading "### CODE: title", the reason, and an example
// as fenced `diff` blocks: the lines marked - belong to the failing program, and those marked + to its repair.
// A block after the first names its file, as in "```diff helper.agent".
package catalog

import (
	"embed"
	"slices"
	"strings"
	"sync"
)

//go:embed entries/*.md
var pages embed.FS

// MainFile is the name of an example's first file.
const MainFile = "example.agent"

// Entry explains one code.
type Entry struct {
	Code   string `json:"code"`
	Title  string `json:"title"`
	Reason string `json:"reason"`
	Files  []File `json:"example,omitempty"`
}

// File is one file of an example, before and after the repair.
type File struct {
	Name     string `json:"name"`
	Failing  string `json:"failing"`
	Repaired string `json:"repaired"`
}

// Markdown returns the whole catalogue as the body of a page.
func Markdown() string {
	listing, _ := pages.ReadDir("entries") // embedded, so it is there
	var parts []string
	for _, page := range listing {
		text, _ := pages.ReadFile("entries/" + page.Name())
		parts = append(parts, strings.ReplaceAll(string(text), "\r\n", "\n"))
	}
	return strings.Join(parts, "\n")
}

// Entries returns every entry, in the order of the page.
func Entries() []Entry { return entries() }

var entries = sync.OnceValue(func() []Entry {
	var all []Entry
	for _, text := range strings.Split(Markdown(), "\n### ")[1:] {
		text, _, _ = strings.Cut(text, "\n## ")
		all = append(all, parseEntry(text))
	}
	return all
})

// Lookup finds a code in any letter case.
func Lookup(code string) (Entry, bool) {
	i := slices.IndexFunc(Entries(), func(e Entry) bool { return strings.EqualFold(e.Code, code) })
	if i < 0 {
		return Entry{}, false
	}
	return Entries()[i], true
}

func parseEntry(text string) Entry {
	var entry Entry
	heading, text, _ := strings.Cut(text, "\n")
	entry.Code, entry.Title, _ = strings.Cut(heading, ": ")
	blocks := strings.Split(text, "```diff")
	entry.Reason = strings.TrimSpace(blocks[0])
	for _, block := range blocks[1:] {
		block, _, _ = strings.Cut(block, "```")
		name, lines, _ := strings.Cut(block, "\n")
		file := File{Name: strings.TrimSpace(name), Failing: without('+', lines), Repaired: without('-', lines)}
		if file.Name == "" {
			file.Name = MainFile
		}
		entry.Files = append(entry.Files, file)
	}
	return entry
}

// without returns one side of a diff: the lines that lack a mark, with their first column taken off.
func without(mark byte, diff string) string {
	var side strings.Builder
	for line := range strings.Lines(diff) {
		if line[0] != mark {
			side.WriteString(line[min(1, len(line)-1):])
		}
	}
	return side.String()
}
