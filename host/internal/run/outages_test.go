package run

import "testing"

func TestARowIsInTheOrderInWhichCallsLeft(t *testing.T) {
	// Each letter is a call: f fails, s is skipped, and a dot is answered or still under way. The last to leave ends first.
	for calls, stops := range map[string]bool{"fffff": true, "ffff": false, "ff.fff.ffff": false, ".ffsfff.": true} {
		var o outages
		var begun []serviceCall
		for range calls {
			begun = append(begun, o.begin("a service", false))
			o.begin("another service", false)
		}
		for i := len(calls) - 1; i >= 0; i-- {
			switch calls[i] {
			case 'f':
				begun[i].fail("down")
			case 's':
				begun[i].skip()
			}
		}
		if o.enough() != stops {
			t.Errorf("%s: the batch stops: %t, want %t", calls, o.enough(), stops)
		}
	}
}
