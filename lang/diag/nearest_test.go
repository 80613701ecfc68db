package diag_test

import (
	"testing"

	"github.com/agentl-dev/agentl/lang/diag"
)

func TestNearest(t *testing.T) {
	known := []string{"send", "sell", "refund", "refund_all", "to", "wind.knots"}
	for name, want := range map[string]string{
		"sned": "send", "SEND": "send", "refnd": "refund", "refund_al": "refund_all", "wnid.knot": "wind.knots",
		"go": "", "sort": "", "reboot": "", "": "",
	} {
		if got := diag.Nearest(name, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}
