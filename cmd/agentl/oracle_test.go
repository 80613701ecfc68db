package main

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/oracletest"
)

func init() {
	scriptCommands["oracle"] = startOracle
	scriptCommands["oracle-requests"] = oracleRequests
}

// runningOracles holds each script's latest server of each provider.
var runningOracles sync.Map

type runningOracle struct {
	script   *testscript.TestScript
	provider string
}

// startOracle runs `oracle PROVIDER [-script FILE] [-play FAULT[:TIMES]]… [-delay D] [-capacity N] [-fail-on TEXT] [-keyless]
// [FIELD=VALUE[@P]…]`. For `logprobs`, FIELD is the text of the question.
// It starts a stand-in server and points the vendor's variables at it. A fault with no TIMES lasts.
func startOracle(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) == 0 {
		ts.Fatalf("usage: oracle PROVIDER [FLAGS] [FIELD=VALUE[@P]…]")
	}
	var options oracletest.Options
	var plays []string
	flags := flag.NewFlagSet("oracle", flag.ContinueOnError)
	flags.DurationVar(&options.Delay, "delay", 0, "")
	flags.IntVar(&options.Capacity, "capacity", 0, "")
	flags.StringVar(&options.FailOn, "fail-on", "", "")
	flags.BoolVar(&options.Keyless, "keyless", false, "")
	flags.Func("play", "", func(play string) error { plays = append(plays, play); return nil })
	flags.Func("script", "", func(file string) (err error) {
		options.Answer, err = oracletest.Scripted(ts.MkAbs(file))
		return err
	})
	ts.Check(flags.Parse(args[1:]))
	if flags.NArg() > 0 {
		options.Answer = fixedAnswers(ts, flags.Args())
	}

	server, err := oracletest.Start(args[0], options)
	ts.Check(err)
	ts.Defer(server.Close)
	for _, play := range plays {
		fault, count, _ := strings.Cut(play, ":")
		times, err := strconv.Atoi(cmp.Or(count, strconv.Itoa(oracletest.Always)))
		if err != nil || !slices.Contains(oracletest.Faults(), oracletest.Fault(fault)) {
			ts.Fatalf("cannot play %s; the faults are %v", play, oracletest.Faults())
		}
		server.Play(oracletest.Fault(fault), times)
	}
	for name, set := range server.Env() {
		ts.Setenv(name, set)
	}
	runningOracles.Store(runningOracle{script: ts, provider: args[0]}, server)
}

func fixedAnswers(ts *testscript.TestScript, specs []string) func(oracletest.Question) oracletest.Answer {
	answers := map[string]oracletest.Answer{}
	for _, spec := range specs {
		field, rest, _ := strings.Cut(spec, "=")
		text, probability, _ := strings.Cut(rest, "@")
		p, err := strconv.ParseFloat(cmp.Or(probability, "0"), 64)
		ts.Check(err)
		parsed, _ := value.ParseJSON([]byte(text)) // a bare word is a string
		answers[field] = oracletest.Answer{Value: cmp.Or(parsed, value.String(text)), P: p}
	}
	return func(q oracletest.Question) oracletest.Answer { return answers[q.Field] }
}

// oracleRequests runs `oracle-requests PROVIDER`, which prints the body of each request on a line of standard output.
func oracleRequests(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: oracle-requests PROVIDER")
	}
	server, started := runningOracles.Load(runningOracle{script: ts, provider: args[0]})
	if !started {
		ts.Fatalf("no `oracle %s` was started", args[0])
	}
	out := ts.Stdout()
	for _, request := range server.(*oracletest.Server).Requests() {
		fmt.Fprintf(out, "%s\n", value.AppendJSON(nil, request.Body))
	}
}
