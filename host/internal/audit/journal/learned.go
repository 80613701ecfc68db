package journal

// A run may learn a secret after it has recorded a text that repeats it, as when a tool returns the voucher that a ticket quotes.
// The chain cannot be changed, so the run records what it has learned, out of the chain's sight like any secret.
// Whatever shows the run's records then takes those secrets out: an account and a request field by field, and an export
// record by record (audit/censor.go).

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// Learned holds secrets that the run has met since it began. It is written in the first transaction after that.
type Learned struct {
	// Secrets is a list with a record for each, whose one field says where the secret stood.
	Secrets Sealed `json:"secrets,omitzero"`
	// Lost says instead that the run learned some in records which a restore has lost (learned_gap.go).
	Lost bool `json:"lost,omitempty"`
}

// Kind names the record in the chain.
func (Learned) Kind() string { return "secrets" }

// Teach adds the secrets to a set.
func (l *Learned) Teach(known *secret.Set) {
	for _, item := range l.Secrets.Value().Items() {
		teach(known, item.Fields())
	}
}

func teach(known *secret.Set, secrets []value.Field) {
	for _, named := range secrets {
		known.AddValue(named.Value, secret.Origin{Name: named.Name})
	}
}

// learning says which of a log's named secrets are still to be recorded.
type learning struct {
	// atStart of them were known as the run began, and the first seen have been dealt with.
	atStart, seen int
	// recorded holds the spelling of each that an earlier process has recorded.
	recorded map[string]bool
	// lost says that a restore has lost some.
	lost bool
}

// BeginLearning has the log record each secret that is new from now on, unless the run's entries hold it already.
func (l *Log) BeginLearning(entries []Entry) {
	known := len(l.known.Named())
	l.learning = &learning{atStart: known, seen: known, lost: saysLost(entries)}
	for _, entry := range entries {
		learned, isLearned := entry.Body.(*Learned)
		if !isLearned {
			continue
		}
		if l.learning.recorded == nil {
			l.learning.recorded = map[string]bool{}
		}
		for _, item := range learned.Secrets.Value().Items() {
			l.learning.recorded[string(value.AppendExact(nil, item))] = true
		}
	}
}

// takeLearned returns the record of the secrets that are new since it was last called, or nil.
func (l *Log) takeLearned() *Learned {
	if l.learning == nil {
		return nil
	}
	var items []value.Value
	for _, named := range l.known.Named()[l.learning.seen:] {
		item := value.Record(named)
		if l.learning.recorded == nil || !l.learning.recorded[string(value.AppendExact(nil, item))] {
			items = append(items, item)
		}
		l.learning.seen++
	}
	if items == nil {
		return nil
	}
	return &Learned{Secrets: l.seal(value.List(items...), value.String(secret.Withheld))}
}

// addLearned puts the record of new secrets into the next transaction.
func (l *Log) addLearned(learned *Learned) {
	l.Add(learned)
	l.Later(func(tx *store.Tx) error { return l.noteLearned(tx, learned) })
}

func (l *Log) noteLearned(tx *store.Tx, learned *Learned) error {
	if err := noteLearning(tx, l.Run, learned); err != nil || l.OnLearning == nil {
		return err
	}
	return l.OnLearning(tx)
}

// LateSecrets returns those that the log's run has met since it began, or nil.
func (l *Log) LateSecrets() *secret.Set {
	if l.learning != nil && l.learning.lost {
		return secret.Unknown()
	}
	if l.learning == nil || len(l.known.Named()) == l.learning.atStart {
		return nil
	}
	late := new(secret.Set)
	teach(late, l.known.Named()[l.learning.atStart:])
	return late
}

// LateSecretsIn returns those that a run's entries say it has met since it began, or nil.
func LateSecretsIn(entries []Entry) *secret.Set {
	if saysLost(entries) {
		return secret.Unknown()
	}
	return keptSecretsIn(entries)
}

