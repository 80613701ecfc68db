package audit_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/secret"
)

// exportWithout exports a chain in which every run has learned one secret.
func exportWithout(t *testing.T, s *store.Store, text string) [][]byte {
	late := new(secret.Set)
	late.Add(text, secret.Origin{})
	censor := &audit.Censor{SecretsOf: func(*store.Tx, string) (*secret.Set, error) { return late, nil }}
	var out bytes.Buffer
	if err := audit.Export(t.Context(), s, agent, censor, &out); err != nil {
		t.Fatal(err)
	}
	return slices.Collect(bytes.Lines(out.Bytes()))
}

func TestOnlyTheCheckpointCanVouchForWithheldText(t *testing.T) {
	s := chainWithText(t)
	storetest.Update(t, s, agent, func(tx *store.Tx) error {
		audit.Withhold([]byte("ann")).Keep(tx)
		return nil
	})
	whole, withoutAnn, withoutBob := exportWithout(t, s, "cy"), exportWithout(t, s, "ann"), exportWithout(t, s, "bob")
	if bytes.Contains(withoutAnn[0], []byte(`"to":"ann"`)) || !bytes.Equal(withoutAnn[1], whole[1]) {
		t.Fatalf("the wrong text is withheld:\n%s", withoutAnn)
	}
	if v, err := check(withoutAnn, ""); err != nil || v.Fault != nil || v.Censored != 2 {
		t.Fatalf("%+v, %v", v, err)
	}

	unmarked := bytes.Replace(withoutAnn[0], []byte(`,"withheld":true`), nil, 1)
	for harm, lines := range map[string][][]byte{
		"text is taken out of a whole export": {withoutAnn[0], whole[1], whole[2], whole[3]},
		"more is taken out":                   {withoutAnn[0], withoutBob[1], withoutAnn[2], withoutAnn[3]},
		"other text is taken out instead":     {whole[0], withoutBob[1], withoutAnn[2], withoutAnn[3]},
		"the mark is dropped":                 {unmarked, withoutAnn[1], withoutAnn[2], withoutAnn[3]},
	} {
		if v, err := check(lines, ""); err != nil || v.Fault == nil {
			t.Errorf("%s, and the export passes: %v", harm, err)
		}
	}
}
