package mcpserver

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"
)

// FuzzReadCall holds the reading of a call against encoding/json, and the answer to it against the grammar of JSON.
func FuzzReadCall(f *testing.F) {
	f.Add([]byte(callOf(1, `{"a":[1.10,"}\"",{"name":"b"}]}`)))
	f.Add([]byte(`{"params":{"arguments":null,"n\u0061me":"x","name":"y"},"id":"a\n","method":"tools/call","jsonrpc":"2.0"}`))
	f.Add([]byte(` {"jsonrpc" : "2.0", "id":-1,"method":"tools\/call","params":{"name":"x","_meta":{"progressToken":1e3,` +
		`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`))
	server := New(nil, "test", "1")
	f.Fuzz(func(t *testing.T, text []byte) {
		call := readCall(readMessage(text))
		if call == nil {
			return
		}
		var envelope, params map[string]json.RawMessage
		var method, tool string
		must(t, json.Unmarshal(text, &envelope))
		must(t, json.Unmarshal(envelope["params"], &params))
		must(t, json.Unmarshal(envelope["method"], &method))
		must(t, json.Unmarshal(params["name"], &tool))
		arguments := params["arguments"]
		if arguments == nil || string(arguments) == "null" {
			arguments = []byte("{}")
		}
		sameTool := tool == call.tool || bytes.ContainsRune([]byte(tool), utf8.RuneError) // which no TOOL is named
		if method != methodCall || !sameTool || !bytes.Equal(arguments, call.arguments) || call.id.Raw != string(envelope["id"]) {
			t.Fatalf("%s is read as %+v", text, call)
		}

		answer := server.response(call, []byte(`{"_meta":{"k":1.10},"content":[]}`))
		if !json.Valid(answer) || bytes.ContainsAny(answer, "\r\n") || !bytes.Contains(answer, []byte(`"k":1.10},"content":[]`)) {
			t.Fatalf("%s is answered with %s", text, answer)
		}
	})
}
