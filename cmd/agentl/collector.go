package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/urfave/cli/v2"
)

// Paces of the garbage collector, as GOGC gives them: by how many percent the heap may grow between two collections.
const (
	usualPace = 100
	// searchingPace is for the commands that play scenarios or ask the solver. Each play or query is garbage as soon as it ends,
	// while the programs and formulas stay, so at the usual pace a fifth of the time goes on marking those again and again.
	searchingPace = 200
	// smallHeapPace holds until smallHeap bytes are in use. Most commands end before that, and many need no collection at all.
	smallHeapPace = 400
	smallHeap     = 32 << 20
)

// paceCollector has a command collect seldom while its heap is small, and at the given pace once memory matters.
// The commands that run agents are left at the usual pace, since they may live for months.
func paceCollector(largeHeapPace int) cli.BeforeFunc {
	return func(*cli.Context) error {
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(smallHeapPace)
			watchHeap(largeHeapPace)
		}
		return nil
	}
}

// watchHeap looks at the heap after each collection, of which it learns by an object that nothing refers to.
func watchHeap(largeHeapPace int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	runtime.AddCleanup(new(*byte), func(struct{}) {
		metrics.Read(live)
		if live[0].Value.Uint64() < smallHeap {
			watchHeap(largeHeapPace)
			return
		}
		debug.SetGCPercent(largeHeapPace)
	}, struct{}{})
}
