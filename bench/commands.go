package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func init() { suites["commands"] = commandsSuite }

// sweep is a day's work, in order. Each command finds what the earlier ones left.
var sweep = []struct {
	line   string
	exit   int
	output string // the file that keeps its standard output, if a later command reads that
}{
	{line: "check counters.agent"},
	{line: "test counters.agent"},
	{line: "verify counters.agent"},
	{line: "mutate counters.agent"},
	{line: "diff counters.agent looser.agent", exit: 1},
	{line: "fmt counters.agent"},
	{line: "ast counters.agent"},
	{line: "viz counters.agent"},
	{line: "eval payer.agent --cases cases.csv"},
	{line: "sign payer.agent"},
	{line: "fund payer 1000"},
	{line: "sanctions import sanctions.txt"},
	{line: "run payer.agent --dry-run"},
	{line: "run payer.agent", exit: 3},
	{line: "run payer.agent --quiet", exit: 3}, // all is done or parked
	{line: "approvals"},
	{line: "status payer"},
	{line: "lineage payer"},
	{line: "ledger payer"},
	{line: "ledger payer --rebuild"},
	{line: "runs payer --limit 1000000"},
	{line: "audit verify payer"},
	{line: "audit checkpoint payer"},
	{line: "audit export payer", output: "export.jsonl"},
	{line: "audit verify export.jsonl"},
	{line: "amend payer payer.agent"},
	{line: "withdraw payer 1"},
	{line: "kill payer"},
}

// commandsSuite holds each command to growing in proportion to its input. It counts CPU time, so that the disk has no say.
func commandsSuite(s *session) error {
	const records = 500
	agentl, err := s.agentl()
	if err != nil {
		return err
	}
	small, err := timeSweep(s, agentl, records)
	if err != nil {
		return err
	}
	large, err := timeSweep(s, agentl, 10*records)
	if err != nil {
		return err
	}
	for i, step := range sweep {
		s.within("CPU time of `"+step.line+"`", large[i], "on a tenth of the input", small[i], 15)
	}
	return nil
}

func timeSweep(parent *session, agentl string, records int) ([]time.Duration, error) {
	s := &session{dir: filepath.Join(parent.dir, fmt.Sprint(records))}
	if err := os.Mkdir(s.dir, 0o700); err != nil {
		return nil, err
	}
	for name, content := range sweepFiles(records) {
		if _, err := s.write(name, content); err != nil {
			return nil, err
		}
	}
	var times []time.Duration
	for _, step := range sweep {
		var stdout, stderr bytes.Buffer
		cmd := s.command(agentl, strings.Fields(step.line)...)
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		err := cmd.Run()
		if cmd.ProcessState.ExitCode() != step.exit {
			return nil, fmt.Errorf("%s should exit %d: %w\n%.1000s%.1000s", step.line, step.exit, err, &stderr, &stdout)
		}
		times = append(times, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
		if step.output != "" {
			if _, err := s.write(step.output, stdout.String()); err != nil {
				return nil, err
			}
		}
	}
	return times, nil
}

func sweepFiles(records int) map[string]string {
	numbered := func(text string, count int) string {
		var all strings.Builder
		for i := range count {
			all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
		}
		return all.String()
	}
	counters := numbered(counterAgent, records/5)
	const fourSmallBills = "a#,Supplier #,0.01\nb#,Supplier #,0.02\nc#,Supplier #,0.03\nd#,Supplier #,0.04\n"
	return map[string]string{
		"counters.agent": counters,
		"looser.agent":   strings.ReplaceAll(counters, "NEVER refund WHEN claim.amount > $100", "NEVER refund WHEN claim.amount > $200"),
		"payer.agent":    payerAgent,
		"payer.host.toml": "[oracle]\nuse = \"script\"\nscript = \"answers.jsonl\"\n[input]\nfile = \"bills.csv\"\nas = " +
			"\"bill\"\nkey = \"number\"\n",
		"bills.csv":     "number,supplier,total\n" + numbered(fourSmallBills+"e#,Supplier #,6.00\n", records/5),
		"answers.jsonl": numbered(`{"when":{"bill.supplier":"Supplier #"},"answers":{"known":{"value":true,"p":0.9#}}}`+"\n", records),
		"cases.csv":     "bill.supplier,known\n" + numbered("Supplier #,yes\n", records),
		"sanctions.txt": numbered("Embargoed Trading #\n", 10*records),
	}
}

const counterAgent = `AGENT counter# {
  GOAL { claim.settled == yes }
  OBSERVE { claim.text, claim.settled, claim.amount ON UNKNOWN ESCALATE }
  TOOL refund { INPUT { amount: Money } SIDE_EFFECT { claim.settled } EFFECT { claim.settled = yes } }
  POLICY { ALLOW refund, NEVER refund WHEN claim.amount > $100 }
  PLAN settle WHEN claim.settled == no {
    JUDGE { USING claim.text, fair: NOUL "Is claim # fair?" DEFAULT no }
    IF fair THEN refund(claim.amount)
    VERIFY claim.settled == yes
  }
  PLAN refer WHEN claim.amount > $100 { ESCALATE }
  PROVE bounded { NEVER CALL refund WHEN amount > $100 }
  SCENARIO too_much { GIVEN { claim.text = "Broken", claim.settled = no, claim.amount = $101, fair = yes } EXPECT BLOCKED refund }
}
`

const payerAgent = `AGENT payer {
  GOAL { paid == yes }
  OBSERVE { bill.number, bill.supplier, bill.total }
  STRATEGY upkeep { BUDGET $1000 }
  BELIEF { paid = no }
  TOOL pay {
    INPUT { supplier: String, total: Money, number: String }
    PAYS total TO supplier FOR number
    CATEGORY hosting
    STRATEGY upkeep
    EFFECT { paid = yes INTERNAL }
  }
  POLICY { ALLOW pay WHEN judge.known.p >= 0.9 }
  PLAN settle WHEN paid == no {
    JUDGE { USING bill.supplier, known: NOUL "Is this a supplier of ours?" DEFAULT no }
    IF known THEN pay(bill.supplier, bill.total, bill.number)
  }
  LOOP MAX 1 { OBSERVE, UPDATE_BELIEFS, SELECT_PLAN, EXECUTE }
  SCENARIO unsure { GIVEN { bill.number = "1", bill.supplier = "A", bill.total = $1, known = yes, judge.known.p = 0.6 } EXPECT BLOCKED pay }
}
`
