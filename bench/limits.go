package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/lang/value"
)

// The suites on rules that look at earlier calls.

func init() { suites["limits"], suites["dogwood"] = limitsSuite, dogwoodSuite }

func limitsSuite(s *session) error {
	times, err := s.goBenchmark("tally", "BenchmarkAfterAMillionCalls", "old", "fresh", "no-rule")
	if err != nil {
		return err
	}
	s.within("a durable action under ten tallies, after a million calls", times[0], "after none", times[1], 1.5)
	s.within("the same", times[0], "under no rule", times[2], 1.5)
	return nil
}

// dogwoodSuite needs cargo. Its first build takes some minutes, and is kept in dogwood/target.
func dogwoodSuite(s *session) error {
	build := s.command("cargo", "build", "--release", "--locked", "--target-dir", "target")
	build.Dir = "dogwood"
	if err := execute(build); err != nil {
		return err
	}
	for _, rules := range []int{10, 100} {
		times, err := alternate(3,
			func() (time.Duration, error) { return s.besideDogwood(rules) },
			func() (time.Duration, error) { return s.dogwood(rules) })
		if err != nil {
			return err
		}
		s.faster(fmt.Sprintf("a durable decision under %d rules", rules), times[0], "Dogwood's local engine", times[1], 3)
	}
	return nil
}

// Each side starts with an empty store, and decides on so many refunds to so many customers in turn.
const (
	refunds   = 500
	customers = 100
)

func (s *session) dogwood(rules int) (time.Duration, error) {
	driver, err := filepath.Abs("dogwood/target/release/beside-dogwood")
	if err != nil {
		return 0, err
	}
	peer := s.command(driver, fmt.Sprint("dogwood-", time.Now().UnixNano()), strconv.Itoa(rules), strconv.Itoa(refunds))
	peer.Stderr = os.Stderr
	output, err := peer.Output()
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(strings.TrimSpace(string(output)) + "ns")
}

const refundDesk = `AGENT desk {
  OBSERVE { item.customers }
  TOOL refund { INPUT { customer: String, amount: Int } }
  POLICY {
    DEFAULT ALLOW
%s  }
  LOOP MAX 1 { OBSERVE FOREACH customer IN item.customers MAX 100 { refund(customer, 40) } }
}`

// besideDogwood times whole actions, with their results, under the rules of dogwood/src/main.rs.
func (s *session) besideDogwood(rules int) (time.Duration, error) {
	var policy strings.Builder
	for i := range rules {
		tally := [...]string{"CALLS(refund(customer: customer)", "TOTAL(refund(customer: customer).amount"}[i%2]
		fmt.Fprintf(&policy, "    NEVER refund WHEN %s WITHIN %dm) > 1000000\n", tally, 60+i)
	}
	path, err := s.write("desk.agent", fmt.Sprintf(refundDesk, &policy))
	if err != nil {
		return 0, err
	}
	if _, err := s.write("desk.host.toml", itemInput); err != nil {
		return 0, err
	}
	ctx := context.Background()
	nothing := func(context.Context, host.Order) (value.Value, error) { return value.Value{}, nil }
	agent, err := host.Open(ctx, path, host.Config{
		State: filepath.Join(s.dir, fmt.Sprint("state-", time.Now().UnixNano())),
		Tools: map[string]host.Tool{"refund": nothing},
	})
	if err != nil {
		return 0, err
	}
	defer agent.Close()
	records := refundRounds()
	start := time.Now()
	summary, err := agent.Run(ctx, host.Batch{Records: slices.Values(records), Jobs: 1})
	if err == nil && summary.Calls["done"] != refunds {
		err = fmt.Errorf("%d refunds came to %+v", refunds, summary)
	}
	return time.Since(start) / refunds, err
}

// refundRounds returns records that each name every customer.
func refundRounds() (records []host.Record) {
	names := make([]value.Value, customers)
	for i := range names {
		names[i] = value.String(fmt.Sprint("C-", i))
	}
	for round := range refunds / customers {
		id := strconv.Itoa(round)
		fields := []value.Field{{Name: "id", Value: value.String(id)}, {Name: "customers", Value: value.List(names...)}}
		records = append(records, host.Record{Key: id, Value: value.Record(fields...)})
	}
	return records
}
