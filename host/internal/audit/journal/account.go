package journal

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// Account tells what a run did and why. It holds no secret.
type Account struct {
	Run           string    `json:"run"`
	Key           string    `json:"key"`
	Line          int       `json:"line,omitempty"`
	Status        Status    `json:"status"`
	Why           string    `json:"why,omitempty"`
	Held          bool      `json:"held,omitempty"` // see Stopped
	DryRun        bool      `json:"dry_run,omitempty"`
	GoalSatisfied bool      `json:"goal_satisfied"`
	Calls         []Call    `json:"calls"`
	Judgments     Judgments `json:"judgments"`
	// Record is the input record, without its secrets.
	Record value.Value `json:"-"`
	// Read holds the untrusted values that the oracle was shown, as each path first stood.
	Read []value.Field `json:"-"`
	// Unanswered says why the oracle left fields without an answer.
	Unanswered []string `json:"unanswered,omitempty"`
	// Withheld says why the oracle was not shown a value that NEVER SEND does not name.
	Withheld []string `json:"withheld,omitempty"`
	// SensorSaid is what a sensor last said of a failure, if the fault leaves that out.
	SensorSaid string   `json:"sensor_said,omitempty"`
	Notices    []string `json:"notices,omitempty"`
	Errors     []string `json:"errors,omitempty"`
	// HasAsked says that some call has been put to a human, though Calls may no longer show it.
	HasAsked bool `json:"-"`
	// ErasedBy is the number of the record in the chain that erased the run's outside text, or 0.
	ErasedBy int64 `json:"erased_by,omitempty"`

	asked    question // the latest request for approval
	answered []string // the fields that the oracle has answered
	silence  string   // why it last gave no answer
}

// question is a request for approval, with the reason that its approver was shown.
type question struct{ request, why string }

// Call is one attempt at an action, as it last stood.
type Call struct {
	Tool    string       `json:"tool"`
	Args    value.Value  `json:"args"`
	Outcome Outcome      `json:"outcome"`
	By      policy.Stage `json:"by"`
	Why     string       `json:"why"`              // the rule or the figure that decided
	Detail  string       `json:"detail,omitempty"` // what the tool said when it did not succeed
	Request string       `json:"request,omitempty"`
	// AsksGroup says that the request is not the owner's alone to approve.
	AsksGroup bool `json:"-"`
	// AsksOwner says that the owner must approve, alone or beside a group.
	AsksOwner bool `json:"-"`

	action int
}

// Judgments is a JSON object by field, in the order of the questions.
type Judgments []Judgment

// MarshalJSON writes the object.
func (js Judgments) MarshalJSON() ([]byte, error) {
	fields := make([]value.Field, len(js))
	for i, j := range js {
		p := value.Null()
		if j.P != nil {
			p = value.Real(*j.P)
		}
		parts := []value.Field{
			{Name: "value", Value: j.Value.Value},
			{Name: "p", Value: p},
			{Name: "abstained", Value: value.Bool(j.Abstained)},
		}
		if j.NoAnswer != "" {
			parts = append(parts, value.Field{Name: "no_answer", Value: value.String(j.NoAnswer)})
		}
		fields[i] = value.Field{Name: j.Field, Value: value.Record(parts...)}
	}
	return value.Record(fields...).MarshalJSON()
}

// NewAccount starts the account of a run.
func NewAccount(run string) Account { return Account{Run: run, Status: Running, Calls: []Call{}} }

// AccountOf tells the run whose entries these are.
func AccountOf(run string, entries []Entry) Account {
	account := NewAccount(run)
	for _, entry := range entries {
		account.Note(entry.Body)
		account.ErasedBy = max(account.ErasedBy, entry.ErasedBy)
	}
	account.Withhold(LateSecretsIn(entries))
	return account
}

// Note brings the account up to a further record.
func (a *Account) Note(body Body) {
	switch body := body.(type) {
	case *Started:
		a.Key, a.Line, a.DryRun = body.Key, body.Line, body.DryRun
		a.Record = body.InputAtStart().Shown.Value
	case *Resumed:
		a.Status, a.Why, a.Held, a.SensorSaid = Running, "", false, ""
	case *Sensed:
		a.noteSensorSaid(body.Path, body.Said)
	case *SensorOutage:
		a.noteSensorSaid(body.Sensor, body.Said)
	case *Consulted:
		a.noteExchange(&body.Exchange)
	case *Noticed:
		a.Notices = append(a.Notices, body.Text)
	case *Rechecked:
		// If it is still due, the action is decided anew. If not, it was never attempted.
		if last := a.call(body.Action); last != nil {
			a.Calls = a.Calls[:len(a.Calls)-1]
		}
	case *Decided:
		a.noteDecision(body)
	case *Concluded:
		if call := a.call(body.Action); call != nil {
			call.Outcome, call.Detail = body.Outcome, body.wholeDetail()
			if body.Outcome == CallRefused {
				call.By = policy.StageTool
			}
			if body.Outcome == CallUndone {
				call.Outcome = CallWaiting
			}
		}
	case *Stopped:
		a.Status, a.Why, a.GoalSatisfied, a.Errors = body.Status, body.Why, body.GoalSatisfied, body.Errors
		a.Held = body.Held
		if body.Input.Value().Defined() {
			a.Record = body.Input.Value()
		}
		if body.Judgments != nil {
			a.Judgments = a.WithSilence(body.Judgments)
		}
		if !body.Status.Unfinished() {
			a.giveUpWaiting()
		}
	}
}

