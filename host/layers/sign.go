package layers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/verify"
)

// Unfit is why a program may not be signed: it fails check, test or verify.
type Unfit struct {
	Command  string
	Findings []string
}

func (u *Unfit) Error() string {
	return fmt.Sprintf("the program fails `agentl %s`:\n  %s", u.Command, strings.Join(u.Findings, "\n  "))
}

// Vet returns an *Unfit unless the project passes check, test and verify as a signed agent.
// The caller says where the host file does not fit, since an embedding program may supply what it leaves out.
func Vet(p *project.Project, hostFaults diag.List) error {
	lines := errorsIn(p.Diagnostics)
	if p.HasHost {
		lines = append(lines, errorsIn(hostFaults)...)
	}
	if len(lines) == 0 {
		lines = objections(p)
	}
	if len(lines) > 0 {
		return &Unfit{Command: "check", Findings: lines}
	}
	for _, red := range p.Test(project.TestOptions{}).Red() {
		lines = append(lines, fmt.Sprintf("%s:%d: SCENARIO %s: %s", red.File, red.Line, red.Name, strings.Join(red.Reasons, "; ")))
	}
	if len(lines) > 0 {
		return &Unfit{Command: "test", Findings: lines}
	}
	if report := p.Verify(verify.Options{}); report.Fails() {
		for _, theorem := range report.Failures() {
			lines = append(lines, theorem.String())
		}
		return &Unfit{Command: "verify", Findings: lines}
	}
	return nil
}

func errorsIn(findings diag.List) (lines []string) {
	for _, d := range findings.Errors() {
		lines = append(lines, d.String())
	}
	return lines
}

// objections finds the tools that signing would make unusable, since a signed agent's side effects each need a category.
func objections(p *project.Project) (lines []string) {
	for _, agent := range p.Program.Agents {
		law := p.Constitution(agent)
		for _, tool := range agent.Tools {
			if objection := law.Object(tool, true); objection != nil {
				lines = append(lines, fmt.Sprintf("%s:%d: %s; %s",
					agent.Source.Name, agent.Source.LineOf(objection.Span.Start), objection.Message, objection.Help))
			}
		}
	}
	return lines
}

// Provided names the tools and sensors that an embedding program supplies as functions, and the host file need not bind.
type Provided = hostfile.Provided

// Signing is what Sign did.
type Signing struct {
	// Before is nil at the first signing, and when the stack in force could not be trusted. It is After if nothing had changed.
	Before, After *Stack
	// Lowered are the caps that went down, each from its Value to its Limit. No signing can raise them again.
	Lowered []constitution.Excess
}

// Sign vets the files of a project and signs them for an agent, which is born if it is new and by default bears the AGENT's name.
// Lessons stay. So do amendments, unless the program itself has changed, which they would hide.
func Sign(
	ctx context.Context, s *store.Store, key *owner.Key, id, file string, p *project.Project, provided Provided,
) (Signing, error) {
	return SignAs(ctx, s, key, Enrolment{ID: id, File: file}, p, provided)
}

// SignAs is Sign for a caller that may take an id over from another file.
func SignAs(ctx context.Context, s *store.Store, key *owner.Key, as Enrolment, p *project.Project, provided Provided) (Signing, error) {
	if err := Vet(p, p.HostFaults(provided)); err != nil {
		return Signing{}, err
	}
	terms, err := termsOf(p)
	if err != nil {
		return Signing{}, err
	}
	agent, err := Enroll(ctx, s, p, as)
	if err != nil {
		return Signing{}, err
	}
	if terms.Salt, err = saltOf(key, agent.ID); err != nil {
		return Signing{}, err
	}
	signing, err := store.Read(ctx, s, agent.ID, func(tx *store.Tx) (Signing, error) { return draft(tx, p) })
	if err != nil {
		return Signing{}, err
	}
	var sealed *Sealed
	if signing.After != signing.Before {
		if sealed, err = signing.After.vetAndSeal(key, provided); err != nil {
			return Signing{}, err
		}
	}
	if err := succeed(ctx, s, agent.ID, p, true); err != nil {
		return Signing{}, err
	}
	err = s.Update(ctx, agent.ID, func(tx *store.Tx) (err error) {
		if err := kill.Check(tx); err != nil {
			return err
		}
		if err := owner.Pin(tx, key.Public()); err != nil {
			return err
		}
		if signing.Lowered, err = adoptLowering(tx, terms); err != nil {
			return err
		}
		if sealed == nil {
			return nil
		}
		_, err = Install(tx, sealed)
		return err
	})
	if err == nil && sealed != nil && p.Program.Agents[0].IsGuard {
		time.Sleep(FreshFor) // so that no call which is sent after this returns is judged by the old rules
	}
	return signing, err
}

