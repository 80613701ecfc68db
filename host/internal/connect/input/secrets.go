package input

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// addUnobservedSecrets reads a column that only NEVER SEND names, so that the secret is known where another column repeats it.
func (l *Layout) addUnobservedSecrets(host *hostfile.File, agents []*program.Agent) {
	for _, agent := range agents {
		for _, path := range agent.Policy.NeverSend {
			origin := host.OriginOf(path.Name)
			overlaps := func(c Column) bool { return value.Under(c.Name, origin.Rest) || value.Under(origin.Rest, c.Name) }
			isColumn := origin.From == hostfile.FromInput && origin.Rest != "" && agent.Paths.Written(path.Name) == 0
			isKey := slices.ContainsFunc(l.Key, func(key string) bool { return fold(key) == fold(origin.Rest) })
			if isColumn && !isKey && l.index(origin.Rest) < 0 && !slices.ContainsFunc(l.Columns, overlaps) {
				l.Columns = append(l.Columns, Column{Name: origin.Rest, Optional: true, Unobserved: true})
			}
		}
	}
}

// unobserved returns the cells of those columns as a record, if there are any.
func (c *cellReader) unobserved(r row) value.Value {
	var fields []value.Field
	for i, cell := range r.cells {
		if column := &c.layout.Columns[i]; column.Unobserved && cell.Defined() {
			fields = append(fields, value.Field{Name: column.Name, Value: cell})
		}
	}
	if fields == nil {
		return value.Value{}
	}
	return value.Record(fields...)
}

// withholdsCell reports whether a message must not quote a cell: it is a secret, or repeats one of its row.
func (l *Layout) withholdsCell(r row, column string, cell value.Value) bool {
	var secrets secret.Set
	for i, other := range r.cells {
		if l.Withholds(l.Columns[i].Name) {
			secrets.AddValue(other, secret.Origin{})
		}
	}
	_, repeats := secrets.FindIn(cell)
	return repeats || l.Withholds(column)
}

// HasColumn looks for a column at the start of a file. Only a table can say that it has none: a later object may have any field.
func HasColumn(path, name string) value.Truth {
	isTable := slices.Contains([]string{".csv", ".tsv", ".txt"}, strings.ToLower(filepath.Ext(path)))
	reader, err := Open(path, nil, Layout{Columns: []Column{{Name: name}}})
	if err != nil && isTable && hasHeader(path) {
		return value.False
	}
	if err != nil {
		return value.Unknown
	}
	defer reader.Close()
	if isTable {
		return value.True
	}
	const sample = 1000
	for range sample {
		record, err := reader.Next()
		if err != nil {
			break
		}
		if record.Value.At(name).Defined() {
			return value.True
		}
	}
	return value.Unknown
}

func hasHeader(path string) bool {
	reader, err := Open(path, nil, Layout{})
	return err == nil && reader.Close() == nil
}
