package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/lineage"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/books"
	"github.com/agentl-dev/agentl/host/internal/money/sanctions"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file holds the verbs on money: funding, withdrawing, the ledger and the sanctions list.

type (
	// Deposit is money that the owner puts in, as capital or as income from outside.
	Deposit = wallet.Deposit
	// LedgerLine is one movement of money, with the balance after it.
	LedgerLine = treasury.Line
	// LedgerError says where a ledger differs from the audit chain.
	LedgerError = books.Error
	// SanctionsList describes an imported list of payees that no agent may pay.
	SanctionsList = sanctions.Metadata
)

// SanctionsMaxAge is how long after its date a sanctions list is good.
const SanctionsMaxAge = sanctions.MaxAge

// Transfer is what Fund or Withdraw did.
type Transfer struct {
	Agent   string      `json:"agent"`
	Amount  value.Money `json:"amount"`
	Balance value.Money `json:"balance"`           // afterwards
	Receipt string      `json:"receipt,omitempty"` // of income
	// Summary says in words what was done.
	Summary string `json:"-"`
}

// Fund adds to an agent's balance. A file may be funded before it has been signed or run.
func (s *State) Fund(ctx context.Context, name string, deposit Deposit) (Transfer, error) {
	if err := checkAmount(deposit.Amount); err != nil {
		return Transfer{}, err
	}
	if deposit.Receipt != "" && !deposit.Income {
		return Transfer{}, errors.New("only income has a receipt; add --income")
	}
	if _, err := s.findOrEnroll(ctx, name); err != nil && !errors.Is(err, ErrUnknownAgent) { // asOwner explains that one
		return Transfer{}, err
	}
	id, key, err := s.asOwner(ctx, name)
	if err != nil {
		return Transfer{}, err
	}
	done := Transfer{Agent: id, Amount: deposit.Amount}
	err = lineage.WithWallet(ctx, s.store, id, func(w wallet.Wallet) (err error) {
		done.Receipt, err = w.Fund(ctx, key, deposit)
		return err
	})
	if err != nil {
		return Transfer{}, err
	}
	s.retryNow(ctx, id)
	done.Summary = fmt.Sprintf("funded %s with %s", id, done.Amount)
	if deposit.Income {
		done.Summary = fmt.Sprintf("recorded %s of income for %s, under the receipt %s", done.Amount, id, source.Printable(done.Receipt))
	}
	return s.withBalance(ctx, done)
}

// Withdraw takes money back from an agent, living or not.
func (s *State) Withdraw(ctx context.Context, name string, amount value.Money) (Transfer, error) {
	if err := checkAmount(amount); err != nil {
		return Transfer{}, err
	}
	id, key, err := s.asOwner(ctx, name)
	if err != nil {
		return Transfer{}, err
	}
	err = lineage.WithWallet(ctx, s.store, id, func(w wallet.Wallet) error {
		if err := lineage.Reclaim(ctx, s.store, id); err != nil {
			return err
		}
		return w.Withdraw(ctx, key, amount)
	})
	if err != nil {
		return Transfer{}, err
	}
	return s.withBalance(ctx, Transfer{Agent: id, Amount: amount, Summary: fmt.Sprintf("withdrew %s from %s", amount, id)})
}

func checkAmount(amount value.Money) error {
	if amount <= 0 {
		return fmt.Errorf("the amount must be above zero, and is %s", amount)
	}
	return nil
}

// withBalance completes the report of a transfer. The money has moved, so an error says that too, lest the owner try again.
func (s *State) withBalance(ctx context.Context, done Transfer) (Transfer, error) {
	status, _, err := lineage.Examined(ctx, s.store, done.Agent)
	if err != nil {
		return done, fmt.Errorf("%s, and then: %w", done.Summary, err)
	}
	if !status.DiesAt.IsZero() {
		s.warn(fmt.Sprintf("%s has under %s, and dies at %s unless it earns or is funded",
			done.Agent, treasury.Subsistence, status.DiesAt.Format(time.RFC3339)))
	}
	done.Balance = status.Balance
	return done, nil
}

