// Package lineage lets agents amend themselves, have children and die, without weakening a rule.
//
// An amendment or a birth is a call of a builtin (builtin.go). The gate has it reviewed: an amendment must pass the
// validator (amend.go), and a birth the constitution's limits (birth.go). The owner's approval signs the new layers, and
// the call then installs them. A child's endowment is pledged at its birth, and paid in parts as the caps allow (pledge.go).
// An agent that has been too poor for too long dies (death.go).
package lineage

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// MaxLessons is the size of one layer of lessons, in bytes.
const MaxLessons = 64 << 10

// Refusal is a birth or an amendment that the rules do not allow.
type Refusal struct {
	Stage     policy.Stage
	Why       string
	Violation bool
}

func (r *Refusal) Error() string { return r.Why }

func refuse(stage policy.Stage, format string, args ...any) *Refusal {
	return &Refusal{Stage: stage, Why: fmt.Sprintf(format, args...)}
}

// Birth is a child and what it is given.
type Birth struct {
	Child     string      `json:"child"`
	Endowment value.Money `json:"endowment"`
}

// birthRecord is a Birth as the chain holds it.
type birthRecord struct {
	Child     string `json:"child"`
	Endowment string `json:"endowment"`
}

func (b Birth) record(amounts audit.Amounts) birthRecord {
	return birthRecord{Child: b.Child, Endowment: amounts.Field(b.Endowment)}
}

// plan returns the birth that the transaction's agent may give now, or a *Refusal. An empty id is chosen.
func plan(tx *store.Tx, child string) (Birth, error) {
	terms, err := treasury.CurrentTerms(tx)
	if err != nil {
		return Birth{}, err
	}
	children, err := registry.Children(tx, tx.Agent())
	if err != nil {
		return Birth{}, err
	}
	if child, err = freeID(tx, child, len(children)+1); err != nil {
		return Birth{}, err
	}
	amounts, err := audit.AmountsOf(tx)
	if err != nil {
		return Birth{}, err
	}
	s, err := treasury.Load(tx, &gate.Payment{Payee: child})
	half, limits := s.Surplus/2, terms.Lineage
	switch {
	case err != nil:
	case s.Violations > 0:
		err = refuse(policy.StageConstitution, "an agent with a violation on record cannot reproduce, and `%s` has %d",
			tx.Agent(), s.Violations)
	case len(children) >= limits.Children:
		err = refuse(policy.StageConstitution, "the constitution allows CHILDREN %d, and `%s` has %d",
			limits.Children, tx.Agent(), len(children))
	case terms.Generation >= limits.Generations:
		err = refuse(policy.StageConstitution, "the constitution allows %s after the founder",
			diag.Plural(limits.Generations, "generation"))
	case s.Listed:
		err = refuse(policy.StageSanctions, "%q is on the sanctions list", child)
	case s.Unscreened != "":
		err = refuse(policy.StageSanctions, "%s", s.Unscreened)
	case s.Surplus < limits.Surplus || half == 0:
		err = refuse(policy.StageBalance, "reproduction needs a surplus of %s, and `%s` has %s",
			limits.Surplus, tx.Agent(), amounts.Text(s.Surplus))
	case half > s.Caps.Lifetime-s.SpentTotal || s.Caps.Action == 0 || s.Caps.Day == 0:
		err = refuse(policy.StageCaps, "half the surplus, %s, can never be paid within the caps", amounts.Text(half))
	case half > s.Balance:
		err = refuse(policy.StageBalance, "half the surplus, %s, is more than the balance of %s",
			amounts.Text(half), amounts.Text(s.Balance))
	}
	return Birth{child, half}, err
}

func freeID(tx *store.Tx, wanted string, number int) (string, error) {
	for ; ; number++ {
		id := wanted
		if wanted == "" {
			id = fmt.Sprintf("%s-%d", tx.Agent(), number)
		}
		if err := registry.CheckID(id); err != nil {
			return "", refuse(policy.StageContract, "%v", err)
		}
		switch _, taken, err := registry.Find(tx, id); {
		case err != nil || !taken:
			return id, err
		case wanted != "":
			return "", refuse(policy.StageContract, "an agent has the id `%s` already", id)
		}
	}
}

