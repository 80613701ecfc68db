package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/hosttest"
)

// session is one suite's scratch folder and its rows of the report.
type session struct{ suite, dir string }

// faster reports a row whose target is that ours is at least target times as fast as the peer.
func (s *session) faster(measure string, ours time.Duration, peer string, theirs time.Duration, target float64) {
	ratio := float64(theirs) / float64(ours)
	beside := peer + ": " + brief(theirs)
	s.row(measure, brief(ours), beside, fmt.Sprintf("%.2f× faster", ratio), fmt.Sprintf("≥ %g×", target), ratio >= target)
}

// within reports a row whose target is that ours costs at most limit times the baseline.
func (s *session) within(measure string, ours time.Duration, baseline string, base time.Duration, limit float64) {
	ratio := float64(ours) / float64(base)
	beside := baseline + ": " + brief(base)
	s.row(measure, brief(ours), beside, fmt.Sprintf("%.2f× the cost", ratio), fmt.Sprintf("≤ %g×", limit), ratio <= limit)
}

func (s *session) row(measure, ours, beside, ratio, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "**missed**"
	}
	fmt.Printf("| %s | %s | %s | %s | %s | %s | %s |\n", s.suite, measure, ours, beside, ratio, target, verdict)
}

// note reports a figure that has no target.
func (s *session) note(measure, ours, beside string) {
	fmt.Printf("| %s | %s | %s | %s | | | |\n", s.suite, measure, ours, beside)
}

// brief rounds d to three significant digits.
func brief(d time.Duration) string {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}

// write puts a file into the scratch folder and returns its path.
func (s *session) write(name, content string) (string, error) {
	path := filepath.Join(s.dir, name)
	return path, os.WriteFile(path, []byte(content), 0o600)
}

// agentl builds the command as it is released and returns its path.
func (s *session) agentl() (string, error) {
	path := filepath.Join(s.dir, "agentl")
	build := s.command("go", "build", "-tags", "urfave_cli_no_docs", "-o", path, "./cmd/agentl")
	build.Dir, build.Env = "..", append(os.Environ(), "CGO_ENABLED=0")
	return path, execute(build)
}

// command prepares a process in the scratch folder, with a state folder and an owner's key of its own.
func (s *session) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), "AGENTL_STATE="+filepath.Join(s.dir, "state"), "AGENTL_OWNER_KEY="+filepath.Join(s.dir, "owner"))
	return cmd
}

// execute runs cmd and puts its output into the error if it fails.
func execute(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output[max(0, len(output)-2000):])
	}
	return nil
}

// The suites time their jobs as the Go benchmarks under host do.
var (
	sideBySide = hosttest.SideBySide
	alternate  = hosttest.Alternate
	timeOne    = hosttest.TimeOne
	median     = hosttest.Median
)

// goBenchmark runs a benchmark that needs the insides of a package under host, and returns the named times that it reports.
func (s *session) goBenchmark(pkg, benchmark string, names ...string) ([]time.Duration, error) {
	test := s.command("go", "test", "-run", "^$", "-bench", "^"+benchmark+"$", "-benchtime", "1x", "-timeout", "30m", "./host/..."+pkg)
	test.Dir = ".."
	test.Env = append(test.Env, "CGO_ENABLED=0", "AGENTL_BENCH_DIR="+s.dir)
	output, err := test.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", test, err, output)
	}
	fields := strings.Fields(string(output))
	times := make([]time.Duration, len(names))
	for i, name := range names {
		unit := slices.Index(fields, name+"-ns") // each figure stands before its unit
		if unit < 1 {
			return nil, fmt.Errorf("%s reported no %s:\n%s", benchmark, name, output)
		}
		nanoseconds, err := strconv.ParseFloat(fields[unit-1], 64)
		if err != nil {
			return nil, err
		}
		times[i] = time.Duration(nanoseconds)
	}
	return times, nil
}
