// Package journal defines the records that a run writes to the audit chain, and reads them back.
//
// The engine is a pure function of what its World answers, so the answers are all that a run must
// record: feeding them back replays it, and going on past the last one resumes it.
package journal

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// Body is the body of a run's record.
type Body interface{ Kind() string }

// Started opens a run. With its source, it holds all that the run knows before it asks anything.
type Started struct {
	Source string `json:"source"` // the digest of the program, host file and constitution
	Signed bool   `json:"signed,omitempty"`
	Key    string `json:"key,omitempty"`
	// SecretKey holds a key that is under NEVER SEND, of which Key then shows nothing.
	SecretKey Sealed `json:"secret_key,omitzero"`
	Line      int    `json:"line,omitempty"`
	Input     Sealed `json:"input,omitzero"` // undefined unless the run is on a record
	// Preview is set if the run may yet learn a secret that its record repeats. Input then shows nothing, and the record stands in
	// the run's last Stopped. Until then the owner searches this, which lacks the secrets that were known at the start.
	Preview Sealed `json:"preview,omitzero"`
	// Secrets holds the columns that only NEVER SEND names, so that a resumed run still knows them.
	Secrets Sealed `json:"secrets,omitzero"`
	// Functions lists the sensors that an embedding program answered.
	Functions []string `json:"functions,omitempty"`
	// Memory is how many additions the lasting memory had.
	Memory int  `json:"memory,omitempty"`
	Ticks  int  `json:"ticks,omitempty"`
	DryRun bool `json:"dry_run,omitempty"`
	// Rejected says that the record could not be run, so the program never started.
	Rejected bool `json:"rejected,omitempty"`
	// Language is the version of the language under which the run began, and which it keeps. The first release wrote none.
	Language program.Language `json:"language,omitempty"`
}

// WholeKey returns the record's key, also if that is a secret.
func (s *Started) WholeKey() string { return cmp.Or(s.SecretKey.Value().Str(), s.Key) }

// InputAtStart returns the input record with all that could be shown of it as the run began.
func (s *Started) InputAtStart() Sealed {
	input := s.Input
	if s.Preview.Withheld != "" {
		input.Shown.Value = s.Preview.Value()
	}
	return input
}

// Resumed says that a run goes on after a pause, and which source must also allow its actions from here on.
type Resumed struct {
	Source   string           `json:"source"`
	Signed   bool             `json:"signed,omitempty"`
	Language program.Language `json:"language,omitempty"` // under which that source is read
}

// InForce names the source that the run began with, as a Resumed names a later one.
func (s *Started) InForce() Resumed {
	return Resumed{Source: s.Source, Signed: s.Signed, Language: s.Language}
}

// Sensed is a sensor's reading.
type Sensed struct {
	Path     string `json:"path"`
	Reading  Sealed `json:"reading,omitzero"`
	External bool   `json:"external,omitempty"`
	Fault    string `json:"fault,omitempty"`
	// Secrets holds those that the sensor told beside this path, so that a resumed run still knows them.
	Secrets Sealed `json:"secrets,omitzero"`
	// Said is as in Concluded.
	Said Sealed `json:"said,omitzero"`
	// Excused is a fault that the program was shown as silence, since it has an ON UNKNOWN for the path.
	Excused string `json:"excused,omitempty"`
	// AtPause marks a reading that was taken as a pause began, to show what the run itself had changed. The program never sees it.
	AtPause bool `json:"at_pause,omitempty"`
	// AfterPause marks the first reading since a pause.
	AfterPause bool `json:"after_pause,omitempty"`
}

// SensorOutage is a sensor's fault that parked the run. The program never sees it.
type SensorOutage struct {
	Sensor string `json:"sensor"` // the name of its binding
	Fault  string `json:"fault"`
	// Said is as in Concluded.
	Said Sealed `json:"said,omitzero"`
}

// Clocked is the time that a tick read.
type Clocked struct {
	Now time.Time `json:"now"`
}

// Figured holds the treasury's figures as a tick read them.
type Figured struct {
	Figures Totals[policy.Figures] `json:"figures"`
}

// Received holds the events that the run took.
type Received struct {
	Events []Event `json:"events"`
}

// Event is one of them.
type Event struct {
	Source  string `json:"source"`
	Payload Sealed `json:"payload"`
}

// Replied is the operator's reply to an ASK.
type Replied struct {
	Question string `json:"question"`
	Reply    Sealed `json:"reply,omitzero"`
	// Fits says that the reply fits any input that can read it, and that a DEFAULT keeps its provenance. The first release had neither.
	Fits bool `json:"fits,omitempty"`
}

// Noticed is a notice left for the operator.
type Noticed struct {
	Text string `json:"text"`
}

