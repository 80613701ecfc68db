package audit

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/source"
)

// Export writes an agent's chain, a record a line, and then a checkpoint of it. A chain that is
// broken is written up to its *Fault, and is not signed.
func Export(ctx context.Context, s *store.Store, agent string, censor *Censor, out io.Writer) error {
	c, k, err := publicCheckpoint(ctx, s, agent)
	if err != nil {
		return err
	}
	w := walk{pinned: []Checkpoint{c}}
	if c.MoneyWithheld { // which spares an agent without secrets a look for those of each run
		w.censor = censor
	}
	if err := w.follow(ctx, s, agent, c.Records, out); err != nil {
		return err
	}
	c.Censored = w.censored.sum()
	signed, err := k.sign(c)
	if err != nil {
		return err
	}
	_, err = out.Write(signed.Line())
	return err
}

// maxLine leaves room for a record's other fields beside the largest body.
const maxLine = MaxBody + 8<<20

// VerifyExport checks an export with no store. Unless key is empty, that public key must have signed it.
// It must also hold every pinned checkpoint. Its error means that it could not check.
func VerifyExport(r io.Reader, key string, pinned ...Checkpoint) (Verdict, error) {
	return AuditExport(r, key, nil, pinned...)
}

// AuditExport is VerifyExport with an auditor.
func AuditExport(r io.Reader, key string, auditor Auditor, pinned ...Checkpoint) (Verdict, error) {
	const buffer = 64 << 10 // the decoder by itself would make a system call for every 4 KiB
	lines := bufio.NewScanner(source.Decoder(bufio.NewReaderSize(r, buffer)))
	lines.Buffer(make([]byte, buffer), maxLine)
	e := exportCheck{walk: walk{pinned: pinned, auditor: auditor}, key: key}
	var fault *Fault
	var number int64
	for fault == nil && lines.Scan() {
		number++
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			if fault = e.take(line); fault == nil {
				continue
			}
			if formatOf(line) > Format {
				return Verdict{}, fmt.Errorf("%w (format %d)", ErrTooNew, formatOf(line))
			}
			fault.Line = number
		}
	}
	switch err := lines.Err(); {
	case fault != nil:
	case errors.Is(err, bufio.ErrTooLong):
		fault = &Fault{
			Record:  e.number + 1,
			Line:    number + 1,
			Problem: fmt.Sprintf("the line is longer than any record, which has at most %d MiB", MaxBody>>20),
		}
	case err != nil:
		return Verdict{}, err
	case e.verdict.Checkpoint == nil:
		fault = faultAt(e.number+1, "the export is cut short: it ends after record %d, with no checkpoint", e.number)
	}
	e.verdict.Erased, e.verdict.Erasures, e.verdict.Censored = e.erased, e.signed, e.censored.records
	e.verdict.Control = e.control
	e.verdict.Records, e.verdict.Head, e.verdict.Fault = e.number, e.head, fault
	e.finishAudit(&e.verdict)
	return e.verdict, nil //nolint:nilerr // a fault is a verdict
}

func formatOf(line []byte) int {
	var versioned struct {
		V int `json:"v"`
	}
	_ = json.Unmarshal(line, &versioned) // what is not JSON has no version
	return versioned.V
}

type exportCheck struct {
	walk
	key     string
	verdict Verdict
}

func (e *exportCheck) take(line []byte) *Fault {
	if e.verdict.Checkpoint != nil {
		return faultAt(0, "something follows the checkpoint, which does not vouch for it")
	}
	if next, ok := parseLink(line); ok {
		return e.step(next)
	}
	signed, err := parseSigned(line)
	if err != nil {
		return faultAt(e.number+1, "record %d, or the checkpoint, should stand here: the line is not as an export writes it", e.number+1)
	}
	return e.close(signed)
}

func (e *exportCheck) close(signed Signed) *Fault {
	c, err := signed.Open()
	switch {
	case err != nil:
		return faultAt(0, "the checkpoint was changed: %v", err)
	case e.key != "" && signed.Key != e.key:
		return wrongKey(signed.Key, e.key)
	}
	e.verdict = Verdict{Agent: c.Agent, Checkpoint: &c, Key: signed.Key}
	switch {
	case c.Records > e.number:
		return lostTail(e.number, c)
	case c.Records < e.number:
		return faultAt(c.Records+1, "record %d was added: the checkpoint vouches for only %d", c.Records+1, c.Records)
	case !c.vouchesFor(e.head, e.format):
		return rewritten(c)
	case c.Censored != e.censored.sum():
		return faultAt(0, "the records whose text is withheld are not those that the checkpoint vouches for")
	}
	if err := sameAgent(c.Agent, e.pinned); err != nil {
		return faultAt(0, "%v", err)
	}
	return e.end()
}
