package verify_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/verify"
)

// Each program adds up a list in two bounded loops. The greatest total and the most calls are known, so a claim
// that allows for them must be proved, and one that allows a cent or a call less must not.
func TestSumsAndCountsOverBoundedLoops(t *testing.T) {
	const program = `AGENT a {
  OBSERVE { o.lines, o.fees } BELIEF { done = no } TOOL note { } TOOL pay { INPUT { total: Money } }
  PLAN p WHEN done == no {
    SET sum = $%d
    FOREACH l IN o.lines MAX %d { IF l.price <= $%d THEN SET sum = sum + l.price }
    FOREACH f IN o.fees MAX %d { note() }
    pay(sum) SET done = yes
  }
  LOOP MAX 5 { }
  PROVE sum_holds { NEVER CALL pay WHEN total > $%d }
  PROVE sum_twin { NEVER CALL pay WHEN total > $%d.99 }
  PROVE count_holds { AT MOST %d CALL note }
  PROVE count_twin { AT MOST %d CALL note }
}`
	r := rand.New(rand.NewPCG(7, 7))
	for range 6 {
		start, lines, price, fees := r.IntN(9), 13+r.IntN(150), 1+r.IntN(90), 13+r.IntN(150)
		most := start + lines*price
		text := fmt.Sprintf(program, start, lines, price, fees, most, most-1, fees, fees-1)
		p, err := project.FromFiles("a.agent", map[string][]byte{"a.agent": []byte(text)})
		if err != nil || p.Err() != nil {
			t.Fatal(err, p.Err())
		}
		theorems := p.Verify(verify.Options{}).Theorems
		for name, holds := range map[string]bool{"sum_holds": true, "sum_twin": false, "count_holds": true, "count_twin": false} {
			if verdict, _ := verdictOf(theorems, name); (verdict == verify.Proved) != holds {
				t.Errorf("%s is %s in\n%s", name, verdict, text)
			}
		}
	}
}