// WithSilence marks the judgments that the oracle never answered. The first release did not record which those were.
func (a *Account) WithSilence(judgments []Judgment) Judgments {
	if a.silence == "" {
		return judgments
	}
	marked := slices.Clone(judgments)
	for i, judgment := range marked {
		if judgment.NoAnswer == "" && !slices.Contains(a.answered, judgment.Field) {
			marked[i].NoAnswer = a.silence
		}
	}
	return marked
}

// End says that the run is over, though no record of its own does.
func (a *Account) End(status Status, why string) {
	a.Status, a.Why = status, why
	a.giveUpWaiting()
}

// giveUpWaiting is for a run that has ended, whose last call will never be made if it was still waiting.
func (a *Account) giveUpWaiting() {
	// A dry run ends at a call that would wait, and that is what it has found out.
	if last := len(a.Calls) - 1; last >= 0 && a.Calls[last].Outcome == CallWaiting && !a.DryRun {
		a.Calls[last].Outcome = CallUndone
	}
}

// wholeDetail puts what the other side said back in place of its stand-in, which is the last in the Detail.
func (c *Concluded) wholeDetail() string {
	said, at := c.Said.Value().Str(), strings.LastIndex(c.Detail, secret.Withheld)
	if said == "" || at < 0 {
		return c.Detail
	}
	return c.Detail[:at] + said + c.Detail[at+len(secret.Withheld):]
}

func (a *Account) noteSensorSaid(sensor string, said Sealed) {
	if text := said.Value().Str(); text != "" {
		a.SensorSaid = "`" + sensor + "` said: " + text
	}
}

func (a *Account) noteExchange(exchange *Exchange) {
	for _, why := range exchange.Withheld {
		if !slices.Contains(a.Withheld, why) {
			a.Withheld = append(a.Withheld, why)
		}
	}
	for _, path := range exchange.Untrusted {
		if !slices.ContainsFunc(a.Read, func(known value.Field) bool { return known.Name == path }) {
			a.Read = append(a.Read, value.Field{Name: path, Value: exchange.Context.Field(path)})
		}
	}
	for _, given := range exchange.Answers {
		isAnswer := given.Answer.Shown.Defined() || given.Answer.Withheld != ""
		if isAnswer && !slices.Contains(a.answered, given.Field) {
			a.answered = append(a.answered, given.Field)
		}
	}
	a.silence = cmp.Or(exchange.Fault, exchange.Silence, a.silence)
	if exchange.Silence != "" && !slices.Contains(a.Unanswered, exchange.Silence) {
		a.Unanswered = append(a.Unanswered, exchange.Silence)
	}
}

func (a *Account) noteDecision(d *Decided) {
	if d.Retry {
		return
	}
	call := Call{Tool: d.Tool, Args: ShownArgs(d.Args), By: d.By, Why: d.Why, Request: d.Request, action: d.Action}
	call.AsksGroup = d.Quorums.NamesGroup()
	call.AsksOwner = !call.AsksGroup || slices.ContainsFunc(d.Quorums, policy.Quorum.IsOwner)
	a.HasAsked = a.HasAsked || d.Request != ""
	a.recallReason(&call, d)
	switch {
	case d.By == policy.StageLapsed:
		call.Outcome, call.By = CallLapsed, ""
	case d.Verdict == gate.Refused:
		call.Outcome = CallRefused
	case d.Verdict == gate.Held:
		call.Outcome = CallWaiting
	case d.Delegation:
		call.Outcome = CallDone
	default:
		call.Outcome = CallInDoubt // until a result says otherwise
	}
	if last := a.call(d.Action); last != nil {
		*last = call
	} else {
		a.Calls = append(a.Calls, call)
	}
}

// recallReason gives an approved call the reason that its approver saw. Its own decision holds the figures as they were later.
func (a *Account) recallReason(call *Call, d *Decided) {
	switch {
	case d.Request == "":
	case d.Request != a.asked.request:
		a.asked = question{request: d.Request, why: d.Why}
	case d.Verdict == gate.Permitted:
		for _, yes := range []string{gate.OwnerApproved, gate.ApproversAgreed} {
			if strings.HasPrefix(d.Why, yes) {
				call.Why = yes + a.asked.why + remarkAtEnd().FindString(d.Why)
			}
		}
	}
}

// call returns the latest call if it is the given action.
func (a *Account) call(action int) *Call {
	if last := len(a.Calls) - 1; last >= 0 && a.Calls[last].action == action {
		return &a.Calls[last]
	}
	return nil
}

// InDoubt reports whether the run's last action has no known result.
func (a *Account) InDoubt() bool {
	return len(a.Calls) > 0 && a.Calls[len(a.Calls)-1].Outcome == CallInDoubt
}

// ShownArgs returns arguments as a record without their secrets.
func ShownArgs(args []Arg) value.Value {
	fields := make([]value.Field, len(args))
	for i, arg := range args {
		fields[i] = value.Field{Name: arg.Name, Value: arg.Shown.Value}
	}
	return value.Record(fields...)
}
