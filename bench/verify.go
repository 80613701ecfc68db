package main

import "github.com/agentl-dev/agentl/lang/verify/verifytest"

func init() { suites["verify"] = verifySuite }

// verifySuite times `agentl verify` beside `agentl check`, each as a whole process, and again on ten times the program.
func verifySuite(s *session) error {
	agentl, err := s.agentl()
	if err != nil {
		return err
	}
	small, err := s.write("small.agent", verifytest.Desks(1000))
	if err != nil {
		return err
	}
	large, err := s.write("large.agent", verifytest.Desks(10_000))
	if err != nil {
		return err
	}
	times, err := sideBySide(
		func() error { return execute(s.command(agentl, "verify", "--require-proved", small)) },
		func() error { return execute(s.command(agentl, "check", small)) },
		func() error { return execute(s.command(agentl, "verify", "--require-proved", large)) },
	)
	if err != nil {
		return err
	}
	s.within("verify of 1,000 lines, LOOP MAX 120", times[0], "its check", times[1], 10)
	s.within("verify of 10,000 lines", times[2], "1,000 lines", times[0], 15)
	return nil
}
