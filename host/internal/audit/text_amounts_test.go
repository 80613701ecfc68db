package audit_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/secret"
)

// chainWithAmounts holds three records of one run: two with text and amounts, and one with an amount alone.
func chainWithAmounts(t *testing.T) *store.Store {
	s := storetest.Open(t)
	spans := func(body string, pieces ...string) (found []audit.Span) {
		for _, piece := range pieces {
			if start := strings.Index(body, piece); start >= 0 {
				found = append(found, audit.Span{Start: start, End: start + len(piece)})
			}
		}
		return found
	}
	long := `"` + strings.Repeat("bob", 300) + `"`
	storetest.Update(t, s, agent, func(tx *store.Tx) error {
		audit.MarkWithholding(tx)
		for _, body := range []string{
			`{"to":"ann","sum":43.21,"why":"$9.00 is much; to = cy"}`, `{"to":` + long + `,"sum":17.55}`, `{"sum":17.55}`,
		} {
			parts := audit.Removable{
				Text:    spans(body, `"ann"`, long, "to = cy"),
				Amounts: spans(body, "43.21", "17.55", "$9.00 is much;"),
			}
			if _, err := audit.AppendWithText(tx, "action", "r", []byte(body), parts); err != nil {
				return err
			}
		}
		return nil
	})
	return s
}

func TestOnlyASecretAmountIsWithheldOrErased(t *testing.T) {
	const (
		bare  = `{"to":"[erased]","sum":"[erased]","why":"[erased] [erased]"}`
		kept  = `{"to":"[erased]","sum":43.21,"why":"$9.00 is much; [erased]"}`
		other = `{"to":"[erased]","sum":17.55}`
		alone = `{"sum":17.55}`
	)
	s := chainWithAmounts(t)
	exports := map[string][][]byte{
		"a secret amount": exportWithout(t, s, "43.21"),
		"a secret text":   exportWithout(t, s, "ann"),
	}
	late := new(secret.Set)
	late.Add("43.21", secret.Origin{})
	eraseRunKnowing(t, s, "r", late)
	exports["erased with a secret amount"] = exportLines(t, s)
	s = chainWithAmounts(t)
	eraseRun(t, s, "r")
	exports["erased"] = exportLines(t, s)

	for name, bodies := range map[string][]string{
		"a secret amount": {bare}, "a secret text": {kept},
		"erased with a secret amount": {bare, other, alone}, "erased": {kept, other, alone},
	} {
		lines := exports[name]
		if v, err := check(lines, ""); err != nil || v.Fault != nil {
			t.Fatalf("%s: %+v, %v", name, v.Fault, err)
		}
		for n, body := range bodies {
			if !bytes.Contains(lines[n], []byte(`"body":`+body)) {
				t.Errorf("%s: %s lacks %s", name, lines[n], body)
			}
		}
		for _, line := range [][]byte{lines[0], lines[2]} {
			for i := range len(line) - 1 {
				line[i] ^= 1
				v, err := check(lines, "")
				line[i] ^= 1
				if err == nil && v.Fault == nil {
					t.Fatalf("%s: %s passes with byte %d changed", name, line, i)
				}
			}
		}
	}
}

// This follows the manual's recipe, with none of the package's code.
func TestAmountsCannotBeDroppedFromAnErasedLine(t *testing.T) {
	s := chainWithAmounts(t)
	eraseRun(t, s, "r")
	lines := exportLines(t, s)
	var r struct {
		Body    json.RawMessage
		Amounts [][2]int
		Hash    string
	}
	if err := json.Unmarshal(lines[0], &r); err != nil {
		t.Fatal(err)
	}
	body := string(r.Body)
	for _, span := range slices.Backward(r.Amounts) {
		blank := `"[erased]"`
		if strings.ContainsAny(body[span[0]-1:span[0]], ` "`) {
			blank = `[erased]`
		}
		body = body[:span[0]] + blank + body[span[1]:]
	}
	head, _, _ := bytes.Cut(lines[0], []byte(`,"body":`))
	hashed, end, _ := bytes.Cut(lines[0], []byte(`,"hash":`))
	bare := fmt.Sprintf(`%s,"body":%s,"digest":"%x"`, head, body, sha256.Sum256(hashed))
	if r.Hash != fmt.Sprintf("%x", sha256.Sum256([]byte(bare))) {
		t.Fatalf("%s does not give the hash of %s", bare, lines[0])
	}
	lines[0] = fmt.Appendf(nil, `%s,"hash":%s`, bare, end)
	if v, err := check(lines, ""); err != nil || v.Fault == nil || !strings.Contains(v.Fault.Problem, "not as record 4 left them") {
		t.Errorf("got %+v, %v", v.Fault, err)
	}
}
