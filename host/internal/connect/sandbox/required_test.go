//go:build integration && linux

package sandbox

import "testing"

// The other tests skip where nothing can be confined. In CI that must not pass for success.
func TestThisSystemConfines(t *testing.T) {
	if level := Probe(); !level.Confines() {
		t.Fatal(level)
	}
}
