package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["turnstile"] = startTurnstile }

// startTurnstile runs `turnstile`. It starts a server at $TURNSTILE. For a request to /NAME, that adds a line to the file NAME.came,
// and holds its reply until the file NAME.go exists. So a script decides what happens while a call is in flight.
func startTurnstile(ts *testscript.TestScript, _ bool, _ []string) {
	folder := ts.MkAbs(".")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		name := folder + r.URL.Path
		came, err := os.OpenFile(name+".came", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			w.WriteHeader(http.StatusInsufficientStorage)
			return
		}
		fmt.Fprintln(came, "came")
		came.Close()
		for r.Context().Err() == nil {
			if _, err := os.Stat(name + ".go"); err == nil {
				fmt.Fprint(w, `{}`)
				return
			}
			time.Sleep(5 * time.Millisecond)
		}
	}))
	ts.Defer(func() {
		server.CloseClientConnections()
		server.Close()
	})
	ts.Setenv("TURNSTILE", server.URL)
}
