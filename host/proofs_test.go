package host_test

// Proofs assume some things of the values that the host hands a run. These tests hold proved claims against real runs,
// with cells from a file and outputs from the owner.

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify"
)

// mustProve demands that the claims of the rig's agent are proved.
func (r *rig) mustProve() {
	r.t.Helper()
	report := must(project.Load(r.path)).Verify(verify.Options{})
	if !slices.ContainsFunc(report.Theorems, func(t *verify.Theorem) bool { return t.Claims != nil && t.Verdict == verify.Proved }) {
		r.t.Fatalf("the claims are not proved: %v", report.Diagnostics)
	}
}

func TestNoCellBreaksAProvedClaim(t *testing.T) {
	const program = `AGENT a {
  OBSERVE { row.code }
  TOOL see { INPUT { code: %s } }
  TOOL send { INPUT { code } }
  LOOP MAX 1 { OBSERVE, see(row.code), IF row.code > %d THEN ESCALATE ELSE IF sensors.row.code.available THEN send(row.code) }
  PROVE spared { NEVER CALL send WHEN row.code == %d }
}`
	for seed, inputType := range []string{"Symbol", "String", "Any"} {
		limit := 1 + rand.New(rand.NewPCG(uint64(seed), 5)).IntN(500)
		spared := limit + 3
		r := newRig(t, fmt.Sprintf(program, inputType, limit, spared), "[input]\nfile = \"rows.csv\"\nas = \"row\"\nkey = \"id\"\n")
		rows := fmt.Sprintf("id,code\nlow,%d\n", limit)
		for i, spelling := range []string{"%d", "%d.0", "+%d", "0%d", "%de0"} {
			rows += fmt.Sprintf("r%d,"+spelling+"\n", i, spared)
		}
		r.write("rows.csv", rows)
		r.record("see", "send")
		r.mustProve()
		r.run(host.Batch{})
		sent := slices.DeleteFunc(r.calls, func(call string) bool { return !strings.HasPrefix(call, "send") })
		if len(sent) != 1 || !strings.Contains(sent[0], fmt.Sprint(limit)) {
			t.Errorf("as %s, only %d may be sent of\n%s\ngot %v", inputType, limit, rows, sent)
		}
	}
}

func TestNoResolveBreaksAProvedClaim(t *testing.T) {
	const program = `AGENT a {
  TOOL look { OUTPUT { debt: Int } SIDE_EFFECT credit_file }
  TOOL lend { }
  LOOP MAX 1 { look(), IF tools.look.ok THEN { IF %[1]s > 3 THEN ESCALATE ELSE lend() } }
  PROVE solvent { NEVER CALL lend WHEN %[1]s > 3 }
}`
	debtOf := func(v value.Value) value.Value { return value.Record(value.Field{Name: "debt", Value: v}) }
	for _, path := range []string{"debt", "look.debt", "result.debt", "result.look.debt"} {
		r := newRig(t, fmt.Sprintf(program, path), "")
		r.record("lend")
		r.config.Tools["look"] = func(context.Context, host.Order) (value.Value, error) {
			return value.Value{}, errors.New("the line went dead")
		}
		r.mustProve()
		run := r.run(host.Batch{})[0].Run
		// The owner says as little as is accepted.
		for _, outputs := range []value.Value{{}, value.Record(), debtOf(value.String("little")), debtOf(value.Int(4))} {
			_, err := adminOf(t, r.store, r.key).Resolve(t.Context(), run, admin.Finding{Done: true, Outputs: outputs})
			if err == nil {
				break
			}
		}
		r.runOnce("done look:done")
		r.wantCalls()
	}
}
