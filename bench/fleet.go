//go:build unix

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/hosttest"
	"github.com/agentl-dev/agentl/oracles/oracletest"
)

func init() { suites["fleet"] = fleetSuite }

const fleetAgent = `AGENT desk {
  GOAL { ticket.answered == yes }
  OBSERVE { ticket.id  ticket.body  ticket.answered }
  TOOL answer { INPUT { id: String }  RISK LOW }
  PLAN reply WHEN ticket.answered == no {
    JUDGE "Sort a ticket" {
      USING { ticket.body }
      topic: CHOICE "What is it about?" { delivery: "a parcel"  other: "anything else" } ABSTAIN BELOW 0.5 DEFAULT unclear
    }
    answer(id = ticket.id)
  }
}
`

const fleetHostFile = `[oracle]
use = "jev"
[input]
as = "ticket"
repeat = true
[facts]
"ticket.answered" = "no"
[tools]
answer = { append = "answers.jsonl", sets = { "ticket.answered" = "yes" } }
`

// recordsARun is three seconds' work.
const recordsARun = 60

// fleetSuite runs one agent, the case that scales worst, since all the workers share its chain.
func fleetSuite(s *session) error {
	agentl, err := s.agentl()
	if err != nil {
		return err
	}
	for name, text := range map[string]string{"desk.agent": fleetAgent, "desk.host.toml": fleetHostFile} {
		if _, err := s.write(name, text); err != nil {
			return err
		}
	}
	server, err := hosttest.StartPostgres()
	if err != nil {
		return err
	}
	defer server.Close()
	oracle, err := oracletest.Start("jev", oracletest.Options{Delay: 50 * time.Millisecond})
	if err != nil {
		return err
	}
	defer oracle.Close()
	inNewStore := func(workers, runsAtOnce int) (time.Duration, error) {
		url, err := server.NewDatabase(context.Background())
		if err != nil {
			return 0, err
		}
		return timeFleet(s, workers, runsAtOnce, func(args ...string) *exec.Cmd {
			cmd := s.command(agentl, args...)
			cmd.Env = append(cmd.Env, "AGENTL_STATE="+url, "AGENTL_LOCAL_STATE="+s.dir)
			for name, text := range oracle.Env() {
				cmd.Env = append(cmd.Env, name+"="+text)
			}
			return cmd
		})
	}
	// The workers share this machine's cores with the database and the oracle, which tells at the higher rate.
	for _, runsAtOnce := range []int{4, 8} {
		times := map[int][]time.Duration{}
		for _, workers := range []int{1, 4, 1, 4, 1, 4} {
			each, err := inNewStore(workers, runsAtOnce)
			if err != nil {
				return err
			}
			times[workers] = append(times[workers], each)
		}
		s.faster(fmt.Sprintf("a record on 4 workers of %d runs each, with a 50 ms oracle", runsAtOnce), median(times[4]), "1 worker",
			median(times[1]), 3.5)
	}
	return nil
}

// timeFleet returns the time for one record, from before its submission until the last is known to be done.
func timeFleet(s *session, workers, runsAtOnce int, agentl func(...string) *exec.Cmd) (time.Duration, error) {
	for range workers {
		worker := agentl("worker", "--jobs", fmt.Sprint(runsAtOnce))
		log, err := worker.StderrPipe()
		if err == nil {
			err = worker.Start()
		}
		if err != nil {
			return 0, err
		}
		defer worker.Wait()         //nolint:errcheck // it is killed
		defer worker.Process.Kill() //nolint:errcheck // it may have ended
		if first, _ := bufio.NewReader(log).ReadString('\n'); !strings.Contains(first, "worker started") {
			return 0, fmt.Errorf("a worker said: %s", first)
		}
		go io.Copy(io.Discard, log) //nolint:errcheck // it ends with the worker
	}
	records := workers * runsAtOnce * recordsARun
	var rows strings.Builder
	for i := range records {
		fmt.Fprintf(&rows, "{\"id\":\"t%d\",\"body\":\"Where is parcel %d?\"}\n", i, i)
	}
	input, err := s.write("tickets.jsonl", rows.String())
	if err != nil {
		return 0, err
	}
	start := time.Now()
	output, err := agentl("submit", "desk.agent", "--input", input, "--wait").CombinedOutput()
	if err != nil || !strings.Contains(string(output), fmt.Sprintf("\n%d done", records)) {
		return 0, fmt.Errorf("submit: %w\n%s", err, output)
	}
	return time.Since(start) / time.Duration(records), nil
}
