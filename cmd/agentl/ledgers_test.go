package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentl-dev/agentl/host/admin"
)

// editedMark is the file by which `edit-store` says that a script's ledgers may be false.
const editedMark = ".store-was-edited"

// checkLedgers ends every script. Whatever agentl itself has done to a store, no ledger in it may be called false.
func checkLedgers(env *testscript.Env) {
	if _, err := os.Stat(filepath.Join(env.WorkDir, editedMark)); err == nil {
		return
	}
	var states []string
	if env.Getenv("AGENTL_LOCAL_STATE") != "" {
		states = append(states, env.Getenv("AGENTL_STATE"))
	}
	databases, _ := filepath.Glob(filepath.Join(env.WorkDir, "*", "agentl.db"))
	for _, database := range databases {
		states = append(states, filepath.Dir(database))
	}
	for _, state := range states {
		if err := falseLedgerIn(context.Background(), state); err != nil {
			env.T().Fatal(err)
		}
	}
}

// falseLedgerIn passes over what cannot be read, since some scripts spoil their store.
func falseLedgerIn(ctx context.Context, location string) error {
	state, _ := admin.Open(ctx, admin.Config{State: location})
	if state == nil {
		return nil
	}
	defer state.Close()
	agents, _ := state.Agents(ctx)
	for _, agent := range agents {
		if differs, ok := errors.AsType[*admin.LedgerError](state.VerifyLedger(ctx, agent.ID)); ok {
			return differs
		}
	}
	return nil
}
