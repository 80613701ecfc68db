package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/console"
	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/journal"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/host/treasury"
	"github.com/agentl-dev/agentl/lang/value"
)

func init() { suites["console"] = consoleSuite }

func consoleSuite(s *session) error {
	return s.withConsole(1_000_000, func(large string) error {
		return s.withConsole(1000, func(small string) error {
			for _, page := range []string{"/", "/inbox", "/agents/bench", "/agents/bench/runs", "/agents/bench/runs?unfinished", "/agents/bench/lineage", "/agents/bench/chain"} {
				times, err := sideBySide(func() error { return fetchPage(large, page) }, func() error { return fetchPage(small, page) })
				if err != nil {
					return err
				}
				s.within("the page `"+page+"` at a million records", times[0], "at a thousand", times[1], 2)
			}
			return nil
		})
	})
}

// withConsole gives fn the link to a console on a chain of so many records.
func (s *session) withConsole(records int, fn func(link string) error) error {
	return s.withChain(fmt.Sprint("console-", records), func(state *store.Store) error {
		const recordsInRun, runsInCommit = 10, 100
		for first := 0; first < records/recordsInRun; first += runsInCommit {
			err := state.Update(context.Background(), "bench", func(tx *store.Tx) (err error) {
				for n := first; n < first+runsInCommit && err == nil; n++ {
					err = writePaidRun(tx, fmt.Sprintf("r%012d", n), recordsInRun)
				}
				return err
			})
			if err != nil {
				return err
			}
		}
		server, err := console.Listen(0, console.Config{Store: state, Replay: host.Replay})
		if err != nil {
			return err
		}
		ctx, stop := context.WithCancel(context.Background())
		served := make(chan error)
		go func() { served <- server.Serve(ctx) }()
		err = fn(server.URL())
		stop()
		return errors.Join(err, <-served)
	})
}

// writePaidRun leaves what a finished run that paid a cent would: its row, its records and its ledger entries.
func writePaidRun(tx *store.Tx, run string, records int) error {
	const cent = value.Dollar / 100
	tx.Queue(`INSERT INTO runs (agent, id, slot, content, pass, taken_in, job, status, waits_for, effects, in_flight, holder, lease)
		VALUES ($1, $2, $2, '', 1, 1, 0, 'done', '', 1, FALSE, '', 1)`, tx.Agent(), run)
	err := errors.Join(journal.Write(tx, run, journal.Started{Key: run}), treasury.Fund(tx, cent, "owner", ""))
	key, reserveErr := treasury.Reserve(tx, &gate.Payment{Payee: "supplier", Reference: run, Amount: cent})
	err = errors.Join(err, reserveErr, treasury.Settle(tx, key))
	for range records - 2 {
		err = errors.Join(err, journal.Write(tx, run, journal.Clocked{Now: time.Now()}))
	}
	return errors.Join(err, journal.Write(tx, run, journal.Stopped{Status: journal.Done}))
}

func fetchPage(link, page string) error {
	origin, token, _ := strings.Cut(link, "/#token=")
	request, err := http.NewRequest(http.MethodGet, origin+page, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", page, response.Status)
	}
	return err
}
