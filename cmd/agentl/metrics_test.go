package main

import (
	"io"
	"net/http"
	"regexp"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["scrape"] = scrape }

// lintMetrics is given each page that a script reads. Under the tag `integration` it is promtool.
var lintMetrics func(page []byte) error

// scrape runs `scrape PATTERN`, which reads /metrics at $ADDRESS until a line matches, and prints that page.
func scrape(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	var page []byte
	for deadline := time.Now().Add(2 * time.Minute); !pattern.Match(page); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("no %s in:\n%s", args[0], page)
		}
		reply, err := http.Get("http://" + ts.Getenv("ADDRESS") + "/metrics")
		ts.Check(err)
		page, err = io.ReadAll(reply.Body)
		ts.Check(err)
		ts.Check(reply.Body.Close())
	}
	_, err := ts.Stdout().Write(page)
	ts.Check(err)
	if lintMetrics != nil {
		ts.Check(lintMetrics(page))
	}
}
