package webhook

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

func (s Sender) read(header http.Header) (Claim, error) {
	switch s {
	case Standard:
		return readStandard(header)
	case Stripe:
		return readStripe(header)
	case GitHub:
		return readGitHub(header)
	case Slack:
		return readSlack(header)
	case Zendesk:
		return readZendesk(header)
	}
	return Claim{}, fmt.Errorf("there is no sender `%s`", s)
}

// readStandard reads signatures such as "v1,BASE64 v1,BASE64". There are two while the sender changes its secret.
func readStandard(header http.Header) (Claim, error) {
	const signatureHeader = "webhook-signature"
	id, timestamp := header.Get("webhook-id"), header.Get("webhook-timestamp")
	claim := Claim{prefix: id + "." + timestamp + ".", id: id}
	for entry := range strings.FieldsSeq(header.Get(signatureHeader)) {
		claim.add(entry, "v1,", base64.StdEncoding.DecodeString)
	}
	if len(claim.signatures) == 0 {
		return Claim{}, malformed(signatureHeader)
	}
	if id == "" {
		return Claim{}, malformed("webhook-id")
	}
	return claim.signedAt(timestamp, "webhook-timestamp")
}

// readStripe reads "t=SECONDS,v1=HEX,v1=HEX", and passes over the other schemes.
func readStripe(header http.Header) (Claim, error) {
	const signatureHeader = "Stripe-Signature"
	var claim Claim
	var timestamp string
	for entry := range strings.SplitSeq(header.Get(signatureHeader), ",") {
		claim.add(entry, "v1=", hex.DecodeString)
		if seconds, isTime := strings.CutPrefix(entry, "t="); isTime {
			timestamp = seconds
		}
	}
	if len(claim.signatures) == 0 {
		return Claim{}, malformed(signatureHeader)
	}
	claim.prefix = timestamp + "."
	return claim.signedAt(timestamp, signatureHeader)
}

func readGitHub(header http.Header) (Claim, error) {
	const signatureHeader = "X-Hub-Signature-256"
	var claim Claim
	claim.add(header.Get(signatureHeader), "sha256=", hex.DecodeString)
	if len(claim.signatures) == 0 {
		return Claim{}, malformed(signatureHeader)
	}
	return claim, nil
}

func readSlack(header http.Header) (Claim, error) {
	const signatureHeader, timeHeader = "X-Slack-Signature", "X-Slack-Request-Timestamp"
	timestamp := header.Get(timeHeader)
	claim := Claim{prefix: "v0:" + timestamp + ":"}
	claim.add(header.Get(signatureHeader), "v0=", hex.DecodeString)
	if len(claim.signatures) == 0 {
		return Claim{}, malformed(signatureHeader)
	}
	return claim.signedAt(timestamp, timeHeader)
}

func readZendesk(header http.Header) (Claim, error) {
	const signatureHeader, timeHeader = "X-Zendesk-Webhook-Signature", "X-Zendesk-Webhook-Signature-Timestamp"
	timestamp := header.Get(timeHeader)
	claim := Claim{prefix: timestamp}
	claim.add(header.Get(signatureHeader), "", base64.StdEncoding.DecodeString)
	if len(claim.signatures) == 0 {
		return Claim{}, malformed(signatureHeader)
	}
	signed, err := time.Parse(time.RFC3339, timestamp)
	if err != nil {
		return Claim{}, malformed(timeHeader)
	}
	claim.signed = signed
	return claim, nil
}

// add takes the signature that follows a label, if the entry holds one.
func (c *Claim) add(entry, label string, decode func(string) ([]byte, error)) {
	text, labelled := strings.CutPrefix(entry, label)
	if !labelled {
		return
	}
	signature, err := decode(text)
	if err == nil && len(signature) == sha256.Size {
		c.signatures = append(c.signatures, signature)
	}
}

// signedAt gives the claim a time in Unix seconds, which the named header holds.
func (c *Claim) signedAt(timestamp, headerName string) (Claim, error) {
	const bits = 40 // enough for any real time, and too few to overflow
	seconds, err := strconv.ParseUint(timestamp, 10, bits)
	if err != nil {
		return Claim{}, malformed(headerName)
	}
	c.signed = time.Unix(int64(seconds), 0)
	return *c, nil
}

func malformed(headerName string) error {
	return fmt.Errorf("the header %s is missing or malformed", headerName)
}
