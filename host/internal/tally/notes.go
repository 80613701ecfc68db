package tally

import (
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// A restored database has forgotten the calls since its backup. So an agent with a tally notes each call outside the database,
// before the commit, in digested form. The notes share the file of its actions, which keeps them all in order and costs no
// further write. They are encrypted, since they hold amounts, and the secret of their digests, which the backup may lack.

const (
	decisionFormat = "call %d %s %s ."
	resultFormat   = "result %s %d %s ."
	resendFormat   = "resend %d %s %d %d ."
)

type callNote struct {
	Secret Secret
	Call   Call
}

// NoteDecision must follow the decision's record and the note of its action, in their transaction. It is not for a dry run.
func NoteDecision(tx *store.Tx, run string, decided *journal.Decided) error {
	head, err := audit.Last(tx)
	if err != nil {
		return err
	}
	call := callOf(audit.Record{Number: head.Number, Run: run}, decided, head.Time)
	if call == nil {
		return nil
	}
	if err := foretell(tx, call); err != nil {
		return err
	}
	return note(tx, call, func(sealed string) string { return fmt.Sprintf(decisionFormat, head.Number, run, sealed) })
}

// NoteResend must follow the record of a decision to send a call again, in its transaction. It tells only the time.
func NoteResend(tx *store.Tx, run string, action int) error {
	head, err := audit.Last(tx)
	if err != nil {
		return err
	}
	cipher, err := audit.NoteCipher(tx)
	if cipher == nil {
		return err // a machine that keeps no checkpoint has nothing to recover from
	}
	return tx.Notes(runs.ActionNotes).Add(fmt.Sprintf(resendFormat, head.Number, run, action, head.Time.UnixMicro()))
}

// NoteResult belongs in the transaction that records a result. That a call never left is for runs.NoteNoEffect to say.
func NoteResult(tx *store.Tx, run string, result *journal.Concluded) error {
	begun := &Call{Action: result.Action}
	begun.Run = run
	r := reader{pending: []*Call{begun}}
	return r.conclude(audit.Record{Run: run}, result, func(call *Call) error {
		return note(tx, call, func(sealed string) string { return fmt.Sprintf(resultFormat, run, result.Action, sealed) })
	})
}

func note(tx *store.Tx, call *Call, line func(sealed string) string) error {
	cipher, err := audit.NoteCipher(tx)
	if cipher == nil {
		return err // a machine that keeps no checkpoint has nothing to recover from
	}
	d, err := NewDigester(tx)
	if err != nil {
		return err
	}
	text, err := json.Marshal(callNote{Secret: d.Secret, Call: d.Digest(call)})
	if err != nil {
		return err
	}
	return tx.Notes(runs.ActionNotes).Add(line(base64.RawURLEncoding.EncodeToString(cipher.Seal(nil, nil, text, nil))))
}

// openNote returns nil for a note that is damaged, or was written under a checkpoint key which has been lost since.
func openNote(tx *store.Tx, sealed string) (*callNote, error) {
	text, err := runs.OpenNote(tx, sealed)
	if text == nil {
		return nil, err
	}
	opened := new(callNote)
	return opened, json.Unmarshal(text, opened)
}
