package project

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

// FuzzScenarios claims that a program which passes the checker never crashes the engine, and runs the same way twice.
func FuzzScenarios(f *testing.F) {
	seeds, _ := filepath.Glob("../../cmd/agentl/testdata/conformance/*/*.agent")
	if len(seeds) == 0 {
		f.Fatal("no seed programs")
	}
	for _, seed := range seeds {
		text, err := os.ReadFile(seed)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := FromFiles("a.agent", map[string][]byte{"a.agent": text})
		if err != nil || p.Err() != nil {
			return
		}
		for _, agent := range p.Program.Agents {
			for _, scenario := range agent.Scenarios {
				if scenario.Within.Value > 20 {
					return // it may take as long as it asks for
				}
			}
		}
		options := TestOptions{Trace: true, Coverage: true}
		if first, second := p.Test(options), p.Test(options); !reflect.DeepEqual(first, second) {
			t.Errorf("two runs differ:\n%v\n%v", first, second)
		}
		p.Mutate()
	})
}
