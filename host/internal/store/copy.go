package store

import (
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

type column struct {
	Table, Name string
	Boolean     bool
}

// CopyFrom inserts every row that the agent has in another store into this one, which is on PostgreSQL.
// Nothing may have been cached for the agent here.
func (tx *Tx) CopyFrom(source *Tx) error {
	columns, err := All[column](tx, `SELECT table_name::text, column_name::text, data_type = 'boolean' FROM information_schema.columns
		WHERE table_schema = current_schema() ORDER BY table_name, ordinal_position`)
	if err != nil {
		return err
	}
	tables := map[string][]column{}
	for _, c := range columns {
		tables[c.Table] = append(tables[c.Table], c)
	}
	for _, table := range tables {
		if slices.ContainsFunc(table, func(c column) bool { return c.Name == "agent" }) {
			if err := tx.copyTable(source, table); err != nil {
				return err
			}
		}
	}
	return nil
}

func (tx *Tx) copyTable(source *Tx, columns []column) error {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = pgx.Identifier{c.Name}.Sanitize()
	}
	table, list := pgx.Identifier{columns[0].Table}.Sanitize(), strings.Join(names, ", ")
	into := table + " (" + list + ")"
	selectRows := fmt.Sprintf("SELECT %s FROM %s WHERE agent = $1", list, table)
	return source.query(selectRows, []any{tx.agent}, func(row []driver.Value) error {
		row = slices.Clone(row)
		for i, v := range row {
			if n, ok := v.(int64); ok && columns[i].Boolean {
				row[i] = n != 0
			}
		}
		tx.enqueue(statement{into: into, args: withOwnBytes(row)})
		return tx.broken
	})
}
