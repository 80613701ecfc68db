package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/agentl-dev/agentl/host/inbox"
	"github.com/agentl-dev/agentl/host/operator"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/runs"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// mostRequests is how many of one agent's requests the inbox holds at a time.
const mostRequests = 100

type inboxPage struct {
	InDoubt  []doubt
	Requests []request // approvals and questions, the oldest first, and then notices
	Remarks  []string
}

// doubt carries its run's lease, which tells it from a later action of that run that is in doubt in its turn.
type doubt struct {
	operator.Doubt
	Lease int64
}

type request struct{ inbox.View }

type argument struct {
	inbox.Origin
	Value value.Value
}

// Arguments pairs each argument with where it came from.
func (r request) Arguments() []argument {
	arguments := make([]argument, len(r.Origins))
	for i, field := range r.Args.Fields() {
		arguments[i] = argument{r.Origins[i], field.Value}
	}
	return arguments
}

func (s *Server) inbox(r *http.Request, _ string) (inboxPage, error) {
	return store.Read(r.Context(), s.config.Store, "", func(tx *store.Tx) (p inboxPage, err error) {
		agents, err := registry.List(tx)
		var approvals, notices []inbox.View
		for _, agent := range agents {
			waiting, err := operator.Pending(tx, []string{agent.ID}, mostRequests, false)
			if err != nil {
				p.Remarks = append(p.Remarks, fmt.Sprintf("What waits for %s cannot be read: %v", agent.ID, err))
			} else if len(waiting.Approvals)+len(waiting.Notices) == mostRequests {
				p.Remarks = append(p.Remarks, fmt.Sprintf("These are the oldest %d requests of %s. Any others follow as you answer.", mostRequests, agent.ID))
			}
			approvals, notices = append(approvals, waiting.Approvals...), append(notices, waiting.Notices...)
			for _, d := range waiting.InDoubt {
				run, err := runs.Find(tx, d.ID)
				if err != nil {
					return p, err
				}
				p.InDoubt = append(p.InDoubt, doubt{d, run.Lease})
			}
		}
		slices.SortStableFunc(approvals, func(a, b inbox.View) int { return a.Asked.Compare(b.Asked) })
		for _, view := range slices.Concat(approvals, notices) {
			p.Requests = append(p.Requests, request{view})
		}
		return p, err
	})
}

func (s *Server) answer(ctx context.Context, r *http.Request) (outcome, error) {
	word, err := s.wordOf(r)
	if err != nil {
		return outcome{}, err
	}
	asked, err := store.Read(ctx, s.config.Store, "", func(tx *store.Tx) (*inbox.Request, error) { return inbox.Find(tx, r.PathValue("request")) })
	if err != nil {
		return outcome{}, err
	}
	key, err := s.config.OwnerKey()
	if err != nil {
		return outcome{}, err
	}
	said := "Rejected."
	switch {
	case asked.Kind == inbox.Notice:
		said = "Dismissed."
	case asked.Kind == inbox.Question:
		said = "Answered."
	case word.Approve:
		said = "Approved and signed."
	}
	return outcome{Text: said}, operator.Answer(ctx, s.config.Store, key, asked, word)
}

func (s *Server) wordOf(r *http.Request) (inbox.Response, error) {
	switch word, reply := r.PostFormValue("word"), r.PostFormValue("reply"); {
	case word == "yes" || word == "no":
		return inbox.Response{Approve: word == "yes"}, nil
	case word != "reply":
		return inbox.Response{}, errors.New("the word must be yes, no or reply")
	case reply == "":
		return inbox.Response{}, errors.New("type an answer first")
	default:
		return inbox.Response{Approve: true, Reply: s.config.ParseReply(reply)}, nil
	}
}

func (s *Server) resolve(ctx context.Context, r *http.Request) (outcome, error) {
	finding := r.PostFormValue("finding")
	if finding != "done" && finding != "not done" {
		return outcome{}, errors.New("the finding must be done or not done")
	}
	key, err := s.config.OwnerKey()
	if err != nil {
		return outcome{}, err
	}
	run, err := store.Read(ctx, s.config.Store, "", func(tx *store.Tx) (runs.Run, error) { return runs.Find(tx, r.PathValue("run")) })
	if err != nil {
		return outcome{}, err
	} else if fmt.Sprint(run.Lease) != r.PostFormValue("lease") {
		return outcome{}, errors.New("the run has moved on since this was shown")
	}
	_, err = operator.Resolve(ctx, s.config.Store, key, run.ID, operator.Finding{Done: finding == "done"})
	return outcome{Text: "Recorded as " + finding + "."}, err
}
