package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/verify"
	"github.com/agentl-dev/agentl/lang/verify/solver"
)

func init() {
	suites["verify"] = verifySuite
	suites["solver"] = solverSuite
}

// verifySuite times `agentl verify` beside `agentl check`, each as a whole process, and again on ten times the program.
func verifySuite(s *session) error {
	agentl, err := s.agentl()
	if err != nil {
		return err
	}
	small, err := s.write("small.agent", desks(1000))
	if err != nil {
		return err
	}
	large, err := s.write("large.agent", desks(10_000))
	if err != nil {
		return err
	}
	times, err := sideBySide(
		func() error { return execute(s.command(agentl, "verify", "--require-proved", small)) },
		func() error { return execute(s.command(agentl, "check", small)) },
		func() error { return execute(s.command(agentl, "verify", "--require-proved", large)) },
	)
	if err != nil {
		return err
	}
	s.within("verify of 1,000 lines, LOOP MAX 120", times[0], "its check", times[1], 10)
	s.within("verify of 10,000 lines", times[2], "1,000 lines", times[0], 15)
	return nil
}

// desks writes an agent of about so many lines. Each desk judges a request, refunds it once under a policy, and retries a
// notice. Each has an exposure, a goal and a claim; every fourth also has two claims that need an invariant.
func desks(lines int) string {
	const desk = `
  GOAL served# { desk#.state == closed }
  OBSERVE {
    desk#.text
    desk#.state ON UNKNOWN ESCALATE
    desk#.total ON UNKNOWN ESCALATE
  }
  BELIEF { refunded# = no, notices# = 0 }
  TOOL refund# {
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

// query is one that the verifier put to the solver.
type query struct {
	builder *solver.Builder
	parts   []solver.Formula
	script  string
}

// solverSuite records the queries that verifying the examples and a long program makes, and has each
// solver answer them all. z3 is started once, and is handed text that was made beforehand.
func solverSuite(s *session) error {
	queries, err := recordQueries(s)
	if err != nil {
		return err
	}
	z3 := s.command("z3", "-in")
	questions, err := z3.StdinPipe()
	if err != nil {
		return err
	}
	output, err := z3.StdoutPipe()
	if err != nil {
		return err
	}
	if err := z3.Start(); err != nil {
		return err
	}
	defer z3.Wait() //nolint:errcheck // it has answered by then
	defer questions.Close()
	ours, replies := make([]solver.Answer, len(queries)), bufio.NewReader(output)
	times, err := sideBySide(func() error {
		for i, q := range queries {
			q.builder.Budget = q.builder.QueryLimit
			ours[i], _ = q.builder.Check(q.parts...)
		}
		return nil
	}, func() error {
		for i, q := range queries {
			if _, err := io.WriteString(questions, q.script); err != nil {
				return err
			}
			if theirs, err := replies.ReadString('\n'); err != nil || strings.TrimSpace(theirs) != ours[i].String() {
				return errors.Join(err, fmt.Errorf("z3 says %q where the solver says %v:\n%s", theirs, ours[i], q.script))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.faster(fmt.Sprintf("%d queries of the verifier", len(queries)), times[0], "z3 over a pipe", times[1], 2)
	return nil
}

func recordQueries(s *session) ([]query, error) {
	long, err := s.write("desks.agent", desks(1000))
	if err != nil {
		return nil, err
	}
	paths, err := filepath.Glob("../examples/*.agent")
	if err != nil {
		return nil, err
	}
	var queries []query
	for _, path := range append(paths, long) {
		p, err := project.Load(path)
		if err != nil {
			return nil, err
		}
		p.Verify(verify.Options{Observer: func(b *solver.Builder, parts []solver.Formula, _ solver.Answer) {
			queries = append(queries, query{b, parts, b.SMTLIB(parts...)})
		}})
	}
	for _, q := range queries {
		q.builder.Watch = nil
	}
	return queries, nil
}