// Exchange is a request to an oracle with what came of it.
type Exchange struct {
	Oracle    string      `json:"oracle"`
	Model     string      `json:"model,omitempty"`
	Task      string      `json:"task,omitempty"`
	Context   value.Exact `json:"context"`
	Untrusted []string    `json:"untrusted,omitempty"` // the paths of the context that came from outside
	// Withheld says why the context lacks values that NEVER SEND does not name.
	Withheld     []string    `json:"why_withheld,omitempty"`
	Answers      []Answer    `json:"answers,omitempty"`
	Silence      string      `json:"silence,omitempty"`
	Fault        string      `json:"fault,omitempty"`
	InputTokens  int         `json:"input_tokens,omitempty"`
	OutputTokens int         `json:"output_tokens,omitempty"`
	Cost         value.Money `json:"cost,omitzero"`
	Milliseconds float64     `json:"ms,omitempty"`
}

// Answer is an oracle's raw answer for one field.
type Answer struct {
	Field      string   `json:"field"`
	Answer     Sealed   `json:"answer"`
	P          *float64 `json:"p,omitempty"`
	Confidence *float64 `json:"confidence,omitempty"`
}

// Consulted is an exchange that the program was given.
type Consulted struct{ Exchange }

// Outage is an exchange that parked the run. The program never sees it.
type Outage struct{ Exchange }

// Shadowed is the exchange of a second oracle. The program never sees it.
type Shadowed struct{ Exchange }

// Decided is one pass of an action through the gate.
type Decided struct {
	Action  int          `json:"action"` // counts a run's actions from 1, and stays the same over passes
	Agent   string       `json:"agent,omitempty"`
	Tool    string       `json:"tool"`
	Args    []Arg        `json:"args,omitempty"`
	Verdict gate.Verdict `json:"verdict"`
	// By is the stage that refused or holds the action.
	By policy.Stage `json:"by,omitempty"`
	// Why gives the rule or the figure that decided.
	Why       string `json:"why"`
	Violation bool   `json:"violation,omitempty"`
	// Request is the request for approval that holds the action, let it through or refused it.
	Request string `json:"request,omitempty"`
	// Quorums are all who must approve the action. They are left out where that is the owner alone.
	Quorums policy.Quorums `json:"quorums,omitempty"`
	// Payment is the key under which the action's money is reserved.
	// It is a plain hash of the payee and the reference, and as secret as they are.
	Payment Sealed `json:"payment,omitzero"`
	// Delegation says that the action only asks leave to run a delegate, and so has no result of its own.
	Delegation bool `json:"delegation,omitempty"`
	// Reviewed says that the action is a builtin, which a further stage reviewed.
	Reviewed bool `json:"reviewed,omitempty"`
	// Tripped says that the breaker of a guard's tool was open, which rests on earlier runs.
	Tripped bool `json:"tripped,omitempty"`
	// Retry marks another attempt at an action that has no known result.
	Retry bool `json:"retry,omitempty"`
	// Now is the time that the current policy was given, in a run under an older program.
	Now time.Time `json:"now,omitzero"`
	// Treasury holds the totals that the gate saw.
	Treasury Totals[gate.Snapshot] `json:"treasury,omitzero"`
	// Tallies holds the figures that the gate saw of earlier calls.
	Tallies Tallies `json:"tallies,omitempty"`
	// RoomAt is when enough of those will have left their windows for the rules to let the action pass, if that is known.
	RoomAt time.Time `json:"room_at,omitzero"`

	// History is Tallies for the rules of a program that is running, and is not recorded.
	History history.Answers `json:"-"`
}

// Defers reports whether a rule holds the action back, and not the owner or the treasury.
func (d *Decided) Defers() bool { return d.Verdict == gate.Held && StageOfRules(d.By) }

// StageOfRules reports whether a stage is one whose rules can hold tallies.
func StageOfRules(stage policy.Stage) bool {
	return stage == policy.StagePolicy || stage == policy.StageConstitution
}

// Figures are all that a guard could read of the treasury and of earlier calls.
func (d *Decided) Figures() *policy.Figures {
	facts := gate.Facts{Treasury: d.Treasury.Value(), History: d.History}
	return facts.Figures()
}

// PaymentKey is empty unless the action has reserved money.
func (d *Decided) PaymentKey() string { return d.Payment.Value().Str() }

// IdempotencyKey is a payment's own key, and for any other action follows from its place in its run.
func (d *Decided) IdempotencyKey(agent, run string) string {
	if key := d.PaymentKey(); key != "" {
		return key
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "agentl action\x00%s\x00%s\x00%d", agent, run, d.Action))
	return hex.EncodeToString(sum[:16])
}

// Arg is an argument with where it came from.
type Arg struct {
	Name string `json:"name"`
	Sealed
	From    string   `json:"from,omitempty"`
	Sources []string `json:"sources,omitempty"`
}

// Rechecked says that the sensors behind an action were to be read again, because time had passed.
type Rechecked struct {
	Action int `json:"action"`
	// All says that every sensor was, because the run had come under another policy.
	All bool `json:"all,omitempty"`
	// Conditions says that those which led to the action were tried again too. The first release did not do that.
	Conditions bool `json:"conditions,omitempty"`
	// Survey marks the first recheck after a pause, which also looked at the sensors behind the program's other conditions.
	Survey bool `json:"survey,omitempty"`
}

// Filled comes before an idempotent call leaves with sensors' readings in its request.
type Filled struct {
	Action int `json:"action"`
	// Digest stands for those readings. Only the store holds it, since a short secret could be guessed from it.
	Digest Sealed `json:"digest"`
}

