package input

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
)

// A host file's `key` may change, so a record can also be asked for the key that other columns would have given it.

// KeyName spells the columns of a key so that all spellings of their names agree.
func KeyName(columns []string) string {
	folded := make([]string, len(columns))
	for i, column := range columns {
		folded[i] = fold(column)
	}
	return JoinKey(folded)
}

// KeyBy returns the key that these columns give the record which Next has just read without an Err.
// It is empty if one of them is missing or blank.
func (r *Reader) KeyBy(columns []string) string {
	return keyBy(r.rows.latest(), r.rows.keyPart, columns)
}

// KeyBy is Reader.KeyBy for a record that came from no file.
func KeyBy(record value.Value, columns []string) string {
	return keyBy(plainRecord{Value: record}, textOfPart, columns)
}

func keyBy(record untyped, spell func(cell value.Value, column string) string, columns []string) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		parts[i] = spell(record.cell(column), column)
	}
	if slices.ContainsFunc(parts, func(part string) bool { return strings.TrimSpace(part) == "" }) {
		return ""
	}
	return JoinKey(parts)
}

func textOfPart(cell value.Value, _ string) string {
	if cell.Kind() <= value.KindNull {
		return ""
	}
	return cell.Text()
}

func (t *table) keyPart(cell value.Value, column string) string { return textOfPart(cell, column) }

func (o *objects) keyPart(cell value.Value, column string) string {
	part, _ := keyText(cell, column, o.lastText) // a cell that cannot be a key was never one
	return part
}
