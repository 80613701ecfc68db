//go:build unix

package audit_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/hosttest"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

// BenchmarkBesidePgbench gives pgbench one client for each of our agents, each of which acts one action at a time.
func BenchmarkBesidePgbench(b *testing.B) {
	server, err := hosttest.StartPostgres()
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(server.Close)
	place := storetest.Place(server.Place(b))
	state := place.Open(b)
	if _, err := state.Pool().Exec(b.Context(), `CREATE TABLE bare (id BIGSERIAL PRIMARY KEY, body TEXT NOT NULL)`); err != nil {
		b.Fatal(err)
	}
	// To pgbench a colon begins a variable.
	insert := "INSERT INTO bare (body) VALUES ('" + strings.ReplaceAll(actionBody, ":", "=") + "');\n"
	script := filepath.Join(b.TempDir(), "insert.sql")
	if err := os.WriteFile(script, []byte(insert), 0o600); err != nil {
		b.Fatal(err)
	}
	for _, clients := range []int{16, 64} {
		agents := make([]string, clients)
		for i := range agents {
			agents[i] = fmt.Sprintf("agent-%d-of-%d", i, clients)
			if _, err := registry.Enroll(b.Context(), state, agents[i], ""); err != nil {
				b.Fatal(err)
			}
		}
		var actions atomic.Int64
		times, err := hosttest.Alternate(3,
			func() (time.Duration, error) { return actFor(state, agents, 2*time.Second, &actions) },
			func() (time.Duration, error) { return pgbench(server, place.Location, script, clients) })
		if err != nil {
			b.Fatal(err)
		}
		hosttest.ReportTime(b, fmt.Sprint("agentl-", clients), times[0])
		hosttest.ReportTime(b, fmt.Sprint("pgbench-", clients), times[1])
	}
}

// pgbench runs a script for two seconds, and returns the time for one transaction.
func pgbench(server *hosttest.Postgres, url, script string, clients int) (time.Duration, error) {
	args := []string{"-n", "-M", "prepared", "-c", strconv.Itoa(clients), "-j", "2", "-T", "2", "-f", script, url}
	output, err := exec.Command(filepath.Join(server.Bin, "pgbench"), args...).CombinedOutput()
	rate := regexp.MustCompile(`tps = (\d+)`).FindSubmatch(output)
	if rate == nil {
		return 0, fmt.Errorf("pgbench: %w\n%s", err, output)
	}
	perSecond, _ := strconv.Atoi(string(rate[1]))
	return time.Second / time.Duration(perSecond), nil
}
