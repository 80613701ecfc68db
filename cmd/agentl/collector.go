package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/urfave/cli/v2"
)

// Paces of the garbage collector, as GOGC gives them: by how many percent the heap may grow between two collections.
const (
	usualPace = 100
	// searchingPace is for the commands that play scenarios or ask the solver. Each play or query is garbage as soon as it ends,
	// while the programs and formulas stay, so at the usual pace a fifth of the time goes on marking those again and again.
	searchingPace = 200
	// smallHeapPace holds as long as it lets the heap grow to no more than smallHeap bytes. Most commands end before that.
	smallHeapPace = 400
	smallHeap     = 160 << 20
)

// paceForSearch prepares a command that plays scenarios or asks the solver.
func paceForSearch(*cli.Context) error {
	pace(searchingPace)
	return nil
}

// paceOnceCollected prepares any other command, except those that run agents, which may live for months. Setting the pace stops
// every thread, which a command that ends before its first collection is spared.
func paceOnceCollected(*cli.Context) error {
	afterNextCollection(func() { pace(usualPace) })
	return nil
}

// pace has the collector run seldom while the heap is small, and at the given pace once memory matters.
func pace(largeHeapPace int) {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(smallHeapPace)
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	if memory.NextGC > smallHeap {
		debug.SetGCPercent(largeHeapPace)
		return
	}
	afterNextCollection(func() { pace(largeHeapPace) })
}

// How many bytes the heap of a command that runs agents may fill before it is collected, however little of it is in use.
// At the usual pace, such a heap would be collected every thirty actions or so.
const (
	guardHeap = 8 << 20 // a machine may have a guard for each of its clients
	runsHeap  = 24 << 20
)

// paceOnceRunning prepares a command that runs agents.
func paceOnceRunning(command string) {
	switch {
	case os.Getenv("GOGC") != "":
	case command == "guard":
		keepPace(guardHeap, usualPace)
	default:
		keepPace(runsHeap, usualPace)
	}
}

// keepPace lets a small heap grow to the given size, and keeps the usual pace for a large one. It looks again after each collection.
func keepPace(heap uint64, current int) {
	afterNextCollection(func() {
		next := paceToReach(heap, liveHeap(current))
		if next != current {
			debug.SetGCPercent(next)
		}
		keepPace(heap, next)
	})
}

// liveHeap works back from the collector's goal at the current pace. It overstates a tiny heap, which changes no pace.
// The package runtime/metrics would tell it outright, but adds more to the start of every command than all of OpenTelemetry.
func liveHeap(current int) uint64 {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return memory.NextGC * 100 / uint64(100+current) //nolint:gosec // a pace is positive
}

// paceToReach moves in steps, so that the pace seldom has to be set.
func paceToReach(heap, live uint64) int {
	// The runtime takes a heap for no smaller than this, times the pace.
	const leastHeap, step = 4 << 20, 25
	growth := int(100*heap/max(live, 1)) - 100
	growth = min(growth, int(100*heap/leastHeap))
	return max(growth/step*step, usualPace)
}

// afterNextCollection learns of a collection from an object that nothing refers to.
func afterNextCollection(then func()) {
	runtime.AddCleanup(new(*byte), func(then func()) { then() }, then)
}
