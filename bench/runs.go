package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

func init() {
	suites["runs"] = benchRuns
	suites["batch"] = benchBatch
}

// threeSteps is the job of langgraph/job.mjs: three steps that do nothing, and no model.
const threeSteps = `AGENT job {
  OBSERVE { item.id }
  TOOL fetch { INPUT { id: String } }
  TOOL convert { INPUT { id: String } }
  TOOL file { INPUT { id: String } }
  POLICY { DEFAULT DENY  ALLOW { fetch, convert, file } WHEN id != "" }
  LOOP MAX 1 { OBSERVE fetch(item.id) convert(item.id) file(item.id) }
}`

const itemInput = "[input]\nas = \"item\"\nkey = \"id\"\n"

func benchRuns(s *session) error {
	path, err := s.write("job.agent", threeSteps)
	if err != nil {
		return err
	}
	if _, err := s.write("job.host.toml", itemInput); err != nil {
		return err
	}
	inMemory, err := engineAlone(path)
	if err != nil {
		return err
	}
	// Each side reports its own steady time for one run, without its start-up.
	times, err := alternate(3,
		func() (time.Duration, error) { return timeOne(inMemory) },
		func() (time.Duration, error) { return s.langGraph(500, 1, false) },
		func() (time.Duration, error) { return s.durableRuns(path, 1000, 1) },
		func() (time.Duration, error) { return s.langGraph(300, 1, true) },
		func() (time.Duration, error) { return s.durableRuns(path, 10_000, 64) },
		func() (time.Duration, error) { return s.langGraph(400, 8, true) },
		func() (time.Duration, error) { return s.langGraph(400, 64, true) },
	)
	if err != nil {
		return err
	}
	s.faster("one step, engine alone", times[0]/3, "LangGraph, no checkpointer", times[1]/3, 50)
	s.faster("one durable run of three steps", times[2], "LangGraph, synced SQLite", times[3], 2)
	s.faster("a run in a batch, 64 jobs", times[4], "LangGraph, best of 1, 8 and 64 at once", min(times[3], times[5], times[6]), 10)
	return nil
}

func (s *session) langGraph(runs, concurrency int, durable bool) (time.Duration, error) {
	script, err := filepath.Abs("langgraph/job.mjs")
	if err != nil {
		return 0, err
	}
	node := s.command("node", script, strconv.Itoa(runs), strconv.Itoa(concurrency))
	if durable {
		node.Args = append(node.Args, fmt.Sprint("langgraph-", time.Now().UnixNano(), ".db"))
	}
	node.Stderr = os.Stderr
	output, err := node.Output()
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(strings.TrimSpace(string(output)) + "ns")
}

func (s *session) durableRuns(path string, runs, jobs int) (time.Duration, error) {
	ctx := context.Background()
	nothing := func(context.Context, host.Order) (value.Value, error) { return value.Value{}, nil }
	agent, err := host.Open(ctx, path, host.Config{
		State: filepath.Join(s.dir, fmt.Sprint("state-", time.Now().UnixNano())),
		Tools: map[string]host.Tool{"fetch": nothing, "convert": nothing, "file": nothing},
	})
	if err != nil {
		return 0, err
	}
	defer agent.Close()
	records := make([]host.Record, runs)
	for i := range records {
		id := fmt.Sprint("item-", i)
		records[i] = host.Record{Key: id, Value: value.Record(value.Field{Name: "id", Value: value.String(id)})}
	}
	start := time.Now()
	summary, err := agent.Run(ctx, host.Batch{Records: slices.Values(records), Jobs: jobs})
	if err == nil && summary.Calls["done"] != 3*runs {
		err = fmt.Errorf("%d runs came to %+v", runs, summary)
	}
	return time.Since(start) / time.Duration(runs), err
}

func engineAlone(path string) (func() error, error) {
	loaded, err := project.Load(path)
	if err != nil {
		return nil, err
	}
	program := engine.Compile(loaded.Program, engine.Config{})
	return func() error {
		world := &bareWorld{}
		if _, err := program.Run(world, engine.Options{}); err != nil || world.steps != 3 {
			return errors.Join(err, fmt.Errorf("a run took %d steps", world.steps))
		}
		return nil
	}, loaded.Err()
}

// bareWorld decides each action by the policy, and records nothing.
type bareWorld struct {
	engine.World
	steps int
}

func (*bareWorld) Step() error            { return nil }
func (*bareWorld) Tick(string, int) error { return nil }

func (*bareWorld) Sense(string) (engine.Reading, error) {
	return engine.Reading{Value: value.String("item-1")}, nil
}

func (w *bareWorld) Act(action *engine.Action) (engine.Result, error) {
	if action.Policies.Decide(nil).Verdict != policy.Allowed {
		return engine.Result{}, nil
	}
	w.steps++
	return engine.Result{Outcome: engine.Done}, nil
}

const appender = `AGENT filer {
  OBSERVE { item.id  item.note }
  TOOL file { INPUT { id: String, note: String } }
  LOOP MAX 1 { OBSERVE file(item.id, item.note) }
}`

// benchBatch takes a million records through the command, and then starts it again on that long chain.
func benchBatch(s *session) error {
	const records, limit = 1_000_000, 100 << 20
	binary, err := s.agentl()
	if err != nil {
		return err
	}
	_, programErr := s.write("filer.agent", appender)
	_, hostErr := s.write("filer.host.toml", itemInput+"[tools]\nfile = { append = \"out.jsonl\" }\n")
	if err := errors.Join(programErr, hostErr, s.writeItems("all.csv", records), s.writeItems("one.csv", 1)); err != nil {
		return err
	}
	run := func(more ...string) *exec.Cmd {
		return s.command(binary, append([]string{"run", "filer.agent", "--quiet"}, more...)...)
	}
	batch, start := run("--input", "all.csv", "--jobs", "64"), time.Now()
	if err := execute(batch); err != nil {
		return err
	}
	peak := batch.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10 // Linux counts in KiB
	s.row("a million records, `run --jobs 64`", fmt.Sprintf("%d MB at the peak, %s", peak>>20, brief(time.Since(start))), "", "",
		"< 100 MB", peak < limit)

	times, err := sideBySide(
		func() error { return execute(run("--input", "one.csv")) },
		func() error { return execute(run("--input", "one.csv", "--state", "short")) },
	)
	if err == nil {
		s.within("start-up after a million runs", times[0], "after one", times[1], 1.5)
	}
	return err
}

func (s *session) writeItems(name string, count int) error {
	file, err := os.Create(filepath.Join(s.dir, name))
	if err != nil {
		return err
	}
	rows := bufio.NewWriter(file)
	fmt.Fprintln(rows, "id,note")
	for i := range count {
		fmt.Fprintf(rows, "item-%d,a note of an ordinary length on item %d\n", i, i)
	}
	return errors.Join(rows.Flush(), file.Close())
}
