//go:build unix

package main

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentl-dev/agentl/host/hosttest"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/store"
)

func init() { suites["postgres"] = postgresSuite }

// postgresSuite gives pgbench one client for each of our agents, each of which acts one action at a time.
func postgresSuite(s *session) error {
	server, err := hosttest.StartPostgres()
	if err != nil {
		return err
	}
	defer server.Close()
	ctx := context.Background()
	url, err := server.NewDatabase(ctx)
	if err != nil {
		return err
	}
	state, err := store.Open(ctx, url, store.WithLocalDir(s.dir))
	if err != nil {
		return err
	}
	defer state.Close()
	if _, err := state.Pool().Exec(ctx, `CREATE TABLE bare (id BIGSERIAL PRIMARY KEY, body TEXT NOT NULL)`); err != nil {
		return err
	}
	for _, clients := range []int{16, 64} {
		if err := besidePgbench(s, state, filepath.Join(server.Bin, "pgbench"), url, clients); err != nil {
			return err
		}
	}
	return nil
}

func besidePgbench(s *session, state *store.Store, pgbench, url string, clients int) error {
	agents := make([]string, clients)
	for i := range agents {
		agents[i] = fmt.Sprintf("agent-%d-of-%d", i, clients)
		if _, err := registry.Enroll(context.Background(), state, agents[i], ""); err != nil {
			return err
		}
	}
	// To pgbench a colon begins a variable.
	script, err := s.write("insert.sql", "INSERT INTO bare (body) VALUES ('"+strings.ReplaceAll(actionBody, ":", "=")+"');\n")
	if err != nil {
		return err
	}
	var ours, theirs []time.Duration
	var actions atomic.Int64
	for range 3 {
		each, err := actFor(state, agents, 2*time.Second, &actions)
		if err != nil {
			return err
		}
		output, err := s.command(pgbench, "-n", "-M", "prepared", "-c", strconv.Itoa(clients), "-j", "2", "-T", "2", "-f", script, url).CombinedOutput()
		rate := regexp.MustCompile(`tps = (\d+)`).FindSubmatch(output)
		if rate == nil {
			return fmt.Errorf("pgbench: %w\n%s", err, output)
		}
		perSecond, _ := strconv.Atoi(string(rate[1]))
		ours, theirs = append(ours, each), append(theirs, time.Second/time.Duration(perSecond))
	}
	s.faster(fmt.Sprintf("an audited action, across %d agents", clients), median(ours), "pgbench, one-row insert", median(theirs), 0.5)
	return nil
}
