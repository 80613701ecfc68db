package gate

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/lang/expr"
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
	// Secret says that the payee or the reference is under NEVER SEND.
	Secret bool `json:"-"`
	// Bound says that a binding moves the money, and not the wallet.
	Bound bool `json:"bound,omitempty"`
}

// PaymentOf reads the payment out of a call, and the caller sets Bound. It returns nil for a call that pays nothing.
// An error is a breach of the tool's contract. The payment comes with it if the payee can be read,
// since a listed one is a violation even so.
func PaymentOf(call *policy.Call) (*Payment, error) {
	if call.Tool == nil || call.Tool.Pays == nil {
		return nil, nil
	}
	pays := call.Tool.Pays
	p := &Payment{Tool: call.Name, Strategy: call.Tool.Strategy.Text}
	p.Secret = call.Arg(pays.Payee.Text).Sources.Has(value.FromSecret) || call.Arg(pays.Reference.Text).Sources.Has(value.FromSecret)
	var err error
	if p.Payee, err = nameIn(call, "payee", pays.Payee.Text); err != nil {
		return nil, err
	}
	if p.Amount, err = value.MoneyOf(call.Arg(pays.Amount.Text).Value); err != nil {
		return p, fmt.Errorf("the amount `%s`: %w", pays.Amount.Text, err)
	}
	if p.Amount <= 0 {
		return p, fmt.Errorf("the amount `%s` is %s, and a payment must be above zero", pays.Amount.Text, p.Amount)
	}
	p.Reference, err = nameIn(call, "reference", pays.Reference.Text)
	return p, err
}

// quote spells the payee or the reference for a reason, which goes into the chain.
func (p *Payment) quote(name string) string {
	if p.Secret {
		return expr.Withheld
	}
	return strconv.Quote(name)
}

// MaxNameSize keeps a payee or a reference within what a database can index.
const MaxNameSize = 512

// NameOf spells an argument as a payee or a reference. It is empty for a value that can be neither.
func NameOf(arg value.Value) string {
	name, _ := spellName(arg)
	return name
}

func spellName(arg value.Value) (name string, ok bool) {
	switch arg.Kind() {
	case value.KindString, value.KindSymbol:
		return arg.Str(), true
	case value.KindInt:
		return strconv.FormatInt(arg.Int(), 10), true
	case value.KindReal:
		return strconv.FormatFloat(arg.Real(), 'f', -1, 64), true
	default:
		return "", false
	}
}

func nameIn(call *policy.Call, role, input string) (string, error) {
	arg := call.Arg(input).Value
	name, ok := spellName(arg)
	if !ok {
		return "", fmt.Errorf("the %s `%s` must be text or a number, and is of kind %s", role, input, arg.Kind())
	}
	switch {
	case len(name) > MaxNameSize || len(Fold(name)) > MaxNameSize:
		return "", fmt.Errorf("the %s `%s` is longer than %d bytes", role, input, MaxNameSize)
	case strings.ToValidUTF8(name, "") != name || strings.ContainsRune(name, 0):
		return "", fmt.Errorf("the %s `%s` holds bytes that are not text", role, input)
	case Fold(name) == "":
		return "", fmt.Errorf("the %s `%s` is blank", role, input)
	}
	return name, nil
}

// Identity is the same for two payments that may not both be made: those to one payee under one reference,
// whatever their letter case, spacing or Unicode form.
func (p *Payment) Identity() string { return Fold(p.Payee) + "\x00" + Fold(p.Reference) }
