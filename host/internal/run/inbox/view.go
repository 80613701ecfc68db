package inbox

import (
	"time"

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
	return view
}
