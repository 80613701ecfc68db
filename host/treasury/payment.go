// Package treasury decides whether a payment may go ahead, and keeps each agent's books.
//
// The decision, Snapshot.Decide, is a pure function. A live run takes its Snapshot from Load,
// inside the transaction that then reserves the amount; a scenario takes it from a Posed treasury.
package treasury

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/host/sanctions"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// Payment is what a call of a PAYS tool asks for.
type Payment struct {
	Tool      string      `json:"tool"`
	Amount    value.Money `json:"amount"`
	Payee     string      `json:"payee"`
	Reference string      `json:"reference"`
	Strategy  string      `json:"strategy"`
	// Attempt names the action, and stands in for the reference of a tool that has no FOR.
	Attempt string `json:"-"`
	// Bound says that a binding moves the money, and not the wallet.
	Bound bool `json:"bound,omitempty"`
}

// PaymentOf reads the payment out of a call. It returns nil for a call that pays nothing,
// and an error, which is a breach of the tool's contract, when the arguments make no payment.
// The caller sets Attempt and Bound.
func PaymentOf(call *policy.Call) (*Payment, error) {
	if call.Tool == nil || call.Tool.Pays == nil {
		return nil, nil
	}
	pays := call.Tool.Pays
	p := &Payment{Tool: call.Name, Strategy: call.Tool.Strategy.Text}
	var err error
	if p.Amount, err = value.MoneyOf(call.Arg(pays.Amount.Text).Value); err != nil {
		return nil, fmt.Errorf("the amount `%s`: %w", pays.Amount.Text, err)
	}
	if p.Amount <= 0 {
		return nil, fmt.Errorf("the amount `%s` is %s, and a payment must be above zero", pays.Amount.Text, p.Amount)
	}
	if p.Payee, err = nameIn(call, "payee", pays.Payee.Text); err != nil {
		return nil, err
	}
	if pays.Reference.Text == "" {
		return p, nil
	}
	if p.Reference, err = nameIn(call, "reference", pays.Reference.Text); err != nil {
		return nil, err
	}
	return p, nil
}

// maxNameSize keeps a payee or a reference within what a database can index.
const maxNameSize = 512

func nameIn(call *policy.Call, role, input string) (string, error) {
	var name string
	switch arg := call.Arg(input).Value; arg.Kind() {
	case value.KindString, value.KindSymbol:
		name = arg.Str()
	case value.KindInt:
		name = strconv.FormatInt(arg.Int(), 10)
	case value.KindReal:
		name = strconv.FormatFloat(arg.Real(), 'f', -1, 64)
	default:
		return "", fmt.Errorf("the %s `%s` must be text or a number, and is of kind %s", role, input, arg.Kind())
	}
	switch {
	case len(name) > maxNameSize || len(sanctions.Fold(name)) > maxNameSize:
		return "", fmt.Errorf("the %s `%s` is longer than %d bytes", role, input, maxNameSize)
	case strings.ToValidUTF8(name, "") != name || strings.ContainsRune(name, 0):
		return "", fmt.Errorf("the %s `%s` holds bytes that are not text", role, input)
	case sanctions.Fold(name) == "":
		return "", fmt.Errorf("the %s `%s` is blank", role, input)
	}
	return name, nil
}

// Key returns the idempotency key of p in the lineage that descends from founder.
// Payees and references that differ only in letter case, spacing or Unicode form share a key.
func (p *Payment) Key(founder string) string {
	reference := sanctions.Fold(p.Reference)
	if reference == "" {
		reference = "\x00" + p.Attempt
	}
	sum := sha256.Sum256([]byte("agentl payment\x00" + founder + "\x00" + sanctions.Fold(p.Payee) + "\x00" + reference))
	return hex.EncodeToString(sum[:16])
}
