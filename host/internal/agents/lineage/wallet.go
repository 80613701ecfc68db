package lineage

import (
	"context"
	"errors"
	"net/http"
	"os"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
)

// WithWallet opens an agent's wallet outside a run, as its signed host file describes it.
func WithWallet(ctx context.Context, s *store.Store, agent string, fn func(wallet.Wallet) error) error {
	return withSettings(ctx, s, agent, func(settings hostfile.Wallet, client *http.Client) error {
		w, err := wallet.Open(ctx, s, agent, settings, client)
		if err != nil {
			return err
		}
		return fn(w)
	})
}

func observe(ctx context.Context, s *store.Store, agent string) error {
	return withSettings(ctx, s, agent, func(settings hostfile.Wallet, client *http.Client) error {
		return wallet.Observe(ctx, s, agent, settings, client)
	})
}

func withSettings(ctx context.Context, s *store.Store, agent string, fn func(hostfile.Wallet, *http.Client) error) error {
	terms, err := store.Read(ctx, s, agent, treasury.CurrentTerms)
	if err != nil {
		return err
	}
	if terms.Wallet == treasury.PlayMoney {
		return fn(hostfile.Wallet{Kind: hostfile.LedgerWallet}, nil)
	}
	stack, err := store.Read(ctx, s, agent, layers.Load)
	if err != nil {
		return err
	}
	if stack == nil {
		return errors.New("a wallet on a chain is reached through the agent's signed host file; `agentl sign FILE` signs it")
	}
	p, err := stack.Project()
	if err != nil {
		return err
	}
	live, err := p.Host.Resolve(".", os.LookupEnv, "wallet")
	if err != nil {
		return err
	}
	egress := sandbox.New(sandbox.Config{Host: live})
	defer egress.Close()
	return fn(live.Wallet, egress.Client(live.Wallet.RPC, live.Wallet.Network))
}
