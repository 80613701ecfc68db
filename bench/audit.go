package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// The suites on the audit chain: its commits in SQLite and PostgreSQL, and its export.

func init() {
	suites["audit"], suites["postgres"] = auditSuite, postgresSuite
}

func auditSuite(s *session) error {
	agentl, err := s.agentl()
	if err != nil {
		return err
	}
	times, err := s.goBenchmark("audit", "BenchmarkAuditedAction", "one-writer", "64-writers", "bare-append", "open-long", "open-new")
	if err != nil {
		return err
	}
	s.within("an audited action, one writer", times[0], "a bare synced append", times[2], 1.5)
	s.faster("an audited action, 64 writers", times[1], "a bare synced append", times[2], 8)
	if err := benchExport(s, agentl); err != nil {
		return err
	}
	s.within("opening that long chain and acting once", times[3], "a new chain", times[4], 1.5)
	return nil
}

// benchExport verifies the long chain that BenchmarkAuditedAction has left in the scratch folder.
func benchExport(s *session, agentl string) error {
	file, err := os.Create(filepath.Join(s.dir, "export.jsonl"))
	if err != nil {
		return err
	}
	export := s.command(agentl, "audit", "export", "bench")
	export.Stdout = file
	if err := errors.Join(export.Run(), file.Close()); err != nil {
		return err
	}
	info, err := os.Stat(file.Name())
	if err != nil {
		return err
	}
	times, err := sideBySide(
		func() error { return execute(s.command(agentl, "audit", "verify", file.Name())) },
		func() error { return s.command("jq", "-c", ".", file.Name()).Run() })
	if err == nil {
		s.faster(fmt.Sprintf("`audit verify` on an export of %d MB", info.Size()/1e6), times[0], "`jq -c .`", times[1], 2)
	}
	return err
}

func postgresSuite(s *session) error {
	times, err := s.goBenchmark("audit", "BenchmarkBesidePgbench", "agentl-16", "pgbench-16", "agentl-64", "pgbench-64")
	if err != nil {
		return err
	}
	s.faster("an audited action, across 16 agents", times[0], "pgbench, one-row insert", times[1], 0.5)
	s.faster("an audited action, across 64 agents", times[2], "pgbench, one-row insert", times[3], 0.5)
	return nil
}
