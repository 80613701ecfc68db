// Package verifytest writes the long programs on which the benchmarks measure the verifier and its solver.
package verifytest

import (
	"fmt"
	"strings"
)

// Desks writes an agent of about so many lines. Each desk judges a request, refunds it once under a policy, and retries a
// notice. Each has an exposure, a goal and a claim; every fourth also has two claims that need an invariant.
func Desks(lines int) string {
	const desk = `
  GOAL served# { desk#.state == closed }
  OBSERVE {
    desk#.text
    desk#.state ON UNKNOWN ESCALATE
    desk#.total ON UNKNOWN ESCALATE
  }
  BELIEF { refunded# = no, notices# = 0 }
  TOOL refund# { // agentl:allow V213 this desk is here for its claims, and moves no money
    INPUT { amount: Money }
    EFFECT { desk#.state = closed }
    RISK MEDIUM
  }
  TOOL notify# {
    INPUT { text: String }
    EFFECT { desk#.state = closed }
  }
  POLICY {
    NEVER refund# WHEN amount > $200
    NEVER notify# WHEN desk#.state == frozen
    ALLOW refund# WHEN judge.cause#.p >= 0.9
    REQUIRE APPROVAL FOR refund# WHEN amount > $20
  }
  PLAN serve# WHEN desk#.state == open {
    JUDGE "Sort a request" {
      USING { desk#.text }
      cause#: CHOICE "Why does the customer write?" {
        damaged: "the item is broken"
        other: "anything else"
      } ABSTAIN BELOW 0.7 DEFAULT other
    }
    IF cause# == damaged AND refunded# == no THEN {
      refund#(desk#.total)
      SET refunded# = yes
    } ELSE IF notices# < 3 THEN {
      notify#("We will look into it")
      SET notices# = notices# + 1
    }
    VERIFY desk#.state == closed
  }
  PROVE seen# { NEVER CALL refund# WHEN amount > $20 AND NOT action.approved }
`
	const counted = `  PROVE once# { AT MOST 1 CALL refund# }
  PROVE few# { ALWAYS notices# <= 3 }
`
	var agent strings.Builder
	for i := range lines / strings.Count(desk, "\n") {
		text := desk
		if i%4 == 0 {
			text += counted
		}
		agent.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return "AGENT desks {\n" + agent.String() + "  LOOP MAX 120 { OBSERVE, UPDATE_BELIEFS, SELECT_PLAN, EXECUTE }\n}\n"
}
