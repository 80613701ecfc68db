package main

import "testing"

func TestOnlyASmallHeapIsCollectedLater(t *testing.T) {
	const mebibyte = 1 << 20
	for live, want := range map[uint64]int{0: 600, 2 * mebibyte: 600, 6 * mebibyte: 300, 12 * mebibyte: usualPace, 1 << 32: usualPace} {
		if pace := paceToReach(24*mebibyte, live); pace != want {
			t.Errorf("with %d bytes in use the pace is %d, and not %d", live, pace, want)
		}
	}
}
