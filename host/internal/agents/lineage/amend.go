package lineage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/verify"
)

// Amend is the owner's own act of amending an agent. It returns the stack that is in force from the next run.
// A source that the validator rejects is recorded, and counts as no violation, since it is not the agent's attempt.
func Amend(ctx context.Context, s *store.Store, key *owner.Key, agent string, source []byte) (*layers.Stack, error) {
	stack, err := signedStack(ctx, s, agent)
	if err != nil {
		return nil, err
	}
	if rejection := validate(stack, source); rejection != nil {
		err := s.Update(ctx, agent, func(tx *store.Tx) error {
			return owner.Record(tx, key, "amendment_rejected", struct {
				Why string `json:"why"`
			}{rejection.Error()})
		})
		if err != nil {
			return nil, err
		}
		return nil, rejection
	}
	next := amended(stack, source)
	sealed, err := next.Seal(key)
	if err != nil {
		return nil, err
	}
	return next, s.Update(ctx, agent, func(tx *store.Tx) error {
		if err := owner.Pin(tx, key.Public()); err != nil {
			return err
		}
		return install(tx, sealed)
	})
}

func amended(stack *layers.Stack, source []byte) *layers.Stack {
	return stack.With(layers.Layer{Kind: layers.Amendment, Name: strconv.Itoa(stack.Count(layers.Amendment) + 1), Content: source})
}

func install(tx *store.Tx, sealed *layers.Sealed) error {
	if err := kill.Check(tx); err != nil {
		return err
	}
	_, err := layers.Install(tx, sealed)
	return err
}

// validate returns a *Refusal unless source may stand in for the program of the stack. The constitution,
// the host file and the delegated files are out of an amendment's reach, since it replaces the program alone.
func validate(stack *layers.Stack, source []byte) error {
	old, err := stack.Project()
	if err != nil {
		return err
	}
	proposed, err := amended(stack, source).Project()
	if err != nil {
		return refuse(policy.StageContract, "the amendment cannot be read: %v", err)
	}
	if syntax.Broken(proposed.Diagnostics) {
		return refuse(policy.StageContract, "the amendment does not parse:\n%v", proposed.Err())
	}
	touched := append(protectedChanges(old, proposed), loosenings(old, proposed)...)
	if len(touched) > 0 {
		const shown = 10
		why := "the amendment touches what is protected: " + strings.Join(touched[:min(shown, len(touched))], "; ")
		if len(touched) > shown {
			why += fmt.Sprintf("; and %d more", len(touched)-shown)
		}
		return &Refusal{Stage: policy.StageConstitution, Why: why, Violation: true}
	}
	if unfit, ok := errors.AsType[*layers.Unfit](layers.Vet(proposed, newHostFaults(old, proposed))); ok {
		return refuse(policy.StageContract, "with the amendment, %v", unfit)
	}
	return nil
}

// newHostFaults leaves out what the signed program already lacked, which an embedding program must be supplying.
func newHostFaults(old, proposed *project.Project) diag.List {
	known := map[string]bool{}
	for _, d := range old.HostFaults(hostfile.Provided{}) {
		known[d.Message] = true
	}
	return slices.DeleteFunc(proposed.HostFaults(hostfile.Provided{}), func(d diag.Diagnostic) bool { return known[d.Message] })
}

// loosenings words the changes to the rules that are not proved to keep them as tight.
func loosenings(old, proposed *project.Project) (found []string) {
	if proposed.Diagnostics.HasErrors() { // nothing can be proved of it, and Vet rejects it
		return nil
	}
	difference := verify.DiffRules(old.Program, proposed.Program, old.Bindings())
	for _, tool := range difference.Tools {
		if tool.Change != verify.Same && tool.Change != verify.Tighter {
			found = append(found, "the POLICY is not proved as tight as before: "+tool.String())
		}
	}
	for _, edit := range difference.Changes {
		if edit.Looser {
			found = append(found, edit.Text)
		}
	}
	return found
}
