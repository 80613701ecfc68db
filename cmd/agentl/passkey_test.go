package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentl-dev/agentl/host/hosttest"
)

func init() { scriptCommands["phone"] = phone }

// phones holds each script's passkeys, by its folder and their holder's name.
var phones sync.Map

// phone runs `phone NAME enrol LINK` or `phone NAME approve ID`, and prints the console's last answer.
// It reaches $ADDRESS as a proxy for https://desk.example does that adds no header.
func phone(ts *testscript.TestScript, _ bool, args []string) {
	const origin = "https://desk.example"
	fresh, err := hosttest.NewPasskey(origin)
	ts.Check(err)
	kept, _ := phones.LoadOrStore(ts.MkAbs(args[0]), fresh)
	device := kept.(hosttest.Passkey)

	var last struct{ Challenge, Token string }
	var said []byte
	post := func(path string, form url.Values) bool {
		request, err := http.NewRequest(http.MethodPost, "http://"+ts.Getenv("ADDRESS")+path, strings.NewReader(form.Encode()))
		ts.Check(err)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		request.Header.Set("Origin", origin)
		request.Header.Set("Authorization", "Bearer "+last.Token)
		request.Close = true
		reply, err := http.DefaultClient.Do(request)
		ts.Check(err)
		defer reply.Body.Close()
		said, err = io.ReadAll(reply.Body)
		ts.Check(err)
		return reply.StatusCode == http.StatusOK && json.Unmarshal(said, &last) == nil
	}
	defer func() { fmt.Fprintf(ts.Stdout(), "%s", said) }()

	if args[1] == "enrol" {
		link, err := url.ParseQuery(strings.TrimPrefix(args[2], origin+"/enrol#"))
		ts.Check(err)
		if post("/enrol/challenge", link) {
			post("/enrol", device.EnrolForm(link, last.Challenge))
		}
		return
	}
	isSignedIn := post("/sign-in/challenge", nil) && post("/sign-in", device.SignedForm(last.Challenge))
	if isSignedIn && post("/requests/"+args[2]+"/ballot", url.Values{"word": {"yes"}}) {
		post("/requests/"+args[2]+"/vote", device.SignedForm(last.Challenge))
	}
}
