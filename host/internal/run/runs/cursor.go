package runs

import (
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// LoadCursor returns where the next reading of the agent's list begins. The zero Cursor is its start.
func LoadCursor(tx *store.Tx) (input.Cursor, error) {
	cursor, _, err := store.Find[input.Cursor](tx, `SELECT list, position FROM input_cursors WHERE agent = $1`, tx.Agent())
	return cursor, err
}

// KeepCursor must wait until each record before the cursor has a run.
func KeepCursor(tx *store.Tx, cursor input.Cursor) {
	tx.Queue(`INSERT INTO input_cursors (agent, list, position) VALUES ($1, $2, $3)
		ON CONFLICT (agent) DO UPDATE SET list = excluded.list, position = excluded.position`, tx.Agent(), cursor.List, cursor.Position)
}

// ForgetCursor is for an erasure, since a service may make its cursor of a record's own text. The list is then read from its start.
func ForgetCursor(tx *store.Tx) { tx.Queue(`DELETE FROM input_cursors WHERE agent = $1`, tx.Agent()) }
