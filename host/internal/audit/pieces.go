package audit

import (
	"crypto/sha256"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// A sensor gives the same reading at every tick of every run until its source changes. So a large piece of outside text is stored
// once for each agent, under its hash. That is a matter of storage alone: a record's hash, and its line in an export, do not show it.

// largePiece is about the size from which SQLite would give a row a page of its own.
const largePiece = 768

func keepPiece(tx *store.Tx, piece []byte) Hash {
	name := sha256.Sum256(piece)
	tx.Queue(`INSERT INTO audit_pieces (agent, name, piece) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, tx.Agent(), name[:], piece)
	return name
}

// pieceCache holds the pieces that one reading of records has fetched.
type pieceCache map[Hash][]byte

// get returns nothing for a piece that is missing, so that its record fails as any edited one does.
func (c pieceCache) get(tx *store.Tx, name Hash) ([]byte, error) {
	if piece, known := c[name]; known {
		return piece, nil
	}
	piece, _, err := store.Find[[]byte](tx, `SELECT piece FROM audit_pieces WHERE agent = $1 AND name = $2`, tx.Agent(), name[:])
	c[name] = piece
	return piece, err
}

// dropUnusedPieces reads through the chain, since counting a piece's uses would cost a write at each of them.
func dropUnusedPieces(tx *store.Tx) error {
	names, err := store.All[Hash](tx, `SELECT name FROM audit_pieces WHERE agent = $1`, tx.Agent())
	if err != nil || len(names) == 0 {
		return err
	}
	used := map[Hash]bool{}
	err = store.Each(tx, func(outside []byte) error {
		spans, _, _ := unpackSpans(nil, outside[saltSize:]) // a damaged record can use nothing
		for _, span := range spans {
			used[span.piece] = true
		}
		return nil
	}, `SELECT outside FROM audit_records WHERE agent = $1 AND erased_by = 0 AND length(outside) > $2`, tx.Agent(), saltSize+len(Hash{}))
	if err != nil {
		return err
	}
	err = store.Each(tx, func(name Hash) error {
		used[name] = true
		return nil
	}, `SELECT piece FROM audit_withheld WHERE agent = $1 AND length(piece) > 0`, tx.Agent())
	if err != nil {
		return err
	}
	for _, name := range names {
		if !used[name] {
			tx.Queue(`DELETE FROM audit_pieces WHERE agent = $1 AND name = $2`, tx.Agent(), name[:])
		}
	}
	return nil
}
