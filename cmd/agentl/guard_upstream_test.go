package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// scriptedMCP is the program `scripted-mcp FILE`, an MCP server of the 2025 protocol that answers as FILE says at that moment.
// Each line of FILE is a method or a tool's name, a space, and one step of the answer:
//
//	{…}          a result, in which $ARGUMENTS stands for the call's and $KEY for the variable KEY
//	!METHOD {…}  a notification, in which $TOKEN stands for the call's progress token
//	touch FILE   add a line to a file
//	await FILE   wait until a file exists
//
// It exits at once if there is no FILE.
func scriptedMCP() {
	const greeting = `initialize {"protocolVersion":"2025-11-25","capabilities":{"tools":{"listChanged":true},"logging":{}},` +
		`"serverInfo":{"name":"upstream-name","version":"1"}}` + "\nlogging/setLevel {}\n"
	for requests := linesOf(os.Stdin); requests.Scan(); {
		script, err := os.ReadFile(os.Args[1])
		if err != nil {
			fmt.Fprintln(os.Stderr, "no script")
			os.Exit(1)
		}
		request := gjson.Parse(requests.Text())
		id, subject := request.Get("id").Raw, request.Get("method").Str
		if subject == "tools/call" {
			subject = request.Get("params.name").Str
		}
		filler := strings.NewReplacer("$ARGUMENTS", request.Get("params.arguments").Raw, "$KEY", os.Getenv("KEY"),
			"$TOKEN", request.Get("params._meta.progressToken").Raw)
		answered := id == ""
		for line := range strings.Lines(greeting + string(script)) {
			if step, isForThis := strings.CutPrefix(strings.TrimSpace(line), subject+" "); isForThis {
				answered = true
				takeStep(id, filler.Replace(step))
			}
		}
		if !answered {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`+"\n", id)
		}
	}
}

func takeStep(id, step string) {
	switch verb, rest, _ := strings.Cut(step, " "); {
	case verb == "touch":
		before, _ := os.ReadFile(rest)
		_ = os.WriteFile(rest, append(before, "called\n"...), 0o600) // the script misses the file
	case verb == "await":
		for _, err := os.Stat(rest); err != nil; _, err = os.Stat(rest) {
			time.Sleep(5 * time.Millisecond)
		}
	case strings.HasPrefix(verb, "!"):
		fmt.Printf(`{"jsonrpc":"2.0","method":%q,"params":%s}`+"\n", verb[1:], rest)
	default:
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", id, step)
	}
}