func keptSecretsIn(entries []Entry) (late *secret.Set) {
	for _, entry := range entries {
		learned, isLearned := entry.Body.(*Learned)
		if !isLearned || entry.Erased() {
			continue
		}
		if late == nil {
			late = new(secret.Set)
		}
		learned.Teach(late)
	}
	return late
}

// LateSecretsOf is LateSecretsIn for a run of the transaction's agent. It reads no other record of the run.
func LateSecretsOf(tx *store.Tx, run string) (*secret.Set, error) {
	entries, err := learnedEntries(tx, run)
	return LateSecretsIn(entries), err
}

// KeptSecretsOf is LateSecretsOf without those that a restore has lost. Another run can take these over.
func KeptSecretsOf(tx *store.Tx, run string) (*secret.Set, error) {
	entries, err := learnedEntries(tx, run)
	return keptSecretsIn(entries), err
}

func learnedEntries(tx *store.Tx, run string) ([]Entry, error) {
	records, err := audit.OfRunAndKind(tx, run, Learned{}.Kind())
	if err != nil {
		return nil, err
	}
	entries, err := decodeAll(tx, run, records)
	if err != nil {
		return nil, fmt.Errorf("its secrets cannot be withheld: %w", err)
	}
	return entries, nil
}

// NewCensor returns what keeps such secrets out of records that are shown as the chain spells them.
func NewCensor() *audit.Censor {
	return &audit.Censor{SecretsOf: LateSecretsOf, FollowsFromSecret: addsUpSecret}
}

// ShownKey returns a record's key, or Withheld if that holds one of the secrets.
func ShownKey(key string, secrets *secret.Set) string {
	if _, found := secrets.Find(key); found {
		return secret.Withheld
	}
	return key
}

// Withhold takes secrets out of all that the account tells. It changes no list that a copy of the account may share.
func (a *Account) Withhold(late *secret.Set) {
	if late == nil {
		return
	}
	a.Key, a.Record = ShownKey(a.Key, late), late.Redact(a.Record)
	if !a.Held || !late.IsUnknown() { // the owner must still learn why a recovery holds the run
		a.Why = late.Hide(a.Why)
	}
	a.SensorSaid = late.Hide(a.SensorSaid)
	a.Unanswered, a.Notices, a.Errors = hideEach(a.Unanswered, late), hideEach(a.Notices, late), hideEach(a.Errors, late)
	a.Judgments = a.Judgments.Without(late)

	a.Read = slices.Clone(a.Read)
	for i, read := range a.Read {
		a.Read[i].Value = late.Redact(read.Value)
	}
	a.Calls = slices.Clone(a.Calls)
	for i, call := range a.Calls {
		call.Args, call.Why, call.Detail = redactArgs(call.Args, late), late.Hide(call.Why), late.Hide(call.Detail)
		a.Calls[i] = call
	}
}

// redactArgs leaves the names, which are the program's.
func redactArgs(args value.Value, secrets *secret.Set) value.Value {
	if args.Kind() != value.KindRecord || !secrets.IsUnknown() {
		return secrets.Redact(args)
	}
	fields := slices.Clone(args.Fields())
	for i, field := range fields {
		fields[i].Value = secrets.Redact(field.Value)
	}
	return value.Record(fields...)
}

// Without returns the judgments with each value withheld that holds one of the secrets.
func (js Judgments) Without(secrets *secret.Set) Judgments {
	shown := slices.Clone(js)
	for i, judgment := range shown {
		shown[i].Value.Value = secrets.Redact(judgment.Value.Value)
		shown[i].NoAnswer = secrets.Hide(judgment.NoAnswer)
	}
	return shown
}

func hideEach(messages []string, secrets *secret.Set) []string {
	shown := slices.Clone(messages)
	for i, message := range shown {
		shown[i] = secrets.Hide(message)
	}
	return shown
}
