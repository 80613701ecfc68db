package journal

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/policy"
)

// An agent with a tally reads each of its decisions and results back. Most of such a record is reasons and figures, which say
// nothing of the call. So these two functions pick out the rest, in a fraction of the time that Decode takes.

// DecodeCall reads what a decision that is not erased says of its call. It leaves out the grounds, and where each argument came from.
func DecodeCall(tx *store.Tx, record audit.Record) (*Decided, error) {
	decided := new(Decided)
	var args gjson.Result
	for name, field := range gjson.ParseBytes(record.Body).ForEach {
		switch name.Str {
		case "action":
			decided.Action = int(field.Int())
		case "tool":
			decided.Tool = field.Str
		case "args":
			args = field
		case "verdict":
			decided.Verdict = gate.Verdict(field.Str)
		case "by":
			decided.By = policy.Stage(field.Str)
		case "request":
			decided.Request = field.Str
		case "delegation":
			decided.Delegation = field.Bool()
		case "retry":
			decided.Retry = field.Bool()
		}
	}
	for _, arg := range args.ForEach {
		sealed, err := decodeSealed(tx, arg)
		if err != nil {
			return nil, unreadable(record, err)
		}
		decided.Args = append(decided.Args, Arg{Name: arg.Get("name").Str, Sealed: sealed})
	}
	return decided, nil
}

// DecodeResult reads how a call ended, and its outputs, from a result that is not erased.
func DecodeResult(tx *store.Tx, record audit.Record) (*Concluded, error) {
	body := gjson.ParseBytes(record.Body)
	outputs, err := decodeSealed(tx, body.Get("outputs"))
	if err != nil {
		return nil, unreadable(record, err)
	}
	return &Concluded{
		Action:     int(body.Get("action").Int()),
		Outcome:    Outcome(body.Get("outcome").Str),
		Outputs:    outputs,
		Unanswered: body.Get("unanswered").Bool(),
	}, nil
}

func decodeSealed(tx *store.Tx, object gjson.Result) (Sealed, error) {
	sealed := Sealed{Withheld: object.Get("withheld").Str}
	if shown := object.Get("value"); shown.Exists() {
		if err := sealed.Shown.UnmarshalJSON([]byte(shown.Raw)); err != nil {
			return Sealed{}, err
		}
	}
	err := sealed.reveal(tx)
	return sealed, err
}

func unreadable(record audit.Record, cause error) error {
	return fmt.Errorf("record %d of run %s: %w", record.Number, record.Run, cause)
}