// Ledger calls each for every movement of an agent's money, the oldest first, and returns the last balance.
// With reveal, it also shows the payees and references that are under NEVER SEND.
// Meanwhile it holds the ledger against the chain. If they differ, it lists the entries all the same, and then fails with a *LedgerError.
func (s *State) Ledger(ctx context.Context, name string, reveal bool, each func(*LedgerLine) error) (value.Money, error) {
	agent, err := s.Find(ctx, name)
	if err != nil {
		return 0, err
	}
	verdict := make(chan error, 1)
	go func() { verdict <- s.VerifyLedger(ctx, agent.ID) }()
	balance, err := store.Read(ctx, s.store, agent.ID, func(tx *store.Tx) (value.Money, error) {
		return treasury.Statement(tx, reveal, each)
	})
	return balance, cmp.Or(<-verdict, err)
}

// VerifyLedger holds an agent's whole ledger against its chain, and fails with a *LedgerError if they differ.
// The console warns of that until a later check passes.
func (s *State) VerifyLedger(ctx context.Context, name string) error {
	agent, err := s.Find(ctx, name)
	if err != nil {
		return err
	}
	faults, err := store.Read(ctx, s.store, agent.ID, books.Check)
	if err != nil {
		return err
	}
	if faults.Count == 0 {
		s.keepFinding(ctx, agent.ID, audit.OfLedger, nil)
		return nil
	}
	first := faults.First[0]
	s.keepFinding(ctx, agent.ID, audit.OfLedger, &audit.Fault{Record: first.Record, Problem: first.Problem})
	return &LedgerError{Agent: agent.ID, Faults: faults}
}

// RebuildLedger works out an agent's totals again from its entries, and records that the owner asked for it.
// It refuses entries that the chain contradicts, since the gate would then decide by them.
func (s *State) RebuildLedger(ctx context.Context, name string) error {
	id, key, err := s.asOwner(ctx, name)
	if err != nil {
		return err
	}
	return s.store.UpdateInBulk(ctx, []string{id}, func(tx *store.Tx) error {
		faults, err := books.Check(tx)
		if err != nil {
			return err
		}
		if faults.InEntries {
			return fmt.Errorf("nothing was rebuilt: %w", &LedgerError{Agent: id, Faults: faults})
		}
		if err := owner.Record(tx, key, "rebuild", struct{}{}); err != nil {
			return err
		}
		return treasury.Rebuild(tx)
	})
}

// ImportSanctions replaces the store's list with a file of one name or address a line, or with OFAC's SDN.XML.
func (s *State) ImportSanctions(ctx context.Context, fileName string, file io.Reader) (SanctionsList, error) {
	list, err := sanctions.Read(fileName, file)
	if err != nil {
		return SanctionsList{}, err
	}
	key, err := s.keyFor(ctx, "")
	if err != nil {
		return SanctionsList{}, err
	}
	imported, err := sanctions.Import(ctx, s.store, key, list)
	if err != nil {
		return SanctionsList{}, err
	}
	agents, _ := s.Agents(ctx) // as in retryNow, the import stands
	for _, agent := range agents {
		if agent.State == Alive {
			s.retryNow(ctx, agent.ID)
		}
	}
	for _, warning := range list.Warnings {
		s.warn(warning)
	}
	if problem := imported.Problem(s.store.Now()); problem != "" {
		s.warn("only play money will move, because " + problem)
	}
	return imported, nil
}

// retryNow brings a try for the runs that may have waited for what the owner has just given.
// If they cannot be told, they find it at their next try, and what was given stands.
func (s *State) retryNow(ctx context.Context, agent string) {
	_ = s.store.Update(ctx, agent, func(tx *store.Tx) error {
		runs.RetryNow(tx)
		return nil
	})
}
