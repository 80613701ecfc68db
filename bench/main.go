// Command bench measures agentl beside its peers and against its own targets.
//
// Usage: go run . [SUITE…]
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"runtime"
	"slices"
)

// suites is filled by the init function of each suite's file.
var suites = map[string]func(*session) error{}

func main() {
	names := os.Args[1:]
	if slices.Equal(names, []string{echoFlag}) {
		if err := serveEcho(os.Stdin, os.Stdout); err != nil {
			log.Fatal(err)
		}
		return
	}
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(suites))
	}
	fmt.Printf("%s %s/%s, %d cores\n\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	fmt.Println("| Suite | Measure | agentl | Beside | Ratio | Target | |\n|---|---|---|---|---|---|---|")
	failed := false
	for _, name := range names {
		if err := runSuite(name); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
			failed = true
		}
	}
	if failed {
		os.Exit(1)
	}
}

func runSuite(name string) error {
	suite, ok := suites[name]
	if !ok {
		return fmt.Errorf("no such suite; choose from %v", slices.Sorted(maps.Keys(suites)))
	}
	dir, err := os.MkdirTemp("", "agentl-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return suite(&session{suite: name, dir: dir})
}
