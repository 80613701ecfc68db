package store

import (
	"database/sql/driver"
	"strconv"
	"strings"
)

// insertSQL spells an INSERT of so many rows of so many columns.
func insertSQL(into string, rows, columns int) string {
	sql := append([]byte("INSERT INTO "+into), " VALUES "...)
	for i := range rows * columns {
		switch {
		case i == 0:
			sql = append(sql, "($"...)
		case i%columns == 0:
			sql = append(sql, "), ($"...)
		default:
			sql = append(sql, ", $"...)
		}
		sql = strconv.AppendInt(sql, int64(i+1), 10)
	}
	return string(append(sql, ')'))
}

// rowsAtOnce are few, so that few statements are prepared.
var rowsAtOnce = [...]int{64, 16, 4, 3, 2, 1}

// joinRows turns the rows of Insert into a few large statements. A row is delayed only as far as
// the next statement that could notice: a savepoint, or one that names its table.
func joinRows(queued []statement) (joined []statement) {
	var into string
	var rows []statement
	flush := func() {
		for _, n := range rowsAtOnce {
			for ; len(rows) >= n; rows = rows[n:] {
				args := make([]driver.Value, 0, n*len(rows[0].args))
				for _, row := range rows[:n] {
					args = append(args, row.args...)
				}
				joined = append(joined, statement{sql: insertSQL(into, n, len(rows[0].args)), args: args})
			}
		}
	}
	for _, s := range queued {
		table, _, _ := strings.Cut(into, " ")
		if s.row && s.sql != into || !s.row && (strings.Contains(s.sql, table) || strings.Contains(s.sql, "SAVEPOINT")) {
			flush()
		}
		if s.row {
			into, rows = s.sql, append(rows, s)
		} else {
			joined = append(joined, s)
		}
	}
	flush()
	return joined
}
