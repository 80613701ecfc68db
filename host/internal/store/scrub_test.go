package store_test

import (
	"sync"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

func TestScrubsWaitForEachOther(t *testing.T) {
	place := storetest.Folder(t)
	// With this much to copy, one process is still emptying the log when the next comes to it.
	fill := exec(`INSERT INTO run_sources (agent, digest, bundle) VALUES ('a', 'd', $1)`, make([]byte, 2<<20))
	storetest.Update(t, place.Open(t), "a", fill)
	var scrubbing sync.WaitGroup
	for range 4 {
		s := place.Open(t)
		scrubbing.Go(func() {
			for range 5 {
				if err := s.Scrub(t.Context()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	scrubbing.Wait()
}
