package mcpserver

import "testing"

// FuzzOutline holds the outline of any message that can be read against the message itself.
func FuzzOutline(f *testing.F) {
	f.Add(callOf(1, `{"a":["}\\",{"id":2}],"b":"\"{"}`))
	f.Add(`{"method":"ping","params":{"id":3},"jsonrpc":"2.0","id":"a\"]"}`)
	f.Fuzz(func(t *testing.T, line string) {
		whole, outlined := readMessage([]byte(line)), outlineOf([]byte(line))
		if len(line) < longestOutline && isID(whole.id) && (outlined.id.Raw != whole.id.Raw || outlined.method != whole.method) {
			t.Fatalf("the outline has the id %s and the method %q", outlined.id.Raw, outlined.method)
		}
	})
}
