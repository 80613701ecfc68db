package guard_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/value"
)

func (r *rig) sign() {
	r.t.Helper()
	_, err := layers.Sign(context.Background(), r.store, r.key, "g", r.path, must(project.Load(r.path)), hostfile.Provided{})
	r.check(err)
}

const payer = `GUARD g {
  STRATEGY upkeep { BUDGET $100 }
  TOOL pay {
    INPUT { to: String, total: Money, number: String }
    PAYS total TO to FOR number
    CATEGORY hosting
    STRATEGY upkeep
  }
  POLICY { DEFAULT DENY  ALLOW pay WHEN to == "ann" %s }
}`

func TestPaymentsPassTheTreasuryAndAGuardNeverStarves(t *testing.T) {
	r := newRig(t, fmt.Sprintf(payer, ""), "")
	r.sign()
	storetest.Update(t, r.store, "g", func(tx *store.Tx) error { return treasury.Fund(tx, 10*value.Dollar, "owner", "") })
	p := r.start()
	pay := func(total, number string) reply {
		got := p.send(t.Context(), "pay", fmt.Sprintf(`{"to":"ann","total":%s,"number":%q}`, total, number))
		r.check(got.err)
		got.Delivered(true)
		return got
	}
	if got := pay("3.50", "1"); got.isError {
		t.Fatal(got.text)
	}
	r.want(pay("3.50", "1"), "paid already")
	r.want(pay("51", "2"), "above a cap")
	r.want(pay("6", "3"), "Pending")
	r.want(pay(`"6.00"`, "3"), "Pending")
	r.decide(true)
	if got := pay("6", "3"); got.isError {
		t.Fatal(got.text)
	}
	if text := r.want(pay("1", "4"), "balance is too low").text; strings.Contains(text, "0.50") {
		t.Fatalf("the model was shown the balance: %s", text)
	}
	p.stop()

	r.pass(48 * time.Hour)
	status := must(r.owner.Status(t.Context(), "g"))
	if status.State != admin.Alive || !status.DiesAt.IsZero() || status.Balance != value.Dollar/2 {
		t.Fatalf("the status is %+v", status)
	}
	p = r.start()
	if got := pay("0.25", "5"); got.isError {
		t.Fatal(got.text)
	}
	r.audit()
}

func TestNewlySignedRulesHoldAnApprovedCall(t *testing.T) {
	r := newRig(t, fmt.Sprintf(payer, ""), "")
	r.sign()
	storetest.Update(t, r.store, "g", func(tx *store.Tx) error { return treasury.Fund(tx, 10*value.Dollar, "owner", "") })
	const bill = `{"to":"ann","total":6,"number":"1"}`
	r.start().call("pay", bill, "Pending")
	r.decide(true)
	r.write("g.agent", fmt.Sprintf(payer, `NEVER pay WHEN total > $5.50`))
	r.sign()
	r.start().call("pay", bill, "`NEVER pay WHEN total > $5.50`")
	r.audit()
}
