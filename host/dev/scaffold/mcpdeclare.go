package scaffold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/syntax"
)

// toolBlock declares an offered tool. A type says nothing of what a list or a record holds, so a comment does.
func toolBlock(name string, tool Tool, rating string) string {
	contracts := contract("INPUT", tool.Inputs) + contract("OUTPUT", tool.Outputs)
	return "  TOOL " + spelt(name) + " {\n" + contracts + "    " + rating + "\n  }\n"
}

// contract writes its fields on one line if they are short and need no comment, and otherwise one on each.
func contract(keyword string, parameters []Parameter) string {
	const widest = 100
	var fields, lines []string
	hasComment := false
	for _, p := range parameters {
		if !plain(p.Name) {
			continue
		}
		field := strings.TrimSuffix(spelt(p.Name)+": "+p.Type+optionalMark(p), ": Any")
		fields = append(fields, field)
		if shape := shapeOf(p); shape != p.Type {
			lines, hasComment = append(lines, "      // "+shape+"\n"), true
		}
		lines = append(lines, "      "+field+"\n")
	}
	if len(fields) == 0 {
		return ""
	}
	if line := fmt.Sprintf("    %s { %s }\n", keyword, strings.Join(fields, ", ")); len(line) <= widest && !hasComment {
		return line
	}
	return "    " + keyword + " {\n" + strings.Join(lines, "") + "    }\n"
}

// Signature spells parameters with what their lists and records hold, as in `to: [{ name: String }], note: String?`.
func Signature(parameters []Parameter) string {
	parts := make([]string, len(parameters))
	for i, p := range parameters {
		parts[i] = p.Name + ": " + shapeOf(p) + optionalMark(p)
	}
	return strings.Join(parts, ", ")
}

// shapeOf falls back on the type for a record with a name that is not plain, which must not reach the program even in a comment.
func shapeOf(p Parameter) string {
	switch {
	case p.Element != nil && shapeOf(*p.Element) != "Any":
		return "[" + shapeOf(*p.Element) + optionalMark(*p.Element) + "]"
	case len(p.Fields) > 0 && !slices.ContainsFunc(p.Fields, func(field Parameter) bool { return !plain(field.Name) }):
		return "{ " + Signature(p.Fields) + " }"
	}
	return p.Type
}

func optionalMark(p Parameter) string {
	if p.Optional() {
		return "?"
	}
	return ""
}

// plain holds a server's names to what the protocol recommends, so that none can be code or an instruction.
func plain(name string) bool {
	return name != "" && len(name) <= 128 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.") == ""
}

func identifier(name string) string {
	if name = strings.NewReplacer("-", "_", ".", "_").Replace(name); !syntax.IsIdent(name) || syntax.Reserved(name) {
		return "tool_" + name
	}
	return name
}

func spelt(name string) string {
	if syntax.IsIdent(name) && !syntax.Reserved(name) {
		return name
	}
	return `"` + name + `"`
}
