//go:build integration

package guard_test

import (
	"testing"

	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

func TestAMoveTakesOpenCallsAlong(t *testing.T) {
	r := newRigAt(t, storetest.Folder(t), office, "", "read", "send", "wipe", "burn")
	old := r.start()
	old.call("send", toStranger, "Pending")
	r.decide(true)
	r.want(old.send(t.Context(), "send", toAnn), `{"n":1}`)
	old.stop()

	server := storetest.New(t)
	t.Setenv("AGENTL_LOCAL_STATE", server.LocalDir)
	must(r.owner.Move(t.Context(), "g", server.Location))

	r.use(server)
	if tasks := r.number(`SELECT count(*) FROM river_job`); tasks != 0 {
		t.Fatalf("%d of the guard's runs were queued for workers", tasks)
	}
	moved := r.start()
	moved.call("send", toAnn, `{"n":1}`)
	moved.call("send", toStranger, `{"n":2}`)
	r.audit()
}
