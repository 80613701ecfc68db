package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// frame is what stands around every page.
type frame struct {
	Title   string
	Waiting int
	Agent   *registry.Agent // nil on a page about all agents
	// Approver names whom the page is for, unless that is the owner.
	Approver string
	standing
}

type framed[Content any] struct {
	frame
	Page Content
}

// notFound is an address that names nothing.
type notFound struct{ error }

func noSuchPage(*http.Request, string) (struct{}, error) {
	return struct{}{}, notFound{errors.New("there is no such page")}
}

// page serves what load returns for the agent in the address. A failure keeps its frame, and so the way to the kill switch.
func page[Content any](s *Server, name, title string, load func(r *http.Request, agent string) (Content, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		around := frame{Title: title}
		err := s.config.Store.View(r.Context(), "", func(tx *store.Tx) error { return around.load(tx, r.PathValue("agent")) })
		var content Content
		if err == nil {
			content, err = load(r, around.agentID())
		}
		switch {
		case err == nil:
			render(w, http.StatusOK, name, framed[Content]{around, content})
		case errors.As(err, new(notFound)):
			render(w, http.StatusNotFound, "error", framed[error]{around, err})
		default:
			render(w, http.StatusInternalServerError, "error", framed[error]{around, err})
		}
	}
}

func (f *frame) load(tx *store.Tx, id string) error {
	agents, err := registry.List(tx)
	for _, agent := range agents {
		count, _ := countWaiting(tx.For(agent.ID)) // the inbox reports it, and one agent's damage must not close every page
		f.Waiting += count
	}
	if err != nil || id == "" {
		return err
	}
	agent, err := findAgent(tx, id)
	if err != nil {
		return err
	}
	f.Agent, f.standing = &agent, standingOf(tx.For(agent.ID), agent)
	agent.State, err = kill.ShownState(tx.For(agent.ID))
	if errors.Is(err, store.ErrDamaged) { // a damaged chain must not close the way to the kill switch
		agent.State, err = kill.State(tx.For(agent.ID))
	}
	return err
}

func (f *frame) agentID() string {
	if f.Agent == nil {
		return ""
	}
	return f.Agent.ID
}

func findAgent(tx *store.Tx, id string) (registry.Agent, error) {
	agent, found, err := registry.Find(tx, id)
	if err == nil && !found {
		err = notFound{fmt.Errorf("there is no agent `%s`", id)}
	}
	return agent, err
}

func countWaiting(tx *store.Tx) (int, error) {
	requests, err := inbox.Count(tx)
	if err != nil {
		return 0, err
	}
	doubts, err := runs.Doubts(tx, false)
	return requests + len(doubts), err
}

// receipt is what an act says in place of its buttons.
type receipt struct {
	Text  string   `json:"text"`
	Notes []string `json:"notes,omitempty"`
	// Sent is the reader's own answer or reason, which is shown exactly.
	Sent string `json:"sent,omitempty"`
}

// add joins what became of one agent to the receipt's sentence.
func (r *receipt) add(agent string, tell func() (headline string, notes []string)) {
	headline, notes := tell()
	if r.Text != "" {
		r.Text = strings.TrimSuffix(r.Text, ".") + "; "
	}
	r.Text += headline + "."
	for _, note := range notes {
		r.Notes = append(r.Notes, agent+": "+note)
	}
}

const maxForm = 1 << 20

// readForm reports whether it could, and has answered if not.
func readForm(w http.ResponseWriter, r *http.Request, maxBytes int64) bool {
	r.Body = http.MaxBytesReader(w, r.Body, maxBytes)
	err := r.ParseForm()
	if err != nil {
		render(w, http.StatusBadRequest, "outcome", receipt{Text: "the form cannot be read: " + err.Error()})
	}
	return err == nil
}

// act serves something that the owner does. Once begun it is finished, even if the browser has gone.
func act(do func(ctx context.Context, r *http.Request) (receipt, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !readForm(w, r, maxForm) {
			return
		}
		said, err := do(context.WithoutCancel(r.Context()), r)
		if err != nil {
			render(w, http.StatusConflict, "outcome", receipt{Text: err.Error(), Notes: said.Notes})
			return
		}
		render(w, http.StatusOK, "outcome", said)
	}
}
