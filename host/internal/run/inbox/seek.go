package inbox

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// Lifetime is how long after its signing an approval can be used.
const Lifetime = members.Lifetime

// Seek looks for a human's answer to one action of a run, and asks for it if there is none. The request that it returns is
//   - Used: all who must have approved exactly this action for these reasons, and that approval is now spent;
//   - Rejected: one of them, or the owner, refused it, which holds for the rest of the run;
//   - or Pending, and then asked says whether it is new.
func Seek(tx *store.Tx, run string, action Details) (request *Request, asked bool, err error) {
	subject := action.digest("")
	if request, err = openRequest(tx, run, subject); err != nil {
		return nil, false, err
	}
	switch {
	case request == nil:
	case request.State == Rejected:
		return request, false, nil
	case !request.covers(action.Reasons):
		request.move(tx, Void)
	case request.State == Pending:
		return request, false, nil
	default:
		if err := request.spend(tx, action); err != nil {
			return nil, false, err
		}
		// Votes that have fallen short leave their request open, where the owner's lone approval is asked for anew.
		if request.State != Void && request.State != Lapsed {
			return request, false, nil
		}
	}
	action.Salt = rand.Text()
	request, err = post(tx, run, Approval, subject, action, time.Time{})
	return request, true, err
}

// Rejection returns the request in which a human refused an action of a run, or nil.
func Rejection(tx *store.Tx, run string, action Details) (*Request, error) {
	request, err := openRequest(tx, run, action.digest(""))
	if request == nil || request.State != Rejected {
		return nil, err
	}
	return request, nil
}

// Withdraw ends the request for an action that has lapsed, so that its approval cannot serve a later call with the same arguments.
func Withdraw(tx *store.Tx, run string, action Details) error {
	request, err := openRequest(tx, run, action.digest(""))
	if request != nil && request.State != Rejected {
		request.move(tx, Lapsed)
	}
	return err
}

// SpendIfApproved is Seek for an action that no rule asks about any more, and so posts nothing. It returns nil if none is open.
func SpendIfApproved(tx *store.Tx, run string, action Details) (*Request, error) {
	request, err := openRequest(tx, run, action.digest(""))
	if request == nil || request.State != Approved {
		return request, err
	}
	return request, request.spend(tx, action)
}

// WithdrawUnanswered ends a request that nobody has answered, for an action that has been decided without it.
func WithdrawUnanswered(tx *store.Tx, run string, action Details) error {
	request, err := openRequest(tx, run, action.digest(""))
	if request != nil && request.State == Pending {
		request.move(tx, Void)
	}
	return err
}

// spend uses an approval up. The signature is checked against the action in hand, and not against the stored request.
func (r *Request) spend(tx *store.Tx, action Details) error {
	action.Salt, action.Reasons = r.Salt, r.Reasons
	wanted := Request{Agent: tx.Agent(), ID: r.ID, Run: r.Run, Kind: Approval, Details: action}
	if r.poll != nil {
		return r.spendVotes(tx, &wanted)
	}
	pinned, err := owner.Pinned(tx)
	if err != nil {
		return err
	}
	switch {
	case !wanted.signedBy(pinned, Approved, r.answer):
		r.move(tx, Void)
	case !members.Fresh(r.answer.Signed, tx.Now()):
		r.move(tx, Lapsed)
	default:
		r.move(tx, Used)
	}
	return nil
}

// covers reports whether the human was shown each of these reasons.
func (d *Details) covers(reasons []Reason) bool {
	for _, reason := range reasons {
		isSame := func(shown Reason) bool {
			return shown.Stage == reason.Stage && shown.Rule == reason.Rule && shown.Quorum == reason.Quorum
		}
		if !slices.ContainsFunc(d.Reasons, isSame) {
			return false
		}
	}
	return true
}

// digest hashes the tool with its exact arguments, or the question.
func (d *Details) digest(salt string) string {
	fields := make([]value.Field, len(d.Args))
	for i, arg := range d.Args {
		fields[i] = value.Field{Name: arg.Name, Value: arg.Value.Value}
	}
	whole := value.List(value.String(salt), value.String(d.Tool), value.Record(fields...), value.String(d.Who), value.String(d.Text))
	sum := sha256.Sum256(value.AppendExact(nil, whole))
	return hex.EncodeToString(sum[:])
}

// Ask looks for the reply to a run's question, and asks it if that has not been done. The request that it returns is
// Pending, and then asked says whether it is new; or Used, with the reply; or Lapsed, when its time ran out.
func Ask(tx *store.Tx, run string, question Details, timeout time.Duration) (request *Request, asked bool, err error) {
	subject := question.digest("")
	if request, err = openRequest(tx, run, subject); err != nil {
		return nil, false, err
	}
	if request == nil {
		var deadline time.Time
		if timeout > 0 {
			deadline = tx.Now().Add(timeout)
		}
		question.Salt = rand.Text()
		request, err = post(tx, run, Question, subject, question, deadline)
		return request, true, err
	}
	pinned, err := owner.Pinned(tx)
	switch {
	case err != nil:
		return nil, false, err
	case request.State != Pending && request.signedBy(pinned, request.State, request.answer):
		request.move(tx, Used)
	case request.State != Pending || request.Overdue(tx.Now()):
		request.move(tx, Lapsed)
	}
	return request, false, nil
}

// Overdue reports whether the time to answer a question has run out.
func (r *Request) Overdue(now time.Time) bool { return !r.Deadline.IsZero() && !now.Before(r.Deadline) }

// Reply returns what the owner answered to a question, or undefined.
func (r *Request) Reply() value.Value {
	if r.State != Used {
		return value.Value{}
	}
	return r.answer.Reply.Value
}
