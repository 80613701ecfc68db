package webhook

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"
)

const (
	testSecret = "c2VzYW1l" // "sesame" to a standard sender
	testBody   = `{"id": "evt_1", "event_id": "Ev1"}`
)

var testTime = time.Unix(1_800_000_000, 0)

func sign(key, text string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// signed is a request's headers that are right for testBody at testTime. The signature is the one part of them that must be there.
type signed struct{ signature, header, timestamp, id string }

func rightHeaders() map[Sender]signed {
	inBase64, inHex := base64.StdEncoding.EncodeToString, hex.EncodeToString
	const seconds, date = "1800000000", "2027-01-15T08:00:00Z"
	old := sign("a secret that is being replaced", testBody)
	standard := inBase64(sign("sesame", "msg_1."+seconds+"."+testBody))
	stripe := inHex(sign(testSecret, seconds+"."+testBody))
	github := inHex(sign(testSecret, testBody))
	slack := inHex(sign(testSecret, "v0:"+seconds+":"+testBody))
	zendesk := inBase64(sign(testSecret, date+testBody))
	return map[Sender]signed{
		Standard: {signature: standard, header: "v1a,AAAA v1," + inBase64(old) + " v1," + standard, timestamp: seconds, id: "msg_1"},
		Stripe:   {signature: stripe, header: "t=" + seconds + ",v1=" + inHex(old) + ",v1=" + stripe + ",v0=00"},
		GitHub:   {signature: github, header: "sha256=" + github},
		Slack:    {signature: slack, header: "v0=" + slack, timestamp: seconds},
		Zendesk:  {signature: zendesk, header: zendesk, timestamp: date},
	}
}

func verify(t *testing.T, sender Sender, s signed, body string, now time.Time) (string, error) {
	header := http.Header{}
	const signatureHeaders = "webhook-signature Stripe-Signature X-Hub-Signature-256 X-Slack-Signature X-Zendesk-Webhook-Signature"
	for _, name := range strings.Fields(signatureHeaders) {
		header.Set(name, s.header)
	}
	for _, name := range strings.Fields("webhook-timestamp X-Slack-Request-Timestamp X-Zendesk-Webhook-Signature-Timestamp") {
		header.Set(name, s.timestamp)
	}
	header.Set("webhook-id", s.id)
	verifier, err := NewVerifier(sender, testSecret)
	if err != nil {
		t.Fatal(err)
	}
	claim, err := verifier.Claim(header, now)
	if err != nil {
		return "", err
	}
	return verifier.Verify(claim, []byte(body))
}

func TestSenders(t *testing.T) {
	sum := sha256.Sum256([]byte(testBody))
	ofBody := hex.EncodeToString(sum[:])
	ids := map[Sender]string{Standard: "msg_1", Stripe: "evt_1", GitHub: ofBody, Slack: "Ev1", Zendesk: ofBody}
	for sender, right := range rightHeaders() {
		for _, age := range []time.Duration{0, Tolerance, -Tolerance} {
			if id, err := verify(t, sender, right, testBody, testTime.Add(age)); err != nil || id != ids[sender] {
				t.Errorf("%s at the age of %v: %q, %v", sender, age, id, err)
			}
		}
		for _, age := range []time.Duration{Tolerance + time.Second, -Tolerance - time.Second} {
			if _, err := verify(t, sender, right, testBody, testTime.Add(age)); (err == nil) != (sender == GitHub) {
				t.Errorf("%s at the age of %v: %v", sender, age, err)
			}
		}
	}
}

func TestBlankSecrets(t *testing.T) {
	for _, sender := range Senders() {
		for _, secret := range []string{"", " ", "\t", "\n", "\r\n", "whsec_", "whsec_ \n"} {
			if _, err := NewVerifier(Sender(sender), secret); !errors.Is(err, errEmptySecret) {
				t.Errorf("%s with the secret %q: %v", sender, secret, err)
			}
		}
	}
}

func TestLineBreakAfterSecret(t *testing.T) {
	for _, sender := range Senders() {
		clean, err := NewVerifier(Sender(sender), testSecret)
		if err != nil {
			t.Fatal(err)
		}
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			got, err := NewVerifier(Sender(sender), testSecret+ending)
			if err != nil || !bytes.Equal(got.key, clean.key) {
				t.Errorf("%s with %q after its secret has another key, or fails: %v", sender, ending, err)
			}
		}
	}
}

// FuzzHeaders demands that nothing passes but the body that was signed, with its signature.
func FuzzHeaders(f *testing.F) {
	right := rightHeaders()
	for _, s := range right {
		f.Add(s.header, s.timestamp, s.id, testBody)
		f.Add(s.header, s.timestamp, s.id, testBody+" ")
		f.Add(s.header[:len(s.header)/2], "99999999999999999999", "", testBody)
	}
	f.Fuzz(func(t *testing.T, header, timestamp, id, body string) {
		for sender, want := range right {
			got, err := verify(t, sender, signed{header: header, timestamp: timestamp, id: id}, body, testTime)
			if err != nil {
				continue
			}
			// Hex has two cases, and base64 passes over line breaks and has spare bits in its last letter.
			plain := strings.ToLower(strings.NewReplacer("\r", "", "\n", "").Replace(header))
			if body != testBody || !strings.Contains(plain, strings.ToLower(want.signature[:40])) || sender == Standard && got != want.id {
				t.Errorf("%s took %q, %q and %q for %q", sender, header, timestamp, id, body)
			}
		}
	})
}
