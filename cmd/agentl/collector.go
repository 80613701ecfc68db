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

// afterNextCollection learns of a collection from an object that nothing refers to.
func afterNextCollection(then func()) {
	runtime.AddCleanup(new(*byte), func(then func()) { then() }, then)
}
