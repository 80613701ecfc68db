package store_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

func exec(sql string, args ...any) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		_, err := tx.Exec(sql, args...)
		return err
	}
}

func TestValuesComeBackAsTheyWent(t *testing.T) {
	type pair struct {
		Amount value.Money
		Yes    bool
	}
	type row struct {
		Text  string
		Pair  pair
		When  time.Time
		Share float64
		Data  []byte
		Hash  [4]byte
	}
	s := storetest.Open(t)
	storetest.Update(t, s, "a", exec(`CREATE TABLE kinds (a TEXT, b BIGINT, c BOOLEAN, d BIGINT, e DOUBLE PRECISION, f BYTEA, g BYTEA)`))
	rapid.Check(t, func(rt *rapid.T) {
		want := row{
			Text:  rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"a\x00b", "\xff", "\x01\"x\"", "007", ""})).Draw(rt, "text"),
			Pair:  pair{value.Money(rapid.Int64().Draw(rt, "amount")), rapid.Bool().Draw(rt, "yes")},
			When:  rapid.SampledFrom([]time.Time{{}, time.UnixMicro(1_800_000_000_000_001).UTC()}).Draw(rt, "when"),
			Share: rapid.Float64Range(-10, 10).Draw(rt, "share"),
			Data:  rapid.SliceOfN(rapid.Byte(), 1, 9).Draw(rt, "data"),
			Hash:  [4]byte{'1', '2', '3', '4'},
		}
		storetest.Update(t, s, "a", func(tx *store.Tx) error {
			tx.Queue(`DELETE FROM kinds`)
			tx.Queue(`INSERT INTO kinds VALUES ($1, $2, $3, $4, $5, $6, $7)`,
				want.Text, want.Pair.Amount, want.Pair.Yes, want.When, want.Share, want.Data, want.Hash)
			return nil
		})
		got := storetest.Read(t, s, "a", func(tx *store.Tx) (row, error) {
			return store.One[row](tx, `SELECT a, (SELECT SUM(b) FROM kinds), c, d, e, f, g FROM kinds WHERE a = $1`, want.Text)
		})
		if !reflect.DeepEqual(got, want) {
			rt.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

// Released stores hold these spellings, so reading back what was written is not enough.
func TestStoredSpellings(t *testing.T) {
	type name string
	s := storetest.Open(t)
	storetest.Update(t, s, "a", exec(`CREATE TABLE spelled (a TEXT, b BIGINT, c BIGINT, d BYTEA, e BIGINT)`))
	storetest.Update(t, s, "a", exec(`INSERT INTO spelled VALUES ($1, $2, $3, $4, $5)`,
		name("a\x00"), time.Unix(2, 3000), time.Time{}, json.RawMessage(nil), uint64(math.MaxUint64)))
	matches := storetest.Read(t, s, "a", func(tx *store.Tx) (int, error) {
		return store.One[int](tx, "SELECT COUNT(*) FROM spelled WHERE a = '\x01"+`"a\x00"'
			AND b = 2000003 AND c = 0 AND length(d) = 0 AND e = -1`)
	})
	if matches != 1 {
		t.Error("a value was stored in another spelling")
	}
}

func TestAColumnThatDoesNotFitIsDamageAndIsNotShown(t *testing.T) {
	s := storetest.Open(t)
	_ = s.View(t.Context(), "a", func(tx *store.Tx) error {
		const query = `SELECT CAST($1 AS TEXT)`
		_, asNumber := store.One[value.Money](tx, query, "hunter2")
		_, asTime := store.One[time.Time](tx, query, "hunter2")
		_, asBool := store.One[bool](tx, query, "hunter2")
		_, asHash := store.One[[32]byte](tx, query, "hunter2")
		for _, err := range []error{asNumber, asTime, asBool, asHash} {
			if !errors.Is(err, store.ErrDamaged) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v", err)
			}
		}
		return nil
	})
}

