// Package webhook checks that a request comes from the holder of a secret, in the ways of five senders.
//
// Each signs the body, after a prefix of its own, with HMAC-SHA256. So a sender is only the way that its headers are read (senders.go).
// Claim reads them before the body has come, which lets most bad requests be refused at no cost.
package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Sender names a way of signing.
type Sender string

// The senders. Standard is the Standard Webhooks specification.
const (
	Standard Sender = "standard"
	Stripe   Sender = "stripe"
	GitHub   Sender = "github"
	Slack    Sender = "slack"
	Zendesk  Sender = "zendesk"
)

// Senders lists their names.
func Senders() []string {
	return []string{string(Standard), string(Stripe), string(GitHub), string(Slack), string(Zendesk)}
}

// Tolerance is how far the time of a signature may be from this machine's.
const Tolerance = 5 * time.Minute

// Verifier checks the requests of one sender.
type Verifier struct {
	sender Sender
	key    []byte
}

var errEmptySecret = errors.New("the secret is empty")

// NewVerifier takes a secret as its sender shows it. Its error does not quote that.
func NewVerifier(sender Sender, secret string) (*Verifier, error) {
	// A secret that was read from a file often ends in a line break, which no sender signs with.
	secret = strings.TrimRight(secret, "\r\n")
	content := strings.TrimPrefix(secret, "whsec_")
	if strings.TrimSpace(content) == "" { // anybody could sign with it
		return nil, errEmptySecret
	}
	key := []byte(secret)
	if sender == Standard {
		var err error
		key, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(content, "="))
		if err != nil {
			return nil, errors.New("the secret of a `standard` webhook must be base64, with or without `whsec_` before it")
		}
	}
	if len(key) == 0 {
		return nil, errEmptySecret
	}
	return &Verifier{sender: sender, key: key}, nil
}

// Spellings returns the texts from which anybody could sign: the key, which a Standard sender shows only in base64,
// and what is left of it without the prefix that all such secrets share.
func (v *Verifier) Spellings() []string {
	key := string(v.key)
	if v.sender == Standard {
		return []string{key, base64.RawStdEncoding.EncodeToString(v.key), hex.EncodeToString(v.key)}
	}
	return []string{key, strings.TrimPrefix(key, "whsec_")}
}

// Claim is what a request's headers say. None of it can be believed before Verify.
type Claim struct {
	prefix     string // what is signed before the body
	signatures [][]byte
	signed     time.Time // zero for a sender that signs no time
	id         string    // of the delivery, if a header gives it and the signature covers that
}

// Claim reads a request's headers, and refuses those that are missing, malformed or stale. Its errors quote none of them.
func (v *Verifier) Claim(header http.Header, now time.Time) (Claim, error) {
	claim, err := v.sender.read(header)
	if err != nil {
		return Claim{}, err
	}
	if v.sender != GitHub && now.Sub(claim.signed).Abs() > Tolerance {
		return Claim{}, fmt.Errorf("the signature's time is more than %.0f minutes from the receiver's clock", Tolerance.Minutes())
	}
	return claim, nil
}

// ErrForged says that no signature of a request is that of its body.
var ErrForged = errors.New("the signature does not match the body and the secret")

// Verify checks a body against its claim, and returns the id by which the delivery is known. That rests only on what was signed,
// since whoever has seen a request could send it again with any other header changed.
func (v *Verifier) Verify(claim Claim, body []byte) (id string, err error) {
	mac := hmac.New(sha256.New, v.key)
	mac.Write([]byte(claim.prefix))
	mac.Write(body)
	wanted := mac.Sum(nil)
	if !slices.ContainsFunc(claim.signatures, func(signature []byte) bool { return hmac.Equal(signature, wanted) }) {
		return "", ErrForged
	}
	id = claim.id
	if v.sender == Stripe {
		id = gjson.GetBytes(body, "id").Str
	}
	if v.sender == Slack {
		id = gjson.GetBytes(body, "event_id").Str
	}
	if id != "" {
		return id, nil
	}
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:]), nil
}

// Greeting recognises the verified body with which a sender tries a new address, and returns the answer that it expects.
func (v *Verifier) Greeting(body []byte) (answer string, isGreeting bool) {
	switch {
	case v.sender == Slack && gjson.GetBytes(body, "type").Str == "url_verification":
		return gjson.GetBytes(body, "challenge").Str, true
	case v.sender == GitHub && gjson.GetBytes(body, "zen").Exists() && gjson.GetBytes(body, "hook_id").Exists():
		return "pong", true
	}
	return "", false
}
