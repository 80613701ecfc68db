package console

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file takes what the owner says on the cards of the inbox.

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
		return receipt{Text: "Answered:", Sent: exact(response.Said())}, nil
	}
	return verdictReceipt(asked, response.Approve, response.Reason), nil
}

// verdictReceipt is for a request as an approval or a rejection has left it.
func verdictReceipt(asked inbox.View, approved bool, reason string) receipt {
	switch {
	case !approved:
		return receipt{Text: "Rejected.", Sent: reason}
	case asked.Needs != "":
		return receipt{Text: "Your approval is signed. The action still needs " + asked.Needs + ".", Sent: reason}
	}
	return receipt{Text: "Approved and signed.", Sent: reason}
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
	isVerdict := choice == "yes" || choice == "no"
	switch {
	case isVerdict && strings.TrimSpace(reply) != "":
		return inbox.Response{}, errors.New("nothing was sent, since Yes or No would drop what you typed: press Send, or clear the field")
	case isVerdict:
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
	lease, err := s.leaseOfDoubt(ctx, r.PathValue("run"), r.PostFormValue("record"))
	if err != nil {
		return receipt{}, err
	}
	found := admin.Finding{Done: finding == "done", Lease: &lease}
	outputs := strings.TrimSpace(r.PostFormValue("outputs"))
	if outputs != "" {
		if !found.Done {
			return receipt{}, errors.New("an action that did not happen returned nothing, so clear that field")
		}
		found.Outputs, err = value.ParseJSON([]byte(outputs))
		if err != nil || found.Outputs.Kind() != value.KindRecord {
			return receipt{}, errors.New(`what it returned must be a JSON object, such as {"id": 7}`)
		}
	}
	_, err = s.admin.Resolve(ctx, r.PathValue("run"), found)
	return receipt{Text: "Recorded as " + finding + ".", Sent: outputs}, err
}

// leaseOfDoubt returns a run's lease, if the action on the card is still the one in doubt.
// A card cannot hold the lease itself, which rises each time that the run is tried.
func (s *Server) leaseOfDoubt(ctx context.Context, id, record string) (int64, error) {
	return store.Read(ctx, s.config.Store, "", func(tx *store.Tx) (int64, error) {
		run, err := runs.Find(tx, id)
		if err != nil {
			return 0, err
		}
		doubts, err := runs.Doubts(tx.For(run.Agent), true)
		if err != nil {
			return 0, err
		}
		at := slices.IndexFunc(doubts, func(doubt runs.Doubt) bool {
			return doubt.ID == run.ID && strconv.FormatInt(doubt.Record, 10) == record
		})
		if at < 0 {
			return 0, admin.ErrMovedOn
		}
		return doubts[at].Lease, nil
	})
}
