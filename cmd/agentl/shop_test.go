package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	scriptCommands["shop"] = startShop
	scriptCommands["grab"] = grab
	scriptCommands["await-output"] = awaitOutput
}

// startShop runs `shop [STATUS…]`. It starts a server at $SHOP that answers with each status in turn and then with 200,
// and notes each request in shop.log as its path, its idempotency key and its body.
// `429+60` adds a Retry-After of 60 seconds. A status that is listed comes with an error, and only the 200s after them with a receipt.
func startShop(ts *testscript.TestScript, _ bool, statuses []string) {
	var mu sync.Mutex
	var log []byte
	path := ts.MkAbs("shop.log")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		log = fmt.Appendf(log, "%s %s %s\n", r.URL.Path, r.Header.Get("Idempotency-Key"), body)
		status, reply := http.StatusOK, `{"receipt":"r1"}`
		if len(statuses) > 0 {
			code, wait, asksToWait := strings.Cut(statuses[0], "+")
			if asksToWait {
				w.Header().Set("Retry-After", wait)
			}
			code, isCut := strings.CutSuffix(code, "-cut")
			if isCut { // the connection closes before the promised reply has come
				w.Header().Set("Content-Length", "1000")
			}
			status, _ = strconv.Atoi(code)
			reply = `{"ok":false}`
			statuses = statuses[1:]
		}
		if os.WriteFile(path, log, 0o600) != nil {
			status = http.StatusInsufficientStorage
		}
		w.WriteHeader(status)
		fmt.Fprint(w, reply)
	}))
	ts.Defer(server.Close)
	ts.Setenv("SHOP", server.URL)
}

// grab runs `grab NAME PATTERN`, which sets a variable to the pattern's first group in the last standard output.
func grab(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) != 2 {
		ts.Fatalf("usage: grab NAME PATTERN")
	}
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// awaitOutput runs `await-output NAME PATTERN PROGRAM ARGS…`, which repeats the program until grab would succeed.
func awaitOutput(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[1])
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if ts.Exec(args[2], args[3:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) {
			break
		}
	}
	grab(ts, false, args[:2])
}
