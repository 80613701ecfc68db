package main

import (
	"fmt"
	"os"
	"time"
)

func init() { suites["logprobs"] = benchLogprobs }

// llamaVariable holds the address of a running llama-server, with /v1.
const llamaVariable = "AGENTL_BENCH_LLAMA"

// repairNotes start differently, so that the server's cache holds no part of one when the next comes.
var repairNotes = []string{
	"The boiler in flat 4 has leaked since Monday.",
	"No hot water upstairs, and the baby is ill.",
	"Our kitchen tap drips a little at night.",
	"Water is coming through the ceiling onto the fuse box!",
	"One radiator stays cold in the spare room.",
	"Since the service there is a smell of gas in the hall.",
	"Could someone look at the slow drain in the bath?",
	"My thermostat shows an error and the heating is off.",
}

// benchLogprobs times one JUDGE of three questions three ways, through the command, on one server and model.
func benchLogprobs(s *session) error {
	address := os.Getenv(llamaVariable)
	if address == "" {
		fmt.Fprintf(os.Stderr, "logprobs: not measured; start llama-server and set %s, such as http://127.0.0.1:8080/v1\n", llamaVariable)
		return nil
	}
	agentl, err := s.agentl()
	if err != nil {
		return err
	}
	// A slow machine must show in the figures, and not as a time-out.
	const longTimeout = "timeout = \"10m\"\n"
	written, oneOrder, averaged := "use = \"openai\"\n", "use = \"logprobs\"\norders = 1\n", "use = \"logprobs\"\n"
	times := map[string][]time.Duration{}
	for range 3 {
		for _, settings := range []string{written, oneOrder, averaged} {
			batch := asking{
				oracle: settings + longTimeout, statement: threeQuestions, notes: []string{"A window will not close."}, jobs: 1,
				env: []string{"OPENAI_BASE_URL=" + address, "OPENAI_API_KEY="},
			}
			// The first record puts the fixed parts of the prompts into the cache, as it does in any long batch.
			if _, err := s.runAsking(agentl, batch); err != nil {
				return err
			}
			batch.notes = repairNotes
			took, err := s.runAsking(agentl, batch)
			if err != nil {
				return fmt.Errorf("with %q: %w", settings, err)
			}
			times[settings] = append(times[settings], took/time.Duration(len(repairNotes)))
		}
	}
	const peer = "`openai`'s JSON"
	s.faster("a JUDGE of three questions, in one order", median(times[oneOrder]), peer, median(times[written]), 2)
	s.faster("the same, with the default averaging", median(times[averaged]), peer, median(times[written]), 1)
	return nil
}
