package lineage

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// A builtin takes three steps, which may lie days apart in different processes, because a run never has the owner's key.
// Its Review writes a proposal and asks the owner, Endorse signs the new layers as the owner approves, and Carry installs them.

// proposal is a row of lineage_proposals.
type proposal struct {
	Builtin string
	Serial  int // of the stack that it builds on
	Birth
	Sealed []byte
	DoneBy string // the idempotency key of the action that carried it out
}

// request is one call of a builtin. Its text is the source or the lessons.
type request struct{ run, tool, text string }

func textOf(args value.Value) string {
	for _, name := range []string{"source", "lessons"} {
		if arg := args.Field(name); arg.Defined() {
			return arg.Text()
		}
	}
	if fields := args.Fields(); len(fields) > 0 {
		return fields[0].Value.Text()
	}
	return ""
}

func (r request) subject() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(r.text))) }

const ofRequest = ` WHERE agent = $1 AND run = $2 AND tool = $3 AND subject = $4`

// find returns the zero proposal if there is none.
func (r request) find(tx *store.Tx) (proposal, error) {
	p, _, err := store.Find[proposal](tx, `SELECT builtin, serial, child, endowment, sealed, done_by FROM lineage_proposals`+ofRequest,
		tx.Agent(), r.run, r.tool, r.subject())
	return p, err
}

func (r request) save(tx *store.Tx, p proposal) {
	tx.Queue(`INSERT INTO lineage_proposals (agent, run, tool, subject, builtin, serial, child, endowment, sealed, done_by)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (agent, run, tool, subject)
		DO UPDATE SET builtin = $5, serial = $6, child = $7, endowment = $8, sealed = $9, done_by = $10`,
		tx.Agent(), r.run, r.tool, r.subject(), p.Builtin, p.Serial, p.Child, p.Endowment, p.Sealed, p.DoneBy)
}

// Review is a builtin's stage of the gate, inside its transaction. It refuses or asks for the owner, and never allows by itself.
type Review = func(tx *store.Tx, run string) (gate.Review, error)

// Examine does the slow part of reviewing a call of a builtin, and returns the rest.
func Examine(ctx context.Context, s *store.Store, agent, tool, builtin string, args value.Value) (Review, error) {
	stack, err := signedStack(ctx, s, agent)
	if err != nil {
		return nil, err
	}
	text := textOf(args)
	verdict := checkLessons(text)
	if builtin == hostfile.Amend {
		verdict = validate(stack, []byte(text))
	}
	return func(tx *store.Tx, run string) (gate.Review, error) {
		reason, err := gate.Reason{}, verdict
		if err == nil {
			reason, err = propose(tx, request{run, tool, text}, proposal{Builtin: builtin, Serial: stack.Serial})
		}
		if refusal, refused := errors.AsType[*Refusal](err); refused {
			reason := gate.Reason{Stage: refusal.Stage, Why: refusal.Why}
			return gate.Review{Verdict: policy.Denied, Reason: reason, Violation: refusal.Violation}, nil
		}
		return gate.Review{Verdict: policy.NeedsApproval, Reason: reason}, err
	}, nil
}

// propose keeps to what the owner was already asked for as long as that is allowed, so that a growing surplus does not ask again and again.
func propose(tx *store.Tx, r request, p proposal) (gate.Reason, error) {
	asked, err := r.find(tx)
	if err == nil && p.Builtin == hostfile.Reproduce {
		p.Birth, err = plan(tx, "")
	}
	if err != nil {
		return gate.Reason{}, err
	}
	amounts, err := audit.AmountsOf(tx)
	if err != nil {
		return gate.Reason{}, err
	}
	sameLayers := asked.Serial == p.Serial && asked.DoneBy == "" && asked.Child == p.Child
	switch {
	case sameLayers && asked.Endowment <= p.Endowment:
		p = asked
	case sameLayers && amounts.Withheld:
		p.Sealed = asked.Sealed // the owner was asked for no figure, so the approval holds for a smaller one
		r.save(tx, p)
	default:
		r.save(tx, p)
	}
	why := fmt.Sprintf("it would sign this source, which the validator has passed, on top of stack %d as the program of the next run",
		p.Serial)
	if p.Builtin == hostfile.Reproduce {
		why = fmt.Sprintf("it would sign stack %d and these lessons for a child, `%s`, and give it %s, half the surplus",
			p.Serial, p.Child, amounts.Text(p.Endowment))
	}
	reason := gate.Reason{Stage: policy.StageApproval, Why: why, Rule: why}
	if p.Builtin == hostfile.Reproduce {
		reason.Why += "; its caps and limits will count none of its parent's calls"
	}
	return reason, nil
}

