package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["lister"] = startLister }

// lister is a service that hands out lists. Each line of replies.txt is `URI | STATUS | HEADER | BODY`, and several lines for
// one URI are its answers in turn, of which the last one stays. `/open` and `/close` are a queue of five tickets.
type lister struct {
	mutex         sync.Mutex
	replies, name string
	other         string // the URL of the lister that was started as OTHER
	asked         []string
	open          []int
}

// startLister runs `lister NAME`. It starts one at $NAME, which notes each URI in NAME.log. It wants the header that
// $LISTER_TOKEN makes.
func startLister(ts *testscript.TestScript, _ bool, args []string) {
	l := &lister{replies: ts.MkAbs("replies.txt"), name: ts.MkAbs(args[0]), other: ts.Getenv("OTHER"), open: []int{1, 2, 3, 4, 5}}
	server := httptest.NewServer(l)
	ts.Defer(server.Close)
	ts.Setenv(args[0], server.URL)
	ts.Setenv("LISTER_TOKEN", "sesame-street")
}

func (l *lister) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	turn, err := l.note(r.RequestURI)
	switch {
	case err != nil:
		w.WriteHeader(http.StatusInsufficientStorage)
	case r.Header.Get("Authorization") != "Bearer sesame-street":
		http.Error(w, "not valid: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	case r.URL.Path == "/hang" || r.FormValue("from") == "hang":
		_ = os.WriteFile(l.name+".hung", nil, 0o600) // the script fails if this never appears
		<-r.Context().Done()
	case r.URL.Path == "/open" || r.URL.Path == "/close":
		l.serveQueue(w, r)
	default:
		l.serveReply(w, r, turn)
	}
}

// note returns how often the URI has been asked for before.
func (l *lister) note(uri string) (turn int, err error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, earlier := range l.asked {
		if earlier == uri {
			turn++
		}
	}
	l.asked = append(l.asked, uri)
	return turn, os.WriteFile(l.name+".log", []byte(strings.Join(l.asked, "\n")+"\n"), 0o600)
}

// serveQueue gives one ticket a page, by position, so that closing one shifts the others.
func (l *lister) serveQueue(w http.ResponseWriter, r *http.Request) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	number, _ := strconv.Atoi(r.URL.Query().Get("n"))
	switch {
	case r.URL.Path == "/close":
		l.open = slices.DeleteFunc(l.open, func(id int) bool { return id == number })
	case number >= len(l.open):
		fmt.Fprint(w, "[]")
	default:
		w.Header().Set("Link", fmt.Sprintf(`<?n=%d>; rel="next"`, number+1))
		fmt.Fprintf(w, `[{"id": %d}]`, l.open[number])
	}
}

func (l *lister) serveReply(w http.ResponseWriter, r *http.Request, turn int) {
	text, _ := os.ReadFile(l.replies)
	var answers [][]string
	for line := range strings.Lines(string(text)) {
		parts := strings.Split(line, "|")
		if strings.TrimSpace(parts[0]) == r.RequestURI {
			answers = append(answers, parts)
		}
	}
	if answers == nil {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	answer := answers[min(turn, len(answers)-1)]
	name, content, hasHeader := strings.Cut(strings.TrimSpace(answer[2]), ": ")
	if hasHeader {
		w.Header().Set(name, content)
	}
	status, _ := strconv.Atoi(strings.TrimSpace(answer[1]))
	w.WriteHeader(status)
	fmt.Fprint(w, strings.NewReplacer("$HOST", r.Host, "$OTHER", l.other).Replace(answer[3]))
}