// adoptLowering puts terms in force, and returns the caps that they have lowered.
func adoptLowering(tx *store.Tx, terms treasury.Terms) ([]constitution.Excess, error) {
	before, err := treasury.CurrentTerms(tx)
	if err != nil {
		return nil, err
	}
	return before.Caps.Above(terms.Caps), treasury.Adopt(tx, terms)
}

// FreshFor is how long the runs of a busy process share one look at what is signed.
const FreshFor = 100 * time.Millisecond

// saltOf needs the owner's key, and gives the same in every store, so that a shop knows a payment again when a store is lost.
func saltOf(key *owner.Key, agent string) (string, error) {
	signature, err := key.Sign(saltDomain, []byte(agent))
	return hashOf([]byte(signature)), err
}

func draft(tx *store.Tx, p *project.Project) (Signing, error) {
	before, err := Load(tx)
	if _, refused := errors.AsType[*Refusal](err); err != nil && !refused {
		return Signing{}, err
	}
	serial, err := Serial(tx)
	after := &Stack{Agent: tx.Agent(), Serial: serial + 1, Version: constitutionOf(p).Version, Layers: Files(p)}
	if before == nil {
		return Signing{After: after}, err
	}
	if len(before.Compare(after.Layers)) == 0 {
		return Signing{Before: before, After: before}, err
	}
	sameProgram := slices.Equal(before.ofKind(Program)[0].Content, p.Files[p.Name])
	for _, layer := range before.Layers {
		if layer.Kind == Lessons || layer.Kind == Amendment && sameProgram {
			after.Layers = append(after.Layers, layer)
		}
	}
	return Signing{Before: before, After: after}, err
}

// vetAndSeal vets the amended program too, since that is what will run under the new files.
func (s *Stack) vetAndSeal(key *owner.Key, provided Provided) (*Sealed, error) {
	if s.Count(Amendment) > 0 {
		amended, err := s.Project()
		if err == nil {
			err = Vet(amended, amended.HostFaults(provided))
		}
		if err != nil {
			return nil, fmt.Errorf("with its last amendment, %w", err)
		}
	}
	return s.Seal(key)
}

// Change is how one layer of a signing stands to the stack before.
type Change struct {
	Kind   Kind   `json:"kind"`
	Name   string `json:"name"`
	Hash   string `json:"sha256"`
	Change string `json:"change"` // new, changed, unchanged or removed
	Before []byte `json:"-"`
	After  []byte `json:"-"`
}

// Changes lists the layers that are now signed, and then those that no longer are.
func (s Signing) Changes() []Change {
	var before []Layer
	if s.Before != nil {
		before = s.Before.Layers
	}
	unmatched := map[string]Layer{}
	for _, layer := range before {
		unmatched[layer.identity()] = layer
	}
	var changes []Change
	for _, layer := range s.After.Layers {
		old, existed := unmatched[layer.identity()]
		delete(unmatched, layer.identity())
		change := Change{
			Kind: layer.Kind, Name: layer.Name, Hash: hashOf(layer.Content), Change: "new", Before: old.Content, After: layer.Content,
		}
		if existed && slices.Equal(old.Content, layer.Content) {
			change.Change = "unchanged"
		} else if existed {
			change.Change = "changed"
		}
		changes = append(changes, change)
	}
	for _, layer := range before {
		if _, gone := unmatched[layer.identity()]; gone {
			changes = append(changes, Change{
				Kind: layer.Kind, Name: layer.Name, Hash: hashOf(layer.Content), Change: "removed", Before: layer.Content,
			})
		}
	}
	return changes
}