func TestManyCanMakeOneStoreAtOnce(t *testing.T) {
	place := storetest.New(t)
	var openers sync.WaitGroup
	for range 6 {
		openers.Go(func() {
			s, err := store.Open(t.Context(), place.Location, store.WithLocalDir(place.LocalDir))
			if err == nil {
				err = s.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	openers.Wait()
}

func TestALaterFormatIsRefused(t *testing.T) {
	place := storetest.New(t)
	storetest.Update(t, place.Open(t), "", exec(`UPDATE store_format SET version = 99`))
	_, err := store.Open(t.Context(), place.Location, store.WithLocalDir(place.LocalDir))
	if !errors.Is(err, store.ErrTooNew) || !strings.Contains(err.Error(), "format is 99") {
		t.Errorf("got %v", err)
	}
}

func TestTheInjectedClockIsTheTransactions(t *testing.T) {
	then := time.Date(2031, 5, 6, 7, 8, 9, 10_999, time.FixedZone("east", 3600))
	storetest.Update(t, storetest.Open(t, store.WithClock(func() time.Time { return then })), "a", func(tx *store.Tx) error {
		if want := then.Truncate(time.Microsecond).UTC(); tx.Now() != want {
			t.Errorf("got %v, want %v", tx.Now(), want)
		}
		return nil
	})
}

func TestPresenceEndsWithTheStore(t *testing.T) {
	place := storetest.New(t)
	ours, theirs := place.Open(t), place.Open(t)
	id, err := theirs.Register(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	present := func(tx *store.Tx) (bool, error) { return tx.Present(id) }
	if !storetest.Read(t, ours, "", present) || !storetest.Read(t, theirs, "", present) {
		t.Error("an open store is absent")
	}
	theirs.Close()
	if storetest.Read(t, ours, "", present) {
		t.Error("a closed store is present")
	}
	if err := theirs.Update(t.Context(), "a", addNext); !errors.Is(err, store.ErrClosed) {
		t.Errorf("writing to a closed store: %v", err)
	}
}

func TestAFolderIsPrivateWhateverItIsCalled(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such permissions")
	}
	dir := filepath.Join(t.TempDir(), "a b?c#d%20é")
	s := withTable(t, storetest.Place{Location: dir}.Open(t))
	storetest.Update(t, s, "a", func(tx *store.Tx) error { return tx.MakeFlag("alive", "") })
	files := 0
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		files++
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	})
	if err != nil || files != 6 {
		t.Errorf("%d entries, want two folders, the database's three files and the flag: %v", files, err)
	}
}

func TestAFullStoreSaysSoAndRecovers(t *testing.T) {
	s := withTable(t, storetest.Folder(t).Open(t))
	storetest.Update(t, s, "a", exec(`PRAGMA max_page_count = 1`)) // SQLite takes this as "no more than now"
	err := s.Update(t.Context(), "a", func(tx *store.Tx) error {
		for range 3000 {
			_ = addNext(tx)
		}
		return nil
	})
	if !errors.Is(err, store.ErrFull) {
		t.Fatalf("got %v", err)
	}
	storetest.Update(t, s, "a", addNext)
	if got := storetest.Read(t, s, "a", things); len(got) != 1 || got[0] != 0 {
		t.Errorf("rows %v", got)
	}
}

func TestAReadOnlyStoreSaysSo(t *testing.T) {
	place := storetest.New(t)
	s := withTable(t, place.Open(t))
	if s.Pool() == nil {
		_ = s.Update(t.Context(), "a", exec(`PRAGMA query_only = ON`))
	} else {
		storetest.Update(t, s, "a", exec(`ALTER DATABASE `+s.Pool().Config().ConnConfig.Database+` SET default_transaction_read_only = on`))
		s = place.Open(t)
	}
	if err := s.Update(t.Context(), "a", addNext); !errors.Is(err, store.ErrReadOnly) {
		t.Errorf("got %v", err)
	}
}

func TestADamagedStoreSaysSoAndIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), store.DatabaseFile)
	junk := bytes.Repeat([]byte("not a database "), 1000)
	if err := os.WriteFile(path, junk, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := store.Open(t.Context(), filepath.Dir(path)); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("got %v", err)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(after, junk) {
		t.Error("the file was changed")
	}
}

func TestABadLocationDoesNotShowItsPassword(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, location := range []string{
		"mysql://u:hunter2@h/db", "postgres:/u:hunter2@h/db", "host=h password=hunter2", "postgres://u:hunter2@h:port/db",
		"postgres://u:x@hunter2@h/db", "postgres://u:12/hunter2@h/db", "postgres://u:hunter2%zz@h/db",
	} {
		_, err := store.Open(t.Context(), location)
		if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "postgres://") {
			t.Errorf("%s: %v", location, err)
		}
	}
}

// Each index must be what SQLite picks for a lookup by its first two columns, or by its condition.
func TestSQLiteUsesEveryIndex(t *testing.T) {
	place := storetest.Folder(t)
	s := place.Open(t)
	definitions := storetest.Read(t, s, "", func(tx *store.Tx) ([]string, error) {
		return store.All[string](tx, `SELECT sql FROM sqlite_schema WHERE type = 'index' AND sql LIKE '%(agent, %'`)
	})
	if len(definitions) == 0 {
		t.Fatal("no index was found")
	}
	type step struct {
		ID, Parent, Unused int64
		Detail             string
	}
	shape := regexp.MustCompile(`INDEX (\w+) ON (\w+) \(agent, (\w+).*?\)(?: WHERE (.*))?$`)
	for _, definition := range definitions {
		part := shape.FindStringSubmatch(definition)
		query := fmt.Sprintf(`SELECT * FROM %s WHERE agent = 'a' AND %s`, part[2], cmp.Or(part[4], part[3]+" = 'b'"))
		for _, s := range []*store.Store{s, place.Open(t)} {
			plan := storetest.Read(t, s, "", func(tx *store.Tx) (step, error) {
				return store.One[step](tx, "EXPLAIN QUERY PLAN "+query)
			})
			if !strings.Contains(plan.Detail, "INDEX "+part[1]) {
				t.Errorf("%s: %s", query, plan.Detail)
			}
		}
	}
}

func TestAWriterLeavesAConnectionThatHasBecomeReadOnly(t *testing.T) {
	s := withTable(t, storetest.Open(t))
	if s.Pool() == nil {
		t.Skip("only PostgreSQL has standbys")
	}
	storetest.Update(t, s, "a", exec(`SET default_transaction_read_only = on`))
	storetest.Update(t, s, "a", addNext)
}
