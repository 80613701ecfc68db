package console_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
)

func TestPauseAndResume(t *testing.T) {
	r := newRig(t, "")
	r.live("", "Silo Storage")
	r.want(http.StatusOK, "/agents/payer/pause", nil, "Pause payer?", "living descendants: child")
	form := url.Values{"reason": {"<b>a drill</b>"}, "descendants": {"on"}}
	r.want(http.StatusOK, "/agents/payer/pause", form, "payer is paused; child is paused")
	r.want(http.StatusOK, "/agents/payer/pause", nil, "Resume payer?", "&lt;b&gt;a drill", "paused descendants: child")
	r.want(http.StatusOK, "/", nil, "is-paused", "2 alive")
	r.want(http.StatusOK, "/agents/payer/resume", url.Values{}, "payer is resumed", "still paused")
	if payer, child := r.status("payer").State, r.status("child").State; payer != registry.Alive || child != registry.Paused {
		t.Errorf("the payer is %s, and its child %s", payer, child)
	}
}
