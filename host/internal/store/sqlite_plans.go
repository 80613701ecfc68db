package store

import "strconv"

// guidePlanner gives SQLite fixed statistics. With none it takes every column for selective, and so
// prefers reading all of an agent's rows by the primary key to finding a few of them through an index.
func (*sqliteDB) guidePlanner(tx *Tx) error {
	// A table without a rowid lends its own name to its primary key.
	columns, err := All[struct {
		Table, Index, Name string
		Partial            bool
	}](tx, `SELECT t.name, CASE WHEN t.wr AND i.origin = 'pk' THEN t.name ELSE i.name END, c.name, i.partial
		FROM pragma_table_list t, pragma_index_list(t.name) i, pragma_index_info(i.name) c
		WHERE t.schema = 'main' ORDER BY i.name, c.seqno`)
	if err != nil {
		return err
	}
	tx.Queue(`ANALYZE sqlite_schema`) // this makes the table of statistics, and at the end loads it
	tx.Queue(`DELETE FROM sqlite_stat1`)
	var rows int
	var stat string // the index's rows, then how many agree in its first column, its first two, and so on
	for i, c := range columns {
		if stat == "" {
			rows = 1_000_000
			if c.Partial {
				rows = 1000
			}
			stat = strconv.Itoa(rows)
		}
		switch c.Name {
		case "agent":
		case "state":
			rows = max(rows/10, 1)
		default:
			rows = max(rows/100_000, 1)
		}
		stat += " " + strconv.Itoa(rows)
		if i == len(columns)-1 || columns[i+1].Index != c.Index {
			tx.Queue(`INSERT INTO sqlite_stat1 VALUES ($1, $2, $3)`, c.Table, c.Index, stat)
			stat = ""
		}
	}
	_, err = tx.Exec(`ANALYZE sqlite_schema`)
	return err
}