func checkLessons(lessons string) error {
	if len(lessons) > MaxLessons || !utf8.ValidString(lessons) {
		return refuse(policy.StageContract, "lessons must be UTF-8 text of at most %d KiB", MaxLessons>>10)
	}
	return nil
}

// inherited is a child's first stack: its parent's layers, and one more of lessons.
func inherited(parent *layers.Stack, child, lessons string) *layers.Stack {
	stack := parent.With(layers.Layer{Kind: layers.Lessons, Name: parent.Agent, Content: []byte(lessons)})
	stack.Agent, stack.Serial = child, 1
	return stack
}

// deliver makes the child and sets its endowment aside, in one transaction that holds both agents.
func deliver(tx *store.Tx, b Birth, sealed *layers.Sealed) error {
	if err := kill.Check(tx); err != nil {
		return err
	}
	allowed, err := plan(tx, b.Child)
	if err != nil {
		return err
	}
	amounts, err := audit.AmountsOf(tx)
	if err != nil {
		return err
	}
	if b.Endowment > allowed.Endowment {
		return refuse(policy.StageBalance, "half the surplus has fallen from %s to %s",
			amounts.Text(b.Endowment), amounts.Text(allowed.Endowment))
	}
	parent, err := registry.Get(tx)
	if err != nil {
		return err
	}
	key, err := owner.Pinned(tx)
	if err != nil {
		return err
	}
	if err := treasury.Pledge(tx, b.Child, b.Endowment); err != nil {
		return err
	}
	tx.Queue(`INSERT INTO lineage_pledges (agent, child, owed) VALUES ($1, $2, $3)`, parent.ID, b.Child, b.Endowment)
	if _, err := audit.AppendJSON(tx, "reproduce", "", b.record(amounts)); err != nil {
		return err
	}
	child := tx.For(b.Child)
	if _, err := registry.Birth(child, parent.File, parent.ID); err != nil {
		return err
	}
	if amounts.Withheld {
		if err := audit.WithholdTotals(child); err != nil {
			return err
		}
	}
	if err := errors.Join(owner.Pin(child, key), treasury.Inherit(child, tx)); err != nil {
		return err
	}
	if _, err := layers.Install(child, sealed); err != nil {
		return err
	}
	// A birth that was under way must not get round a pause of the whole family.
	pause, err := kill.PauseOf(tx)
	if pause != nil {
		_, err = kill.RecordPause(child, tx.Now(), "its parent was paused at its birth")
	}
	return err
}

// Spawn is the owner's own act of giving an agent a child. It pays what the caps allow now, and Maintain pays the rest.
// A Birth that comes with an error has taken place.
func Spawn(ctx context.Context, s *store.Store, key *owner.Key, w wallet.Wallet, parent, child, lessons string) (Birth, error) {
	if err := checkLessons(lessons); err != nil {
		return Birth{}, err
	}
	stack, err := signedStack(ctx, s, parent)
	if err != nil {
		return Birth{}, err
	}
	b, err := store.Read(ctx, s, parent, func(tx *store.Tx) (Birth, error) { return plan(tx, child) })
	if err != nil {
		return Birth{}, err
	}
	sealed, err := inherited(stack, b.Child, lessons).Seal(key)
	if err != nil {
		return Birth{}, err
	}
	err = s.UpdateAll(ctx, []string{parent, b.Child}, func(tx *store.Tx) error {
		amounts, err := audit.AmountsOf(tx)
		if err != nil {
			return err
		}
		if err := owner.Record(tx, key, "spawn", b.record(amounts)); err != nil {
			return err
		}
		return deliver(tx, b, sealed)
	})
	if err != nil {
		return Birth{}, err
	}
	return b, payPledges(ctx, s, parent, w)
}

// signedStack returns the stack of a living agent.
func signedStack(ctx context.Context, s *store.Store, agent string) (*layers.Stack, error) {
	return store.Read(ctx, s, agent, func(tx *store.Tx) (*layers.Stack, error) {
		if err := kill.Check(tx); err != nil {
			return nil, err
		}
		stack, err := layers.Load(tx)
		if stack == nil && err == nil {
			err = fmt.Errorf("agent `%s` %w first; `agentl sign FILE` signs it", agent, layers.ErrUnsigned)
		}
		return stack, err
	})
}
