package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/lang/value"
)

// mostRequests is how many of one agent's requests the inbox holds at a time.
const mostRequests = 100

type inboxPage struct {
	InDoubt  []admin.Doubt
	Requests []request // approvals and questions, the oldest first, and then notices
	Remarks  []string
}

// request is one card, for the owner or for an approver.
type request struct {
	inbox.View
	ForApprover bool
	// CanApprove is false if the reader's yes would count for nothing.
	CanApprove bool
}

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
	inboxes, err := s.admin.Inboxes(r.Context(), admin.InboxFilter{Limit: mostRequests})
	if err != nil {
		return inboxPage{}, err
	}
	var p inboxPage
	var approvals, notices []inbox.View
	for _, box := range inboxes {
		if box.Err != nil {
			p.Remarks = append(p.Remarks, fmt.Sprintf("What waits for %s cannot be read: %v", box.Agent, box.Err))
		} else if len(box.Approvals)+len(box.Notices) == mostRequests {
			const remark = "These are the oldest %d requests of %s. Any others follow as you answer."
			p.Remarks = append(p.Remarks, fmt.Sprintf(remark, mostRequests, box.Agent))
		}
		approvals = append(approvals, box.Approvals...)
		notices = append(notices, box.Notices...)
		p.InDoubt = append(p.InDoubt, box.InDoubt...)
	}
	slices.SortStableFunc(approvals, func(a, b inbox.View) int { return a.Asked.Compare(b.Asked) })
	for _, view := range slices.Concat(approvals, notices) {
		p.Requests = append(p.Requests, request{View: view, CanApprove: view.AwaitsOwner})
	}
	return p, nil
}

func (s *Server) answer(ctx context.Context, r *http.Request) (receipt, error) {
	response, err := s.responseOf(r)
	if err != nil {
		return receipt{}, err
	}
	asked, err := s.admin.Answer(ctx, r.PathValue("request"), response)
	switch {
	case err != nil:
		return receipt{}, err
	case asked.Kind == inbox.Notice:
		return receipt{Text: "Dismissed."}, nil
	case asked.Kind == inbox.Question:
		return receipt{Text: "Answered."}, nil
	}
	return verdictReceipt(asked, response.Approve), nil
}

// verdictReceipt is for a request as an approval or a rejection has left it.
func verdictReceipt(asked inbox.View, approved bool) receipt {
	switch {
	case !approved:
		return receipt{Text: "Rejected."}
	case asked.Needs != "":
		return receipt{Text: "Your approval is signed. The action still needs " + asked.Needs + "."}
	}
	return receipt{Text: "Approved and signed."}
}

// verdictIn reads a yes or a no from a form, with any reason that was typed.
func verdictIn(r *http.Request) (inbox.Response, error) {
	word := r.PostFormValue("word")
	if word != "yes" && word != "no" {
		return inbox.Response{}, errors.New("the word must be yes or no")
	}
	return inbox.Response{Approve: word == "yes", Reason: strings.TrimSpace(r.PostFormValue("reason"))}, nil
}

func (s *Server) responseOf(r *http.Request) (inbox.Response, error) {
	choice, reply := r.PostFormValue("word"), r.PostFormValue("reply")
	switch {
	case choice == "yes" || choice == "no":
		return verdictIn(r)
	case choice != "reply":
		return inbox.Response{}, errors.New("the word must be yes, no or reply")
	case strings.TrimSpace(reply) == "":
		return inbox.Response{}, errors.New("type an answer first")
	}
	return inbox.Response{Approve: true, Reply: s.config.ParseReply(reply)}, nil
}

func (s *Server) resolve(ctx context.Context, r *http.Request) (receipt, error) {
	finding := r.PostFormValue("finding")
	if finding != "done" && finding != "not done" {
		return receipt{}, errors.New("the finding must be done or not done")
	}
	lease, err := strconv.ParseInt(r.PostFormValue("lease"), 10, 64)
	if err != nil {
		return receipt{}, admin.ErrMovedOn
	}
	found := admin.Finding{Done: finding == "done", Lease: &lease}
	if outputs := strings.TrimSpace(r.PostFormValue("outputs")); outputs != "" {
		if !found.Done {
			return receipt{}, errors.New("an action that did not happen returned nothing, so clear that field")
		}
		found.Outputs, err = value.ParseJSON([]byte(outputs))
		if err != nil || found.Outputs.Kind() != value.KindRecord {
			return receipt{}, errors.New(`what it returned must be a JSON object, such as {"id": 7}`)
		}
	}
	_, err = s.admin.Resolve(ctx, r.PathValue("run"), found)
	return receipt{Text: "Recorded as " + finding + "."}, err
}