// Asked is a question that a guard's tool has put to the client during a call.
type Asked struct {
	Action   int    `json:"action"`
	Whom     string `json:"whom"`               // as `may_ask` names them
	Question string `json:"question,omitempty"` // as JSON
	// Said holds the question instead if the guard has secrets. Only the store holds it.
	Said Sealed `json:"said,omitzero"`
}

// Answered is the client's answer, which then went to the tool.
type Answered struct {
	Action int    `json:"action"`
	Whom   string `json:"whom"`
	Answer string `json:"answer,omitempty"` // as JSON
	// Said holds the answer instead if the guard has secrets. Only the store holds it.
	Said Sealed `json:"said,omitzero"`
}

// Outcome is how a call stands.
type Outcome string

// The outcomes.
const (
	CallDone    Outcome = "done"
	CallRefused Outcome = "refused"
	CallWaiting Outcome = "waiting"
	CallFailed  Outcome = "failed"
	CallInDoubt Outcome = "in_doubt"
	// CallLapsed says that a condition which led to the call no longer held after a pause.
	CallLapsed Outcome = "lapsed"
	// CallUndone says that an action did not happen, by the owner's word, because its tool was unavailable
	// or because the host was stopped first. It then comes to the gate afresh.
	CallUndone Outcome = "not_done"
)

// Concluded is the result of a permitted action.
type Concluded struct {
	Action  int     `json:"action"`
	Outcome Outcome `json:"outcome"`
	Outputs Sealed  `json:"outputs,omitzero"`
	Detail  string  `json:"detail,omitempty"`
	// Said is what the other side said of a failure, if the call had to do with a secret. Only the store holds it.
	Said Sealed `json:"said,omitzero"`
	// Outage marks a call that is not done because its tool was unavailable, or has no effect and gave no answer.
	Outage bool `json:"outage,omitempty"`
	// Unanswered marks the failure of a tool with no effect that may have run all the same.
	Unanswered bool `json:"unanswered,omitempty"`
	// Resolved says that this is the owner's word, and not the tool's.
	Resolved bool `json:"resolved,omitempty"`
	// Partial says that the owner's outputs may leave out those that the program does not read.
	// Without it they are held to the whole contract, as the first release held them.
	Partial bool `json:"partial,omitempty"`
}

// Status is how a run stands.
type Status string

// The statuses. A run that is running or waiting is unfinished, and every other status is final.
const (
	Running   Status = "running"
	Waiting   Status = "waiting"
	Done      Status = "done"
	Failed    Status = "failed"
	Killed    Status = "killed"
	Cancelled Status = "cancelled"
	Replaced  Status = "replaced"
)

// Unfinished reports whether a run of this status can go on.
func (s Status) Unfinished() bool { return s == Running || s == Waiting }

// Stopped says that a run has ended, or is parked.
type Stopped struct {
	Status        Status     `json:"status"`
	Why           string     `json:"why,omitempty"`
	GoalSatisfied bool       `json:"goal_satisfied,omitempty"`
	Judgments     []Judgment `json:"judgments,omitempty"`
	Errors        []string   `json:"errors,omitempty"`
	Remembered    []Memory   `json:"remembered,omitempty"`
	// Input is the input record without its secrets, if Started has left it to the end.
	Input Sealed `json:"input,omitzero"`
	// Held says that the run waits for its owner to say whether its record is to be run.
	Held bool `json:"held,omitempty"`
}

// Judgment is an oracle's field as the program came to hold it, fit to be shown.
type Judgment struct {
	Field     string      `json:"field"`
	Value     value.Exact `json:"value"`
	P         *float64    `json:"p"`
	Abstained bool        `json:"abstained"`
	// NoAnswer says why the oracle gave none that could be used. Value is then the program's default, as after an abstention.
	NoAnswer string `json:"no_answer,omitempty"`
}

// Memory is what a run added to one list of the memory that lasts.
type Memory struct {
	Key     string `json:"key"`
	Records Sealed `json:"records"`
}

// Kind names the record in the chain.
func (Started) Kind() string      { return "run" }
func (Resumed) Kind() string      { return "resume" }
func (Sensed) Kind() string       { return "sensor" }
func (SensorOutage) Kind() string { return "sensor_outage" }
func (Clocked) Kind() string      { return "clock" }
func (Figured) Kind() string      { return "figures" }
func (Received) Kind() string     { return "events" }
func (Replied) Kind() string      { return "reply" }
func (Noticed) Kind() string      { return "notice" }
func (Consulted) Kind() string    { return "oracle" }
func (Outage) Kind() string       { return "outage" }
func (Shadowed) Kind() string     { return "shadow" }
func (Decided) Kind() string      { return "decision" }
func (Rechecked) Kind() string    { return "recheck" }
func (Filled) Kind() string       { return "fill" }
func (Asked) Kind() string        { return "tool_question" }
func (Answered) Kind() string     { return "client_answer" }
func (Concluded) Kind() string    { return "result" }
func (Stopped) Kind() string      { return "stop" }
