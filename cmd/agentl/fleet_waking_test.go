//go:build integration && unix

package main

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestAnImportOfSanctionsWakesTheRunsThatWaitForAList(t *testing.T) {
	r := newRig(t)
	r.agentl(0, "sign", "payer.agent")
	r.agentl(0, "fund", "payer", "1000")
	r.agentl(0, "submit", "payer.agent", "--input", r.invoices("a", 1, "1.00"))
	worker := r.worker()
	r.until("the run waits for a list", func() bool { return strings.Contains(worker.log(), "there is no sanctions list") })

	// The next try is put off as after many setbacks, so that only the import can bring it.
	database, err := pgx.Connect(t.Context(), r.place.Location)
	if err != nil {
		t.Fatal(err)
	}
	defer database.Close(t.Context())
	r.until("its next try is an hour away", func() bool {
		changed, err := database.Exec(t.Context(), `UPDATE river_job SET state = 'scheduled', scheduled_at = now() + interval '1 hour'
			WHERE state IN ('available', 'scheduled') AND scheduled_at > now()`)
		if err != nil {
			t.Fatal(err)
		}
		return changed.RowsAffected() == 1
	})
	r.agentl(0, "sanctions", "import", "list.txt")
	r.until("the invoice is paid", func() bool { return r.paid() == 1 })
}
