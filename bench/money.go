package main

import (
	"os"
	"path/filepath"
	"time"
)

func init() {
	suites["treasury"] = benchTreasury
	suites["population"] = benchPopulation
}

func benchTreasury(s *session) error {
	times, err := s.goBenchmark("treasury", "BenchmarkAfterAMillionPayments",
		"decision-old", "decision-fresh", "reservation-old", "reservation-fresh", "vitals-old", "vitals-fresh")
	if err != nil {
		return err
	}
	s.within("a payment decision after a million payments, with 20,000 listed", times[0], "with none", times[1], 1.5)
	s.within("the same, with its reservation synced", times[2], "with none", times[3], 1.5)
	s.within("fitness and the death check after a million payments", times[4], "with none", times[5], 1.5)
	return nil
}

func benchPopulation(s *session) error {
	darwin := filepath.Join(s.dir, "darwin")
	build := s.command("go", "build", "-o", darwin, "./examples/darwin")
	build.Dir, build.Env = "..", append(os.Environ(), "CGO_ENABLED=0")
	if err := execute(build); err != nil {
		return err
	}
	var times [2]time.Duration
	for i, founders := range []string{"10", "100"} {
		start := time.Now()
		if err := execute(s.command(darwin, "-founders", founders, "-days", "21")); err != nil {
			return err
		}
		times[i] = time.Since(start)
	}
	s.within("three weeks of 100 founders", times[1], "10 founders", times[0], 12)
	return nil
}
