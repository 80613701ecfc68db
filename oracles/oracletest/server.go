// Package oracletest runs stand-ins for the model services on loopback. Each one refuses a request that
// breaks its vendor's documented schema, and plays the vendor's errors on demand. No model is behind them.
package oracletest

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/lang/value"
)

// Key is the made-up key that every server demands.
const Key = "made-up-key-0123456789"

// Providers lists the services that Start can stand in for. That of `openai` also serves the oracle `logprobs`.
func Providers() []string { return []string{"jev", "gemini", "openai", "anthropic"} }

// Options sets a server's conduct. With none, it answers every question at once with its first option at p 0.95.
type Options struct {
	// Answer is called concurrently, once a question.
	Answer func(Question) Answer
	// Delay comes before every answer.
	Delay time.Duration
	// Capacity is how many requests may be in flight before the next one gets a 429. Zero is no limit.
	Capacity int
	// MostOptions is how many options a question may have, as Ollama limits them. Zero is the vendor's own limit.
	MostOptions int
	// FailOn makes every request whose body holds this text fail as an invalid one.
	FailOn string
	// Keyless makes it a local server, which looks at no key.
	Keyless bool
}

// Server is a running stand-in.
type Server struct {
	// URL is the base address, as the vendor's variable takes it.
	URL string

	vendor  vendor
	options Options
	http    *httptest.Server

	mu          sync.Mutex
	queued      []play
	requests    []Request
	connections int
	inFlight    int
}

// Request is one that the server received.
type Request struct {
	Path   string
	Header http.Header
	Body   value.Value
}

type play struct {
	fault Fault
	times int
}

// vendor is one service's wire format.
type vendor struct {
	baseVariable, keyVariable string
	root                      string // the part of the path that the base address includes
	header, prefix            string
	// read holds a request to the schema.
	read func(Request) ([]Question, error)
	// write words a reply with the status 200, under a fault that has that status or none.
	write func([]answered, Fault) string
	// errors holds a status and a body for each fault. %s is the detail.
	errors map[Fault]refusal
}

type refusal struct {
	status int
	body   string
}

// Start runs a stand-in for one of Providers until Close.
func Start(provider string, options Options) (*Server, error) {
	describe, known := map[string]func() vendor{"jev": jev, "gemini": gemini, "openai": openAI, "anthropic": anthropic}[provider]
	if !known {
		return nil, fmt.Errorf("there is no stand-in for `%s`; choose from %v", provider, Providers())
	}
	s := &Server{vendor: describe(), options: options}
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.http.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.locked(func() { s.connections++ })
		}
	}
	s.http.Start()
	s.URL = s.http.URL + s.vendor.root
	return s, nil
}

// Close stops the server and ends the requests that it is holding.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

// Env returns the variables that point an oracle at the server.
func (s *Server) Env() map[string]string {
	env := map[string]string{s.vendor.baseVariable: s.URL}
	if !s.options.Keyless {
		env[s.vendor.keyVariable] = Key
	}
	return env
}

// Getenv returns an environment that holds the servers' variables and nothing else.
func Getenv(servers ...*Server) func(string) string {
	return func(name string) string {
		for _, server := range servers {
			if set, found := server.Env()[name]; found {
				return set
			}
		}
		return ""
	}
}

// Always makes Play last for good.
const Always = -1

// Play meets the next requests with a fault, after the faults that are already queued.
func (s *Server) Play(fault Fault, times int) {
	s.locked(func() { s.queued = append(s.queued, play{fault: fault, times: times}) })
}

// Requests returns what the server has received, in order.
func (s *Server) Requests() (requests []Request) {
	s.locked(func() { requests = slices.Clone(s.requests) })
	return requests
}

// Connections returns how many connections clients have opened.
func (s *Server) Connections() (count int) {
	s.locked(func() { count = s.connections })
	return count
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	raw, _ := io.ReadAll(r.Body)
	body, err := value.ParseJSON(raw)
	request := Request{Path: r.URL.Path, Header: r.Header, Body: body}
	fault := s.admit(request)
	defer s.locked(func() { s.inFlight-- })

	credential := r.Header.Get(s.vendor.header)
	if fault == BadKey || !s.options.Keyless && credential != s.vendor.prefix+Key {
		s.refuse(w, BadKey, "invalid key: "+credential)
		return
	}
	var questions []Question
	if err == nil {
		questions, err = s.vendor.read(request)
	}
	if err == nil && (r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json") {
		err = fmt.Errorf("expected a POST of application/json")
	}
	if err == nil {
		err = s.options.check(raw, questions)
	}
	if err != nil {
		s.refuse(w, Invalid, err.Error())
		return
	}
	if _, isError := s.vendor.errors[fault]; isError {
		s.refuse(w, fault, "played: "+string(fault))
		return
	}
	select {
	case <-time.After(s.options.Delay):
		deliver(w, r, fault, s.vendor.write(s.answer(questions, fault), fault))
	case <-r.Context().Done():
	}
}

func (o Options) check(body []byte, questions []Question) error {
	var c checker
	c.demand(o.FailOn == "" || !bytes.Contains(body, []byte(o.FailOn)), "this request always fails")
	for _, q := range questions {
		c.demand(o.MostOptions == 0 || len(q.Options) <= o.MostOptions, "%s has more than %d options", q.Field, o.MostOptions)
	}
	return c.err
}

func (s *Server) admit(request Request) (fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	s.inFlight++
	if len(s.queued) > 0 {
		fault = s.queued[0].fault
		s.queued[0].times--
		if s.queued[0].times == 0 {
			s.queued = s.queued[1:]
		}
	} else if s.options.Capacity > 0 && s.inFlight > s.options.Capacity {
		fault = RateLimit
	}
	return fault
}

// refuse asks for a wait of a millisecond, so that retries keep tests quick.
func (s *Server) refuse(w http.ResponseWriter, fault Fault, detail string) {
	refusal := s.vendor.errors[fault]
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Retry-After-Ms", "1")
	w.WriteHeader(refusal.status)
	fmt.Fprintf(w, refusal.body, quoted(detail))
}

func quoted(text string) []byte { return value.AppendJSONString(nil, text) }
