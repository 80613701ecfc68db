package store

import (
	"database/sql/driver"
	"strconv"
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

// rowsAtOnce are the sizes of a joined INSERT. They are few, so that few statements are prepared.
var rowsAtOnce = [...]int{64, 16, 4, 3, 2, 1}

// joinRows turns each series of neighbouring rows for one table into a few large statements.
// Nothing changes places, so it need not know what the other statements do.
func joinRows(queued []statement) []statement {
	var joined []statement
	for len(queued) > 0 {
		if queued[0].into == "" {
			joined = append(joined, queued[0])
			queued = queued[1:]
			continue
		}
		end := 1
		for end < len(queued) && queued[end].into == queued[0].into {
			end++
		}
		joined = appendInserts(joined, queued[:end])
		queued = queued[end:]
	}
	return joined
}

func appendInserts(joined, rows []statement) []statement {
	into, columns := rows[0].into, len(rows[0].args)
	for _, size := range rowsAtOnce {
		for len(rows) >= size {
			args := make([]driver.Value, 0, size*columns)
			for _, row := range rows[:size] {
				args = append(args, row.args...)
			}
			joined = append(joined, statement{sql: insertSQL(into, size, columns), args: args})
			rows = rows[size:]
		}
	}
	return joined
}
