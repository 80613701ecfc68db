package serve

import (
	"bufio"
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// A proxy that adds no header and rewrites Host cannot be told from a local peer.
func TestAPublicListenerHasTheConsoleAndNoMetrics(t *testing.T) {
	console := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) })
	handler := (&Server{config: Config{Console: console, Public: true}}).handler()
	for _, peer := range []string{"127.0.0.1:50000", "192.0.2.1:50000"} {
		for path, want := range map[string]int{"/inbox": http.StatusOK, "/metrics": http.StatusNotFound} {
			request, reply := httptest.NewRequest(http.MethodGet, "http://127.0.0.1:8470"+path, nil), httptest.NewRecorder()
			request.RemoteAddr = peer
			handler.ServeHTTP(reply, request)
			if reply.Code != want {
				t.Errorf("%s from %s got the status %d, and should get %d", path, peer, reply.Code, want)
			}
		}
	}
}

func TestAFailedHandshakeIsNotLogged(t *testing.T) {
	var logged bytes.Buffer
	s := &Server{config: Config{Log: slog.New(slog.NewJSONHandler(&logged, nil))}}
	server := httptest.NewUnstartedServer(nil)
	server.Config = s.httpServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("a fault of ours") }))
	server.StartTLS()
	// The first client does not trust the certificate, and the second does.
	for _, client := range []*http.Client{{}, server.Client()} {
		if reply, err := client.Get(server.URL); err == nil {
			reply.Body.Close()
			t.Error("a request was answered")
		}
	}
	server.Close() // which waits until both connections have ended
	if text := logged.String(); strings.Contains(text, "handshake") || !strings.Contains(text, "a fault of ours") {
		t.Errorf("the log has %s", text)
	}
}

func TestWhatReachesTheConsole(t *testing.T) {
	console := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) })
	handler := (&Server{config: Config{Console: console}}).handler()
	for head, want := range map[string]int{
		"GET / HTTP/1.1":                           http.StatusOK,
		"GET / HTTP/1.0":                           http.StatusForbidden,
		"GET /metrics HTTP/1.0":                    http.StatusForbidden,
		"GET / HTTP/1.1\nvia: 1.1 proxy":           http.StatusForbidden,
		"GET / HTTP/1.1\nX-Real-IP: 192.0.2.1":     http.StatusForbidden,
		"GET / HTTP/1.1\nX-Forwarded-Proto: https": http.StatusForbidden,
		"GET /hooks/ HTTP/1.1":                     http.StatusNotFound,
		"GET /hooks/desk/more HTTP/1.1":            http.StatusNotFound,
		"POST /hooks/desk/ HTTP/1.0":               http.StatusNotFound,
	} {
		request, err := http.ReadRequest(bufio.NewReader(strings.NewReader(head + "\nHost: 127.0.0.1:8470\n\n")))
		if err != nil {
			t.Fatal(err)
		}
		request.RemoteAddr = "127.0.0.1:50000"
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, request)
		if reply.Code != want {
			t.Errorf("%q got the status %d, and should get %d", head, reply.Code, want)
		}
	}
}
