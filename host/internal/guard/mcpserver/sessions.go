package mcpserver

import (
	"slices"
	"sync"

	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/lang/value"
)

// sessions holds what each client of the 2025 protocol has said once for all its calls.
type sessions struct {
	mutex sync.Mutex
	known map[string]sessionState
}

type sessionState struct {
	logLevel     string
	capabilities value.Value
}

func (s *sessions) setLevel(session, level string) {
	if known := slices.Index(bind.LogLevels, level); known >= 0 {
		s.change(session, func(state *sessionState) { state.logLevel = bind.LogLevels[known] })
	}
}

func (s *sessions) setCapabilities(session, declared string) {
	if capabilities := answerable(declared); len(capabilities.Fields()) > 0 {
		s.change(session, func(state *sessionState) { state.capabilities = capabilities })
	}
}

// answerable reads a client's capabilities. One whose JSON cannot be read has none.
func answerable(declared string) value.Value {
	capabilities, _ := value.ParseVerbatim([]byte(declared))
	return bind.Answerable(capabilities)
}

func (s *sessions) change(session string, edit func(*sessionState)) {
	// Nothing says when a session over HTTP has ended. A client that is forgotten here loses its log, and is asked nothing.
	const mostSessions = 10_000
	if session == "" {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	state := s.known[session]
	if s.known == nil || len(s.known) == mostSessions {
		s.known = map[string]sessionState{}
	}
	edit(&state)
	s.known[session] = state
}

func (s *sessions) of(session string) sessionState {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.known[session]
}
