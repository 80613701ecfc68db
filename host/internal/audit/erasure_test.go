package audit_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/secret"
)

// chainWithText holds a record of the run "ann", one of "bob" with a large piece, and another of "ann".
func chainWithText(t testing.TB) *store.Store {
	s := storetest.Open(t)
	for _, who := range []string{"ann", "bob" + strings.Repeat("!", 800), "ann"} {
		storetest.Update(t, s, agent, func(tx *store.Tx) error {
			start := `{"to":"` + who + `","why":"a rule: `
			_, err := audit.AppendWithText(tx, "action", who[:3], []byte(start+who+`"}`), audit.Removable{Text: []audit.Span{
				{Start: len(`{"to":`), End: len(`{"to":""`) + len(who)},
				{Start: len(start), End: len(start) + len(who)},
			}})
			return err
		})
	}
	return s
}

func eraseRun(t testing.TB, s *store.Store, run string) { eraseRunKnowing(t, s, run, nil) }

func eraseRunKnowing(t testing.TB, s *store.Store, run string, late *secret.Set) {
	storetest.Update(t, s, agent, func(tx *store.Tx) error {
		records, readErr := audit.OfRun(tx, run)
		eraser, startErr := audit.NewEraser(tx)
		for _, record := range records {
			eraser.Erase(record, nil, late)
		}
		erasure, finishErr := eraser.Finish()
		_, err := audit.AppendJSON(tx, audit.ErasureKind, "", map[string]audit.Erasure{"act": erasure})
		return errors.Join(readErr, startErr, finishErr, err)
	})
}

// This follows the manual's recipe, with none of the package's code.
func TestALineWithTextHasTheHashOfItsErasedSpelling(t *testing.T) {
	s := chainWithText(t)
	whole := exportLines(t, s)[0]
	var r struct {
		Body json.RawMessage
		Text [][2]int
		Hash string
	}
	if err := json.Unmarshal(whole, &r); err != nil {
		t.Fatal(err)
	}
	body := string(r.Body)
	for _, span := range slices.Backward(r.Text) {
		blank := `"[erased]"`
		if body[span[0]-1] == ' ' {
			blank = `[erased]`
		}
		body = body[:span[0]] + blank + body[span[1]:]
	}
	head, _, _ := bytes.Cut(whole, []byte(`,"body":`))
	hashed, _, _ := bytes.Cut(whole, []byte(`,"hash":`))
	erased := fmt.Sprintf(`%s,"body":%s,"digest":"%x"`, head, body, sha256.Sum256(hashed))
	if body != `{"to":"[erased]","why":"a rule: [erased]"}` || r.Hash != fmt.Sprintf("%x", sha256.Sum256([]byte(erased))) {
		t.Fatalf("%s does not give the hash of %s", erased, whole)
	}
	eraseRun(t, s, "ann")
	if got, want := string(exportLines(t, s)[0]), erased+`,"hash":"`+r.Hash+`","erased_by":4}`+"\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNoByteOfAWholeOrErasedLineCanChange(t *testing.T) {
	s := chainWithText(t)
	eraseRun(t, s, "ann")
	lines := exportLines(t, s)
	if v, err := check(lines, ""); err != nil || v.Fault != nil || v.Erased != 2 {
		t.Fatalf("%+v, %v", v, err)
	}
	for n, line := range lines[:4] {
		for i := range len(line) - 1 {
			line[i] ^= 1
			v, err := check(lines, "")
			line[i] ^= 1
			if err == nil && v.Fault == nil {
				t.Fatalf("line %d passes with byte %d changed", n+1, i)
			}
		}
	}
}

func TestTextCannotBeDroppedWithoutAnErasure(t *testing.T) {
	s := chainWithText(t)
	eraseRun(t, s, "ann")
	lines := exportLines(t, s)
	eraseRun(t, s, "bob")
	dropped := exportLines(t, s)[1]
	for eraser, says := range map[string]string{
		``:               "record 2 was changed",
		`,"erased_by":2`: "record 2, which it names, is not its erasure",
		`,"erased_by":3`: "record 3, which it names, is not its erasure",
		`,"erased_by":4`: "are not as record 4 left them",
		`,"erased_by":5`: "record 5, which it names, is not its erasure",
	} {
		lines[1] = bytes.Replace(dropped, []byte(`,"erased_by":5`), []byte(eraser), 1)
		if v, err := check(lines, ""); err != nil || v.Fault == nil || !strings.Contains(v.Fault.Problem, says) {
			t.Errorf("with %q: got %+v, %v; want %s", eraser, v.Fault, err, says)
		}
	}
}

// A line of format 1 that is erased has no hash to be held to, so any record could be passed off as one.
func TestARecordCannotPassForOneThatWasErasedWhole(t *testing.T) {
	s := chainWithText(t)
	eraseRun(t, s, "ann")
	lines := exportLines(t, s)
	line := regexp.MustCompile(`^\{"v":2(.*"body":).*(,"hash":"\w+").*\}`)
	for says, forged := range map[string][]int{
		"record 2 is of format 1, which cannot follow":         {1},
		"the records up to 2 are not those that record 3":      {0, 1},
		"record 4 is not the one that the checkpoint vouches ": {0, 1, 2, 3},
	} {
		changed := slices.Clone(lines)
		for _, at := range forged {
			changed[at] = line.ReplaceAll(changed[at], []byte(`{"v":1$1{}$2,"erased_by":5}`))
		}
		if v, err := check(changed, ""); err != nil || v.Fault == nil || !strings.Contains(v.Fault.Problem, says) {
			t.Errorf("got %+v, %v; want %s", v.Fault, err, says)
		}
	}
}

func TestEditedTextInTheStoreIsFound(t *testing.T) {
	for name, sql := range map[string]string{
		"salt":          `UPDATE audit_records SET outside = (SELECT outside FROM audit_records WHERE number = 1) WHERE number = 3`,
		"no salt":       `UPDATE audit_records SET outside = NULL WHERE number = 3`,
		"spans":         `UPDATE audit_records SET outside = hash WHERE number = 3`,
		"piece":         `UPDATE audit_pieces SET piece = name`,
		"missing piece": `DELETE FROM audit_pieces`,
		"erased whole":  `UPDATE audit_records SET format = 1, erased_by = 9 WHERE number = 2`,
	} {
		s := chainWithText(t)
		storetest.Update(t, s, agent, func(tx *store.Tx) error {
			_, err := tx.Exec(sql)
			return err
		})
		if verify(t, s).Fault == nil {
			t.Errorf("%s: the chain passes", name)
		}
	}
}

// Whatever passes under the pinned key holds no text but what was written.
func FuzzVerifyErasedExport(f *testing.F) {
	s := chainWithText(f)
	whole := exportLines(f, s)
	eraseRun(f, s, "ann")
	lines := exportLines(f, s)
	signed, _, err := audit.ReadSigned(bytes.NewReader(lines[4]))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(lines[0], 0)
	f.Add(lines[1], 1)
	f.Add(whole[2], 2)
	f.Fuzz(func(t *testing.T, line []byte, at int) {
		if at < 0 || at > 3 {
			return
		}
		changed := slices.Clone(lines)
		changed[at] = append(slices.Clone(line), '\n')
		v, err := check(changed, signed.Key)
		if err == nil && v.Fault == nil && !bytes.Equal(bytes.TrimSpace(line), bytes.TrimSpace(lines[at])) {
			t.Errorf("%q passes as record %d", line, at+1)
		}
	})
}
