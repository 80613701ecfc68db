package hosttest

import (
	"slices"
	"testing"
	"time"
)

const (
	// Rounds is how many times SideBySide times each job.
	Rounds    = 7
	roundTime = 40 * time.Millisecond
)

// SideBySide times the jobs in alternating rounds, so that a busy moment slows them alike,
// and returns the median time of one call of each.
func SideBySide(jobs ...func() error) ([]time.Duration, error) {
	timed := make([]func() (time.Duration, error), len(jobs))
	for i, job := range jobs {
		timed[i] = func() (time.Duration, error) { return TimeOne(job) }
	}
	return Alternate(Rounds, timed...)
}

// Alternate is SideBySide for jobs that time themselves.
func Alternate(rounds int, jobs ...func() (time.Duration, error)) ([]time.Duration, error) {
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
		medians[i] = Median(samples[i])
	}
	return medians, nil
}

// TimeOne repeats a job for one round, and returns the time of one call.
func TimeOne(job func() error) (time.Duration, error) {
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

// Median returns the middle sample.
func Median(samples []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

// ReportTime adds a time to a benchmark's results, under the unit NAME-ns. It is for a benchmark that compares jobs
// in rounds of its own, so it also hides ns/op, which would be the time of the whole comparison.
func ReportTime(b *testing.B, name string, took time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(took), name+"-ns")
}

// Compare times jobs side by side, and reports each under its name.
func Compare(b *testing.B, jobs ...Job) {
	b.Helper()
	calls := make([]func() error, len(jobs))
	for i, job := range jobs {
		calls[i] = job.Call
	}
	times, err := SideBySide(calls...)
	if err != nil {
		b.Fatal(err)
	}
	for i, job := range jobs {
		ReportTime(b, job.Name, times[i])
	}
}

// Job is one side of a comparison.
type Job struct {
	Name string // with no space in it
	Call func() error
}
