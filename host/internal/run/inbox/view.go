package inbox

import (
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/lang/value"
)

// View is a request as scripts and hooks see it.
type View struct {
	ID        string            `json:"id"`
	Agent     string            `json:"agent"`
	Kind      Kind              `json:"kind"`
	Run       string            `json:"run"`
	Key       string            `json:"key,omitempty"`
	Asked     time.Time         `json:"asked"`
	Deadline  time.Time         `json:"deadline,omitzero"`
	Tool      string            `json:"tool"`
	Args      value.Value       `json:"args"`
	Origins   []Origin          `json:"origins,omitempty"`
	Reasons   []string          `json:"reasons"`
	Judgments journal.Judgments `json:"judgments,omitempty"`
	Who       string            `json:"who,omitempty"`
	Text      string            `json:"text,omitempty"`
	// Quorums says who has approved and who still must, if the request asks a group. Needs words what is missing.
	Quorums []members.Standing `json:"quorums,omitempty"`
	Needs   string             `json:"needs,omitempty"`
	// AwaitsOwner is false if a yes from the owner would count for nothing.
	AwaitsOwner bool `json:"-"`
}

// Origin says where an argument came from.
type Origin struct {
	Arg     string   `json:"arg"`
	From    string   `json:"from"`
	Sources []string `json:"sources"`
}

// View shows the request, with its secrets only if reveal is set.
func (r *Request) View(reveal bool) View {
	view := View{
		ID: r.ID, Agent: r.Agent, Kind: r.Kind, Run: r.Run, Key: journal.ShownKey(r.Key, r.late), Asked: r.Asked, Deadline: r.Deadline,
		Tool: r.Tool, Reasons: []string{}, Judgments: journal.Judgments(r.Judgments).Without(r.late), Who: r.Who, Text: r.late.Hide(r.Text),
	}
	fields := make([]value.Field, len(r.Args))
	for i, arg := range r.Args {
		fields[i] = value.Field{Name: arg.Name, Value: r.late.Redact(arg.Shown.Value)}
		if reveal {
			fields[i].Value = arg.Value.Value
		}
		view.Origins = append(view.Origins, Origin{Arg: arg.Name, From: arg.From, Sources: arg.Sources})
	}
	view.Args = value.Record(fields...)
	for _, reason := range r.Reasons {
		view.Reasons = append(view.Reasons, string(reason.Stage)+": "+r.late.Hide(reason.Why))
	}
	view.AwaitsOwner = r.AwaitsOwner()
	if r.poll != nil && r.State != Rejected {
		view.Quorums, view.Needs = r.poll.standings(), r.poll.missing()
	}
	return view
}

// Amount returns what the action pays or, if it is no payment, its only argument that is money. A secret amount is not found.
func (r *Request) Amount() (amount value.Money, found bool) {
	var amounts []value.Money
	for _, arg := range r.Args {
		isAmount := arg.Name == r.Pays || r.Pays == "" && arg.Value.Kind() == value.KindMoney
		if !isAmount {
			continue
		}
		shown, err := value.MoneyOf(r.late.Redact(arg.Shown.Value))
		if err != nil {
			return 0, false
		}
		amounts = append(amounts, shown)
	}
	if len(amounts) != 1 {
		return 0, false
	}
	return amounts[0], true
}
