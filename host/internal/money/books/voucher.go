package books

import (
	"slices"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// voucher is what a record of the chain says of the entry that was written with it.
type voucher struct {
	record int64
	time   time.Time
	kind   treasury.Kind
	// optional says that the record need not have an entry.
	optional bool

	// Of a deposit, an income or a withdrawal. What the record does not give is empty.
	amount           string
	party, reference string

	// Of a payment. The record does not say which argument is the payee, but the key is a hash of that and the reference.
	key, tool    string
	args         []journal.Arg
	erased       bool
	balance      value.Money // before it
	knowsBalance bool
}

var (
	decisionKind = journal.Decided{}.Kind()
	learnedKind  = journal.Learned{}.Kind()
	kindsRead    = []string{decisionKind, learnedKind, audit.ErasureKind, "fund", "deposit", "income", "withdraw", "transfer"}
)

// note takes in a record of one of kindsRead.
func (c *checker) note(tx *store.Tx, r *audit.Record) error {
	body := gjson.ParseBytes(r.Body)
	v := voucher{record: r.Number, time: r.Time, kind: treasury.KindFund}
	switch r.Kind {
	case decisionKind:
		return c.noteDecision(tx, r, body)
	case learnedKind:
		return c.noteLateSecrets(tx, r)
	case audit.ErasureKind:
		c.lastErasure = r.Number
		return nil
	case "fund":
		v.amount, v.party, v.reference = body.Get("act.amount").Str, "owner", body.Get("act.receipt").Str
		if body.Get("act.income").Bool() {
			v.kind = treasury.KindIncome
		}
	case "deposit", "income":
		v.amount, v.party, v.reference = body.Get("amount").Str, body.Get("from").Str, body.Get("receipt").Str
		if r.Kind == "income" {
			v.kind = treasury.KindIncome
		}
	case "withdraw":
		v.kind, v.amount = treasury.KindWithdraw, body.Get("act.amount").Str
	case "transfer": // the wallet puts back what it had booked for one that failed
		if body.Get("state").Str != "failed" {
			return nil
		}
		v.optional, v.reference = true, body.Get("transaction").Str
	}
	c.vouchers = append(c.vouchers, v)
	return nil
}

func (c *checker) noteDecision(tx *store.Tx, r *audit.Record, body gjson.Result) error {
	if r.ErasedWhole() {
		c.blanks++
		return nil
	}
	payment := body.Get("payment")
	if !payment.Exists() {
		return nil
	}
	erased := r.ErasedBy != 0
	decode := journal.DecodeCall
	if erased {
		decode = decodeDecision
	}
	decided, err := decode(tx, *r)
	if err != nil || decided.Retry { // a call that is sent again has its reservation already
		return err
	}
	v := voucher{record: r.Number, time: r.Time, kind: treasury.KindReserve, tool: decided.Tool, args: decided.Args, erased: erased}
	figures := body.Get("treasury.value")
	if !erased {
		v.key = payment.Get("value").Str
		if v.key == "" || !figures.Exists() {
			return c.noteSealedDecision(tx, r, v)
		}
	}
	if balance := figures.Get("Balance"); balance.Exists() {
		v.balance, err = value.ParseMoney(balance.Str)
		v.knowsBalance = err == nil
	}
	c.vouchers = append(c.vouchers, v)
	return nil
}

// noteSealedDecision takes the slow way to the key and the balance of an agent with secrets.
func (c *checker) noteSealedDecision(tx *store.Tx, r *audit.Record, v voucher) error {
	decided, err := decodeDecision(tx, *r)
	if err != nil {
		return err
	}
	v.key, v.balance, v.knowsBalance = decided.PaymentKey(), decided.Treasury.Value().Balance, true
	c.vouchers = append(c.vouchers, v)
	return nil
}

func decodeDecision(tx *store.Tx, r audit.Record) (*journal.Decided, error) {
	body, err := journal.Decode(tx, r)
	if err != nil {
		return nil, err
	}
	return body.(*journal.Decided), nil
}

// noteLateSecrets finds the payments that a run made before it knew their arguments for secret.
func (c *checker) noteLateSecrets(tx *store.Tx, r *audit.Record) error {
	if r.ErasedBy != 0 || r.Number <= c.runReadTo[r.Run] {
		return nil
	}
	entries, err := journal.Read(tx, r.Run)
	if err != nil {
		return err
	}
	late := journal.LateSecretsIn(entries)
	for _, entry := range entries {
		if _, isLearned := entry.Body.(*journal.Learned); isLearned && entry.Number > r.Number {
			c.runReadTo[r.Run] = entry.Number
		}
		decided, isDecision := entry.Body.(*journal.Decided)
		if !isDecision || decided.PaymentKey() == "" || c.secretLate[entry.Number] {
			continue
		}
		if _, found := late.FindIn(journal.ShownArgs(decided.Args)); found {
			c.secretLate[entry.Number] = true
			c.newlySecret = append(c.newlySecret, entry.Number)
		}
	}
	return nil
}

// isAbout tells an entry that was changed from one that the record knows nothing of.
func (v *voucher) isAbout(e *treasury.Entry) bool {
	if v.key != "" && v.key == e.Key {
		return true
	}
	return v.kind == e.Kind && v.time.Equal(e.Time)
}

// difference names the first thing in which an entry departs from a voucher, and is empty if they agree.
func (c *checker) difference(v *voucher, e *treasury.Entry) string {
	if v.kind != e.Kind {
		return "kind"
	}
	if !c.timeFits(v, e) {
		return "time"
	}
	if v.kind == treasury.KindReserve {
		return c.differenceInPayment(v, e)
	}
	amount, err := value.ParseMoney(v.amount)
	switch {
	case err == nil && amount != e.Amount:
		return "amount"
	case v.party != "" && v.party != e.Party:
		return "payer"
	case !isRecordedAs(e.Reference, v.reference):
		return "receipt"
	}
	return ""
}

// timeFits allows for the ledger's time, which stands still while a clock that was set back catches up.
func (c *checker) timeFits(v *voucher, e *treasury.Entry) bool {
	return e.Time.Equal(v.time) || e.Time.After(v.time) && e.Time.Equal(c.clock)
}

func (c *checker) differenceInPayment(v *voucher, e *treasury.Entry) string {
	switch {
	case v.tool != e.Tool:
		return "tool"
	case !v.erased && v.key != e.Key:
		return "key"
	case !v.hasAmount(e.Amount) && !v.amountIsErased():
		return "amount"
	case v.erased && !e.Erased:
		return "erased payee"
	case v.erased:
		return ""
	case e.Erased: // with another run that had tried the same payment
		if !v.hasArg(func(arg value.Value) bool { return c.totals.IsDigestOf(e.Party, gate.NameOf(arg)) }) {
			return "payee"
		}
		return ""
	case !v.hasArg(isName(e.Party)):
		return "payee"
	case !v.hasArg(isName(e.Reference)):
		return "reference"
	case !c.keys.Made(e):
		return "payee or reference"
	}
	return ""
}

func isName(name string) func(value.Value) bool {
	return func(arg value.Value) bool { return gate.NameOf(arg) == name }
}

// isRecordedAs allows for JSON, which has U+FFFD for each byte that is not UTF-8. The ledger keeps the byte.
func isRecordedAs(name, recorded string) bool {
	return name == recorded || !utf8.ValidString(name) && string([]rune(name)) == recorded
}

func isAmount(amount value.Money) func(value.Value) bool {
	return func(arg value.Value) bool {
		read, err := value.MoneyOf(arg)
		return err == nil && read == amount
	}
}

func (v *voucher) hasArg(fits func(value.Value) bool) bool {
	return slices.ContainsFunc(v.args, func(arg journal.Arg) bool { return fits(arg.Value()) })
}

// hasAmount looks among the Money first, since reading a text as an amount is slow.
func (v *voucher) hasAmount(amount value.Money) bool {
	fits := isAmount(amount)
	return v.hasArg(func(arg value.Value) bool { return arg.Kind() == value.KindMoney && fits(arg) }) || v.hasArg(fits)
}

// amountIsErased reports whether the amount may have gone with an erasure, which leaves only money that is no secret.
func (v *voucher) amountIsErased() bool {
	return v.erased && (v.hasSecret() || !v.hasArg(func(arg value.Value) bool { return arg.Kind() == value.KindMoney }))
}

func (v *voucher) hasSecret() bool {
	return slices.ContainsFunc(v.args, func(arg journal.Arg) bool { return arg.Withheld != "" })
}

// secrecy says which parts of an entry are under NEVER SEND.
type secrecy struct{ party, reference, amount bool }

var allSecret = secrecy{party: true, reference: true, amount: true}

func (v *voucher) secrecyOf(e *treasury.Entry) secrecy {
	if v.kind != treasury.KindReserve {
		_, err := value.ParseMoney(v.amount)
		return secrecy{amount: err != nil}
	}
	if v.erased {
		return secrecy{amount: v.hasSecret() && !v.hasAmount(e.Amount)}
	}
	withheld := func(fits func(value.Value) bool) bool {
		return slices.ContainsFunc(v.args, func(arg journal.Arg) bool { return arg.Withheld != "" && fits(arg.Value()) })
	}
	secret := secrecy{party: withheld(isName(e.Party)), reference: withheld(isName(e.Reference)), amount: withheld(isAmount(e.Amount))}
	if e.Secret && !secret.party && !secret.reference { // the ledger's mark does not say which
		secret.party, secret.reference = true, true
	}
	return secret
}