// Endorse signs the layers that an action which the owner is approving would put in force. For any other tool it does nothing.
func Endorse(ctx context.Context, s *store.Store, key *owner.Key, agent, run, tool string, args value.Value) error {
	r := request{run, tool, textOf(args)}
	p, err := store.Read(ctx, s, agent, r.find)
	if err != nil || p.Builtin == "" || p.DoneBy != "" {
		return err
	}
	stack, err := signedStack(ctx, s, agent)
	if err != nil || stack.Serial != p.Serial { // then the run finds its reasons changed, and asks again
		return err
	}
	next := inherited(stack, p.Child, r.text)
	if p.Builtin == hostfile.Amend {
		// The owner's key signs only what was validated where the key is.
		if err := validate(stack, []byte(r.text)); err != nil {
			return err
		}
		next = amended(stack, []byte(r.text))
	}
	sealed, err := next.Seal(key)
	if err != nil {
		return err
	}
	text, err := json.Marshal(sealed)
	if err != nil {
		return err
	}
	return s.Update(ctx, agent, func(tx *store.Tx) error {
		tx.Queue(`UPDATE lineage_proposals SET sealed = $7`+ofRequest+` AND serial = $5 AND child = $6`,
			agent, r.run, r.tool, r.subject(), p.Serial, p.Child, text)
		return owner.Pin(tx, key.Public())
	})
}

// Carry carries out a permitted call of a builtin. It is idempotent.
func Carry(ctx context.Context, s *store.Store, w wallet.Wallet, permit gate.Permit, run string) gate.Result {
	order, err := permit.Redeem()
	if err != nil {
		return gate.Result{Ending: gate.Unavailable, Detail: err.Error()}
	}
	return carry(ctx, s, w, order, run)
}

func carry(ctx context.Context, s *store.Store, w wallet.Wallet, order gate.Order, run string) gate.Result {
	r := request{run, order.Tool, textOf(order.Args)}
	p, err := store.Read(ctx, s, order.Agent, r.find)
	if err == nil && p.DoneBy != order.Key {
		err = enact(ctx, s, order, r, p)
	}
	switch {
	case errors.As(err, new(*Refusal)) || errors.As(err, new(*layers.Refusal)):
		return gate.Result{Ending: gate.Declined, Detail: err.Error()}
	case err != nil:
		return gate.Result{Ending: gate.Unknown, Detail: err.Error()}
	case p.Builtin == hostfile.Amend:
		return gate.Result{Ending: gate.Done, Outputs: value.Record(value.Field{Name: "stack", Value: value.Int(int64(p.Serial + 1))})}
	}
	_ = payPledges(ctx, s, order.Agent, w) // the money is set aside, and Maintain goes on with it at the next tick
	return gate.Result{Ending: gate.Done, Outputs: value.Record(
		value.Field{Name: "child", Value: value.String(p.Child)}, value.Field{Name: "endowment", Value: value.Amount(p.Endowment)})}
}

func enact(ctx context.Context, s *store.Store, order gate.Order, r request, p proposal) error {
	var sealed layers.Sealed
	if json.Unmarshal(p.Sealed, &sealed) != nil {
		return refuse(policy.StageApproval, "the owner's approval has not signed the new layers")
	}
	agents := []string{order.Agent}
	if p.Child != "" {
		agents = append(agents, p.Child)
	}
	return s.UpdateAll(ctx, agents, func(tx *store.Tx) error {
		p.Sealed, p.DoneBy = nil, order.Key
		r.save(tx, p)
		if p.Builtin == hostfile.Reproduce {
			return deliver(tx, p.Birth, &sealed)
		}
		return install(tx, &sealed)
	})
}

// EraseProposals removes the lessons and amendments that a finished run proposed. One that took effect is a signed layer by now.
func EraseProposals(tx *store.Tx, run string) {
	tx.Queue(`DELETE FROM lineage_proposals WHERE agent = $1 AND run = $2`, tx.Agent(), run)
}
