package bind

// Some servers need what an agent that runs unattended cannot give: a sign-in, or a client that polls a task.
// Each such refusal is told with what the owner can do about it.

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const taskAdvice = "agentl does not poll tasks, so use a tool that answers directly, or have the server make tasks optional for this one"

// signInError is an answer that asks for credentials. It quotes nothing of the server's, which is text from outside.
type signInError string

func (e signInError) Error() string { return string(e) }

// signInNeeded returns nil for any other answer.
func signInNeeded(request *http.Request, response *http.Response) error {
	const example = `headers = { Authorization = "Bearer ${TOKEN}" }`
	challenge := strings.ToLower(strings.Join(response.Header.Values("WWW-Authenticate"), ","))
	var advice string
	switch {
	case response.StatusCode == http.StatusForbidden && strings.Contains(challenge, "insufficient_scope"):
		advice = "its OAuth token lacks a scope; get one that has it, and put that in `headers`"
	case response.StatusCode != http.StatusUnauthorized:
		return nil
	case request.Header.Get("Authorization") != "":
		advice = "it does not accept the `Authorization` in `headers`; agentl renews no OAuth token, so replace one that has expired"
	case strings.Contains(challenge, "bearer"):
		advice = "it needs an OAuth token, and agentl does not sign in; get a token or an API key from the service, and add " + example
	default:
		advice = "it needs a key or an OAuth token in `headers`, as in " + example
	}
	return signInError(fmt.Sprintf("HTTP %d %s: %s", response.StatusCode, http.StatusText(response.StatusCode), advice))
}

// unmetNeed explains an error by which a server says that it has not begun a call, for want of something in the client.
func unmetNeed(answer *jsonrpc.Error) (advice string) {
	switch {
	case answer.Code == mcp.CodeURLElicitationRequired:
		return "it wants a person to open a page first, as for OAuth; do that once from an interactive MCP client, on the same account"
	case answer.Code != mcp.CodeMissingRequiredClientCapabilities:
		return ""
	case strings.Contains(string(answer.Data), "tasks"):
		return "it runs this tool only as a task; " + taskAdvice
	}
	return "it needs to ask the client for a model, a folder or an answer, which agentl does not offer; use a tool that asks nothing"
}

// taskOnlyTools names the tools that the pages of a listing mark as unable to answer a plain call.
func taskOnlyTools(pages []json.RawMessage) (names []string) {
	for _, page := range pages {
		var listing struct {
			Tools []struct {
				Name      string `json:"name"`
				Execution struct {
					TaskSupport string `json:"taskSupport"`
				} `json:"execution"`
			} `json:"tools"`
		}
		_ = json.Unmarshal(page, &listing) // a field of another type marks nothing
		for _, tool := range listing.Tools {
			if tool.Execution.TaskSupport == "required" {
				names = append(names, tool.Name)
			}
		}
	}
	return names
}
