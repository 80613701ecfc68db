package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["call-pasted"] = callPasted }

var clientReference = regexp.MustCompile(`\$\{(?:env:)?(\w+)\}`)

// callPasted runs `call-pasted FILE TOOL [ARGUMENTS]`. As a client would, it starts the entry that `init` has printed to the file,
// from the root folder and with no variables but the entry's. It calls the tool, and prints the result.
func callPasted(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 || len(args) > 3 {
		ts.Fatalf("usage: call-pasted FILE TOOL [ARGUMENTS]")
	}
	_, pasted, _ := strings.Cut(ts.ReadFile(args[0]), "restart the client:")
	var config map[string]map[string]struct {
		Command string
		Args    []string
		Env     map[string]string
	}
	ts.Check(json.NewDecoder(strings.NewReader(pasted)).Decode(&config))
	var command *exec.Cmd
	for _, servers := range config {
		for _, entry := range servers {
			command = exec.Command(entry.Command, entry.Args...)
			command.Dir = "/"
			for name, content := range entry.Env {
				if reference := clientReference.FindStringSubmatch(content); reference != nil {
					content = ts.Getenv(reference[1])
				}
				command.Env = append(command.Env, name+"="+content)
			}
		}
	}
	ctx := context.Background()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "script"}, nil).Connect(ctx, &mcp.CommandTransport{Command: command}, nil)
	ts.Check(err)
	defer session.Close()
	arguments := append(args, "{}")[2]
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: args[1], Arguments: json.RawMessage(arguments)})
	ts.Check(err)
	text, err := json.Marshal(result)
	ts.Check(err)
	fmt.Fprintf(ts.Stdout(), "%s\n", text)
}
