package verifytest

import (
	"fmt"
	"strings"
)

// Payers writes an agent of about so many lines whose plans all read one bill and serve one goal. Each pays a vendor of its own,
// and may wait for a human, after which the bill is read again. So each call depends on all those before it.
func Payers(lines int) string {
	const head = `AGENT payers {
  GOAL { done == yes }
  BELIEF { done = no }
  OBSERVE { bill.text, bill.kind, bill.total, bill.payee, bill.id, bill.frozen }
  STRATEGY work { BUDGET $1000 }
  POLICY { DEFAULT DENY }
`
	const payer = `  OBSERVE { vendor#.account, vendor#.open }
  TOOL pay# {
    INPUT { payee: String, total: Money, bill: String }
    PAYS total TO payee FOR bill CATEGORY hosting STRATEGY work
    EFFECT { done = yes INTERNAL }
    RISK HIGH
  }
  POLICY {
    ALLOW pay# WHEN vendor#.open == yes AND total <= $50
    NEVER pay# WHEN bill.frozen == yes
    REQUIRE APPROVAL FOR pay# WHEN total > $10
  }
  PLAN settle# WHEN bill.kind == kind# AND done == no {
    REASON { USING bill.text PRODUCE { genuine#: Symbol IN [yes, no] DEFAULT no } }
    IF genuine# == yes AND bill.payee == vendor#.account THEN {
      pay#(vendor#.account, bill.total, bill.id)
      IF NOT tools.pay#.ok THEN ESCALATE
    }
  }
  PROVE small# { NEVER CALL pay# WHEN total > $50 }
`
	var agent strings.Builder
	for i := range lines / strings.Count(payer, "\n") {
		agent.WriteString(strings.ReplaceAll(payer, "#", fmt.Sprint(i)))
	}
	return head + agent.String() + "}\n"
}
