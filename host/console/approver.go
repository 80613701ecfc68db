package console

import (
	"context"
	"net/http"

	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/agents/passkey"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// This file holds all that an approver can see and do. It has its own routes, so no page or act of the owner's is ever theirs.
// It never uses the owner's key, nor the admin.State that holds it.

// approver is somebody who has signed in with a passkey, and was found to be a member when this request came.
type approver struct {
	*session
	server *Server
	token  string
	name   string
	groups []string
}

// approverWith returns nil unless the token is that of somebody who is a member now.
func (s *Server) approverWith(ctx context.Context, token string) (*approver, error) {
	signedIn := s.sessions.find(token)
	if signedIn == nil {
		return nil, nil
	}
	roster, err := store.Read(ctx, s.config.Store, signedIn.agent, members.Load)
	if err != nil {
		return nil, err
	}
	name := roster.NameOf(signedIn.credential)
	if name == "" {
		s.sessions.end(token)
		return nil, nil
	}
	return &approver{session: signedIn, server: s, token: token, name: name, groups: roster.Groups(signedIn.credential)}, nil
}

func (a *approver) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", a.inbox)
	routes.HandleFunc("GET /inbox", a.inbox)
	routes.Handle("POST /requests/{request}/ballot", step(maxOpenForm, a.beginVote))
	routes.Handle("POST /requests/{request}/vote", step(maxOpenForm, a.vote))
	routes.Handle("POST /sign-out", step(maxOpenForm, a.signOut))
	routes.HandleFunc("/", a.refuse)
	return routes
}

// refuse gives the same answer whether or not the address names anything.
func (a *approver) refuse(w http.ResponseWriter, r *http.Request) {
	const onlyInbox = "an approver sees and answers their groups' requests, and nothing else"
	if r.Method != http.MethodGet {
		render(w, http.StatusForbidden, "outcome", receipt{Text: onlyInbox})
		return
	}
	render(w, http.StatusForbidden, "error", framed[string]{frame{Title: "Not for approvers", Approver: a.name}, onlyInbox})
}

func (a *approver) inbox(w http.ResponseWriter, r *http.Request) {
	around := frame{Title: "Inbox", Approver: a.name}
	p, err := store.Read(r.Context(), a.server.config.Store, a.agent, func(tx *store.Tx) (inboxPage, error) {
		box, err := a.tray(tx, readInboxFilter(r.URL.Query()))
		if err != nil {
			return inboxPage{}, err
		}
		p := layOutInbox([]*tray{box}, r.URL.Query())
		return p, box.fault
	})
	if err != nil {
		status, text := wordsFor(err)
		render(w, status, "error", framed[string]{around, text})
		return
	}
	around.Waiting = p.Waiting
	render(w, http.StatusOK, "inbox", framed[inboxPage]{around, p})
}

// tray holds only the requests that ask the approver's groups, and no action in doubt.
func (a *approver) tray(tx *store.Tx, filter inboxFilter) (*tray, error) {
	box := &tray{tx: tx, approver: a}
	asksThem := func(asked *inbox.Details) bool { return asked.AsksOneOf(a.groups) }
	return box, box.listRequests(filter, asksThem)
}

// find does not tell another group's request from one that never was.
func (a *approver) find(tx *store.Tx, id string) (*inbox.Request, error) {
	const notTheirs refusal = "this request is no longer open, or asks none of your groups"
	if !isStorable(id) {
		return nil, notTheirs
	}
	asked, err := inbox.FindAsking(tx, id, a.credential)
	if err == nil && asked == nil {
		return nil, notTheirs
	}
	return asked, err
}

// beginVote words the vote, and returns its hash for the passkey to sign.
func (a *approver) beginVote(r *http.Request) (toSign, error) {
	response, err := verdictIn(r)
	if err != nil {
		return toSign{}, refusal(err.Error())
	}
	ballot, err := store.Read(r.Context(), a.server.config.Store, a.agent, func(tx *store.Tx) (inbox.Ballot, error) {
		asked, err := a.find(tx, r.PathValue("request"))
		if err != nil {
			return inbox.Ballot{}, err
		}
		ballot, err := asked.Ballot(a.credential, response, tx.Now())
		if err != nil {
			return inbox.Ballot{}, refusal(err.Error())
		}
		return ballot, voteRefusal(asked.CheckBallot(tx, ballot))
	})
	if err != nil {
		return toSign{}, err
	}
	a.ballot.Store(&ballot)
	return toSign{Challenge: passkey.ChallengeFor(ballot.Text), ID: a.credential.Passkey.ID}, nil
}

// vote records the ballot that was last handed out. Once begun it is finished, even if the browser has gone.
func (a *approver) vote(r *http.Request) (receipt, error) {
	ctx, state := context.WithoutCancel(r.Context()), a.server.config.Store
	asked, err := store.Read(ctx, state, a.agent, func(tx *store.Tx) (*inbox.Request, error) { return a.find(tx, r.PathValue("request")) })
	if err != nil {
		return receipt{}, err
	}
	ballot := a.ballot.Swap(nil)
	if ballot == nil {
		return receipt{}, refusal(members.ErrNotSigned.Error())
	}
	if err := asked.Vote(ctx, state, *ballot, members.Proof{Passkey: assertionIn(r)}); err != nil {
		return receipt{}, voteRefusal(err)
	}
	return verdictReceipt(asked.View(false), asked.State != inbox.Rejected, ballot.Reason()), nil
}

// voteRefusal lets the approver read why a vote was refused, and not what failed in the store.
func voteRefusal(err error) error {
	if inbox.IsRefusal(err) {
		return refusal(err.Error())
	}
	return err
}

func (a *approver) signOut(*http.Request) (receipt, error) {
	a.server.sessions.end(a.token)
	return receipt{Text: "Signed out."}, nil
}
