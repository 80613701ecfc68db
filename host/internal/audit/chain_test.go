package audit_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

const agent = "Payer"

func appendOne(tx *store.Tx) error {
	_, err := audit.Append(tx, "action", "run-0", []byte(`{"tool":"pay"}`))
	return err
}

// grow appends records that belong to three runs in turn.
func grow(t testing.TB, s *store.Store, records int) {
	storetest.Update(t, s, agent, func(tx *store.Tx) error {
		for i := range records {
			_, err := audit.Append(tx, "action", fmt.Sprint("run-", i%3), fmt.Appendf(nil, "{\n \"i\": %d, \"é\": \"<\\n>\"}", i))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// closedChain returns a store that holds records, and their checkpoint.
func closedChain(t testing.TB, place storetest.Place, records int) storetest.Place {
	s := place.Open(t)
	grow(t, s, records)
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	return place
}

func tamper(t testing.TB, place storetest.Place, statements ...string) {
	s := place.Open(t)
	defer s.Close()
	storetest.Update(t, s, agent, func(tx *store.Tx) error {
		for _, sql := range statements {
			tx.Queue(sql)
		}
		return nil
	})
}

func verify(t testing.TB, s *store.Store, pinned ...audit.Checkpoint) audit.Verdict {
	t.Helper()
	verdict, err := audit.Verify(t.Context(), s, agent, "", pinned...)
	if err != nil {
		t.Fatal(err)
	}
	return verdict
}

func numbers(records []audit.Record) (list []int64) {
	for _, r := range records {
		list = append(list, r.Number)
	}
	return list
}

func TestReadingByRunAndByPage(t *testing.T) {
	s := closedChain(t, storetest.New(t), 10).Open(t)
	for want, read := range map[string]func(*store.Tx) ([]audit.Record, error){
		"[2 5 8]":  func(tx *store.Tx) ([]audit.Record, error) { return audit.OfRun(tx, "run-1") },
		"[10 9 8]": func(tx *store.Tx) ([]audit.Record, error) { return audit.Recent(tx, 0, 3) },
		"[2 1]":    func(tx *store.Tx) ([]audit.Record, error) { return audit.Recent(tx, 3, 3) },
		"[9 10]":   func(tx *store.Tx) ([]audit.Record, error) { return audit.After(tx, 8, 3) },
	} {
		if got := fmt.Sprint(numbers(storetest.Read(t, s, agent, read))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestABodyMustBeJSON(t *testing.T) {
	s := storetest.Open(t)
	for _, body := range []string{"", `{"a":1},"hash":"`, "\"\xff\""} {
		err := s.Update(t.Context(), agent, func(tx *store.Tx) error {
			_, err := audit.Append(tx, "x", "", []byte(body))
			return err
		})
		if err == nil {
			t.Errorf("%q was taken", body)
		}
	}
}

func TestSeveralProcessesKeepOneChainAndItsLatestCheckpoint(t *testing.T) {
	place := storetest.New(t)
	var processes sync.WaitGroup
	for range 4 {
		s := place.Open(t)
		processes.Go(func() {
			defer s.Close()
			var runs sync.WaitGroup
			for range 4 {
				runs.Go(func() {
					for range 25 {
						if err := s.Update(t.Context(), agent, spend); err != nil {
							t.Error(err)
						}
					}
				})
			}
			runs.Wait()
		})
	}
	processes.Wait()
	v := verify(t, place.Open(t))
	if v.Fault != nil || v.Records != 400 || v.Checkpoint.Records != 400 || v.Checkpoint.SpentTotal != 4*value.Dollar {
		t.Errorf("%+v, %+v, %+v", v, v.Fault, v.Checkpoint)
	}
}

// spend appends a record, and makes the total a cent for each.
func spend(tx *store.Tx) error {
	n, err := audit.Append(tx, "payment", "", []byte(`{}`))
	return errors.Join(err, audit.SetTotals(tx, audit.Totals{SpentTotal: value.Money(n) * value.Cent}))
}

func TestMoneyIsInTheCheckpointWhenUpdateReturns(t *testing.T) {
	s := storetest.Open(t)
	for n := range value.Money(3) {
		storetest.Update(t, s, agent, spend)
		if _, c, err := audit.Kept(s, agent); err != nil || c.SpentTotal != (n+1)*value.Cent {
			t.Fatalf("after payment %d: %+v, %v", n+1, c, err)
		}
	}
}

func TestDamageInTheStoreIsLocated(t *testing.T) {
	for name, c := range map[string]struct {
		sql    []string
		record int64
		says   string
	}{
		"edited body": {
			[]string{`UPDATE audit_records SET body = (SELECT body FROM audit_records WHERE number = 1) WHERE number = 4`},
			4,
			"was changed",
		},
		"edited time": {[]string{`UPDATE audit_records SET time = time + 1 WHERE number = 10`}, 10, "was changed"},
		"edited run":  {[]string{`UPDATE audit_records SET run = 'x' WHERE number = 1`}, 1, "was changed"},
		"short hash":  {[]string{`UPDATE audit_records SET prev = body WHERE number = 3`}, 3, "cannot be read"},
		"dropped":     {[]string{`DELETE FROM audit_records WHERE number = 6`}, 6, "missing"},
		"truncated":   {[]string{`DELETE FROM audit_records WHERE number > 7`}, 8, "records 8 to 10 are missing"},
		"emptied":     {[]string{`DELETE FROM audit_records`, `DELETE FROM audit_key`}, 1, "records 1 to 10 are missing"},
		"reordered": {[]string{`UPDATE audit_records SET number = -number WHERE number IN (2, 3)`,
			`UPDATE audit_records SET number = 5 + number WHERE number < 0`}, 2, "was changed"},
	} {
		t.Run(name, func(t *testing.T) {
			place := closedChain(t, storetest.New(t), 10)
			tamper(t, place, c.sql...)
			s := place.Open(t)
			if fault := verify(t, s).Fault; fault == nil || fault.Record != c.record || !strings.Contains(fault.Problem, c.says) {
				t.Errorf("got %+v, want record %d: %s", fault, c.record, c.says)
			}
			var out bytes.Buffer
			if err := audit.Export(t.Context(), s, agent, nil, &out); err == nil || strings.Contains(out.String(), "checkpoint") {
				t.Errorf("the broken chain was signed: %v", err)
			}
		})
	}
}

func TestAnEditedRecordIsNotReplayed(t *testing.T) {
	place := closedChain(t, storetest.New(t), 3)
	tamper(t, place, `UPDATE audit_records SET kind = 'other' WHERE number = 2`)
	_, err := store.Read(t.Context(), place.Open(t), agent, func(tx *store.Tx) ([]audit.Record, error) { return audit.OfRun(tx, "run-1") })
	if !errors.Is(err, store.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func demandRefusal(t *testing.T, s *store.Store, says string) {
	t.Helper()
	err := s.Update(t.Context(), agent, appendOne)
	if behind, ok := errors.AsType[*audit.BehindError](err); !ok || !strings.Contains(behind.Problem, says) {
		t.Fatalf("got %v, want a refusal: %s", err, says)
	}
}

func TestARunningProcessNoticesLostRecords(t *testing.T) {
	place := storetest.New(t)
	s := place.Open(t)
	grow(t, s, 5)
	tamper(t, place, `DELETE FROM audit_records WHERE number = 5`)
	demandRefusal(t, s, "record 5 is missing")
}

func TestAChainThatWasCutAndGrownAgainIsRefused(t *testing.T) {
	place := closedChain(t, storetest.New(t), 5)
	s := place.Open(t)
	path := s.AgentFile(agent, "checkpoint")
	original, _ := os.ReadFile(path)
	_, pinned, _ := audit.Kept(s, agent)
	tamper(t, place, `DELETE FROM audit_records WHERE number > 3`)
	storetest.Update(t, s, agent, func(tx *store.Tx) error {
		_, err := audit.Reopen(tx, false)
		return errors.Join(err, appendOne(tx), appendOne(tx), appendOne(tx))
	})
	s.Close()

	s = place.Open(t)
	if v := verify(t, s); v.Fault != nil || v.Checkpoint.Records != 6 {
		t.Fatalf("after reopening: %+v", v)
	}
	if fault := verify(t, s, pinned).Fault; fault == nil || fault.Record != 5 {
		t.Errorf("against a checkpoint kept elsewhere: %+v", fault)
	}
	if err := os.WriteFile(path, original, 0o600); err != nil {
		t.Fatal(err)
	}
	demandRefusal(t, s, "rewritten")
}

func TestACheckpointMustBeThereAndBeTheStores(t *testing.T) {
	other := storetest.Folder(t).Open(t)
	storetest.Update(t, other, agent, func(tx *store.Tx) error { return audit.SetTotals(tx, audit.Totals{Balance: 1}) })
	foreign, _ := os.ReadFile(other.AgentFile(agent, "checkpoint"))
	for says, spoil := range map[string]func(path string, text []byte) error{
		"is missing": func(path string, _ []byte) error { return os.Remove(path) },
		"signature is wrong": func(path string, text []byte) error {
			return os.WriteFile(path, bytes.Replace(text, []byte(`records\":5`), []byte(`records\":4`), 1), 0o600)
		},
		"not a checkpoint":              func(path string, _ []byte) error { return os.WriteFile(path, nil, 0o600) },
		"not signed by the store's key": func(path string, _ []byte) error { return os.WriteFile(path, foreign, 0o600) },
	} {
		s := closedChain(t, storetest.Folder(t), 5).Open(t)
		path := s.AgentFile(agent, "checkpoint")
		text, err := os.ReadFile(path)
		if err := errors.Join(err, spoil(path, text)); err != nil {
			t.Fatal(err)
		}
		demandRefusal(t, s, says)
		if verify(t, s).Fault == nil {
			t.Errorf("%s: the chain verifies", says)
		}
	}
}

func TestACheckpointThatCannotBeWrittenStopsTheNextRecord(t *testing.T) {
	s := storetest.Open(t)
	storetest.Update(t, s, agent, spend)
	path := s.AgentFile(agent, "checkpoint")
	if err := errors.Join(os.Remove(path), os.MkdirAll(filepath.Join(path, "obstacle"), 0o700)); err != nil {
		t.Fatal(err)
	}
	storetest.Update(t, s, agent, spend)
	if err := s.Update(t.Context(), agent, spend); err == nil || !strings.Contains(err.Error(), "cannot be written") {
		t.Errorf("got %v", err)
	}
	os.RemoveAll(path)
	storetest.Update(t, s, agent, spend)
}

func TestAWithheldValueComesBackButIsNotExported(t *testing.T) {
	s := storetest.Open(t)
	secret := []byte("4111 1111 1111 1111")
	withheld := audit.Withhold(secret)
	if withheld.Digest == audit.Withhold(secret).Digest {
		t.Error("equal values have equal digests")
	}
	storetest.Update(t, s, agent, func(tx *store.Tx) error {
		withheld.Keep(tx)
		_, err := audit.AppendJSON(tx, "sense", "r", withheld)
		return err
	})
	reveal := func(tx *store.Tx) ([]byte, error) { return audit.Reveal(tx, withheld.Digest) }
	if got := storetest.Read(t, s, agent, reveal); !bytes.Equal(got, secret) {
		t.Errorf("revealed %q", got)
	}
	var first struct{ Body map[string]string }
	if err := json.Unmarshal(exportLines(t, s)[0], &first); err != nil || len(first.Body) != 1 || first.Body["Digest"] != withheld.Digest {
		t.Errorf("exported %v, %v", first, err)
	}
	storetest.Update(t, s, agent, func(tx *store.Tx) error {
		tx.Queue(`UPDATE audit_withheld SET value = salt`)
		return nil
	})
	if _, err := store.Read(t.Context(), s, agent, reveal); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("a changed value: %v", err)
	}
}

func BenchmarkAppend(b *testing.B) {
	body := []byte(`{"tool":"answer","args":{"ticket":"T-10442","text":"Your parcel left the depot this morning."},` +
		`"rule":"policy 3","outcome":"done"}`)
	for _, writers := range []int{1, 64} {
		b.Run(fmt.Sprint(writers, " writers"), func(b *testing.B) {
			s := storetest.Open(b)
			grow(b, s, 1)
			b.ReportAllocs()
			b.ResetTimer()
			var running sync.WaitGroup
			for w := range writers {
				running.Go(func() {
					for i := w; i < b.N; i += writers {
						run := fmt.Sprintf("%09d-%d", i/writers/8, w)
						storetest.Update(b, s, agent, func(tx *store.Tx) error {
							_, err := audit.Append(tx, "action", run, body)
							return err
						})
					}
				})
			}
			running.Wait()
		})
	}
}
