package wire

import "testing"

func TestAKeyEchoedWithEscapesIsHidden(t *testing.T) {
	client := &Client{Endpoint: Endpoint{Key: "made-up/key+1234"}}
	reply, failure := client.decode([]byte(`{"model": "made-up\/key\u002b1234"}`))
	if got := reply.Field("model").Str(); failure != nil || got != hiddenKey {
		t.Fatalf("the reply says %q, with the failure %v", got, failure)
	}
}
