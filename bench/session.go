package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// session is one suite's scratch folder and its rows of the report.
type session struct{ suite, dir string }

// faster reports a row whose target is that ours is at least target times as fast as the peer.
func (s *session) faster(measure string, ours time.Duration, peer string, theirs time.Duration, target float64) {
	ratio := float64(theirs) / float64(ours)
	s.row(measure, brief(ours), peer+": "+brief(theirs), fmt.Sprintf("%.2f× faster", ratio), fmt.Sprintf("≥ %g×", target), ratio >= target)
}

// within reports a row whose target is that ours costs at most limit times the baseline.
func (s *session) within(measure string, ours time.Duration, baseline string, base time.Duration, limit float64) {
	ratio := float64(ours) / float64(base)
	s.row(measure, brief(ours), baseline+": "+brief(base), fmt.Sprintf("%.2f× the cost", ratio), fmt.Sprintf("≤ %g×", limit), ratio <= limit)
}

func (s *session) row(measure, ours, beside, ratio, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "**missed**"
	}
	fmt.Printf("| %s | %s | %s | %s | %s | %s | %s |\n", s.suite, measure, ours, beside, ratio, target, verdict)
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
	build := s.command("go", "build", "-o", path, "./cmd/agentl")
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

const (
	rounds    = 7
	roundTime = 40 * time.Millisecond
)

// sideBySide times the jobs in alternating rounds, so that a busy moment slows them alike,
// and returns the median time of one call of each.
func sideBySide(jobs ...func() error) ([]time.Duration, error) {
	timed := make([]func() (time.Duration, error), len(jobs))
	for i, job := range jobs {
		timed[i] = func() (time.Duration, error) { return timeOne(job) }
	}
	return alternate(rounds, timed...)
}

// alternate is sideBySide for jobs that time themselves.
func alternate(rounds int, jobs ...func() (time.Duration, error)) ([]time.Duration, error) {
	samples := make([][]time.Duration, len(jobs))
	for range rounds {
		for i, job := range jobs {
			each, err := job()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], each)
		}
	}
	medians := make([]time.Duration, len(jobs))
	for i := range samples {
		medians[i] = median(samples[i])
	}
	return medians, nil
}

func timeOne(job func() error) (time.Duration, error) {
	start, calls := time.Now(), 0
	for batch := 1; time.Since(start) < roundTime; batch *= 2 {
		for range batch {
			if err := job(); err != nil {
				return 0, err
			}
		}
		calls += batch
	}
	return time.Since(start) / time.Duration(calls), nil
}

func median(samples []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}
