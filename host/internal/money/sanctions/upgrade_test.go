package sanctions

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

func TestAListThatTheFirstReleaseStoredStillScreens(t *testing.T) {
	s := storeOfFormat1(t, "SOCIETE FICTIVE, S.A.R.L.", "Tin Works # since the spring", "Müller & Söhne", "A.B.", "AB", address)
	for payee, listed := range map[string]bool{
		"SOCIETE FICTIVE, S.A.R.L.": true, "Société Fictive SARL": true, "Tin Works": true, "MÜLLER & SÖHNE": true,
		"a-b": true, address: true, "Corner Bakery": false, "Tin": false,
	} {
		found := storetest.Read(t, s, "", func(tx *store.Tx) (Screening, error) { return Screen(tx, payee) })
		if found.Listed != listed || found.Doubt != "" || found.Source != "ours.txt" {
			t.Errorf("%s: %+v", payee, found)
		}
	}
}

// storeOfFormat1 opens a copy of the first release's specimen, with a list added in the way of that release.
func storeOfFormat1(t *testing.T, lines ...string) *store.Store {
	place := storetest.Folder(t)
	err := os.CopyFS(place.Location, os.DirFS("../../../../cmd/agentl/testdata/formats/1/state"))
	if err != nil {
		t.Fatal(err)
	}
	db, err := sql.Open("sqlite", filepath.Join(place.Location, "agentl.db"))
	if err != nil {
		t.Fatal(err)
	}
	_, err = db.ExecContext(t.Context(), `INSERT INTO sanctions_list VALUES (1, 'ours.txt', '', ?, 1)`, len(lines))
	for _, line := range lines {
		_, failed := db.ExecContext(t.Context(), `INSERT INTO sanctions_entries VALUES (?)`, gate.Fold(line))
		err = errors.Join(err, failed)
	}
	err = errors.Join(err, db.Close())
	if err != nil {
		t.Fatal(err)
	}
	return place.Open(t)
}
