package source

import "strings"

// InertCell keeps a spreadsheet from reading text as a formula. One that splits at semicolons would begin a cell after each.
func InertCell(text string) string {
	parts := strings.Split(Printable(text), ";")
	for i, part := range parts {
		if strings.IndexAny(strings.TrimLeft(strings.TrimSpace(part), `"`), "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
