package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/oracles/oracletest"
)

func init() { suites["oracles"] = benchOracles }

const askingAgent = `AGENT asking {
  OBSERVE { note.text }
  PLAN ask WHEN len(note.text) > 0 { %s }
  LOOP MAX 1 { OBSERVE, UPDATE_BELIEFS, SELECT_PLAN, EXECUTE }
}`

const (
	threeQuestions = `JUDGE "Sort a note" {
    USING { note.text }
    trade: CHOICE "Which trade is needed?" { water: "pipes", heat: "boilers" }
    urgency: SCORE "How urgent is it?" ["it can wait", "this week", "now"]
    unsafe: NOUL "Is anyone in danger?"
  }`
	closedAndFree = `REASON "Read a note" { USING { note.text } PRODUCE { unsafe: Bool, summary: String } }`
)

// benchOracles times whole runs of the command against stand-in servers that answer after a fixed delay.
func benchOracles(s *session) error {
	agentl, err := s.agentl()
	if err != nil {
		return err
	}
	if err := benchOracleBatch(s, agentl); err != nil {
		return err
	}
	return benchHybrid(s, agentl)
}

func benchOracleBatch(s *session, agentl string) error {
	const jobs, rounds, delay = 64, 50, 100 * time.Millisecond
	jev, err := oracletest.Start("jev", oracletest.Options{Delay: delay})
	if err != nil {
		return err
	}
	defer jev.Close()
	took, err := s.runAsking(agentl, asking{
		oracle: `use = "jev"`, statement: threeQuestions, notes: numberedNotes(jobs * rounds), jobs: jobs, env: environmentOf(jev),
	})
	if err != nil {
		return err
	}
	requests, connections, reached := len(jev.Requests()), jev.Connections(), float64(rounds*delay)/float64(took)
	s.row("requests for a JUDGE of three questions", fmt.Sprint(requests), fmt.Sprintf("JUDGEs: %d", jobs*rounds),
		fmt.Sprintf("%.2f each", float64(requests)/(jobs*rounds)), "1", requests == jobs*rounds)
	s.row("connections at --jobs 64", fmt.Sprint(connections), fmt.Sprintf("requests: %d", requests),
		fmt.Sprintf("%.2f a job", float64(connections)/jobs), "≤ 2 a job", connections <= 2*jobs)
	s.row("3,200 records at --jobs 64, 100 ms an answer", brief(took), "the delay alone: "+brief(rounds*delay),
		fmt.Sprintf("%.0f%% of the rate", 100*reached), "≥ 90%", reached >= 0.9)
	return nil
}

func benchHybrid(s *session, agentl string) error {
	const records, quick, slow = 15, 150 * time.Millisecond, 200 * time.Millisecond
	jev, err := oracletest.Start("jev", oracletest.Options{Delay: quick})
	if err != nil {
		return err
	}
	defer jev.Close()
	writer, err := oracletest.Start("gemini", oracletest.Options{Delay: slow})
	if err != nil {
		return err
	}
	defer writer.Close()
	took, err := s.runAsking(agentl, asking{
		oracle: `use = "hybrid"`, statement: closedAndFree, notes: numberedNotes(records), jobs: 1, env: environmentOf(jev, writer),
	})
	if err != nil {
		return err
	}
	if len(jev.Requests()) != records || len(writer.Requests()) != records {
		return fmt.Errorf("hybrid made %d and %d requests for %d records", len(jev.Requests()), len(writer.Requests()), records)
	}
	s.within("a hybrid run, with calls of 150 and 200 ms", took/records, "the slower call", slow, 1.1)
	return nil
}

func numberedNotes(count int) []string {
	notes := make([]string, count)
	for i := range notes {
		notes[i] = fmt.Sprintf("The boiler in flat %d has leaked since Monday.", i)
	}
	return notes
}

func environmentOf(servers ...*oracletest.Server) []string {
	env := []string{"GOOGLE_API_KEY="} // it would win over the stand-in's key
	for _, server := range servers {
		for name, set := range server.Env() {
			env = append(env, name+"="+set)
		}
	}
	return env
}

// asking is a batch of askingAgent.
type asking struct {
	oracle    string // the lines under [oracle]
	statement string
	notes     []string
	jobs      int
	env       []string
}

// runAsking times a batch in a new store.
func (s *session) runAsking(agentl string, batch asking) (time.Duration, error) {
	var notes strings.Builder
	for _, note := range batch.notes {
		fmt.Fprintf(&notes, "{\"text\":%q}\n", note)
	}
	for name, content := range map[string]string{
		"asking.agent":     fmt.Sprintf(askingAgent, batch.statement),
		"asking.host.toml": "[input]\nfile = \"notes.jsonl\"\nas = \"note\"\n[oracle]\n" + batch.oracle,
		"notes.jsonl":      notes.String(),
	} {
		if _, err := s.write(name, content); err != nil {
			return 0, err
		}
	}
	if err := os.RemoveAll(filepath.Join(s.dir, "state")); err != nil {
		return 0, err
	}
	run := s.command(agentl, "run", "asking.agent", "--jobs", fmt.Sprint(batch.jobs), "--quiet")
	run.Env = slices.Concat(run.Env, batch.env, []string{"AGENTL_ORACLE="})
	start := time.Now()
	err := execute(run)
	return time.Since(start), err
}
